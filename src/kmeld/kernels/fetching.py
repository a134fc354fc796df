"""Ask for rows before they are needed. The processor cannot foresee scattered ones."""

from typing import Any

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, by_layout, inline
from kmeld.kernels.machine import prefetch
from kmeld.kernels.rows import DenseRows, locate
from kmeld.kernels.tiles import prefetch_tile, tile_rows
from kmeld.kernels.vectors import TILE

_CACHED = 2**18
"""A screen of no more words than this stays in the processor's cache."""
STRETCH = 32
"""Words of a tile's rows that are worked on between requests for those of the next tile."""


@inline
def prefetch_stretch(images: Float32Array, numbers: Any, first_word: int) -> None:
    """Start fetching part of TILE rows' images."""
    if images.size > _CACHED:
        if first_word == 0:
            prefetch_tile(images, numbers, 0)
        prefetch_tile(images, numbers, first_word + STRETCH // 2 - 1)
        prefetch_tile(images, numbers, first_word + STRETCH - 1)


@inline
def _prefetch_lines(array: Any, width: int, first: int, last: int, in_a_line: int) -> None:
    for position in range(first * width, last * width, in_a_line):
        prefetch(array, position)


@inline
def prefetch_images(screen: Float32Array, sketches: Float32Array, row: int) -> None:
    """Start fetching both images of two rows."""
    _prefetch_lines(screen, screen.shape[-1], row, row + 2, 16)
    _prefetch_lines(sketches, sketches.shape[1], row, row + 2, 16)


@inline
def prefetch_narrow(rows: Any, listed: Int32Array, first: int) -> None:
    """Start fetching the whole images of LANES listed rows."""
    words = rows.screen.shape[1]
    if words > 4 and rows.screen.size > _CACHED:
        for j in range(0, words, 16):
            for place in range(first, first + LANES, TILE):
                prefetch_tile(rows.screen, tile_rows(listed, place, 0), min(j + 15, words - 1))


def _prefetch_dense_values(rows: Any, row: int) -> None:
    """Start fetching a row's exact values, but not so many as to flush the cache."""
    start, last = locate(rows, row)[0], min(rows.frame.origin.size - 1, 2048)
    if rows.double.size:
        for j in range(0, last + 8, 8):
            prefetch(rows.double, start + min(j, last))
    else:
        for j in range(0, last + 16, 16):
            prefetch(rows.single, start + min(j, last))


def _prefetch_sparse_values(rows: Any, row: int) -> None:
    prefetch(rows.values, rows.starts[row])
    prefetch(rows.columns, rows.starts[row])


def _prefetch_dense_notes(rows: Any, row: int) -> None:
    """Start fetching a row's length and weight, and where its values are."""
    prefetch(rows.lengths, row)
    if rows.source.size:
        prefetch(rows.source, row)
        prefetch(rows.weights, row)


def _prefetch_sparse_notes(rows: Any, row: int) -> None:
    prefetch(rows.lengths, row)
    prefetch(rows.starts, row)


def _prefetch_later_dense(rows: Any, row: int) -> None:
    """For a pass over the rows in order, which the processor foresees unless they are scattered."""
    if row + 8 < rows.source.size:
        prefetch_values(rows, row + 8)


def _prefetch_later_sparse(rows: Any, row: int) -> None:
    pass


@inline
def prefetch_run(rows: DenseRows, first: int, count: int) -> None:
    """Start fetching the values of so many rows in a run, unless they are scattered."""
    width = rows.frame.origin.size
    last = 0 if rows.source.size else min(first + count, rows.n_rows)
    if rows.double.size:
        _prefetch_lines(rows.double, width, first, last, 8)
    else:
        _prefetch_lines(rows.single, width, first, last, 16)


prefetch_values = by_layout(_prefetch_dense_values, _prefetch_sparse_values)
prefetch_notes = by_layout(_prefetch_dense_notes, _prefetch_sparse_notes)
prefetch_later_row = by_layout(_prefetch_later_dense, _prefetch_later_sparse)

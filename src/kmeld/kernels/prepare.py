"""Passes over the rows that come before any clustering."""

from typing import Any

import numpy as np

from kmeld.arrays import Float32Array, Float64Array
from kmeld.kernels.compiler import by_layout, kernel, routine, typed_once
from kmeld.kernels.fetching import prefetch_later_row
from kmeld.kernels.machine import flat_as
from kmeld.kernels.references import refer
from kmeld.kernels.rows import (
    COARSE,
    COARSE_LENGTH,
    SCREEN_LIMIT,
    DenseRows,
    Rows,
    add_gap_costs,
    cost_scale,
    gap_cost,
    locate,
    one_of,
    some_of,
    value_at,
    values_at,
)
from kmeld.kernels.tiles import stack_room
from kmeld.kernels.vectors import DOUBLE_LANES, doubles, load_doubles, rounded, store, total

LARGEST_COST = 1e290
_BATCH = 32


def _draw_dense(rows: Any, row: int, screen: Float32Array) -> Any:
    """Write a row's image, unless the screen is coarse or empty. Returns its exact norm."""
    frame, place = rows.frame, locate(rows, row)
    width, is_float = frame.origin.size, frame.kind != COARSE and screen.size > 0
    whole, at = width & -DOUBLE_LANES, row * width
    sums = doubles(0.0)
    for j in range(0, whole, DOUBLE_LANES):
        gaps = some_of(rows, place, j) - load_doubles(frame.origin, j)
        sums = add_gap_costs(sums, gaps, frame.manhattan)
        if is_float:
            store(screen, at + j, gaps * frame.scale)
    cost = total(sums)
    for j in range(whole, width):
        gap = one_of(rows, place, j) - frame.origin[np.uint64(j)]
        cost += gap_cost(gap, frame.manhattan)
        if is_float:
            screen[np.uint64(at + j)] = gap * frame.scale
    return cost


def _draw_sparse(rows: Any, row: int, screen: Float32Array) -> Any:
    cost = 0.0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        screen[at] = rows.values[at] * rows.frame.scale
        cost += gap_cost(rows.values[at], rows.frame.manhattan)
    return max(cost - rows.excess[row], 0.0)


def _round_dense(rows: Any, row: int, shorts: Any) -> None:
    """Write the int16 image of a row whose length is known."""
    frame, place = rows.frame, locate(rows, row)
    width, length = frame.origin.size, rows.lengths[np.uint64(row)]
    whole, at = width & -DOUBLE_LANES, row * 2 * rows.screen.shape[1]
    scale = frame.scale * (COARSE_LENGTH / length) if length > 1e-25 else 0.0
    for j in range(0, whole, DOUBLE_LANES):
        gaps = some_of(rows, place, j) - load_doubles(frame.origin, j)
        store(shorts, at + j, rounded(gaps * scale))
    for j in range(whole, width):  # An odd width leaves a stray value, which centres meet with 0.
        gap = one_of(rows, place, j) - frame.origin[np.uint64(j)]
        shorts[np.uint64(at + j)] = np.rint(gap * scale)


def _round_sparse(rows: Any, row: int, shorts: Any) -> None:
    pass


_draw_row = by_layout(_draw_dense, _draw_sparse)
_round_row = by_layout(_round_dense, _round_sparse)


@routine
def draw_span(rows: Rows, screen: Float32Array, first: int, last: int) -> bool:
    """Put rows on the screen, given flat, with their lengths. Returns whether all are finite."""
    frame, norms, finite = rows.frame, flat_as(stack_room(), np.float64), True
    for start in range(first, last, _BATCH):  # In stages, so that no row waits for its square root.
        count, lengths = min(_BATCH, last - start), rows.lengths[start:]
        for i in range(count):
            prefetch_later_row(rows, start + i)
            norms[i] = _draw_row(rows, start + i, screen)
        for i in range(count):
            finite &= norms[i] < LARGEST_COST
            norm = norms[i] * cost_scale(frame)
            length = norm if frame.manhattan else np.sqrt(norm)
            lengths[i] = length if norm < SCREEN_LIMIT else np.nan
        for i in range(count if frame.kind == COARSE else 0):
            _round_row(rows, start + i, flat_as(screen, np.int16))
    return finite


@typed_once
def draw_rows(rows: Rows, screen: Float32Array, first: int, last: int) -> bool:
    return draw_span(refer(rows), screen, first, last)


@kernel
def find_unit_maps(
    rows: DenseRows, centered: bool, out: Float64Array, first: int, last: int
) -> None:
    """The shift and the factor that give each row length 1, and mean 0 if `centered`.

    The factor is 0 for a row that has no direction, and NaN for one that is not finite.
    """
    rows = refer(rows)
    width = rows.frame.origin.size
    whole = width & -DOUBLE_LANES
    for row in range(first, last):
        start, shift = row * width, 0.0
        if centered:
            # Measured from the first value, so that a constant row's mean is exact.
            lead, sums = value_at(rows, start), doubles(0.0)
            for j in range(0, whole, DOUBLE_LANES):
                sums = sums + (values_at(rows, start + j) - lead)
            shift = total(sums)
            for j in range(whole, width):
                shift += value_at(rows, start + j) - lead
            shift = lead + shift / width
        squares = doubles(0.0)
        for j in range(0, whole, DOUBLE_LANES):
            gaps = values_at(rows, start + j) - shift
            squares = squares + gaps * gaps
        square = total(squares)
        for j in range(whole, width):
            square += np.square(value_at(rows, start + j) - shift)
        out[row, 0] = shift
        out[row, 1] = 0.0 if square == 0 else 1 / np.sqrt(square) if square < np.inf else np.nan

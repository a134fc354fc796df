"""The innermost loops: screen costs from a tile of rows to a panel of centres."""

from typing import Any

import numpy as np

from kmeld.arrays import Int32Array
from kmeld.kernels.compiler import LANES, by_layout, inline
from kmeld.kernels.fetching import STRETCH, prefetch_stretch
from kmeld.kernels.integers import add_pair_products, from_integers
from kmeld.kernels.rows import COARSE, FINE, PRODUCTS, Frame
from kmeld.kernels.tiles import (
    BLOCK,
    gather_column,
    gather_four_columns,
    spread,
    tile_at,
    tile_range,
)
from kmeld.kernels.vectors import (
    TILE,
    absolute,
    add_absolute_gaps,
    add_squared_gaps,
    floats,
    fma,
    load,
    store,
    tile_of,
)


@inline
def _add_words(frame: Frame, words: int, spread_side: Any, lane_side: Any, sums: Any) -> Any:
    """Compare TILE images, each spread over a vector, with LANES images, one in each lane.

    Either may be the rows, and the other the centres.
    """
    (images, numbers, at, step), (panel, first) = spread_side, lane_side
    if frame.kind == COARSE:
        for j in range(words):
            lanes = load(panel, first + j * LANES)
            sums = add_pair_products(spread(images, numbers, at + j * step), lanes, sums)
    elif frame.kind == PRODUCTS:
        for j in range(words):
            sums = fma(spread(images, numbers, at + j * step), load(panel, first + j * LANES), sums)
    elif frame.manhattan:
        for j in range(words):
            lanes = load(panel, first + j * LANES)
            sums = add_absolute_gaps(lanes, spread(images, numbers, at + j * step), sums)
    else:
        for j in range(words):
            lanes = load(panel, first + j * LANES)
            sums = add_squared_gaps(lanes, spread(images, numbers, at + j * step), sums)
    return sums


@inline
def _costs(frame: Frame, sums: Any, lengths: Any, center_units: Any, center_norms: Any) -> Any:
    if frame.kind == COARSE:
        return fma(fma(from_integers(sums), center_units, lengths), lengths, center_norms)
    if frame.kind != FINE and not frame.manhattan:
        return fma(sums, -2.0, fma(lengths, lengths, center_norms))
    return sums + center_norms


def _dense_tile(rows: Any, numbers: Any, coming: Any, centers: Any, panel: int, room: Any) -> Any:
    """Screen costs from TILE rows, a vector for each, to a panel. Fetches the `coming` rows."""
    words, slot, sums = rows.screen.shape[1], panel * LANES, tile_of(0.0)
    for first in range(0, words, STRETCH):
        prefetch_stretch(rows.screen, coming, first)
        spread_side = rows.screen, numbers, first, 1
        lane_side = centers.panels, slot * words + first * LANES
        sums = _add_words(rows.frame, min(STRETCH, words - first), spread_side, lane_side, sums)
    lengths = spread(rows.lengths, numbers, 0)
    return _costs(rows.frame, sums, lengths, load(centers.units, slot), load(centers.norms, slot))


@inline
def transpose(rows: Any, listed: Int32Array, first: int, room: Any) -> Any:
    """Make a panel of LANES listed dense rows, in `room`. Returns their lengths."""
    words = rows.screen.shape[1]
    if words < 4:
        for j in range(words):
            store(room, j * LANES, gather_column(rows.screen, listed, first, j))
    else:
        for wanted in range(0, words, 4):
            j = min(wanted, words - 4)
            one, two, three, four = gather_four_columns(rows.screen, listed, first, j)
            store(room, j * LANES, one)
            store(room, (j + 1) * LANES, two)
            store(room, (j + 2) * LANES, three)
            store(room, (j + 3) * LANES, four)
    return gather_column(rows.lengths, listed, first, 0)


@inline
def costs_across(rows: Any, room: Any, lengths: Any, centers: Any, slot: int) -> Any:
    """Screen costs from transposed rows to TILE centres, a vector for each."""
    words, run, lane = rows.screen.shape[1], tile_range(0), slot & (LANES - 1)
    first = (slot - lane) * words + lane
    spread_side = centers.panels, run, first, LANES
    sums = _add_words(rows.frame, words, spread_side, (room, 0), tile_of(0.0))
    units, norms = spread(centers.units, run, slot), spread(centers.norms, run, slot)
    return _costs(rows.frame, sums, lengths, units, norms)


@inline
def _add_entry(lanes: Any, value: Any, sums: Any, manhattan: bool) -> Any:
    if manhattan:
        return sums + (absolute(lanes - value) - absolute(lanes))
    return fma(lanes, value, sums)


def _sum_sparse_block(
    rows: Any, numbers: Any, centers: Any, panel: int, count: int, room: Any
) -> None:
    """Pass over a few rows' values once for this panel, or for `count` that begin a block."""
    block, manhattan = centers.panels[panel // BLOCK], rows.frame.manhattan
    place = panel % BLOCK
    for r in range(len(numbers)):
        first = second = third = fourth = floats(0.0)
        for entry in range(rows.starts[numbers[r]], rows.starts[numbers[r] + 1]):
            value = rows.screen[np.uint64(entry)]
            at = rows.columns[np.uint64(entry)] * block.shape[1] + place * LANES
            first = _add_entry(load(block, at), value, first, manhattan)
            if count > 1:
                second = _add_entry(load(block, at + LANES), value, second, manhattan)
            if count > 2:
                third = _add_entry(load(block, at + 2 * LANES), value, third, manhattan)
            if count > 3:
                fourth = _add_entry(load(block, at + 3 * LANES), value, fourth, manhattan)
        store(room, (place * TILE + r) * LANES, first)
        if count > 1:
            store(room, (TILE + r) * LANES, second)
            store(room, (2 * TILE + r) * LANES, third)
            store(room, (3 * TILE + r) * LANES, fourth)


def _sum_nothing(rows: Any, numbers: Any, centers: Any, panel: int, count: int, room: Any) -> None:
    pass


def _sparse_tile(rows: Any, numbers: Any, coming: Any, centers: Any, panel: int, room: Any) -> Any:
    """From what `sum_block` left."""
    sums, norms = tile_at(room, panel % BLOCK), load(centers.norms, panel * LANES)
    return _costs(rows.frame, sums, spread(rows.lengths, numbers, 0), norms, norms)


sum_block = by_layout(_sum_nothing, _sum_sparse_block)
tile_costs = by_layout(_dense_tile, _sparse_tile)

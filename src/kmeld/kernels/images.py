"""The innermost loops: screen costs from a tile of rows to a panel of centres."""

from typing import Any

import numpy as np

from kmeld.arrays import Int32Array
from kmeld.kernels.compiler import LANES, by_layout, inline
from kmeld.kernels.machine import prefetch
from kmeld.kernels.rows import COARSE, PRODUCTS, Frame
from kmeld.kernels.tiles import (
    BLOCK,
    add_pair_products,
    from_integers,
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

_CACHED = 2**18
"""A screen of no more words than this stays in the processor's cache."""


@inline
def _meet(frame: Frame, words: int, spread_side: Any, lane_side: Any, norms: Any) -> Any:
    """Screen costs from TILE images, each spread over a vector, to LANES images, one in each lane.

    Either may be the rows, and the other the centres.
    """
    (images, numbers, at, step, spread_units), (panel, first, lane_units) = spread_side, lane_side
    row_norms, center_norms = norms
    if frame.kind == COARSE:
        dots = tile_of(0.0)
        for j in range(words):
            lanes = load(panel, first + j * LANES)
            dots = add_pair_products(spread(images, numbers, at + j * step), lanes, dots)
        return fma(from_integers(dots) * lane_units, spread_units, row_norms + center_norms)
    if frame.kind == PRODUCTS:
        dots = tile_of(0.0)
        for j in range(words):
            dots = fma(spread(images, numbers, at + j * step), load(panel, first + j * LANES), dots)
        return fma(dots, -2.0, row_norms + center_norms)
    costs = tile_of(center_norms)
    if frame.manhattan:
        for j in range(words):
            lanes = load(panel, first + j * LANES)
            costs = add_absolute_gaps(lanes, spread(images, numbers, at + j * step), costs)
        return costs
    for j in range(words):
        lanes = load(panel, first + j * LANES)
        costs = add_squared_gaps(lanes, spread(images, numbers, at + j * step), costs)
    return costs


def _dense_tile(rows: Any, numbers: Any, centers: Any, panel: int, room: Any) -> Any:
    """Screen costs from TILE rows, a vector for each, to a panel of centres."""
    words, slot = rows.screen.shape[1], panel * LANES
    spread_side = rows.screen, numbers, 0, 1, spread(rows.units, numbers, 0)
    lane_side = centers.panels, slot * words, load(centers.units, slot)
    norms = spread(rows.norms, numbers, 0), load(centers.norms, slot)
    return _meet(rows.frame, words, spread_side, lane_side, norms)


@inline
def transpose(rows: Any, listed: Int32Array, first: int, room: Any) -> tuple[Any, Any]:
    """Make a panel of LANES listed dense rows, in `room`. Returns their norms and units."""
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
    norms = units = gather_column(rows.norms, listed, first, 0)
    if rows.frame.kind == COARSE:
        units = gather_column(rows.units, listed, first, 0)
    return norms, units


@inline
def costs_across(rows: Any, room: Any, norms: Any, units: Any, centers: Any, slot: int) -> Any:
    """Screen costs from transposed rows to TILE centres, a vector for each."""
    words, run, lane = rows.screen.shape[1], tile_range(0), slot & (LANES - 1)
    first = (slot - lane) * words + lane
    spread_side = centers.panels, run, first, LANES, spread(centers.units, run, slot)
    both_norms = norms, spread(centers.norms, run, slot)
    return _meet(rows.frame, words, spread_side, (room, 0, units), both_norms)


@inline
def _add_entry(lanes: Any, value: Any, sums: Any, manhattan: bool) -> Any:
    if manhattan:
        return sums + (absolute(lanes - value) - absolute(lanes))
    return fma(lanes, value, sums)


def _sum_sparse_block(
    rows: Any, numbers: Any, centers: Any, panel: int, count: int, room: Any
) -> None:
    """Pass over TILE rows' values once for `count` panels of one block, from this one on."""
    block, manhattan = centers.panels[panel // BLOCK], rows.frame.manhattan
    place = panel % BLOCK
    for r in range(TILE):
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
        for later, vector in enumerate((first, second, third, fourth)):
            store(room, ((place + later) % BLOCK * TILE + r) * LANES, vector)


def _sum_nothing(rows: Any, numbers: Any, centers: Any, panel: int, count: int, room: Any) -> None:
    pass


def _sparse_tile(rows: Any, numbers: Any, centers: Any, panel: int, room: Any) -> Any:
    """From what `sum_block` left."""
    costs = tile_at(room, panel % BLOCK)
    if not rows.frame.manhattan:
        costs = fma(costs, -2.0, spread(rows.norms, numbers, 0))
    return costs + load(centers.norms, panel * LANES)


def _prefetch_dense_image(rows: Any, listed: Int32Array, first: int) -> None:
    """Start fetching the images of TILE listed rows, which the processor cannot foresee."""
    words = rows.screen.shape[1]
    if words > 8 and rows.screen.size > _CACHED:
        for place in range(first, first + TILE):
            start = listed[np.uint64(place)] * words
            prefetch(rows.screen, start)
            prefetch(rows.screen, start + min(words - 1, 16))


def _prefetch_nothing(rows: Any, listed: Int32Array, first: int) -> None:
    pass


sum_block = by_layout(_sum_nothing, _sum_sparse_block)
tile_costs = by_layout(_dense_tile, _sparse_tile)
prefetch_images = by_layout(_prefetch_dense_image, _prefetch_nothing)

"""Distances on the screen, with bounds that are certain."""

from typing import Any

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, index, inline, routine
from kmeld.kernels.images import sum_block, tile_costs
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.panels import Centers, group_slots
from kmeld.kernels.rows import (
    DEAD,
    FAR,
    SCREEN_LIMIT,
    SUM_ERROR,
    Frame,
    Rows,
    cost_scale,
    exact_cost,
)
from kmeld.kernels.scan import Ranking, pad, scan
from kmeld.kernels.tiles import first_of, spread, stack_room, store_tile, tile_rows
from kmeld.kernels.tournament import lane_of
from kmeld.kernels.vectors import (
    TILE,
    bits_not_above,
    floats,
    fma,
    greatest,
    load,
    maximum,
    minimum,
    root,
    store,
    tile_of,
    where_less,
)

UNDERFLOW = 1e-30


@inline
def _distance(frame: Frame, cost: Any) -> Any:
    return cost if frame.manhattan else root(cost)


@inline
def _norms(frame: Frame, lengths: Any) -> Any:
    return lengths if frame.manhattan else lengths * lengths


@inline
def _longest(centers: Centers, slots: Any) -> Any:
    """The greatest length among some centres that are on a screen of dot products."""
    largest = floats(0.0)
    for slot in range(slots[0], slots[1], LANES):
        norms = load(centers.norms, slot)
        largest = maximum(where_less(norms, FAR / 2, norms, 0.0), largest)
    return np.sqrt(greatest(largest))


@inline
def _cost_error(frame: Frame, cost: Any, norms: Any, closely: Any) -> Any:
    """The lesser of two bounds. `closely` is far less in noisy data, whose centres are short."""
    error = fma(norms, frame.norm_error, maximum(cost, 0.0) * frame.product_error)
    return (error if frame.manhattan else minimum(closely, error)) + UNDERFLOW


@inline
def _at_least(frame: Frame, cost: Any, cost_error: Any, distance_error: Any) -> Any:
    distance = _distance(frame, minimum(maximum(cost - cost_error, 0.0), FAR / 8))
    return maximum(distance * (1 - frame.relative_error) - distance_error, 0.0)


@inline
def _at_most(frame: Frame, cost: Any, cost_error: Any, distance_error: Any) -> Any:
    distance = _distance(frame, where_less(cost, FAR / 8, cost + cost_error, np.inf))
    return (distance + distance_error) * (1 + 2 * frame.relative_error)


@routine
def rank(
    rows: Rows, centers: Centers, group: int, listed: Int32Array, count: int, out: Ranking
) -> None:
    """Find the nearest and the second nearest centre of a group, for each listed row."""
    frame, slots = rows.frame, group_slots(centers, group)
    pad(listed, count)
    scan(rows, centers, slots, listed, count, out)
    longest = _longest(centers, slots)
    for first in range(0, count + TILE, LANES):
        best, lengths, second = (
            load(out.least, first),
            load(out.most, first),
            load(out.others, first),
        )
        store(out.slot, first, load(out.slot, first) + lane_of(best))
        norms = _norms(frame, lengths)
        closely = fma(lengths, frame.product_error * longest, norms * SUM_ERROR)
        best_error = _cost_error(frame, best, norms, closely)
        second_error = _cost_error(frame, second, norms, closely)
        distance_error = lengths * frame.length_error
        store(out.least, first, _at_least(frame, best, best_error, distance_error))
        store(out.most, first, _at_most(frame, best, best_error, distance_error))
        store(out.others, first, _at_least(frame, second, second_error, distance_error))


@inline
def panel_floors(rows: Rows, centers: Centers, panel: int, row: int) -> Any:
    """How far one row is at least from each centre of a panel."""
    frame, room, numbers = rows.frame, stack_room(), (row, row, row, row, row, row, row, row)
    sum_block(rows, (row,), centers, panel, index(1), room)
    costs = first_of(tile_costs(rows, numbers, numbers, centers, panel, room))
    lengths, center_lengths = floats(rows.lengths[row]), root(load(centers.norms, panel * LANES))
    norms = _norms(frame, lengths)
    closely = fma(lengths * frame.product_error, center_lengths, norms * SUM_ERROR)
    error = _cost_error(frame, costs, norms, closely)
    return _at_least(frame, costs, error, lengths * frame.length_error)


@routine
def panel_costs(
    rows: Rows,
    centers: Centers,
    panel: int,
    listed: Int32Array,
    count: int,
    tolerance: float,
    out: Float32Array,
) -> None:
    """Screen costs (count, LANES) from listed rows to a panel, each within a relative tolerance.

    Where the screen cannot promise that, the cost is measured exactly.
    """
    frame = rows.frame
    blur = frame.length_error / tolerance
    doubt = np.float32(
        frame.norm_error / tolerance + (blur if frame.manhattan else 4 * blur * blur)
    )
    alive = bits_not_above(load(centers.norms, panel * LANES), DEAD / 2)
    room = stack_room()
    pad(listed, count)
    for first in range(0, count, TILE):
        numbers = tile_rows(listed, first, 0)
        sum_block(rows, numbers, centers, panel, index(1), room)
        costs = tile_costs(rows, numbers, tile_rows(listed, first + TILE, 0), centers, panel, room)
        store_tile(out, first * LANES, costs)
        norms = _norms(frame, tile_of(spread(rows.lengths, numbers, 0)))
        unsure = bits_not_above(costs, fma(norms, doubt, UNDERFLOW))
        for place in range(first, min(first + TILE, count) if unsure else 0):
            row = index(listed[place])
            limit = fma(_norms(frame, floats(rows.lengths[row])), doubt, UNDERFLOW)
            lanes = bits_not_above(load(out, place * LANES), limit) & alive
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                center = centers.center_at[panel * LANES + lane]
                point, norm = centers.points[center], centers.point_norms[center]
                cost = exact_cost(rows, row, point, 1.0, norm) * cost_scale(frame)
                out[place, lane] = min(cost, SCREEN_LIMIT)

"""The fused vector kernel: distances on the screen, with bounds that are certain."""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, inline, routine
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.panels import Centers
from kmeld.kernels.rows import (
    FAR,
    SCREEN_LIMIT,
    Frame,
    Rows,
    cost_scale,
    exact_cost,
    prefetch_row,
    tile_scores,
)
from kmeld.kernels.tiles import gather, tile_rows, transpose, upper_half, vector_at
from kmeld.kernels.vectors import (
    TILE,
    bits_not_above,
    floats,
    fma,
    load,
    maximum,
    minimum,
    root,
    store,
    where_less,
)

PADDING = 4 * TILE
"""Spare places at the end of every list of rows, since the kernel works on whole tiles."""
_UNDERFLOW = 1e-30


class Ranking(NamedTuple):
    """For each listed row, what the screen says of one group of centres."""

    slot: Int32Array  # of the centre that looks nearest
    least: Float32Array  # no centre is nearer than this
    most: Float32Array  # that centre is no farther than this
    others: Float32Array  # no other centre is nearer than this


@inline
def _pad(listed: Int32Array, count: int) -> None:
    for place in range(count, count + PADDING):
        listed[np.uint64(place)] = listed[count - 1]


@inline
def _lower_distance(frame: Frame, cost: Any) -> Any:
    cost = minimum(maximum(cost - _UNDERFLOW, 0.0), FAR / 8)
    return cost if frame.manhattan else root(cost)


@inline
def _upper_distance(frame: Frame, cost: Any, row_norms: Any) -> Any:
    # A centre's norm is at most 2 * (row norm + cost), which spares looking it up.
    most = (fma(row_norms, 6 * frame.error, cost) + _UNDERFLOW) * (1 + 8 * frame.error)
    most = where_less(most, FAR / 8, most, np.inf)
    return most if frame.manhattan else root(most)


@routine
def rank(
    rows: Rows, centers: Centers, group: int, listed: Int32Array, count: int, out: Ranking
) -> None:
    """Find the nearest and the second nearest centre of a group, for each listed row.

    Norms are shrunk by the screen's error, so that every cost in here is a lower bound.
    """
    frame, shrink = rows.frame, np.float32(1 - rows.frame.error)
    first_panel = group * centers.group_panels
    last_panel = min(first_panel + centers.group_panels, centers.panels.shape[0])
    _pad(listed, count)
    for first in range(0, count, TILE):
        for ahead in range(first + 2 * TILE, first + 3 * TILE):
            prefetch_row(rows, listed[np.uint64(ahead)] & rows.mask)
        numbers = tile_rows(listed, first, rows.mask)
        best = second = floats(np.inf)
        lane, slot = floats(0.0), floats(first_panel * LANES)
        for panel in range(first_panel, last_panel):
            norms = load(centers.norms, panel * LANES) * shrink
            by_center = transpose(tile_scores(rows, numbers, centers.panels[panel], norms))
            best_before = best
            for center in range(TILE):
                scores = vector_at(by_center, center)
                lane = where_less(scores, best, center, lane)
                second = minimum(maximum(scores, best), second)
                best = minimum(scores, best)
            slot = where_less(best, best_before, panel * LANES, slot)
        slot = slot + lane
        if LANES > TILE:
            rival = upper_half(best)
            slot = where_less(rival, best, upper_half(slot) + TILE, slot)
            second = minimum(maximum(rival, best), minimum(upper_half(second), second))
            best = minimum(rival, best)
        row_norms = gather(rows.norms, numbers)
        if frame.manhattan:
            keep, rest = np.float32(1 - 2 * frame.error), row_norms * (-3 * frame.error)
        else:
            keep, rest = np.float32(1), row_norms * shrink
        best, second = fma(best, keep, rest), fma(second, keep, rest)
        store(out.slot, first, slot)
        store(out.least, first, _lower_distance(frame, best))
        store(out.most, first, _upper_distance(frame, best, row_norms))
        store(out.others, first, _lower_distance(frame, second))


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
    frame, norms = rows.frame, load(centers.norms, panel * LANES)
    doubt = np.float32(frame.error / tolerance)
    used = ~bits_not_above(floats(np.inf), norms) & ((1 << LANES) - 1)
    floor = where_less(norms, FAR, norms * doubt + _UNDERFLOW, np.inf)
    _pad(listed, count)
    for first in range(0, count, TILE):
        numbers = tile_rows(listed, first, rows.mask)
        scores = tile_scores(rows, numbers, centers.panels[panel], norms)
        unsure = 0
        for r in range(TILE):
            row_norm = rows.norms[np.uint64(numbers[r])]
            costs = vector_at(scores, r) + row_norm * np.float32(not frame.manhattan)
            store(out, (first + r) * LANES, costs)
            unsure |= bits_not_above(costs, floor + row_norm * doubt)
        if not unsure & used:
            continue
        for place in range(first, min(first + TILE, count)):
            row = listed[place]
            limits = floor + rows.norms[row & rows.mask] * doubt
            lanes = bits_not_above(load(out, place * LANES), limits) & used
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                center = centers.center_at[panel * LANES + lane]
                point, norm = centers.points[center], centers.point_norms[center]
                cost = exact_cost(rows, row, point, 1.0, norm) * cost_scale(frame)
                out[place, lane] = min(cost, SCREEN_LIMIT)

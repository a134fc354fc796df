"""Drawing starting centres from the rows."""

from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int64Array
from kmeld.kernels.compiler import LANES, index, routine, typed_once
from kmeld.kernels.panels import Centers, move_point
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Rows, add_row
from kmeld.kernels.screen import panel_costs
from kmeld.kernels.state import Scratch
from kmeld.kernels.vectors import floats, fma, load, minimum, store

SPAN = 256
"""Rows whose odds are summed together, so that a draw need not pass over them all."""
_TOLERANCE = 0.25


class Seeding(NamedTuple):
    """Greedy k-means++ in progress, for as many starts as can share a panel of candidates.

    Costs are on the screen.
    """

    candidates: Centers
    candidate_rows: Int64Array  # (LANES,)
    point: Float64Array  # (d,) working space
    weights: Float32Array  # (n,) at most 1
    costs: Float32Array  # (n, LANES) to the candidates
    closest: Float32Array  # (starts, n) the cost to the nearest chosen row
    span_costs: Float32Array  # (starts, spans, LANES) weighted, if each candidate were chosen
    best: Int64Array  # (starts,) the lane of the candidate chosen last


@routine
def _draw_row(seeding: Seeding, start: int, share: float) -> int:
    """The row at this share of the way through the odds, which are weight times cost."""
    lane, odds = np.uint64(seeding.best[start]), 0.0
    closest, span_costs = seeding.closest[start], seeding.span_costs[start]
    for span in range(len(span_costs)):
        odds += span_costs[span, lane]
    ahead, found = share * odds, 0
    for span in range(len(span_costs)):
        if span_costs[span, lane] > 0:
            found = span
            if ahead < span_costs[span, lane]:
                break
            ahead -= span_costs[span, lane]
    drawn = found * SPAN
    for row in range(found * SPAN, min((found + 1) * SPAN, closest.size)):
        odds = seeding.weights[np.uint64(row)] * closest[np.uint64(row)]
        if odds > 0:
            drawn = row
            ahead -= odds
            if ahead < 0:
                break
    return drawn


@routine
def _nominate(rows: Rows, seeding: Seeding, lane: int, row: int) -> None:
    point, seeding.candidate_rows[lane] = seeding.point, row
    for j in range(point.size):
        point[j] = 0.0
    add_row(rows, row, 1.0, point)
    move_point(rows.frame, seeding.candidates, lane, point)


@routine
def _try_candidates(rows: Rows, seeding: Seeding, scratch: Scratch, starts: int) -> None:
    """Find the cost that each candidate would leave."""
    listed = scratch.doubtful
    for span in range(seeding.span_costs.shape[1]):
        first = span * SPAN
        size = min(SPAN, rows.n_rows - first)
        costs, weights = seeding.costs[first:], seeding.weights[first:]
        for i in range(size):
            listed[i] = first + i
        panel_costs(rows, seeding.candidates, index(0), listed, size, _TOLERANCE, costs)
        for start in range(starts):
            closest, left = seeding.closest[start][first:], floats(0.0)
            for i in range(size):
                left = fma(minimum(load(costs, i * LANES), closest[i]), weights[i], left)
            store(seeding.span_costs[start], span * LANES, left)


@routine
def _choose(seeding: Seeding, start: int, first_lane: int, last_lane: int) -> int:
    least, best, closest = np.inf, first_lane, seeding.closest[start]
    for lane in range(first_lane, last_lane):
        cost = 0.0
        for span in range(seeding.span_costs.shape[1]):
            cost += seeding.span_costs[start, span, lane]
        if cost < least:
            least, best = cost, lane
    seeding.best[start] = best
    for i in range(closest.size):
        closest[i] = min(closest[i], seeding.costs[i, np.uint64(best)])
    return seeding.candidate_rows[best]  # type: ignore[no-any-return]


@routine
def _reset(seeding: Seeding, start: int) -> None:
    """Make every row equally far, so that the first draw goes by weight alone."""
    seeding.best[start], closest = 0, seeding.closest[start]
    for span in range(seeding.span_costs.shape[1]):
        odds = np.float32(0)
        for row in range(span * SPAN, min((span + 1) * SPAN, closest.size)):
            closest[np.uint64(row)] = 1e30
            odds += seeding.weights[np.uint64(row)] * np.float32(1e30)
        seeding.span_costs[start, span, 0] = odds


@typed_once
def plus_plus(
    rows: Rows,
    seeding: Seeding,
    scratch: Scratch,
    shares: Float64Array,
    chosen: Int64Array,
    first: int,
    last: int,
) -> None:
    """Do some rounds, each of which chooses a row for a few starts: k for those, then the next few.

    `shares` (starts, k, candidates) are the random numbers, and `chosen` (starts, k) the result.
    """
    rows, seeding, scratch = refer(rows), refer(seeding), refer(scratch)
    for turn in range(first, last):
        batch, number = divmod(turn, chosen.shape[1])
        done, each = batch * seeding.best.size, shares.shape[2] if number else 1
        starts = min(seeding.best.size, len(chosen) - done)
        for start in range(starts):
            if number == 0:
                _reset(seeding, start)
            for place in range(each):
                row = _draw_row(seeding, start, shares[done + start, number, place])
                _nominate(rows, seeding, start * each + place, row)
        _try_candidates(rows, seeding, scratch, starts)
        for start in range(starts):
            chosen[done + start, number] = _choose(seeding, start, start * each, (start + 1) * each)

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
    """Greedy k-means++ in progress. Costs are on the screen."""

    candidates: Centers  # one panel
    candidate_rows: Int64Array
    point: Float64Array  # (d,) working space
    weights: Float32Array  # (n,) at most 1
    closest: Float32Array  # (n,) the cost to the nearest chosen row
    costs: Float32Array  # (n, LANES) to the candidates
    span_costs: Float32Array  # (spans, LANES) weighted, if each candidate were chosen
    best: Int64Array  # (1,) the lane of the candidate chosen last


@routine
def _draw_row(seeding: Seeding, share: float) -> int:
    """The row at this share of the way through the odds, which are weight times cost."""
    lane, odds = np.uint64(seeding.best[0]), 0.0
    for span in range(seeding.span_costs.shape[0]):
        odds += seeding.span_costs[span, lane]
    ahead, found = share * odds, 0
    for span in range(seeding.span_costs.shape[0]):
        if seeding.span_costs[span, lane] > 0:
            found = span
            if ahead < seeding.span_costs[span, lane]:
                break
            ahead -= seeding.span_costs[span, lane]
    drawn = found * SPAN
    for row in range(found * SPAN, min((found + 1) * SPAN, seeding.closest.size)):
        at = np.uint64(row)
        odds = seeding.weights[at] * min(seeding.closest[at], seeding.costs[at, lane])
        if odds > 0:
            drawn = row
            ahead -= odds
            if ahead < 0:
                break
    return drawn


@routine
def _nominate(rows: Rows, seeding: Seeding, shares: Float64Array, only_one: bool) -> None:
    candidates, point = seeding.candidates, seeding.point
    for lane in range(shares.size):
        candidates.alive[lane] = lane == 0 or not only_one
        row = _draw_row(seeding, shares[lane])
        seeding.candidate_rows[lane] = row
        for j in range(point.size):
            point[j] = 0.0
        add_row(rows, row, 1.0, point)
        move_point(rows.frame, candidates, lane, point)


@routine
def _try_candidates(rows: Rows, seeding: Seeding, scratch: Scratch, first: int, last: int) -> None:
    """For some spans, take in the last choice and find the cost that each candidate would leave."""
    lane, listed = np.uint64(seeding.best[0]), scratch.doubtful
    for span in range(first, last):
        start = span * SPAN
        size = min(SPAN, rows.n_rows - start)
        closest, costs, weights = seeding.closest[start:], seeding.costs[start:], seeding.weights
        for i in range(size):
            closest[i] = min(closest[i], costs[i, lane])
            listed[i] = start + i
        panel_costs(rows, seeding.candidates, index(0), listed, size, _TOLERANCE, costs)
        left = floats(0.0)
        for i in range(size):
            nearer = minimum(load(costs, i * LANES), closest[i])
            left = fma(nearer, weights[np.uint64(start + i)], left)
        store(seeding.span_costs, span * LANES, left)


@routine
def _choose(seeding: Seeding) -> int:
    least = np.inf
    for lane in range(seeding.candidate_rows.size):
        cost = 0.0
        for span in range(seeding.span_costs.shape[0]):
            cost += seeding.span_costs[span, lane]
        if cost < least and seeding.candidates.alive[lane]:
            least, seeding.best[0] = cost, lane
    return seeding.candidate_rows[seeding.best[0]]  # type: ignore[no-any-return]


@routine
def _reset(seeding: Seeding) -> None:
    """Make every row equally far, so that the first draw goes by weight alone."""
    seeding.best[0] = 0
    for span in range(seeding.span_costs.shape[0]):
        odds = np.float32(0)
        for row in range(span * SPAN, min((span + 1) * SPAN, seeding.closest.size)):
            at = np.uint64(row)
            seeding.closest[at] = seeding.costs[at, 0] = 1e30
            odds += seeding.weights[at] * np.float32(1e30)
        seeding.span_costs[span, 0] = odds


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
    """Do some rounds, each of which chooses a row. They count through `chosen` (starts, k).

    `shares` (starts, k, candidates) are the random numbers.
    """
    rows, seeding, scratch = refer(rows), refer(seeding), refer(scratch)
    for turn in range(first, last):
        start, number = divmod(turn, chosen.shape[1])
        if number == 0:
            _reset(seeding)
        _nominate(rows, seeding, shares[start, number], number == 0)
        _try_candidates(rows, seeding, scratch, index(0), seeding.span_costs.shape[0])
        chosen[start, number] = _choose(seeding)

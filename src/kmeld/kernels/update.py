"""Keep each cluster's sums, and turn them into centres.

A task owns some clusters and visits moved rows in order, so sums never depend on the threads.
"""

from typing import Any

import numpy as np

from kmeld.arrays import Float64Array, Int32Array
from kmeld.kernels.bounds import ROUND_UP
from kmeld.kernels.compiler import index, inline, routine, typed_once
from kmeld.kernels.fetching import prefetch_later_row, prefetch_notes, prefetch_values
from kmeld.kernels.panels import move_point, point_cost
from kmeld.kernels.references import refer
from kmeld.kernels.rows import (
    SCREEN_LIMIT,
    Frame,
    Rows,
    add_row,
    exact_cost,
    gap_cost,
    same_rows,
    weight_of,
)
from kmeld.kernels.settle import screen_distance
from kmeld.kernels.state import CENTERED_UNIT_MEAN, MEAN, Scratch, State, Totals, chunk_span

_AHEAD = 8
_WORN = 1e6
"""Sums are rebuilt once this many times what they hold has passed through them."""


@inline
def count_row(rows: Rows, totals: Totals, row: int, cluster: int, sign: int) -> None:
    """Add a row to a cluster's totals, or with a sign of -1 take it out."""
    weight, length, at = weight_of(rows, row), rows.lengths[np.uint64(row)], np.uint64(cluster)
    norm = gap_cost(length, rows.frame.manhattan)
    magnitude = weight * (1.0 + norm if norm == norm else SCREEN_LIMIT)
    add_row(rows, row, sign * weight, totals.sums[at])
    totals.weights[at] += sign * weight
    totals.counts[at] += sign
    totals.held[at] += sign * magnitude
    totals.shed[at] += magnitude if sign < 0 else 0.0
    totals.changed[at] = True


@routine
def clear_cluster(totals: Totals, cluster: int) -> None:
    for j in range(totals.sums.shape[1]):
        totals.sums[cluster, j] = 0.0
    totals.weights[cluster] = totals.held[cluster] = totals.shed[cluster] = 0.0
    totals.counts[cluster] = 0


@routine
def _recount_if_worn(rows: Rows, state: State, cluster: int) -> None:
    totals = state.totals
    if totals.shed[cluster] > 0 and totals.shed[cluster] > _WORN * totals.held[cluster]:
        any_left = totals.counts[cluster] > 0
        clear_cluster(totals, cluster)
        for row in range(rows.n_rows if any_left else 0):
            if state.bounds.labels[row] == cluster:
                count_row(rows, totals, row, cluster, index(1))


@routine
def _copy_counters(source: Totals, target: Totals, first: int, last: int) -> None:
    for at in range(first, last):
        target.weights[at], target.counts[at] = source.weights[at], source.counts[at]
        target.held[at], target.shed[at] = source.held[at], source.shed[at]
        target.changed[at] = source.changed[at]


@routine
def _count_listed(
    rows: Rows, totals: Totals, listed: Int32Array, clusters: Int32Array, count: int
) -> None:
    """A cluster whose bits are inverted loses its row."""
    for place in range(-2 * _AHEAD, count if count else -2 * _AHEAD):
        prefetch_notes(rows, index(listed[np.uint64(min(place + 2 * _AHEAD, count - 1))]))
        if 0 <= place + _AHEAD < count:
            prefetch_values(rows, index(listed[np.uint64(place + _AHEAD)]))
        if place >= 0:
            row, cluster = index(listed[np.uint64(place)]), index(clusters[np.uint64(place)])
            count_row(rows, totals, row, max(cluster, ~cluster), (cluster >> 63) | 1)


@routine
def tally(rows: Rows, state: State, scratch: Scratch, first: int, last: int) -> None:
    """Apply the listed moves to the totals of the clusters from `first` up to `last`."""
    moves, shared, ledger = state.moves, state.totals, scratch.ledger
    # Counters of neighbouring clusters share cache lines, so each thread works on a copy.
    counters = ledger[0], scratch.counts, ledger[1], ledger[2], scratch.changed
    totals = refer(Totals(shared.sums, *counters, shared.divisors, shared.shifts))
    _copy_counters(shared, totals, first, last)
    listed, clusters, count = scratch.listed, scratch.spare, index(0)
    for chunk in range(moves.counts.size):
        for place in range(moves.counts[chunk]):
            left, joined = moves.left[chunk, place], moves.joined[chunk, place]
            listed[np.uint64(count)], clusters[np.uint64(count)] = moves.rows[chunk, place], ~left
            count += (first <= left) & (left < last)
            listed[np.uint64(count)], clusters[np.uint64(count)] = moves.rows[chunk, place], joined
            count += (first <= joined) & (joined < last)
            if count + 2 > listed.size:
                _count_listed(rows, totals, listed, clusters, count)
                count = 0
    _count_listed(rows, totals, listed, clusters, count)
    _copy_counters(totals, shared, first, last)
    for cluster in range(first, last):
        _recount_if_worn(rows, state, cluster)


@routine
def move_row(rows: Rows, state: State, row: int, cluster: int) -> None:
    """Put a row in a cluster that need not be its nearest."""
    bounds, left = state.bounds, state.bounds.labels[row]
    bounds.labels[row] = cluster
    for sign in range(-1, 2, 2):
        count_row(rows, state.totals, row, left if sign < 0 else cluster, sign)
    _recount_if_worn(rows, state, index(left))
    chunk, i = divmod(row, bounds.upper.shape[1])
    bounds.upper[chunk, i] = np.inf
    bounds.lower[chunk, state.centers.group_of[left], i] = 0.0


@routine
def measure_chunk(rows: Rows, state: State, chunk: int) -> None:
    first, size = chunk_span(state.bounds, chunk)
    points, norms, weighted = state.centers.points, state.centers.point_norms, 0.0
    for row in range(first, first + size):
        prefetch_later_row(rows, row)
        center = np.uint32(state.bounds.labels[np.uint64(row)])
        cost = exact_cost(rows, row, points[center], 1.0, norms[center])
        state.costs[np.uint64(row)] = cost
        weighted += cost * weight_of(rows, row)
    state.chunk_costs[chunk] = weighted


@routine
def refill(rows: Rows, state: State) -> int:
    """Give each empty cluster the farthest row, with its copies, that a cluster can spare.

    Needs freshly measured costs, and spoils them. Returns the number of rows moved.
    """
    costs, labels, counts, moved = state.costs, state.bounds.labels, state.totals.counts, 0
    for cluster in range(counts.size):
        while counts[cluster] == 0 and state.centers.alive[cluster]:
            farthest, cost = 0, 0.0
            for row in range(costs.size):
                if costs[row] > cost:
                    farthest, cost = row, costs[row]
            if cost == 0:
                return moved
            copies = 0
            for row in range(farthest, costs.size):
                if costs[row] == cost and same_rows(rows, row, farthest):
                    costs[row] = -2.0
                    copies += 1
            spare = copies < counts[labels[farthest]]
            for row in range(farthest, costs.size):
                if costs[row] == -2.0:
                    costs[row] = -1.0
                    if spare:
                        move_row(rows, state, row, cluster)
                        moved += 1
    return moved


@routine
def place_center(frame: Frame, state: State, center: int, point: Float64Array) -> None:
    """Move a centre, and note how far for the bounds."""
    shift = point_cost(point, state.centers.points[center], 1.0, frame.manhattan)
    state.totals.shifts[center] = shift
    drift = state.bounds.drift[center] + screen_distance(frame, shift)
    state.bounds.drift[center] = drift * ROUND_UP
    move_point(frame, state.centers, center, point)


@routine
def center_of(rule: int, sums: Float64Array, weight: float, point: Float64Array) -> Any:
    """Write the centre that a rule makes of some sums. Returns the divisor; 0 if there is none."""
    level = 0.0
    if rule == CENTERED_UNIT_MEAN:
        for j in range(point.size):
            level += sums[j]
        level /= point.size
    divisor = weight
    if rule != MEAN:
        for j in range(point.size):
            point[j] = sums[j] - level
        divisor = np.sqrt(point_cost(point, point, 0.0, False))
    if not divisor > 1e-12 * weight:  # Opposite directions have no mean.
        return 0.0
    for j in range(point.size):
        point[j] = (sums[j] - level) / divisor
    return divisor


@routine
def recenter(frame: Frame, state: State, point: Float64Array, first: int, last: int) -> None:
    """Recompute the centres in the slots from `first` up to `last` whose rows have changed."""
    totals, point = state.totals, point[: frame.origin.size]
    for slot in range(first, last):
        center = index(state.centers.center_at[slot])
        totals.shifts[center] = 0.0
        if totals.changed[center] and totals.counts[center] > 0:
            divisor = center_of(state.rule, totals.sums[center], totals.weights[center], point)
            totals.divisors[center] = divisor
            if divisor > 0:
                place_center(frame, state, center, point)
        totals.changed[center] = False


@routine
def restart(frame: Frame, state: State, points: Float64Array) -> None:
    """Begin afresh from other centres."""
    bounds = state.bounds
    for center in range(len(points)):
        move_point(frame, state.centers, center, points[center])
        clear_cluster(state.totals, center)
    for row in range(bounds.labels.size):
        bounds.labels[row] = -1
    lower = bounds.lower.reshape(-1)
    for place in range(lower.size):
        lower[place] = 0.0


@typed_once
def place_centers(frame: Frame, state: State, which: Any, points: Float64Array) -> None:
    frame, state = refer(frame), refer(state)
    for place in range(which.size):
        place_center(frame, state, index(which[place]), points[place])
        state.totals.changed[which[place]] = True

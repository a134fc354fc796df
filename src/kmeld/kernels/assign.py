"""Give each row its nearest centre: filter by bounds, rank on the screen, settle ties exactly."""

from typing import Any

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, inline, routine
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.panels import Centers, group_slots
from kmeld.kernels.rows import FAR, Frame, Rows, exact_cost
from kmeld.kernels.screen import rank
from kmeld.kernels.state import Bounds, Scratch, State, chunk_span
from kmeld.kernels.vectors import bits_not_above, load, maximum, minimum, store

WORD = 64
"""Rows are filtered this many at a time, a bit for each. A chunk is a multiple of it."""
ROUND_UP, ROUND_DOWN = 1 + 2.0**-21, 1 - 2.0**-21


@inline
def screen_distance(frame: Frame, cost: float) -> Any:
    return (cost if frame.manhattan else np.sqrt(cost)) * frame.scale


@routine
def _loosen(bounds: Bounds, chunk: int) -> None:
    """Widen a chunk's bounds by how far the centres have moved."""
    first, size = chunk_span(bounds, chunk)
    labels, upper = bounds.labels[first:], bounds.upper[chunk]
    for i in range(size):
        upper[i] = (upper[i] + bounds.drift[np.uint32(labels[i])]) * np.float32(ROUND_UP)
    for group in range(bounds.group_drift.size):
        lower, drift = bounds.lower[chunk, group], bounds.group_drift[group]
        if drift > 0:
            for i in range(0, size, LANES):
                store(lower, i, maximum((load(lower, i) - drift) * ROUND_DOWN, 0.0))


@routine
def list_overlaps(
    lower: Float32Array, upper: Float32Array, first: int, size: int, listed: Int32Array
) -> int:
    """List the rows for which some lower bound (groups, chunk) fails to clear the upper."""
    count = 0
    for start in range(0, size, WORD):
        bits = 0
        for i in range(0, WORD, LANES):
            least = load(lower, start + i)
            for group in range(1, lower.shape[0]):
                least = minimum(least, load(lower, group * lower.shape[1] + start + i))
            bits |= bits_not_above(least, load(upper, start + i)) << i
        if size - start < WORD:
            bits &= (1 << (size - start)) - 1
        while bits:
            listed[np.uint64(count)] = first + start + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


@routine
def nearest_exactly(rows: Rows, centers: Centers, group: int, row: int) -> tuple[int, Any, Any]:
    """A group's nearest centre, the lowest of equals, with its cost and the next one's."""
    nearest, best, second = centers.slot_of.size, np.inf, np.inf
    first, last = group_slots(centers, group)
    for slot in range(first, last):
        center = centers.center_at[slot]
        if centers.alive[center]:
            cost = exact_cost(rows, row, centers.points[center], 1.0, centers.point_norms[center])
            second = min(second, max(cost, best))
            if cost < best or (cost == best and center < nearest):
                nearest, best = center, cost
    return nearest, best, second


@routine
def _settle(rows: Rows, state: State, chunk: int, row: int, leading: float) -> None:
    """Decide a row that the screen could not, among the groups that are still in reach."""
    bounds, frame = state.bounds, rows.frame
    i = row - chunk * bounds.upper.shape[1]
    lower = bounds.lower[chunk]
    lower[state.centers.group_of[bounds.labels[row]], i] = leading
    farthest = FAR if frame.manhattan else np.sqrt(FAR)
    winner, best, runner_up = state.centers.slot_of.size, np.inf, np.inf
    for group in range(lower.shape[0]):
        if not lower[group, i] > bounds.upper[chunk, i]:
            center, cost, second = nearest_exactly(rows, state.centers, group, row)
            lower[group, i] = min(screen_distance(frame, cost), farthest) * ROUND_DOWN
            if cost < best or (cost == best and center < winner):
                winner, best, runner_up = center, cost, second
    bounds.labels[row] = winner
    bounds.upper[chunk, i] = screen_distance(frame, best) * ROUND_UP + 1e-30
    others = min(screen_distance(frame, runner_up), farthest)
    lower[state.centers.group_of[winner], i] = others * ROUND_DOWN


@routine
def _rank_group(
    rows: Rows, state: State, scratch: Scratch, chunk: int, group: int, count: int, home: bool
) -> None:
    """Rank a group for its listed rows. A row's home group, that of its label, comes first."""
    centers, bounds, found = state.centers, state.bounds, scratch.ranking
    listed, leading = scratch.listed[group], scratch.leading
    rank(rows, centers, group, listed, count, found)
    first = chunk * bounds.upper.shape[1]
    labels, upper, lower = bounds.labels[first:], bounds.upper[chunk], bounds.lower[chunk]
    group_lower = lower[group]
    for place in range(count):
        i = np.uint64(listed[place] - first)
        center = centers.center_at[np.uint32(found.slot[place])]
        if not home and center != labels[i]:
            if not found.least[place] < leading[i]:
                group_lower[i] = found.least[place]
                continue
            lower[centers.group_of[labels[i]], i] = leading[i]
        labels[i], leading[i] = center, found.least[place]
        upper[i], group_lower[i] = found.most[place], found.others[place]


@routine
def assign_chunk(rows: Rows, state: State, scratch: Scratch, chunk: int) -> None:
    """Relabel a chunk's rows, and list those that moved."""
    bounds, counts = state.bounds, scratch.counts
    first, size = chunk_span(bounds, chunk)
    labels, upper, lower = bounds.labels, bounds.upper[chunk], bounds.lower[chunk]
    groups = lower.shape[0]
    if labels[first] >= 0:
        _loosen(bounds, chunk)

    doubtful = scratch.doubtful if groups > 1 else scratch.listed[0]
    n_doubtful = list_overlaps(lower, upper, first, size, doubtful)
    for place in range(n_doubtful):
        scratch.labels_before[place] = labels[np.uint32(doubtful[place])]
    if groups == 1:
        counts[0] = n_doubtful
    else:
        for group in range(groups):
            counts[group] = 0
        for place in range(n_doubtful):
            home = np.uint32(state.centers.group_of[max(scratch.labels_before[place], 0)])
            scratch.listed[home, np.uint64(counts[home])] = doubtful[place]
            counts[home] += 1
    for turn in range(2 * groups if groups > 1 and n_doubtful else 1):
        group, at_home = turn % groups, turn < groups
        if not at_home:
            group_lower = lower[group : group + 1]
            counts[group] = list_overlaps(group_lower, upper, first, size, scratch.listed[group])
        if counts[group]:
            _rank_group(rows, state, scratch, chunk, group, counts[group], at_home)

    tied = scratch.ranking.slot
    for place in range(list_overlaps(lower, upper, first, size, tied) if n_doubtful else 0):
        _settle(rows, state, chunk, tied[place], scratch.leading[tied[place] - first])

    moved_rows, left, moved = state.moves.rows[chunk], state.moves.others[chunk], np.uint64(0)
    for place in range(n_doubtful):  # Without a branch, which would be unpredictable.
        moved_rows[moved], left[moved] = doubtful[place], scratch.labels_before[place]
        moved += np.uint64(labels[np.uint32(doubtful[place])] != scratch.labels_before[place])
    state.moves.counts[chunk] = moved

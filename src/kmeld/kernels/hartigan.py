"""Hartigan's moves: a row changes cluster if that lowers the cost once both centres have followed.

Threads propose moves from the screen. One thread then checks each exactly, on the live sums.
Both need the centres to be those of the present labels.
"""

from typing import Any

import numpy as np

from kmeld.kernels.compiler import LANES, index, inline, routine
from kmeld.kernels.lists import list_overlaps
from kmeld.kernels.panels import group_slots
from kmeld.kernels.rows import Rows, exact_cost, weight_of
from kmeld.kernels.screen import panel_costs
from kmeld.kernels.state import MEAN, Scratch, State, chunk_span
from kmeld.kernels.update import move_row

_TOLERANCE = 0.25


@inline
def _pull(rows: Rows, state: State, row: int, distance: float) -> Any:
    """How hard a row pulls on a centre. On a sphere, only its sideways part counts."""
    bend = 1.0 if state.rule == MEAN else max(0.0, 1 - np.square(distance / rows.frame.scale) / 4)
    return weight_of(rows, row) * bend


@routine
def propose_chunk(rows: Rows, state: State, scratch: Scratch, chunk: int) -> None:
    bounds, centers, divisors = state.bounds, state.centers, state.totals.divisors
    first, size = chunk_span(bounds, chunk)
    upper, lower, labels = bounds.upper[chunk], bounds.lower[chunk], bounds.labels[first:]
    to_beat, reach, pulls = scratch.leading, scratch.ranking.most, scratch.ranking.least
    targets, listed = scratch.labels_before, scratch.doubtful
    for i in range(size):
        pulls[i] = _pull(rows, state, first + i, upper[i])
        heft = divisors[labels[i]]
        can_leave = state.totals.counts[labels[i]] > 1 and heft > pulls[i]
        to_beat[i] = np.square(upper[i]) * heft / (heft - pulls[i]) if can_leave else -1.0
        targets[i] = -1
    for group in range(lower.shape[0]):
        first_slot, last_slot = group_slots(centers, group)
        lightest = np.inf
        for slot in range(first_slot, last_slot):
            if centers.alive[centers.center_at[slot]]:
                lightest = min(lightest, divisors[centers.center_at[slot]])
        for i in range(size):
            reach[i] = np.sqrt(max(to_beat[i], np.float32(0)) * (1 + pulls[i] / lightest))
        count = list_overlaps(lower[group : group + 1], reach, first, size, listed)
        for panel_slot in range(first_slot, last_slot if count else 0, LANES):
            panel_costs(
                rows, centers, panel_slot // LANES, listed, count, _TOLERANCE, scratch.costs
            )
            for lane in range(min(LANES, last_slot - panel_slot)):
                center = centers.center_at[panel_slot + lane]
                heft = np.float32(divisors[center])
                for place in range(count if centers.alive[center] else 0):
                    i = np.uint64(listed[place] - first)  # type: ignore[assignment]
                    cost = scratch.costs[place, lane] * heft
                    if cost < to_beat[i] * (heft + pulls[i]) and center != labels[i]:
                        to_beat[i], targets[i] = cost / (heft + pulls[i]), center
    count = 0
    for i in range(size):
        if targets[i] >= 0:
            state.moves.rows[chunk, count], state.moves.joined[chunk, count] = first + i, targets[i]
            count += 1
    state.moves.counts[chunk] = count


@routine
def _effect(rows: Rows, state: State, row: int, cluster: int, weight: float) -> tuple[Any, ...]:
    """If a cluster gained this much of a row: the cost added, its new divisor and centre's norm."""
    divisor, norm = state.totals.divisors[cluster], state.centers.point_norms[cluster]
    cost = exact_cost(rows, row, state.totals.sums[cluster], 1 / divisor, norm)
    if state.rule != MEAN:
        length = np.sqrt(max(np.square(divisor + weight) - divisor * weight * cost, 0.0))
        return 2 * divisor * weight * cost / (divisor + weight + length), length, 1.0
    share = weight / (divisor + weight)
    row_norm = exact_cost(rows, row, state.totals.sums[cluster], 0.0, 0.0)
    new_norm = (1 - share) * norm + share * row_norm - share * (1 - share) * cost
    return divisor * share * cost, divisor + weight, new_norm


@routine
def make_proposed_moves(rows: Rows, state: State) -> int:
    moves, totals, norms, moved = state.moves, state.totals, state.centers.point_norms, 0
    for chunk in range(moves.counts.size):
        for place in range(moves.counts[chunk]):
            row, target = index(moves.rows[chunk, place]), index(moves.joined[chunk, place])
            home, weight = index(state.bounds.labels[row]), weight_of(rows, row)
            if totals.counts[home] < 2 or not totals.divisors[home] > weight * (1 + 1e-9):
                continue
            saved, home_divisor, home_norm = _effect(rows, state, row, home, -weight)
            added, target_divisor, target_norm = _effect(rows, state, row, target, weight)
            if added < -saved * (1 - 1e-9):
                move_row(rows, state, row, target)
                totals.divisors[home], norms[home] = home_divisor, home_norm
                totals.divisors[target], norms[target] = target_divisor, target_norm
                moved += 1
    return moved

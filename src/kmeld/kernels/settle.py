"""Decide, on the exact values, between centres that the screen cannot tell apart."""

from typing import Any

import numpy as np

from kmeld.kernels.bounds import ROUND_DOWN, ROUND_UP
from kmeld.kernels.compiler import LANES, index, inline, routine
from kmeld.kernels.panels import Centers, group_slots
from kmeld.kernels.rows import FAR, Frame, Rows, exact_cost
from kmeld.kernels.screen import panel_floors
from kmeld.kernels.state import State
from kmeld.kernels.tiles import stack_room
from kmeld.kernels.vectors import store


@inline
def screen_distance(frame: Frame, cost: float) -> Any:
    return (cost if frame.manhattan else np.sqrt(cost)) * frame.scale


@routine
def nearest_exactly(
    rows: Rows, centers: Centers, group: int, row: int, reach: Any
) -> tuple[int, Any, Any]:
    """Of a group's centres that may be within `reach`, the nearest and the lowest of equals.

    Returns it, its cost, and a distance on the screen that no other in the group is below.
    """
    nearest, best, second = centers.slot_of.size, np.inf, np.inf
    (first, last), floors = group_slots(centers, group), stack_room()
    others = FAR if rows.frame.manhattan else np.sqrt(FAR)
    for slot in range(first, last):
        if slot % LANES == 0:
            store(floors, 0, panel_floors(rows, centers, slot // LANES, row))
        center, floor = centers.center_at[slot], floors[slot % LANES]
        if floor > reach:
            others = min(others, floor)
        elif centers.alive[center]:
            cost = exact_cost(rows, row, centers.points[center], 1.0, centers.point_norms[center])
            second = min(second, max(cost, best))
            if cost < best or (cost == best and center < nearest):
                nearest, best = center, cost
    return nearest, best, min(others, screen_distance(rows.frame, second))


@routine
def settle(rows: Rows, state: State, chunk: int, row: int) -> None:
    """Label a row, and tighten its bounds on the groups that are still in reach."""
    bounds, centers, frame = state.bounds, state.centers, rows.frame
    i = row - chunk * bounds.upper.shape[1]
    lower, reach, winner = bounds.lower[chunk], bounds.upper[chunk, i], index(bounds.labels[row])
    home, best, runner_up = centers.group_of[winner], np.inf, np.inf
    if lower[home, i] > reach:  # The leader has no rival in its own group.
        best = exact_cost(rows, row, centers.points[winner], 1.0, centers.point_norms[winner])
        runner_up = lower[home, i]
        lower[home, i] = min(screen_distance(frame, best) * ROUND_DOWN, runner_up)
    else:
        winner, home = centers.slot_of.size, -1
    for group in range(lower.shape[0]):
        if group != home and not lower[group, i] > reach:
            center, cost, others = nearest_exactly(rows, centers, group, row, reach)
            lower[group, i] = min(screen_distance(frame, cost), others) * ROUND_DOWN
            if cost < best or (cost == best and center < winner):
                winner, best, runner_up = center, cost, others
    bounds.labels[row] = winner
    bounds.upper[chunk, i] = screen_distance(frame, best) * ROUND_UP + 1e-30
    lower[centers.group_of[winner], i] = runner_up * ROUND_DOWN

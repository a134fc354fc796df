"""Steps of the iteration, shared among threads without a return to Python.

A step is a few phases, and a phase is some tasks. Every thread calls `work` and takes tasks by
ticket; whoever finishes a phase's last task opens the next phase. Nobody waits for an absent
thread, so one thread alone gets the same result, and a busy machine cannot stall a run.
"""

import time
from typing import Any

import numpy as np

from kmeld.kernels.assign import assign_chunk
from kmeld.kernels.compiler import LANES, inline, routine, typed_once
from kmeld.kernels.hartigan import make_proposed_moves, propose_chunk
from kmeld.kernels.machine import atomic_add, atomic_read, atomic_write, pause
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Rows
from kmeld.kernels.sketches import sketch_panel
from kmeld.kernels.spacing import CENTERS_PER_TASK, space_centers
from kmeld.kernels.state import Scratch, State
from kmeld.kernels.update import measure_chunk, recenter, refill, restart, tally

STOP, BEGIN, RESTART = range(3)
SPACE, SKETCH, ASSIGN, TALLY, SURVEY, REFILL, PROPOSE, POLISH, RECENTER, MEASURE = range(3, 13)
"""The phases of a step, in order."""

PLAN = np.dtype(
    [
        ("first", np.int64),  # the phase to begin with
        ("until", np.int64),  # to stop short of this phase and those after it
        ("max_steps", np.int64),
        ("min_shift", np.float64),  # stop once the centres' summed shifts are no more
        ("min_gain", np.float64),  # or once moving them lowered the cost by no more
        ("polish", np.int64),  # whether to make Hartigan's moves when Lloyd has none
        ("measure", np.int64),  # whether to measure the cost at the end
        ("threads", np.int64),
        ("steps", np.int64),  # From here on, results.
        ("moved", np.int64),  # in the last step
        ("stalled", np.int64),  # whether min_shift or min_gain was met
        ("shift", np.float64),  # in the last step
        ("cost", np.float64),
        ("starts_done", np.int64),
    ]
)

_IDLE = -1
TICKETS = 32
_PHASES, _NEXT, _DONE = 0, 12, 24  # on cache lines of their own
_FIELD = 28
"""A ticket holds a phase, its number of tasks and the next task, in fields of this many bits."""
_MASK = (1 << _FIELD) - 1
_PATIENCE = 30_000
"""Pauses that an idle thread waits for the next phase, before it gives up its core for a moment."""
_WORTH_SHARING = 8_000
_WIDE = 500


def work(rows: Rows, state: State, scratch: Scratch, thread: int) -> None:
    """Help to carry out the state's plan, which `begin` starts."""
    while not _take_tasks(rows, state, scratch, thread):
        time.sleep(1e-4)


def begin(state: State) -> None:
    state.tickets[_NEXT] = (BEGIN << 2 * _FIELD) | (1 << _FIELD)


@inline
def _has_empty_cluster(state: State) -> bool:
    empty = False
    for cluster in range(state.totals.counts.size):
        empty |= state.totals.counts[cluster] == 0 and state.centers.alive[cluster]
    return empty


@routine
def _after(phase: int, state: State) -> Any:
    """Close a phase, and name the next."""
    plan, totals, bounds = state.plan[0], state.totals, state.bounds
    if phase == BEGIN:
        return plan.first
    if phase == RESTART:
        plan.steps = 0
        return SPACE
    if phase == ASSIGN:
        plan.moved = 0
        for count in state.moves.counts:
            plan.moved += count
        for center in range(bounds.drift.size):
            bounds.drift[center] = 0.0
        return TALLY
    if phase == TALLY:
        if _has_empty_cluster(state):
            return SURVEY
        settled = plan.moved == 0
        for changed in totals.changed:
            settled &= not changed
        return PROPOSE if settled and plan.polish else RECENTER
    if phase in (SPACE, SKETCH, SURVEY, PROPOSE):
        return phase + 1
    if phase in (REFILL, POLISH):
        return RECENTER
    if phase == RECENTER:
        shift = gain = 0.0
        for center in range(totals.shifts.size):
            shift += totals.shifts[center]
            gain += totals.shifts[center] * totals.divisors[center]
        plan.steps, plan.shift = plan.steps + 1, shift
        plan.stalled = shift <= plan.min_shift or gain <= plan.min_gain
        if not plan.stalled and plan.steps < plan.max_steps:
            return SPACE
        return MEASURE if plan.measure else STOP
    plan.cost = 0.0
    for cost in state.chunk_costs:
        plan.cost += cost
    if plan.first != RESTART:
        return STOP
    starts, start = state.starts, plan.starts_done
    starts.costs[start], starts.steps[start] = plan.cost, plan.steps
    starts.shifts[start] = plan.shift
    for center in range(starts.points.shape[1]):
        starts.weights[start, center] = totals.weights[center]
        for j in range(starts.points.shape[2]):
            starts.points[start, center, j] = state.centers.points[center, j]
    plan.starts_done += 1
    return RESTART if plan.starts_done < starts.costs.size else STOP


@routine
def _open(phase: int, state: State) -> None:
    plan, bounds = state.plan[0], state.bounds
    k, width = state.centers.points.shape
    if plan.until != STOP and phase >= plan.until:
        phase = MEASURE if plan.measure else STOP
    if phase == SPACE and not state.spacing.gaps.size:
        phase = SKETCH
    if phase == SKETCH and not state.sketches.rows.size:
        phase = ASSIGN
    tasks = state.moves.counts.size
    if phase in (RESTART, REFILL, POLISH):
        tasks = 1
    elif phase == SPACE:
        tasks = -(-k // CENTERS_PER_TASK)
    elif phase == SKETCH:
        tasks = len(state.sketches.panels)
    elif phase == TALLY:
        tasks = min(k, plan.threads) if plan.moved * (width + 32) > _WORTH_SHARING else 1
    elif phase == RECENTER:  # Only some centres have changed, so wide ones go in more tasks.
        tasks = min(k, plan.threads) if k * (width + 32) * 4 > _WORTH_SHARING else 1
        tasks = max(tasks, k // LANES if width > _WIDE else 1)
    elif phase == ASSIGN:
        for group in range(bounds.group_drift.size):
            bounds.group_drift[group] = 0.0
        for center in range(k):
            group = state.centers.group_of[center]
            bounds.group_drift[group] = max(bounds.group_drift[group], bounds.drift[center])
    state.tickets[_PHASES] += 1
    atomic_write(state.tickets, _DONE, 0)
    atomic_write(state.tickets, _NEXT, (phase << 2 * _FIELD) | (tasks << _FIELD))


@routine
def _take_task(tickets: Any) -> tuple[int, int, int]:
    """A phase, a task and the phase's number of tasks."""
    for _ in range(_PATIENCE):
        ticket = atomic_read(tickets, _NEXT)
        if ticket & _MASK < (ticket >> _FIELD) & _MASK:
            ticket = atomic_add(tickets, _NEXT, 1)
        phase, tasks, task = ticket >> 2 * _FIELD, (ticket >> _FIELD) & _MASK, ticket & _MASK
        if phase == STOP or task < tasks:
            return phase, task, tasks
        pause()
    return _IDLE, 0, 0


@inline
def _claim_chunk(state: State, chunk: int) -> int:
    """The first free chunk from this one on. A ticket says that there is one.

    A thread that begins at the same place in each phase finds its rows still in its cache.
    """
    phase = state.tickets[_PHASES]
    while atomic_write(state.claims, chunk, phase) == phase:
        chunk = (chunk + 1) % state.claims.size
    return chunk


@typed_once
def _take_tasks(rows: Rows, state: State, scratch: Scratch, thread: int) -> bool:
    """Returns whether the plan is done, and not just kept waiting by another thread."""
    rows, state, scratch = refer(rows), refer(state), refer(scratch)
    k, chunk, last_phase = state.centers.slot_of.size, 0, -1
    while True:
        phase, task, tasks = _take_task(state.tickets)
        if phase <= STOP:
            return phase == STOP
        if phase in (ASSIGN, SURVEY, PROPOSE, MEASURE):
            if last_phase != state.tickets[_PHASES]:
                last_phase, chunk = state.tickets[_PHASES], tasks * thread // state.plan[0].threads
            chunk = _claim_chunk(state, chunk)
        if phase == ASSIGN:
            assign_chunk(rows, state, scratch, chunk)
        elif phase == SPACE:
            space_centers(rows, state, scratch, task)
        elif phase == SKETCH:
            sketch_panel(rows.frame, state.centers, state.sketches, task, scratch.point)
        elif phase == TALLY:
            tally(rows, state, scratch, k * task // tasks, k * (task + 1) // tasks)
        elif phase == RECENTER:
            recenter(rows.frame, state, scratch.point, k * task // tasks, k * (task + 1) // tasks)
        elif phase in (SURVEY, MEASURE):
            measure_chunk(rows, state, chunk)
        elif phase == RESTART:
            restart(rows.frame, state, state.starts.points[state.plan[0].starts_done])
        elif phase == REFILL:
            state.plan[0].moved += refill(rows, state)
        elif phase == PROPOSE:
            propose_chunk(rows, state, scratch, chunk)
        elif phase == POLISH:
            state.plan[0].moved += make_proposed_moves(rows, state)
        if atomic_add(state.tickets, _DONE, 1) == tasks - 1:
            _open(_after(phase, state), state)

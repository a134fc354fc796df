"""A run of k-means on rows in memory: the Python face of the kernels' state."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from kmeld.arrays import Float64Array, Int64Array, Labels
from kmeld.engine.layout import lay_out, panels_per_group
from kmeld.engine.lloyd import Advance, Stop
from kmeld.engine.rowset import RowSet
from kmeld.engine.shortcuts import sketches_for, spacing_for
from kmeld.engine.threads import WORK_PER_CALL, threads_for, together
from kmeld.kernels import steps
from kmeld.kernels.compiler import LANES
from kmeld.kernels.state import (
    APART,
    CENTERED_UNIT_MEAN,
    MEAN,
    UNIT_MEAN,
    Bounds,
    Moves,
    Starts,
    State,
    Totals,
    new_scratch,
)
from kmeld.kernels.update import place_centers
from kmeld.kernels.vectors import WORD

RULES = {"cosine": UNIT_MEAN, "pearson": CENTERED_UNIT_MEAN}
_NO_STARTS = Starts(
    np.empty((0, 0, 0)), np.empty((0, 0)), np.empty(0), np.empty(0), np.empty(0, np.int64)
)
_ONE_STEP = Stop(max_steps=1)


class Run:
    """Centres that are means, and rows that go to the nearest, found with the help of bounds."""

    def __init__(self, rows: RowSet, start: Float64Array) -> None:
        n, (k, width) = len(rows), start.shape
        centers = lay_out(rows, np.array(start, float, order="C"), panels_per_group(rows, k))
        groups = -(-k // (centers.group_panels * LANES))
        chunk = _chunk_size(rows, groups)
        chunks = -(-n // chunk)
        bounds = Bounds(
            labels=np.full(n, -1, np.int32),
            upper=np.zeros((chunks, chunk), np.float32),
            lower=np.zeros((chunks, groups, chunk), np.float32),
            drift=np.zeros(k, np.float32),
            group_drift=np.zeros(groups, np.float32),
        )
        moved, left, joined = np.empty((3, chunks, chunk), np.int32)
        weights, held, shed, divisors, shifts = np.zeros((5, k))
        counts, changed = np.zeros(k, np.int64), np.zeros(k, np.bool_)
        self.rows = rows
        self.state = State(
            centers=centers,
            bounds=bounds,
            spacing=spacing_for(rows, k, groups),
            sketches=sketches_for(rows, centers.norms.size, groups),
            moves=Moves(moved, left, joined, np.zeros(chunks, np.int64)),
            totals=Totals(
                np.zeros((k, width + APART)), weights, counts, held, shed, changed, divisors, shifts
            ),
            starts=_NO_STARTS,
            costs=np.empty(n),
            chunk_costs=np.empty(chunks),
            rule=RULES.get(rows.metric, MEAN),
            plan=np.zeros(1, steps.PLAN),
            claims=np.zeros(chunks, np.int64),
            tickets=np.zeros(steps.TICKETS, np.int64),
        )
        self.step_work = n * (centers.norms.size + 16) * (rows.depth + 6) + 48 * start.size
        threads = min(chunks, threads_for(4 * self.step_work, rows.n_threads))
        self._scratch = [new_scratch(chunk, k, width) for _ in range(threads)]
        self._is_tiny = rows.pass_work < 2e5  # Measuring costs less than another call would.
        self._cost: float | None = None

    @property
    def centers(self) -> Float64Array:
        return self.state.centers.points

    @property
    def labels(self) -> Labels:
        return self.state.bounds.labels

    @property
    def sums(self) -> Float64Array:
        return self.state.totals.sums[:, :-APART]

    @property
    def weights(self) -> Float64Array:
        return self.state.totals.weights

    def advance(self, stop: Stop) -> Advance:
        allowed = min(stop.max_steps, 1 + int(WORK_PER_CALL / self.step_work))
        plan = self.perform(
            steps.SPACE, stop=stop._replace(max_steps=allowed), measure=self._is_tiny
        )
        converged = bool(plan["shift"] == 0)
        return Advance(int(plan["steps"]), int(plan["moved"]), converged, bool(plan["stalled"]))

    def assign(self) -> int:
        return int(self.perform(steps.SPACE, until=steps.TALLY + 1, measure=self._is_tiny)["moved"])

    def cost(self) -> float:
        """Also leaves each row's unweighted kernel cost in `state.costs`."""
        if self._cost is None:
            self.perform(steps.MEASURE, measure=True)
        return cast(float, self._cost)

    def try_starts(self, starts: Float64Array, stop: Stop) -> Starts:
        """Iterate from each of many starts (starts, k, d) in one compiled call."""
        count, k = starts.shape[:2]
        costs, shifts = np.empty((2, count))
        tried = Starts(
            starts.copy(), np.empty((count, k)), costs, shifts, np.empty(count, np.int64)
        )
        self.state = self.state._replace(starts=tried)
        self.perform(steps.RESTART, stop=stop, measure=True)
        return tried

    def place(self, which: Int64Array, points: Float64Array) -> None:
        """Move some centres. The bounds stay valid."""
        which, points = np.ascontiguousarray(which, np.int64), np.ascontiguousarray(points, float)
        place_centers(self.rows.rows.frame, self.state, which, points)
        self._cost = None

    def revive(self, which: Int64Array, points: Float64Array) -> None:
        """Bring retired centres back, at these points."""
        self.state.centers.alive[which] = True
        self.place(which, points)
        self.state.bounds.drift[which] = np.inf

    def retire(self, which: Int64Array) -> None:
        """Take centres out of use. Their rows move at the next assignment."""
        self.state.centers.alive[which] = False
        self.place(which, self.centers[which])
        retired = ~self.state.centers.alive
        self.state.bounds.upper.reshape(-1)[np.flatnonzero(retired.take(self.labels))] = np.inf

    def snapshot(self) -> list[Any]:
        return [self.cost(), *(array.copy() for array in self._changing)]

    def restore(self, snapshot: list[Any]) -> None:
        for array, saved in zip(self._changing, snapshot[1:], strict=True):
            array[...] = saved
        self._cost = snapshot[0]

    @cached_property
    def _changing(self) -> list[Any]:
        state, centers = self.state, self.state.centers
        packed = centers.points, centers.point_norms, centers.alive, centers.panels
        return [*packed, centers.norms, centers.units, *state.bounds, *state.totals, state.costs]

    def renumber(self, order: Int64Array) -> None:
        """Give the cluster that was order[i] the number i."""
        centers, bounds = self.state.centers, self.state.bounds
        by_center = (centers.points, centers.point_norms, centers.alive, centers.slot_of)
        for array in (*by_center, centers.group_of, bounds.drift, *self.state.totals):
            array[:] = array[order]
        number_of = np.argsort(order).astype(np.int32)
        for numbers in (centers.center_at, bounds.labels):
            numbers[:] = number_of.take(numbers)

    def perform(
        self, phase: int, until: int = steps.STOP, stop: Stop = _ONE_STEP, measure: bool = False
    ) -> Any:
        """Run the kernels from one phase of a step up to another. Returns the finished plan."""
        rows, state, scratch = self.rows.rows, self.state, self._scratch
        state.plan[0] = (phase, until, *stop, measure, len(scratch), 0, 0, 0, 0.0, 0.0, 0)
        steps.begin(state)
        self._cost = None
        together(lambda thread: steps.work(rows, state, scratch[thread], thread), len(scratch))
        plan = state.plan[0]
        if measure:
            self._cost = self.rows.metric_cost(float(plan["cost"]))
        return plan


def _chunk_size(rows: RowSet, groups: int) -> int:
    """Long enough to fill tiles for each group, and short enough to share and to stay in cache."""
    size = 4096 if rows.is_sparse else min(4096, max(512, int(2**15 / rows.depth)))
    if rows.depth > 200 and groups > 8:  # No chunk stays in cache, so fuller tiles count for more.
        size = max(size, 2048)
    shared = len(rows) // (8 if rows.is_sparse else 16)
    size = min(size, max(shared, 8 * groups, int(8192 / (rows.depth + 6))), len(rows))
    return -(-size // WORD) * WORD

"""A run of k-means over a shelf of blocks: centres go out, and sums come back."""

from copy import deepcopy
from functools import partial, reduce
from heapq import nsmallest

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.blocks import tasks
from kmeld.engine.blocks.shelf import Shelf, Stages, watched
from kmeld.engine.blocks.tasks import FarRow, Sums
from kmeld.engine.lloyd import Advance, Stop
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.settings import MetricName
from kmeld.errors import InputError
from kmeld.kernels import steps


class BlockRun:
    """Each block keeps a `Run` of its own, with its labels and bounds. Sums merge in order."""

    def __init__(
        self, blocks: Shelf, start: Float64Array, metric: MetricName, stages: Stages | None = None
    ) -> None:
        self._metric, self._stages = metric, stages
        self._runs, blank_costs = blocks.keep(partial(tasks.begin, start))
        self._blank_cost = sum(watched(blank_costs, "Setting up", len(blocks), stages))
        self.centers = start
        self._labelled_by: Float64Array | None = None
        self._totals = Sums(
            np.zeros(start.shape), np.zeros(len(start)), np.zeros(len(start), int), 0
        )
        self._is_centered = False  # whether the centres are those of the totals
        self._passes = 0

    @property
    def weights(self) -> Float64Array:
        return self._totals.weights

    def advance(self, stop: Stop) -> Advance:
        moved = self.assign()
        if self._is_centered:
            return Advance(1, 0, True, True)
        totals = self._totals if self._totals.counts.all() else self._refilled()
        self.centers, step = self._recentered(self.centers, totals, stop)
        self._is_centered = totals is self._totals
        return step._replace(moved=moved + totals.moved - self._totals.moved)

    def assign(self) -> int:
        stage = f"Pass {self._passes + 1} over all rows"
        if self._passes > 1:
            stage += f" ({self._totals.moved:,} moved in the last)"
        outcomes = self._runs.each(partial(tasks.assign, self._labelled_by, self.centers))
        found = filter(None, watched(outcomes, stage, len(self._runs), self._stages))
        if (first := next(found, None)) is None:
            raise InputError("There is nothing to cluster: every row is empty, zero or constant.")
        totals = reduce(Sums.plus, found, first)
        # Blocks count no moves that came of a renumbering, but the sizes show them.
        moved = max(int(totals.moved), int(np.abs(totals.counts - self._totals.counts).sum()) // 2)
        self._totals, self._labelled_by, self._passes = totals, self.centers, self._passes + 1
        self._is_centered &= not moved
        return moved

    def cost(self) -> float:
        return self._cost_to(self.centers)

    def spread(self) -> tuple[float, float]:
        """The cost of a single cluster: of the rows that pull on it, and of all."""
        if self._labelled_by is None:
            self.assign()
        sums, weights, counts, _ = self._totals
        whole = Sums(sums.sum(0)[None], weights.sum(keepdims=True), counts.sum(keepdims=True), 0)
        middle = self._recentered(self.centers[:1], whole, Stop())[0]
        cost = self._cost_to(middle.repeat(len(self.centers), axis=0))
        return cost - self._blank_cost, cost

    def renumber(self, order: Int64Array) -> None:
        self._labelled_by = self.centers = self.centers[order]
        sums, weights, counts, moved = self._totals
        self._totals = Sums(sums[order], weights[order], counts[order], moved)

    def _cost_to(self, centers: Float64Array) -> float:
        assert self._labelled_by is not None
        costs = self._runs.each(partial(tasks.cost, self._labelled_by, centers))
        return sum(watched(costs, "Measuring", len(self._runs), self._stages)) + self._blank_cost

    def _recentered(
        self, centers: Float64Array, totals: Sums, stop: Stop
    ) -> tuple[Float64Array, Advance]:
        """Hand the totals to a run with no rows to speak of, for the kernels' own centre rule."""
        run = Run(RowSet.of(centers[:1], self._metric, 1).drawn(), centers)
        held = run.state.totals
        run.sums[:], held.weights[:], held.counts[:] = totals[:3]
        held.changed[:] = True
        plan = run.perform(steps.RECENTER, stop=stop._replace(max_steps=1))
        return run.centers, Advance(1, 0, bool(plan["shift"] == 0), bool(plan["stalled"]))

    def _refilled(self) -> Sums:
        """The totals once each empty cluster has the farthest row that another can spare.

        The blocks need not be told: the row is its new centre, so the next pass moves it there.
        """
        far: list[FarRow] = []
        for offered in self._runs.each(partial(tasks.far_rows, self.centers)):
            distinct = {(row.cost, (row.point + 0.0).tobytes()): row for row in (*far, *offered)}
            far = nsmallest(len(self.centers), distinct.values(), key=lambda row: -row.cost)
        if not far:
            return self._totals
        copies = reduce(np.add, self._runs.each(partial(tasks.count_copies, self.centers, far)))
        sums, weights, counts = deepcopy(self._totals[:3])
        empty, moved = list(np.flatnonzero(counts == 0)), self._totals.moved
        for row, (count, weight) in zip(far, copies, strict=True):
            if empty and count < counts[row.cluster]:
                taker = empty.pop(0)
                sums[taker], weights[taker], counts[taker] = weight * row.point, weight, count
                for totals in (sums, weights, counts):
                    totals[row.cluster] -= totals[taker]
                moved += int(count)
        return Sums(sums, weights, counts, moved)

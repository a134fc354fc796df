"""Plain k-means from one start, remembered so that any step can be shown again."""

from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int32Array, Labels
from kmeld.engine.problem import Problem, Solution
from kmeld.explore.study import Check


class Frame(NamedTuple):
    """A state that can be shown. At a start, no row has a cluster, and there is no cost."""

    iteration: int
    centers: Float64Array
    labels: Labels | None = None
    cost: float | None = None
    moved: int | None = None
    converged: bool = False
    is_last: bool = False

    @classmethod
    def of(cls, solution: Solution) -> "Frame":
        centers, labels, cost = solution.centers, solution.labels, solution.cost
        return cls(solution.n_iter, centers, labels, cost, None, solution.converged, True)


class Walk:
    """Only the rows that moved are kept, since labels for every step would outgrow the data."""

    def __init__(self, problem: Problem, start: Float64Array, n_rows: int) -> None:
        self._steps = problem.steps(start)
        self._most = problem.settings.max_iter
        self._frames = [Frame(0, start)]
        self._moves: list[tuple[Int32Array, Labels]] = []
        self._labels = np.full(n_rows, -1, np.int32)

    @property
    def furthest(self) -> int:
        return len(self._frames) - 1

    def costs(self, position: int) -> list[float]:
        return [frame.cost for frame in self._frames[: position + 1] if frame.cost is not None]

    def frame(self, position: int, check: Check) -> Frame:
        """The state after so many steps, or the last one if the run ends sooner."""
        while self.furthest < position and not self._frames[-1].is_last:
            check()
            self._step()
        position = min(position, self.furthest)
        frame = self._frames[position]
        return frame._replace(labels=self._labels_at(position)) if position else frame

    def end(self, check: Check) -> Frame:
        return self.frame(self._most, check)

    def _step(self) -> None:
        step = next(self._steps)
        moved = np.flatnonzero(step.labels != self._labels).astype(np.int32)
        self._moves.append((moved, step.labels[moved]))
        self._labels = step.labels
        is_last = step.converged or step.iteration >= self._most
        figures = step.cost, step.moved, step.converged, is_last
        self._frames.append(Frame(step.iteration, step.centers, None, *figures))

    def _labels_at(self, position: int) -> Labels:
        if position == self.furthest:
            return self._labels
        labels = np.empty_like(self._labels)
        for rows, clusters in self._moves[:position]:
            labels[rows] = clusters
        return labels

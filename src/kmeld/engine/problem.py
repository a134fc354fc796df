"""Rows prepared once, to be clustered for any k."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeld.arrays import Float64Array, Int32Array, Int64Array, Labels, Matrix
from kmeld.engine.coarse import suits_coarse_screen
from kmeld.engine.distances import label
from kmeld.engine.intake import NO_FLOATS
from kmeld.engine.lloyd import Advance, Progress, Stop, iterate, lloyd
from kmeld.engine.merging import merge_repeats
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.sampling import sample_rows
from kmeld.engine.search import best_of_starts
from kmeld.engine.settings import Settings, StartKind, check_count
from kmeld.engine.starts import draw_starts
from kmeld.engine.threads import WORK_PER_CALL
from kmeld.errors import InputError


@dataclass(frozen=True)
class Solution:
    centers: Float64Array  # (k, d)
    labels: Labels  # (n,)
    cost: float
    n_iter: int
    converged: bool
    n_empty: int = 0  # clusters, for want of distinct rows


@dataclass(frozen=True)
class Step:
    """After a step: the labels that it gave, the centres of those labels, and their cost."""

    iteration: int
    moved: int
    cost: float
    centers: Float64Array
    labels: Labels
    converged: bool


class Problem:
    """Rows with no weight, or with no direction where the metric needs one, only get labels."""

    def __init__(self, matrix: Matrix, settings: Settings, weights: Float64Array | None = None):
        self.settings = settings
        self._all = RowSet.of(matrix, settings.metric, settings.n_threads)
        self._weights = NO_FLOATS if weights is None else checked_weights(weights, len(self._all))
        counted = self._weights > 0 if self._weights.size else None
        if (blank := self._all.blank()) is not None:
            counted = ~blank if counted is None else counted & ~blank
        self._counted = None if counted is None or counted.all() else np.flatnonzero(counted)
        self._blank_cost = 0.0
        if blank is not None:
            self._blank_cost = float(self._all.weighted(self._weights).weights[blank].sum())
        if not len(self._all) or (self._counted is not None and not self._counted.size):
            raise InputError("There is nothing to cluster: every row is empty, zero or constant.")

    @property
    def n_distinct(self) -> int:
        return len(self._merged[0])

    @cached_property
    def total_cost(self) -> float:
        """The cost with one cluster."""
        rows = self._merged[0]
        run = Run(rows, rows.points([0]))
        iterate(run, Stop(max_steps=1))
        return run.cost() + self._blank_cost

    def solve(self, k: int, progress: Progress | None = None) -> Solution:
        settings = self.settings
        self._check_k(k)
        if settings.has_given_start:
            run = Run(self._plain(k), self._checked_start(settings.init, k))
            return self._finish(run, iterate(run, self._stop, progress), None, renumber=False)
        rows, places = self._merged
        random = np.random.default_rng(settings.seed)
        if len(rows) <= k:
            return self._each_row_alone(k)
        if settings.is_textbook:
            return self._best_start(k, random, progress)
        run = Run(rows, best_of_starts(sample_rows(rows, 20_000, random), k, 25, random, progress))
        return self._finish(run, iterate(run, self._stop, progress), places)

    def sweep(self, ks: Iterable[int]) -> Iterator[Solution]:
        for k in ks:
            yield self.solve(k)

    def start(self, k: int, kind: StartKind, seed: int) -> Float64Array:
        """The centres that a fit with this `init`, this seed and `n_init=1` starts from."""
        self._check_k(k)
        return self._draw_starts(k, kind, 1, np.random.default_rng(seed))[0]  # type: ignore[no-any-return]

    def steps(self, start: Float64Array) -> Iterator[Step]:
        """Lloyd's iteration from some centres, a step at a time. They keep their numbers."""
        run = Run(self._plain(len(start)), self._checked_start(start, len(start)))
        for advance in lloyd(run, self._stop, stride=1):
            centers, cost = run.centers.copy(), run.cost() + self._blank_cost
            labels = self._all_labels(run.labels.copy(), centers, None)
            yield Step(advance.steps, advance.moved, cost, centers, labels, advance.converged)

    def improve(self, centers: Float64Array) -> Solution:
        rows, places = self._merged
        run = Run(rows, self._checked_start(centers, len(centers)))
        return self._finish(run, iterate(run, self._stop._replace(polish=True)), places)

    @cached_property
    def _fitted(self) -> RowSet:
        if self._counted is None:
            return self._all.weighted(self._weights)
        weights = self._weights[self._counted] if self._weights.size else NO_FLOATS
        return self._all.take(self._counted, weights)

    def _plain(self, k: int) -> RowSet:
        return self._fitted.drawn(suits_coarse_screen(self._fitted, k))

    @cached_property
    def _merged(self) -> tuple[RowSet, Int32Array]:
        rows, places = merge_repeats(self._fitted)
        return rows.drawn(), places

    @cached_property
    def _stop(self) -> Stop:
        """`tol` is scikit-learn's: relative to the mean of the columns' variances."""
        min_shift = 0.0
        if self.settings.tol > 0:
            rows = self._plain(1) if self.settings.has_given_start else self._merged[0]
            run = Run(rows, rows.points([0]))
            iterate(run, Stop(max_steps=1))
            min_shift = self.settings.tol * run.cost() / run.weights[0] / rows.width
        return Stop(self.settings.max_iter, min_shift)

    def _check_k(self, k: int) -> None:
        check_count("The number of clusters", k)
        if k > len(self._all):
            raise InputError(f"{len(self._all)} rows cannot make {k} clusters. Ask for fewer.")

    def _checked_start(self, start: object, k: int) -> Float64Array:
        points = np.asarray(start, np.float64)
        if points.shape != (k, self._all.width):
            raise InputError(
                f"The shape of the initial centers {points.shape} does not match {k} clusters "
                f"and {self._all.width} features."
            )
        if not np.abs(points).max() < 1e140:
            raise InputError("The initial centers must be finite.")
        return self._all.as_centers(points)

    def _draw_starts(
        self, k: int, kind: StartKind, count: int, random: np.random.Generator
    ) -> Float64Array:
        rows = self._merged[0]
        if kind == "k-means++":
            rows = sample_rows(rows, max(4096, 32 * k), random)
        return draw_starts(rows, k, kind, count, random)

    def _best_start(
        self, k: int, random: np.random.Generator, progress: Progress | None
    ) -> Solution:
        """Textbook k-means: Lloyd's iteration from each start, keeping the best."""
        (rows, places), init, n_init = self._merged, self.settings.init, self.settings.n_init
        if n_init == "auto":
            n_init = 1 if init == "k-means++" else 10

        def draw(count: int) -> Float64Array:
            if callable(init):
                return np.array([self._checked_start(init(), k) for _ in range(count)])
            assert isinstance(init, str)
            return self._draw_starts(k, init, count, random)

        if n_init > 1 and not progress and 20 * n_init * k * rows.pass_work < WORK_PER_CALL:
            starts = draw(n_init)
            run = Run(rows, starts[0])
            tried = run.try_starts(starts, self._stop)
            best = tried.costs.argmin()
            run.place(np.arange(k), tried.points[best])
            return self._finish(run, Advance(int(tried.steps[best]), 0, False, False), places)

        def fit(start: Float64Array) -> Solution:
            run = Run(rows, start)
            return self._finish(run, iterate(run, self._stop, progress), places)

        return min((fit(draw(1)[0]) for _ in range(n_init)), key=lambda found: found.cost)

    def _each_row_alone(self, k: int) -> Solution:
        rows, places = self._merged
        points = rows.points(slice(None))
        order = by_falling_weight(rows.weights, points)
        centers = points[order[np.minimum(np.arange(k), len(rows) - 1)]]
        labels = self._all_labels(np.argsort(order).astype(np.int32), centers, places)
        return Solution(centers, labels, self._blank_cost, 1, True, k - len(rows))

    def _finish(
        self, run: Run, last: Advance, places: Int32Array | None, renumber: bool = True
    ) -> Solution:
        converged = last.converged or run.assign() == 0
        while (
            renumber and (np.diff(order := by_falling_weight(run.weights, run.centers)) < 0).any()
        ):
            run.renumber(order)
            # A row midway between two centres may now fall the other way.
            if run.assign() and converged:
                converged = iterate(run, self._stop).converged or run.assign() == 0
        labels = self._all_labels(run.labels, run.centers, places)
        cost, n_empty = run.cost() + self._blank_cost, int((run.weights == 0).sum())
        return Solution(run.centers, labels, cost, last.steps, converged, n_empty)

    def _all_labels(
        self, labels: Labels, centers: Float64Array, places: Int32Array | None
    ) -> Labels:
        if places is not None:
            labels = labels.take(places)
        if self._counted is None:
            return labels
        everyone = label(self._all, centers)
        everyone[self._counted] = labels
        return everyone


def by_falling_weight(weights: Float64Array, centers: Float64Array) -> Int64Array:
    """The order in which clusters are numbered. Coordinates decide between equal weights."""
    # Sums carry rounding errors, which must not decide.
    rounded = (weights / weights.max()).round(12)
    order = np.argsort(-rounded, kind="stable")
    if (np.diff(rounded[order]) == 0).any():
        return np.lexsort((*centers.T[::-1], -rounded))
    return order


def checked_weights(weights: object, n_rows: int) -> Float64Array:
    checked = np.array(weights, dtype=np.float64)
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {checked.shape}, but there are {n_rows} rows.")
    unfit = np.flatnonzero(~((checked >= 0) & (checked < np.inf)))
    if unfit.size:
        raise InputError(
            f"Row {unfit[0]} (counting from 0) has weight {checked[unfit[0]]:g}. "
            "Weights must be finite and not negative."
        )
    if not checked.any():
        raise InputError("All weights are zero. At least one must be above zero.")
    return checked

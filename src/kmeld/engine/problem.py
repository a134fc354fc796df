"""Rows prepared once, to be clustered for any k."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kmeld.arrays import LARGEST_VALUE, Float64Array, Int32Array, Labels, Matrix
from kmeld.engine.columns import Columns
from kmeld.engine.distances import label
from kmeld.engine.fitting import Fit, Fitter, checked_start, one_cluster_cost
from kmeld.engine.limits import fill_up, for_counted_rows
from kmeld.engine.lloyd import Progress, lloyd
from kmeld.engine.merging import Arranged, as_they_come, by_content, repeats_often
from kmeld.engine.numbering import by_falling_weight
from kmeld.engine.rowset import RowSet
from kmeld.engine.runs import check_limits, new_run
from kmeld.engine.screens import choose_screen
from kmeld.engine.settings import Settings, StartKind, check_count
from kmeld.engine.weights import Counted, checked_weights
from kmeld.errors import InputError
from kmeld.kernels.rows import FINE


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
        given = RowSet.of(matrix, settings.metric, settings.n_threads)
        self._columns = Columns.in_use(given, settings)
        self._all = self._columns.rows()
        weights = None if weights is None else checked_weights(weights, len(given))
        self._fitted, self._counted, self._blank_cost = Counted.among(self._all, weights)
        self._screens: dict[tuple[int, int], int] = {}
        self._image: tuple[Arranged, int, RowSet] | None = None
        if not len(self._fitted):
            raise InputError("There is nothing to cluster: every row is empty, zero or constant.")

    @property
    def n_distinct(self) -> int:
        return len(self._distinct.rows)

    @cached_property
    def total_cost(self) -> float:
        """The cost with one cluster."""
        image = self._image  # Any screen will do, and most fits choose the one that k=8 does.
        rows = (
            image[2] if image and image[0] is self._by_content else self._drawn(self._by_content, 8)
        )
        return one_cluster_cost(rows) + self._blank_cost

    def solve(self, k: int, progress: Progress | None = None) -> Solution:
        """The search, or textbook k-means, as the settings say."""
        settings = self.settings
        self._check_k(k)
        if settings.has_given_start:
            start, arranged = self._checked(settings.init, k), self._for_given_start
            return self._solution(self._fitter(arranged, k, progress).from_start(start), arranged)
        if len(self._by_content.rows) <= k and not settings.limits_sizes:
            return self._each_row_alone(k)
        fitter = self._fitter(self._by_content, k, progress)
        fit = fitter.best_of_starts(k) if settings.is_textbook else fitter.searched(k)
        return self._solution(fit, self._by_content)

    def improve(self, centers: Float64Array, progress: Progress | None = None) -> Solution:
        """The search, from these centres."""
        fitter = self._fitter(self._by_content, len(centers), progress)
        fit = fitter.improved(self._checked(centers, len(centers)))
        return self._solution(fit, self._by_content)

    def start(self, k: int, kind: StartKind, seed: int) -> Float64Array:
        """The centres that a fit with this `init`, this seed and `n_init=1` starts from."""
        self._check_k(k)
        fitter = Fitter(self._drawn(self._by_content, k), replace(self.settings, seed=seed))
        return self._columns.widened(fitter.starts(k, 1, kind)[0])

    def steps(self, start: Float64Array) -> Iterator[Step]:
        """Lloyd's iteration from some centres, a step at a time. They keep their numbers."""
        fitter, places = (
            self._fitter(self._for_given_start, len(start)),
            self._for_given_start.places,
        )
        run = new_run(fitter.rows, self._checked(start, len(start)), fitter.settings)
        labels = np.full(len(self._all), -1, np.int32)
        for advance in lloyd(run, fitter.stop, stride=1):
            centers, cost = run.centers.copy(), run.cost() + self._blank_cost
            before, labels = labels, self._all_labels(run.labels.copy(), centers, places)
            moved = int(np.count_nonzero(labels != before))  # The run counts repeats as one.
            centers = self._columns.widened(centers)
            yield Step(advance.steps, moved, cost, centers, labels, advance.converged)

    @cached_property
    def _distinct(self) -> Arranged:
        return by_content(self._fitted, merge=True)

    @cached_property
    def _by_content(self) -> Arranged:
        """Size limits may part a row from its copies, which then cannot be merged."""
        return (
            by_content(self._fitted, merge=False) if self.settings.limits_sizes else self._distinct
        )

    @cached_property
    def _for_given_start(self) -> Arranged:
        pays = not self.settings.limits_sizes and self.settings.max_iter > 8
        rows = self._fitted
        return as_they_come(rows) if pays and repeats_often(rows) else Arranged(rows, None)

    def _drawn(self, arranged: Arranged, k: int) -> RowSet:
        """Only the latest image is kept, since each is about as large as the data."""
        if (shape := (len(arranged.rows), k)) not in self._screens:
            is_limited = self.settings.limits_sizes
            self._screens[shape] = FINE if is_limited else choose_screen(arranged.rows, k)
        kind, image = self._screens[shape], self._image
        if image is None or image[0] is not arranged or image[1] != kind:
            image = self._image = None
            image = self._image = arranged, kind, arranged.rows.drawn(kind)
        return image[2]

    def _check_k(self, k: int) -> None:
        check_count("The number of clusters", k)
        if k > len(self._all):
            raise InputError(f"{len(self._all)} rows cannot make {k} clusters. Ask for fewer.")

    def _fitter(self, arranged: Arranged, k: int, progress: Progress | None = None) -> Fitter:
        settings = self.settings
        if settings.limits_sizes:
            check_limits(len(self._all), k, settings)
            settings = for_counted_rows(settings, len(self._fitted), k)
        if self._columns.kept is not None:  # `tol` is relative to a mean over all the columns.
            share = self._all.width / self._columns.given.width
            settings = replace(settings, tol=settings.tol * share)
        return Fitter(self._drawn(arranged, k), settings, progress)

    def _checked(self, start: object, k: int) -> Float64Array:
        return self._columns.narrowed(checked_start(self._columns.given, start, k))

    def _each_row_alone(self, k: int) -> Solution:
        rows, places = self._distinct
        points = rows.points(slice(None))
        if not np.abs(points).max() < LARGEST_VALUE:
            rows.refuse_values()
        order = by_falling_weight(rows.weights, points)
        centers = points[order[np.minimum(np.arange(k), len(rows) - 1)]]
        labels = self._all_labels(np.argsort(order).astype(np.int32), centers, places)
        centers = self._columns.widened(centers)
        return Solution(centers, labels, self._blank_cost, 1, True, k - len(rows))

    def _solution(self, fit: Fit, arranged: Arranged) -> Solution:
        run = fit.run
        labels = self._all_labels(run.labels, run.centers, arranged.places)
        cost, n_empty = run.cost() + self._blank_cost, run.weights.tolist().count(0.0)
        centers = self._columns.widened(run.centers)
        return Solution(centers, labels, cost, fit.last.steps, fit.converged, n_empty)

    def _all_labels(
        self, labels: Labels, centers: Float64Array, places: Int32Array | None
    ) -> Labels:
        if places is not None:
            labels = labels.take(places)
        if self._counted is None:
            return labels
        everyone = label(self._all, centers)
        everyone[self._counted] = labels
        if self.settings.limits_sizes:
            fill_up(self._all, centers, everyone, self._counted, self.settings)
        return everyone

"""From settings and k to a finished run: which starts, what search, and when to stop."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kmeld.arrays import LARGEST_VALUE, Float64Array
from kmeld.engine import two_level
from kmeld.engine.lloyd import Advance, Progress, Stop, iterate
from kmeld.engine.numbering import by_falling_weight, settle
from kmeld.engine.one_column import exact_centers
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.runs import new_run
from kmeld.engine.sampling import seeding_sample
from kmeld.engine.search import at_stake, can_polish, search
from kmeld.engine.settings import Settings, StartKind
from kmeld.engine.starts import draw_starts
from kmeld.engine.threads import WORK_PER_CALL
from kmeld.errors import InputError

_POLISHED_SIZE = 2000
"""In clusters of more rows than this, one row hardly moves a centre, and Hartigan gains nothing."""


class Fit(NamedTuple):
    run: Run
    last: Advance
    converged: bool


class Fitter:
    """One fit of drawn rows."""

    def __init__(self, rows: RowSet, settings: Settings, progress: Progress | None = None) -> None:
        self.rows, self.settings, self.progress = rows, settings, progress
        # `tol` is scikit-learn's: relative to the mean of the columns' variances.
        min_shift = 0.0
        if settings.tol > 0:
            min_shift = settings.tol * one_cluster_cost(rows) / rows.weights.sum() / rows.width
        self.stop = Stop(settings.max_iter, min_shift)

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)

    def from_start(self, start: Float64Array, renumber: bool = False) -> Fit:
        """Lloyd's iteration."""
        run = new_run(self.rows, start, self.settings)
        return self._settled(run, iterate(run, self.stop, self.progress), renumber)

    def best_of_starts(self, k: int) -> Fit:
        """Textbook k-means: Lloyd's iteration from each start, keeping the best."""
        rows, count = self.rows, self.settings.n_init
        if count == "auto":
            count = 1 if self.settings.init == "k-means++" else 10
        is_small = 4 * count * k * rows.pass_work < WORK_PER_CALL
        is_plain = rows.metric != "manhattan" and not self.settings.limits_sizes
        if count == 1 or not is_small or not is_plain or self.progress:
            fits = (self.from_start(self.starts(k, 1)[0]) for _ in range(count))
            run, last, _ = min(fits, key=lambda fit: fit.run.cost())
            return self._settled(run, last)
        starts = self.starts(k, count)
        run = Run(rows, starts[0])
        tried = run.try_starts(starts, self.stop)
        best = tried.costs.argmin()
        ends = tried.points[best]
        run.place(np.arange(k), ends[by_falling_weight(tried.weights[best], ends)])
        run.assign()
        return self._settled(run, Advance(int(tried.steps[best]), 0, not tried.shifts[best], True))

    def searched(self, k: int) -> Fit:
        rows, settings = self.rows, self.settings
        if rows.width == 1 and rows.metric == "euclidean" and not settings.limits_sizes:
            centers = exact_centers(rows.points(slice(None))[:, 0], rows.weights, k)
            return self.from_start(centers, renumber=True)
        has_cells = k >= two_level.LEAST_K and rows.metric != "manhattan" and len(rows) > k
        if has_cells and settings.init == "k-means++":
            return self.improved(two_level.two_level_start(rows, k, settings.max_iter, self.random))
        return self.improved(self.starts(k, 1)[0])

    def improved(self, start: Float64Array) -> Fit:
        """The search from a start, finished on all the rows."""
        rows, settings, stop = self.rows, self.settings, self.stop
        run = new_run(rows, search(rows, start, settings, self.random, self.progress), settings)
        polish = can_polish(rows, settings) and len(rows) < _POLISHED_SIZE * len(start)
        last = iterate(run, stop._replace(max_steps=1))
        if settings.effort == "fast":
            stop = stop._replace(min_gain=1e-4 * at_stake(run)) if stop.max_steps > 2 else stop
        if stop.max_steps > 1:
            rest = stop._replace(max_steps=stop.max_steps - 1, polish=polish)
            last = iterate(run, rest, self.progress)
            last = last._replace(steps=last.steps + 1)
        return self._settled(run, last)

    def starts(self, k: int, count: int, kind: StartKind | None = None) -> Float64Array:
        rows, init = self.rows, kind or self.settings.init
        if callable(init):
            return np.array([checked_start(rows, init(), k) for _ in range(count)])
        assert isinstance(init, str)
        if init == "k-means++":
            rows = seeding_sample(rows, k, self.random)
        return draw_starts(rows, k, init, count, self.random)

    def _settled(self, run: Run, last: Advance, renumber: bool = True) -> Fit:
        return Fit(run, last, settle(run, last, self.stop, renumber))


def one_cluster_cost(rows: RowSet) -> float:
    run = new_run(rows, rows.points([0]), Settings(metric=rows.metric))
    iterate(run, Stop(max_steps=1))
    return run.cost()


def checked_start(rows: RowSet, start: object, k: int) -> Float64Array:
    points = np.asarray(start, np.float64)
    if points.shape != (k, rows.width):
        raise InputError(
            f"The shape of the initial centers {points.shape} does not match {k} clusters "
            f"and {rows.width} features."
        )
    if not -LARGEST_VALUE < points.min() <= points.max() < LARGEST_VALUE:
        raise InputError("The initial centers must be finite.")
    return rows.as_centers(points) if rows.is_spherical else points

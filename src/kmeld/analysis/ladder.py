"""Fits for rising k, each started from the one before."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from kmeld.analysis.projection import leading_components
from kmeld.analysis.samples import as_points, cluster_means, costs_about_means, dense, membership
from kmeld.arrays import Float64Array, Int64Array, Labels, Matrix
from kmeld.engine.problem import Problem, Solution
from kmeld.engine.settings import Settings

POWER_STEPS = 4
COMPONENTS = 48
SMALL_JOB = 60_000  # rows times columns times clusters, below which a fresh fit is tried too


def is_wide(matrix: Matrix) -> bool:
    return not sparse.issparse(matrix) and matrix.shape[1] > 2 * COMPONENTS


class Ladder:
    """Wide rows are fitted in their leading principal components, but `costs` are of whole rows."""

    def __init__(self, matrix: Matrix, weights: Float64Array | None, settings: Settings) -> None:
        self._problem = Problem(matrix, settings, weights)
        self._points = as_points(matrix, settings.metric)
        self._weights = np.ones(matrix.shape[0]) if weights is None else weights
        self._whole_cost = None
        self.n_distinct = self._problem.n_distinct
        if is_wide(matrix) and self.n_distinct > COMPONENTS:
            self._whole_cost = costs_about_means(self._points, weights, settings.metric)
            self._points = leading_components(
                self._points, self._weights, COMPONENTS, settings.seed, 2
            )
            self._problem = Problem(self._points, replace(settings, metric="euclidean"), weights)
        self.fits: dict[int, Solution] = {}
        self.costs: dict[int, float] = {}
        self._offer(self._problem.solve(1))
        self._random = np.random.default_rng(settings.seed)

    def climb(self, k: int, carefully: bool = True) -> None:
        """Fit k clusters by splitting those of the nearest smaller fit."""
        below = max(each for each in self.fits if each < k)
        found = self.fits[below]
        while len(found.centers) < k:
            found = self._problem.improve(self._split(found, k - len(found.centers)))
        self._offer(found)
        if carefully and (k <= 3 or k * (self._points.size + 8 * len(self._weights)) < SMALL_JOB):
            self._offer(self._problem.solve(k))
        # An early split can be wrong. One centre more, and then one fewer, undoes it.
        if carefully and below == k - 1 > 1:
            mended = self._problem.improve(self._merge(self.fits[k]))
            if mended.cost < 0.999 * self.fits[below].cost:
                self._offer(mended)
                self._offer(self._problem.improve(self._split(mended, 1)))

    def _offer(self, found: Solution) -> None:
        k = len(found.centers)
        if k not in self.fits or found.cost < self.fits[k].cost:
            self.fits[k] = found
            self.costs[k] = (
                self._whole_cost(found.labels) if self._whole_cost else float(found.cost)
            )

    def _split(self, fit: Solution, most: int) -> Float64Array:
        """Centres with the most drawn-out clusters cut in two."""
        halves, gains = self._halves(fit.labels, len(fit.centers))
        cut = np.argsort(-gains)[:most]
        centers = np.vstack([fit.centers, fit.centers[cut]])
        for added, cluster in enumerate(cut, start=len(fit.centers)):
            for place, half in ((cluster, 2 * cluster), (added, 2 * cluster + 1)):
                if len(rows := np.flatnonzero((halves == half) & (self._weights > 0))):
                    centers[place] = self._center(rows)
        return centers

    def _halves(self, labels: Labels, k: int) -> tuple[Labels, Float64Array]:
        """Cut each cluster c across its longest axis: halves 2c and 2c + 1, and what that saves."""
        points, weights, rows = self._points, self._weights, np.arange(len(labels))
        means = cluster_means(points, labels, weights, k)
        axes = self._random.standard_normal(means.shape)

        def positions(axes: Float64Array) -> Float64Array:
            if sparse.issparse(points):
                products = (points @ axes.T)[rows, labels]
            else:
                products = np.einsum("ij,ij->i", points, axes[labels])
            return np.asarray(products - np.sum(means * axes, axis=1)[labels])

        pulls = membership(labels, weights, k)
        for _ in range(POWER_STEPS):
            pulls.data = weights * positions(axes)
            axes = dense(pulls @ points)
            axes /= np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-300)
        along = positions(axes)
        halves = (2 * labels + (along > 0)).astype(np.int32)
        offsets = cluster_means(along, halves, weights, 2 * k)
        return halves, (np.bincount(halves, weights, 2 * k) * offsets**2).reshape(k, 2).sum(axis=1)

    def _center(self, rows: Int64Array) -> Float64Array:
        points, weights, settings = self._points[rows], self._weights[rows], self._problem.settings
        if settings.metric == "manhattan":
            # Means could raise the cost, and by much where most cells are zero.
            return np.asarray(Problem(points, settings, weights).solve(1).centers[0])
        return np.asarray(points.T @ (weights / weights.sum()))

    def _merge(self, fit: Solution) -> Float64Array:
        """Centres with the pair joined that costs least to join, by Ward's formula."""
        centers = fit.centers.copy()
        sizes = np.maximum(np.bincount(fit.labels, self._weights, len(centers)), 1e-300)
        products = (centers - centers[0]) @ (centers - centers[0]).T
        gaps = np.diag(products) + np.diag(products)[:, None] - 2 * products
        losses = gaps / (1 / sizes + 1 / sizes[:, None])
        np.fill_diagonal(losses, np.inf)
        pair = list(np.unravel_index(losses.argmin(), losses.shape))
        centers[pair[0]] = np.average(centers[pair], axis=0, weights=sizes[pair])
        return np.delete(centers, pair[1], axis=0)

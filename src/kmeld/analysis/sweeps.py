"""What a sweep over k found, and the scores that show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from kmeld.analysis.elbow import Ranking
from kmeld.analysis.samples import as_points, dense, membership
from kmeld.arrays import Float64Array, Int64Array, Labels, Matrix
from kmeld.engine.distances import all_distances
from kmeld.engine.settings import MetricName, Settings

SILHOUETTE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Sweep:
    """Fits for many k, to the rows or to a weighted sample of them, and the k that they suggest."""

    matrix: Matrix
    weights: Float64Array | None
    settings: Settings
    n_rows: int  # that `matrix` stands for
    costs: Mapping[int, float]
    labels: Mapping[int, Labels]
    ranking: Ranking
    by_stability: bool = False

    @property
    def pick(self) -> int:
        return self.ranking.pick

    @property
    def runner_up(self) -> int | None:
        return self.ranking.runner_up

    @property
    def is_sampled(self) -> bool:
        return bool(self.matrix.shape[0] < self.n_rows)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row per k tried."""
        ks = sorted(self.costs)
        n = self.n_rows
        return pl.DataFrame(
            {
                "k": ks,
                "within_ss": [self.costs[k] for k in ks],
                "calinski_harabasz": [
                    calinski_harabasz(self.costs[1], self.costs[k], n, k) for k in ks
                ],
                "silhouette": [self._silhouette(k) for k in ks],
                "stability" if self.by_stability else "elbow": [
                    self.ranking.merits.get(k) for k in ks
                ],
            },
        ).cast({pl.Null: pl.Float64})

    @cached_property
    def _pairs(self) -> tuple[Int64Array, Float64Array, Float64Array]:
        """Some rows, their weights, and the distances among them, which serve for every k."""
        weights = np.ones(self.matrix.shape[0]) if self.weights is None else self.weights
        rows = np.flatnonzero(weights)
        if len(rows) > SILHOUETTE_ROWS:
            random = np.random.default_rng(self.settings.seed)
            rows = random.choice(rows, SILHOUETTE_ROWS, replace=False)
        return rows, weights[rows], _distances_among(self.matrix[rows], self.settings.metric)

    def _silhouette(self, k: int) -> float | None:
        if k == 1 or k not in self.labels:
            return None
        rows, weights, distances = self._pairs
        labels = self.labels[k][rows]
        own = labels, np.arange(len(rows))
        sums, sizes = membership(labels, weights, k) @ distances, np.bincount(labels, weights, k)
        # A user's weight counts copies of a row. A sample's counts other rows, which are not at 0.
        is_whole = len(rows) == self.n_rows
        others = sizes[labels] - (np.minimum(weights, 1) if is_whole else weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            within, means = sums[own] / others, sums / sizes[:, None]
            means[own] = means[sizes == 0] = np.inf
            between = means.min(axis=0)
            values = np.nan_to_num((between - within) / np.maximum(between, within))
        return float(np.average(values * (others > 0), weights=weights))


def _distances_among(matrix: Matrix, metric: MetricName) -> Float64Array:
    if metric == "manhattan":
        return all_distances(matrix, dense(matrix), metric)
    points = as_points(matrix, metric)
    if metric == "euclidean" and not sparse.issparse(points):
        points = points - points.mean(axis=0)
    products = dense(points @ points.T)
    lengths = np.diag(products)
    if metric == "euclidean":
        return np.asarray(np.sqrt(np.maximum(lengths + lengths[:, None] - 2 * products, 0)))
    return np.asarray((1 - products) * (1 - np.eye(len(products))))


def calinski_harabasz(total: float, within: float, n: int, k: int) -> float | None:
    if k == 1 or k >= n or within <= 0:
        return None
    return (total - within) / (k - 1) / (within / (n - k))

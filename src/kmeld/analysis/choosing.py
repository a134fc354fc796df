"""How many clusters there are."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.elbow import LOOK_AHEAD, elbow_merits, probes_beyond, reach_of_groups
from kmeld.analysis.samples import sample_by_cluster
from kmeld.arrays import Float64Array, Labels, Matrix
from kmeld.engine.problem import Problem
from kmeld.engine.sampling import weighted_sample
from kmeld.engine.settings import Settings
from kmeld.engine.silhouette import silhouettes
from kmeld.errors import InputError

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many steps are done, and how many there are if known."""

USUAL_MOST = 25
SWEPT_ROWS = (4000, 12_000)
SWEPT_CELLS = 1_000_000
STAGE = "Trying numbers of clusters"
SILHOUETTE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Sweep:
    """Fits for many k, to the rows or to a weighted sample of them, and the k that they suggest."""

    matrix: Matrix
    weights: Float64Array | None
    settings: Settings
    n_rows: int  # that `matrix` stands for
    costs: Mapping[int, float]
    labels: Mapping[int, Labels]
    merits: Mapping[int, float]  # of the candidates; the highest is the pick
    by_stability: bool = False

    @property
    def ranking(self) -> list[int]:
        return sorted(self.merits, key=lambda k: (-self.merits[k], k))

    @property
    def pick(self) -> int:
        return self.ranking[0]

    @property
    def runner_up(self) -> int | None:
        return self.ranking[1] if len(self.merits) > 1 else None

    @property
    def is_clear(self) -> bool:
        return True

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
                "stability" if self.by_stability else "elbow": [self.merits.get(k) for k in ks],
            },
        ).cast({pl.Null: pl.Float64})

    def _silhouette(self, k: int) -> float | None:
        if k == 1 or k not in self.labels:
            return None
        seed = self.settings.seed
        rows = sample_by_cluster(self.matrix, self.labels[k], self.weights, SILHOUETTE_ROWS, seed)
        values = silhouettes(rows.matrix, rows.labels, self.settings.metric, weights=rows.weights)
        return float(np.average(values, weights=rows.weights))


def calinski_harabasz(total: float, within: float, n: int, k: int) -> float | None:
    if k == 1 or k >= n or within <= 0:
        return None
    return (total - within) / (k - 1) / (within / (n - k))


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


def sweep(dataset: Dataset, settings: Settings, progress: Progress = no_progress) -> Sweep:
    """Try k = 1, 2, 3 and so on, as far as the data seems to have groups."""
    progress(STAGE, 0, None)
    n, k_max = len(dataset.positions), dataset.options.k_max
    allowed = _allowed(n, settings, k_max)
    plain = Settings(metric=settings.metric, seed=settings.seed, n_threads=settings.n_threads)
    matrix, weights, problem = _rows_to_sweep(dataset, plain)
    costs, labels = {1: float(problem.total_cost)}, {}

    def try_each(ks: Iterable[int]) -> None:
        ks = [k for k in ks if k <= problem.n_distinct and k not in costs]
        for done, (k, solution) in enumerate(zip(ks, problem.sweep(ks), strict=True), start=1):
            costs[k], labels[k] = float(solution.cost), solution.labels
            progress(STAGE, done, len(ks))

    top = min(k_max, 2 * USUAL_MOST) if k_max else min(USUAL_MOST, max(math.isqrt(n), 2))
    top = min(top, allowed[-1])
    try_each(range(2, top + LOOK_AHEAD + 1))
    if top < allowed[-1]:
        probes = probes_beyond(top, min(allowed[-1], problem.n_distinct // 4))
        try_each(probes)
        top = min(reach_of_groups(costs, top, probes), allowed[-1])
        try_each(range(2, top + LOOK_AHEAD + 1))
    merits = elbow_merits(costs, [k for k in range(2, top + 1) if k in allowed])
    merits = merits or {min(allowed[0], problem.n_distinct): 1.0}
    return Sweep(matrix, weights, plain, n, costs, labels, merits)


def _allowed(n: int, settings: Settings, k_max: int | None) -> range:
    """The numbers of clusters that the size limits and `k_max` leave."""
    least = math.ceil(n / settings.size_max) if settings.size_max else 1
    most = min(n // (settings.size_min or 1), k_max or n)
    if least > most:
        raise InputError(
            f"No number of clusters{f' up to {k_max}' if k_max else ''} divides {n:,} rows within "
            "the limits on size. Loosen --size-min, --size-max or --k-max."
        )
    return range(min(max(least, 2), most), most + 1)


def _rows_to_sweep(
    dataset: Dataset, settings: Settings
) -> tuple[Matrix, Float64Array | None, Problem]:
    matrix, weights = dataset.matrix, dataset.weights
    n = matrix.shape[0]
    size = int(np.clip(SWEPT_CELLS * n / max(matrix.size, 1), *SWEPT_ROWS))
    if n > size and dataset.problem.n_distinct > size:
        rows, weights = weighted_sample(matrix, size, settings.seed, weights)
        matrix = matrix[rows]
    return matrix, weights, Problem(matrix, settings, weights)

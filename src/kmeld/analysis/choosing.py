"""How many clusters there are."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.elbow import LOOK_AHEAD, Ranking, probes_beyond, rank_elbows, reach_of_groups
from kmeld.analysis.ladder import Ladder
from kmeld.analysis.samples import cluster_means, sample_by_cluster
from kmeld.analysis.structure import TESTED_ROWS, each_is_apart, find_dips
from kmeld.analysis.topics import rank_by_stability
from kmeld.arrays import Float64Array, Labels, Matrix
from kmeld.engine.distances import own_distances
from kmeld.engine.sampling import weighted_sample
from kmeld.engine.settings import Settings
from kmeld.engine.silhouette import silhouettes
from kmeld.errors import InputError

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many steps are done, and how many there are if known."""

USUAL_MOST = 25
LATE = 10
SWEPT_ROWS = (4000, 12_000)
SWEPT_CELLS = 300_000
STAGE = "Trying numbers of clusters"
SILHOUETTE_ROWS = (400, 1500)
SILHOUETTE_WORK = 1e8  # pairs of rows times columns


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

    def _silhouette(self, k: int) -> float | None:
        if k == 1 or k not in self.labels:
            return None
        width = max(self.matrix.size / self.matrix.shape[0], 1)
        size = int(np.clip(math.sqrt(SILHOUETTE_WORK / width), *SILHOUETTE_ROWS))
        rows = sample_by_cluster(
            self.matrix, self.labels[k], self.weights, size, self.settings.seed
        )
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
    n, k_max = dataset.n_used, dataset.options.k_max
    allowed = _allowed(_rows_that_count(dataset), settings, k_max)
    plain = Settings(settings.metric, "fast", seed=settings.seed, n_threads=settings.n_threads)
    matrix, weights = _rows_to_sweep(dataset, settings.seed)
    ladder = Ladder(matrix, weights, plain)
    most = min(allowed[-1], _most_worth_trying(matrix, n, ladder.problem.n_distinct))
    usual = min(USUAL_MOST, max(math.isqrt(n), 4))
    top = min(max(k_max or usual, allowed[0]), 2 * USUAL_MOST, most)
    if top < max(allowed[0], 2):
        only = Ranking(allowed[0] if settings.size_max else 1, None, True, {})
        return Sweep(matrix, weights, plain, n, {1: ladder.fits[1].cost}, {}, only)

    def report(done: int, total: int) -> None:
        progress(STAGE, done, total)

    if dataset.kind == "text":
        candidates = range(max(allowed[0], 2), top + 1)
        ranking, labels = rank_by_stability(matrix, weights, plain, candidates, report)
        costs = {k: _cost_of(matrix, weights, plain, each, k) for k, each in labels.items()}
        costs[1] = ladder.fits[1].cost
        return Sweep(matrix, weights, plain, n, costs, labels, ranking, by_stability=True)

    top = _climb(ladder, top, most, report)
    costs = {k: float(fit.cost) for k, fit in ladder.fits.items()}
    labels = {k: fit.labels for k, fit in ladder.fits.items()}

    def all_apart(k: int) -> bool:
        rows = sample_by_cluster(matrix, labels[k], weights, TESTED_ROWS, plain.seed)
        return each_is_apart(find_dips(rows, plain.metric, plain.seed))

    ranking = rank_elbows(costs, range(max(allowed[0], 2), top + 1), all_apart)
    pick, other = ranking.pick, ranking.runner_up or ranking.pick
    # Medians get no Hartigan moves, so their costs are rough enough to give late elbows by chance.
    is_doubtful = plain.metric == "manhattan" and not ranking.is_clear and pick > max(other, LATE)
    if is_doubtful and not all_apart(pick):
        ranking = ranking._replace(pick=other, runner_up=pick)
    if allowed[0] > 2 and not ranking.is_clear:
        # The limit on size has ruled out the data's own answer, and what is left is noise.
        ranking = ranking._replace(pick=allowed[0], runner_up=None)
    return Sweep(matrix, weights, plain, n, costs, labels, ranking)


def _climb(ladder: Ladder, top: int, most: int, report: Callable[[int, int], None]) -> int:
    """Fit every k up to `top`, probe beyond it, and go on if need be. Returns the final top."""
    n_distinct = ladder.problem.n_distinct

    def fit_every_k(first: int, last: int) -> None:
        last = min(last + LOOK_AHEAD, n_distinct)
        for k in range(first, last + 1):
            ladder.climb(k)
            report(k, last)

    fit_every_k(2, top)
    if top == most:
        return top
    # An elbow shows only against probes on both sides of it.
    probes = probes_beyond(top + 1, min(2 * most, n_distinct // 4))
    for k in probes:
        ladder.climb(k, carefully=False)
    costs = {k: fit.cost for k, fit in ladder.fits.items()}
    reach = min(reach_of_groups(costs, top, probes), most)
    fit_every_k(top + LOOK_AHEAD + 1, reach)
    return reach


def _most_worth_trying(matrix: Matrix, n: int, n_distinct: int) -> int:
    """A cluster for each distinct row costs nothing, which is an answer only for a few points
    that recur. It is none for rows that fill a grid, as ratings do."""
    if n_distinct <= USUAL_MOST and n >= 2 * n_distinct:
        if sparse.issparse(matrix):
            return n_distinct
        cells = math.prod(len(np.unique(column)) for column in matrix.T)
        if cells > 2 * n_distinct or (n_distinct <= 4 and not np.isin(matrix, (0, 1)).all()):
            return n_distinct
    return min(max(n_distinct // 2, 2), n_distinct)


def _cost_of(
    matrix: Matrix, weights: Float64Array | None, settings: Settings, labels: Labels, k: int
) -> float:
    weights = np.ones(len(labels)) if weights is None else weights
    centers = cluster_means(matrix, labels, weights, k)
    distances = own_distances(matrix, centers, labels, settings.metric)
    return float(weights @ distances ** (2 if settings.metric == "euclidean" else 1))


def _allowed(n: int, settings: Settings, k_max: int | None) -> range:
    """The numbers of clusters that the size limits and `k_max` leave."""
    least = math.ceil(n / settings.size_max) if settings.size_max else 1
    most = min(n // (settings.size_min or 1), k_max or n)
    if least <= most:
        return range(least, most + 1)
    if k_max and least > k_max:
        raise InputError(
            f"{n:,} rows need at least {least:,} clusters of at most {settings.size_max:,}, but "
            f"--k-max is {k_max:,}. Raise --k-max or --size-max."
        )
    sizes = f"{settings.size_min:,} " + (f"to {settings.size_max:,}" if least > 1 else "or more")
    raise InputError(
        f"No number of clusters of {sizes} rows adds up to {n:,} rows. Lower --size-min"
        f"{' or raise --size-max' * (least > 1)}."
    )


def _rows_that_count(dataset: Dataset) -> int:
    """Rows of no weight take up no room in a cluster."""
    if dataset.weights is None or not dataset.settings.limits_sizes:
        return dataset.n_used
    return int(np.count_nonzero(dataset.weights))


def _rows_to_sweep(dataset: Dataset, seed: int) -> tuple[Matrix, Float64Array | None]:
    matrix, weights = dataset.matrix, dataset.weights
    n = matrix.shape[0]
    size = int(np.clip(SWEPT_CELLS * n / max(matrix.size, 1), *SWEPT_ROWS))
    if n <= size:
        return matrix, weights
    rows, weights = weighted_sample(matrix, size, seed, weights)
    return matrix[rows], weights

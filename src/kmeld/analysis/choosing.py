"""How many clusters there are."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.elbow import LOOK_AHEAD, Ranking, probes_beyond, rank_elbows, reach_of_groups
from kmeld.analysis.ladder import Ladder, is_wide
from kmeld.analysis.samples import (
    Allowance,
    as_points,
    costs_about_means,
    sample_by_cluster,
)
from kmeld.analysis.structure import MOST_RATINGS, TESTED_ROWS, Dip, find_dips
from kmeld.analysis.sweeps import Sweep
from kmeld.analysis.topics import rank_by_stability
from kmeld.arrays import Float64Array, Matrix
from kmeld.engine.sampling import weighted_sample
from kmeld.engine.settings import MetricName, Settings
from kmeld.errors import InputError

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many steps are done, and how many there are if known."""

USUAL_MOST = 25
SWEPT = Allowance(4000, 12_000, 300_000)
STAGE = "Trying numbers of clusters"


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


def sweep(dataset: Dataset, settings: Settings, progress: Progress = no_progress) -> Sweep:
    """Try k = 1, 2, 3 and so on, as far as the data seems to have groups."""
    progress(STAGE, 0, None)
    n, k_max = dataset.n_used, dataset.options.k_max
    allowed = _allowed(n, settings, k_max)
    matrix, weights = _rows_to_sweep(dataset, settings.seed)
    metric = _metric_to_sweep(matrix, settings.metric)
    plain = Settings(metric, "fast", seed=settings.seed, n_threads=settings.n_threads)
    ladder = Ladder(matrix, weights, plain)
    most = min(allowed[-1], _most_worth_trying(matrix, n, ladder.n_distinct))
    usual = min(USUAL_MOST, max(math.isqrt(n), 4))
    top = min(max(k_max or usual, allowed[0]), 2 * USUAL_MOST, most)
    if top < max(allowed[0], 2):
        only = Ranking(allowed[0] if settings.size_max else 1, None, True, {})
        return Sweep(matrix, weights, plain, n, ladder.costs, {}, only)

    def report(done: int, total: int) -> None:
        progress(STAGE, done, total)

    if dataset.kind == "text":
        candidates = range(max(allowed[0], 2), top + 1)
        ranking, labels = rank_by_stability(matrix, weights, plain, candidates, report)
        cost_of = costs_about_means(as_points(matrix, metric), weights, metric)
        costs = ladder.costs | {k: cost_of(each) for k, each in labels.items()}
        return Sweep(matrix, weights, plain, n, costs, labels, ranking, by_stability=True)

    top = _climb(ladder, top, most, report)
    costs, labels = ladder.costs, {k: fit.labels for k, fit in ladder.fits.items()}

    def dips_at(k: int) -> list[Dip]:
        rows = sample_by_cluster(matrix, labels[k], weights, TESTED_ROWS, plain.seed)
        return find_dips(rows, metric, plain.seed)

    ranking = rank_elbows(costs, range(max(allowed[0], 2), top + 1), dips_at)
    if allowed[0] > 2 and not ranking.is_clear:
        # The limit on size has ruled out the data's own answer, and what is left is noise.
        ranking = ranking._replace(pick=allowed[0], runner_up=None)
    return Sweep(matrix, weights, plain, n, costs, labels, ranking)


def _climb(ladder: Ladder, top: int, most: int, report: Callable[[int, int], None]) -> int:
    """Fit every k up to `top`, probe beyond it, and go on if need be. Returns the final top."""
    n_distinct = ladder.n_distinct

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
    reach = min(reach_of_groups(ladder.costs, top, probes), most)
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


def _metric_to_sweep(matrix: Matrix, metric: MetricName) -> MetricName:
    """Medians of columns with few values move in jumps, which pass for elbows, so means count the
    groups there. So they do in wide rows, whose principal components keep no Manhattan distance."""
    if metric != "manhattan":
        return metric
    if sparse.issparse(matrix) or is_wide(matrix):
        return "euclidean"
    steps = np.diff(np.sort(matrix, axis=0), axis=0) > 0
    is_stepped = steps.sum(axis=0) < min(MOST_RATINGS, len(matrix) / 2)
    is_mostly_one_value = (matrix == np.median(matrix, axis=0)).mean(axis=0) > 0.5
    return "euclidean" if (is_stepped | is_mostly_one_value).mean() > 0.5 else metric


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


def _rows_to_sweep(dataset: Dataset, seed: int) -> tuple[Matrix, Float64Array | None]:
    matrix, weights = dataset.matrix, dataset.weights
    if matrix.shape[0] <= (size := SWEPT.rows(matrix)):
        return matrix, weights
    rows, weights = weighted_sample(matrix, size, seed, weights)
    return matrix[rows], weights

"""Whether the same clusters come back when the rows are resampled."""

import math
from dataclasses import replace

import numpy as np

from kmeld.analysis.agreement import cross_table, overlaps
from kmeld.analysis.samples import Sample
from kmeld.arrays import Float64Array, Labels, Matrix
from kmeld.engine.problem import Problem
from kmeld.engine.settings import Settings

MOST_CLUSTERS = 200


def cluster_stability(sample: Sample, k: int, n: int, settings: Settings) -> Float64Array:
    """(k,) Hennig's measure: a cluster's mean overlap with its closest match in bootstrap refits.

    `sample` is drawn from n rows. NaN where there are too many clusters to refit.
    """
    totals, times = np.zeros(k), np.zeros(k)
    m = len(sample.rows)
    rng = np.random.default_rng(settings.seed)
    if settings.limits_sizes:
        settings = replace(
            settings,
            size_min=settings.size_min and settings.size_min * m // n,
            size_max=settings.size_max and math.ceil(settings.size_max * m / n),
        )
    for resample in range(_resamples(k, sample)):
        rows = rng.integers(m, size=m)
        weights = None if settings.limits_sizes else sample.weights[rows]
        fresh = replace(settings, seed=settings.seed + 1 + resample)
        labels = _refit(sample.matrix[rows], weights, k, fresh)
        drawn = np.unique(sample.labels[rows])
        table = cross_table(sample.labels[rows], labels, weights)
        totals[drawn] += overlaps(table)[drawn].max(axis=1)
        times[drawn] += 1
    return totals / np.where(times > 0, times, np.nan)


def _refit(matrix: Matrix, weights: Float64Array | None, k: int, settings: Settings) -> Labels:
    free = Problem(matrix, settings.without_limits(), weights)
    found = free.solve(min(k, free.n_distinct))
    if not settings.limits_sizes:
        return found.labels
    # A whole search within the limits would take twenty times as long.
    start = found.centers[np.arange(k) % len(found.centers)]
    return Problem(matrix, replace(settings, effort="fast"), weights).improve(start).labels


def _resamples(k: int, sample: Sample) -> int:
    if k > MOST_CLUSTERS:
        return 0
    rows, columns = sample.matrix.shape  # Centres are dense, even where rows are not.
    return int(np.clip(4e6 / (k * (sample.matrix.size + 16 * (rows + columns))), 5, 20))

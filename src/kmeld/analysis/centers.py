"""Means and medians of clusters, in which missing cells do not count."""

import numpy as np
from scipy import sparse

from kmeld.analysis.samples import dense, members_of, membership, row_width
from kmeld.arrays import Float64Array, Labels, Matrix

BLOCK_CELLS = 500_000


def split_missing(values: Matrix) -> tuple[Matrix, Matrix | None]:
    """The values with 0 for NaN, and where those were; None if there were none."""
    is_sparse = sparse.issparse(values)
    gaps = np.isnan(values.data if is_sparse else values)
    if not gaps.any():
        return values, None
    if not is_sparse:
        return np.where(gaps, 0, values), gaps
    values, missing = values.copy(), values.astype(bool)
    values.data[gaps], missing.data = 0, gaps
    missing.eliminate_zeros()
    return values, missing


def means_of(sums: Float64Array, weights: Float64Array, missing: Float64Array) -> Float64Array:
    """(k, d) from the sums of the cells that are present, and the weight (k, d) of the others.

    A cluster with no cell in a column gets the overall mean, and one with no weight gets NaN.
    """
    weights = weights[:, None]
    seen = weights - missing
    overall = sums.sum(axis=0) / np.maximum(seen.sum(axis=0), 1e-300)
    fallback = np.where(weights > 0, overall, np.nan)
    return np.asarray(np.divide(sums, seen, out=fallback, where=seen > 1e-12 * weights))


def cluster_centers(
    values: Matrix, missing: Matrix | None, labels: Labels, weights: Float64Array | None, k: int
) -> Float64Array:
    sums, gaps = np.zeros((2, k, values.shape[1]))
    # A block at a time, since each product makes a float64 copy of its rows.
    step = int(max(BLOCK_CELLS, 4 * sums.size) / row_width(values))
    for start in range(0, len(labels), step):
        rows = slice(start, start + step)
        members = membership(labels[rows], None if weights is None else weights[rows], k)
        block = values[rows]
        if missing is not None:
            gaps += dense(members @ missing[rows])
            block = block - block * missing[rows]
        sums += dense(members @ block)
    return means_of(sums, np.bincount(labels, weights, k).astype(np.float64), gaps)


def cluster_medians(
    values: Matrix, missing: Matrix | None, labels: Labels, weights: Float64Array | None, k: int
) -> Float64Array:
    """Where a cluster has no cell in a column, the values that were filled in count."""
    medians = np.full((k, values.shape[1]), np.nan)
    for cluster, members in enumerate(members_of(labels, k)):
        own = np.ones(len(members)) if weights is None else weights[members]
        if not own.any():
            continue
        columns = np.ascontiguousarray(dense(values[members]).T)
        if weights is None and missing is None:
            medians[cluster] = np.median(columns, axis=1)
            continue
        present = np.ones(columns.shape) if missing is None else 1 - dense(missing[members]).T
        for feature, (column, seen) in enumerate(zip(columns, present * own, strict=True)):
            medians[cluster, feature] = _weighted_median(column, seen if seen.any() else own)
    return medians


def _weighted_median(values: Float64Array, weights: Float64Array) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())

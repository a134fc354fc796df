"""Samples that bound the work of explaining a clustering, and arithmetic on their rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kmeld.arrays import Float64Array, Int64Array, Labels, Matrix
from kmeld.engine.settings import MetricName


class Sample(NamedTuple):
    """Some clustered rows, weighted so that each cluster keeps its total weight."""

    rows: Int64Array  # positions in the whole, rising
    matrix: Matrix
    labels: Labels
    weights: Float64Array


class Allowance(NamedTuple):
    """How many rows to look at: fewer where they are wide."""

    least: int
    most: int
    cells: int

    def rows(self, matrix: Matrix) -> int:
        return int(np.clip(self.cells / row_width(matrix), self.least, self.most))


def sample_by_cluster(
    matrix: Matrix, labels: Labels, weights: Float64Array | None, size: int, seed: int
) -> Sample:
    """About `size` rows. Small clusters get more than their share, so that none is missed."""
    weights = np.ones(len(labels)) if weights is None else weights
    if len(labels) <= size and weights.all():
        return Sample(np.arange(len(labels)), matrix, labels, weights)
    rng = np.random.default_rng(seed)
    groups = members_of(labels)
    least = int(np.clip(size // (4 * len(groups)), 2, 50))
    picked, scaled = [], np.zeros(len(labels))
    for members in groups:
        count = max(least, round(size * len(members) / len(labels)))
        members = members[weights[members] > 0]
        if len(members):
            chosen = rng.choice(members, min(count, len(members)), replace=False)
            scaled[chosen] = weights[chosen] * (weights[members].sum() / weights[chosen].sum())
            picked.append(chosen)
    rows = np.sort(np.concatenate(picked))
    return Sample(rows, matrix[rows], labels[rows], scaled[rows])


def members_of(labels: Labels, k: int = 0) -> list[Int64Array]:
    """Each cluster's row numbers."""
    counts = np.bincount(labels, minlength=k)
    # NumPy sorts short integers by radix, in linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(len(counts))), kind="stable")
    return np.split(order, np.cumsum(counts)[:-1])


def membership(labels: Labels, weights: Float64Array | None, k: int) -> Matrix:
    """(k, n) sparse: each row's weight, in its cluster's row."""
    entries = (np.ones(len(labels)) if weights is None else weights, labels)
    return sparse.csc_array((*entries, np.arange(len(labels) + 1)), (k, len(labels)))


def cluster_means(
    values: Matrix, labels: Labels, weights: Float64Array | None, k: int, empty: float = 0.0
) -> Float64Array:
    """(k, d) weighted means; `empty` for a cluster with no weight."""
    totals = np.bincount(labels, weights, k)
    means = dense(membership(labels, weights, k) @ values)
    means.T[...] /= np.where(totals > 0, totals, 1)
    means[totals == 0] = empty
    return means


def costs_about_means(
    points: Matrix, weights: Float64Array | None, metric: MetricName
) -> Callable[[Labels], float]:
    """The cost of any labelling of rows that come from `as_points`, in one pass. Not Manhattan."""
    weights = np.ones(points.shape[0]) if weights is None else weights
    if metric == "euclidean" and not sparse.issparse(points):
        points = points - np.average(points, axis=0, weights=weights)
    total = weights @ squared_lengths(points) if metric == "euclidean" else weights.sum()

    def cost_of(labels: Labels) -> float:
        sizes = np.bincount(labels, weights)
        squares = squared_lengths(cluster_means(points, labels, weights, len(sizes)))
        explained = sizes @ (squares if metric == "euclidean" else np.sqrt(squares))
        return max(float(total - explained), 0.0)

    return cost_of


def dense(matrix: Matrix) -> Float64Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)


def squared_lengths(matrix: Matrix) -> Float64Array:
    if sparse.issparse(matrix):
        return np.asarray(matrix.multiply(matrix).sum(axis=1), dtype=np.float64).ravel()
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix), dtype=np.float64)


def row_width(matrix: Matrix) -> float:
    """The cells in a row; of sparse rows, the mean number stored."""
    return float(max(matrix.size / matrix.shape[0], 1))


def as_points(matrix: Matrix, metric: MetricName) -> Matrix:
    """Rows as points whose straight-line distances rank as the metric's angles do.

    Sparse rows stay sparse, so Pearson does not centre them: their means are near zero already.
    """
    matrix = matrix.astype(np.float64, copy=False)
    if metric not in ("cosine", "pearson"):
        return matrix
    if metric == "pearson" and not sparse.issparse(matrix):
        matrix = matrix - matrix.mean(axis=1, keepdims=True)
    lengths = np.sqrt(squared_lengths(matrix))
    return sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix

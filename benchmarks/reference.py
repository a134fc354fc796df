"""Plain float64 NumPy: the answer that contenders are compared with, and the cost of theirs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import Matrix

BLOCK_ROWS = 1024


class Reference(NamedTuple):
    labels: np.ndarray
    n_iter: int


def dense(rows: Matrix) -> np.ndarray:
    return np.asarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64)


def blocks(rows: Matrix) -> Iterator[slice]:
    return (slice(first, first + BLOCK_ROWS) for first in range(0, rows.shape[0], BLOCK_ROWS))


def nearest(rows: Matrix, centers: np.ndarray) -> np.ndarray:
    half_norms = (centers**2).sum(axis=1) / 2
    columns = np.ascontiguousarray(centers.T)
    return np.concatenate([(half_norms - rows[b] @ columns).argmin(axis=1) for b in blocks(rows)])


def row_costs(
    rows: Matrix, centers: Matrix, labels: np.ndarray, metric: str = "euclidean"
) -> np.ndarray:
    centers = dense(centers)
    return np.concatenate(
        [_paired_costs(dense(rows[b]), centers[labels[b]], metric) for b in blocks(rows)]
    )


def _paired_costs(rows: np.ndarray, centers: np.ndarray, metric: str) -> np.ndarray:
    if metric == "euclidean":
        gaps = rows - centers
        return np.einsum("ij,ij->i", gaps, gaps)
    if metric == "pearson":
        rows, centers = (side - side.mean(axis=1, keepdims=True) for side in (rows, centers))
    lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(centers, axis=1)
    return 1 - np.einsum("ij,ij->i", rows, centers) / np.where(lengths > 0, lengths, 1)


def lloyd(rows: Matrix, start: np.ndarray, max_iter: int) -> Reference:
    """Iterate until no label changes. An empty cluster takes the farthest row."""
    from scipy.sparse import csc_matrix

    rows, centers = rows.astype(np.float64), start.astype(np.float64)
    n, k = rows.shape[0], len(centers)
    labels = nearest(rows, centers)
    for done in range(1, max_iter + 1):
        empty = np.flatnonzero(np.bincount(labels, minlength=k) == 0)
        if empty.size:
            farthest = np.argsort(-row_costs(rows, centers, labels), kind="stable")
            labels[farthest[: empty.size]] = empty
        members = csc_matrix((np.ones(n), labels, np.arange(n + 1)), (k, n))
        centers = dense(members @ rows) / np.bincount(labels, minlength=k).clip(1)[:, None]
        previous, labels = labels, nearest(rows, centers)
        if np.array_equal(previous, labels):
            # scikit-learn counts the pass that finds nothing to move.
            return Reference(labels, min(done + 1, max_iter))
    return Reference(labels, max_iter)

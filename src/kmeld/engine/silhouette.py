"""Exact silhouettes in bounded memory."""

from typing import Any

import numpy as np

from kmeld.arrays import Float64Array, Labels, Matrix
from kmeld.engine.layout import lay_out
from kmeld.engine.rowset import RowSet
from kmeld.engine.settings import MetricName
from kmeld.engine.threads import over_spans
from kmeld.kernels.compiler import LANES
from kmeld.kernels.measure import sum_distances
from kmeld.kernels.state import new_scratch

_CHUNK = 64
"""Rows whose distances are summed in float32, before they join a float64 total."""


def silhouettes(
    matrix: Matrix,
    labels: Labels,
    metric: MetricName,
    of: Any = None,
    weights: Float64Array | None = None,
    n_threads: int | None = None,
) -> Float64Array:
    """The silhouette of each row, or of the rows numbered in `of`, against all the rows.

    A weight counts as that many copies of a row. A row alone in its cluster scores 0, as do all
    rows where there is one cluster.
    """
    rows = RowSet.of(matrix, metric, n_threads)
    if weights is not None:
        rows = rows.weighted(np.array(weights, np.float64))
    rows = rows.drawn()
    queries = np.arange(len(rows)) if of is None else np.asarray(of, np.int64)
    labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    if len(labels) != len(rows) or len(rows.weights) != len(rows):
        raise ValueError("There must be one label, and one weight, for each row.")
    sizes, copies = np.bincount(labels, rows.weights).astype(float), np.minimum(rows.weights, 1.0)
    members = np.argsort(labels, kind="stable").astype(np.int32)
    ends = np.cumsum(np.bincount(labels)).astype(np.int32)
    frame, blank = rows.rows.frame, rows.blank()
    unit = frame.scale**2 if rows.is_spherical else frame.scale
    # Real errors are far below the screen's worst case, and they cancel in a sum.
    tolerance = max(1e-4, 16 * frame.norm_error)
    scores = np.zeros(len(queries))
    batch = LANES * max(1, min(16, 2**16 // (LANES * rows.width)))

    def score_batches(first: int, last: int) -> None:
        scratch = new_scratch(_CHUNK)
        for start in range(first * batch, last * batch, batch):
            some = queries[start : start + batch]
            panels = lay_out(rows, rows.points(some))
            sums = np.zeros((panels.norms.size, len(sizes)))
            rooted = metric == "euclidean"
            sum_distances(rows.rows, panels, scratch, members, ends, rooted, tolerance, sums)
            sums = rows.metric_cost(sums[: len(some)] / unit)
            if blank is not None:  # Such rows are at 1 from all, where the kernel makes it 1/2.
                sums += np.bincount(labels, blank * rows.weights) / 2
                sums[blank[some]] = sizes
                sums[np.arange(len(some)), labels[some]] -= (blank * copies)[some]
            scores[start : start + batch] = _score(sums, labels[some], sizes, copies[some])

    work = len(queries) * len(rows) * (rows.depth + 16)
    over_spans(score_batches, -(-len(queries) // batch), work, n_threads)
    return scores


def _score(sums: Float64Array, own: Any, sizes: Float64Array, copies: Float64Array) -> Float64Array:
    """Silhouettes from each row's summed distance (rows, clusters) to each cluster."""
    at_home = np.arange(len(own)), own
    with np.errstate(divide="ignore", invalid="ignore"):
        within = sums[at_home] / (sizes[own] - copies)
        means = np.where(sizes > 0, sums / sizes, np.inf)
        means[at_home] = np.inf
        between = means.min(axis=1)
        scores: Float64Array = (between - within) / np.maximum(between, within)
    return np.where(sizes[own] > copies, np.nan_to_num(scores), 0.0)

"""Exact silhouettes in bounded memory."""

from typing import Any

import numpy as np

from kmeld.arrays import Float64Array, Int32Array, Labels, Matrix
from kmeld.engine.intake import NO_FLOATS
from kmeld.engine.layout import lay_out
from kmeld.engine.rowset import RowSet
from kmeld.engine.screens import choose_screen
from kmeld.engine.settings import MetricName
from kmeld.engine.threads import over_spans
from kmeld.kernels.compiler import LANES
from kmeld.kernels.measure import sum_distances
from kmeld.kernels.rows import PRODUCTS
from kmeld.kernels.state import new_scratch

_CHUNK = 64
"""Rows whose distances are summed in float32, before they join a float64 total."""
_LARGE_CLUSTER = 256
_SHARES = 16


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
    if len(labels) != len(rows) or len(rows.weights) != len(rows):
        raise ValueError("There must be one label, and one weight, for each row.")
    queries = np.arange(len(rows)) if of is None else np.asarray(of, np.int64)
    means = _MeanDistances(rows.drawn(choose_screen(rows, len(queries), 1, PRODUCTS)), labels)
    if of is None and len(rows) > _LARGE_CLUSTER * len(means.sizes):
        means.measure_each_pair_once()
    else:
        means.measure(np.unique(queries))
    others = means.sizes[means.labels] - np.minimum(rows.weights, 1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        within = means.own_sums / others
        scores = (means.between - within) / np.maximum(means.between, within)
    return np.where(others > 0, np.nan_to_num(scores), 0.0)[queries]


class _MeanDistances:
    """For each row, its summed distance to its own cluster, and its least mean to another."""

    def __init__(self, rows: RowSet, labels: Labels) -> None:
        self.rows, self.blank = rows, rows.blank()
        self.labels = np.unique(labels, return_inverse=True)[1]
        self.sizes = np.bincount(self.labels, rows.weights)
        self.members = np.argsort(self.labels, kind="stable").astype(np.int32)
        self.ends = np.cumsum(np.bincount(self.labels)).astype(np.int32)
        self.own_sums, self.between = np.zeros(len(rows)), np.full(len(rows), np.inf)
        self.batch = LANES * max(1, min(16, 2**16 // (LANES * rows.width)))

    def measure(self, queries: Any) -> None:
        def measure_batches(first: int, last: int) -> None:
            for start in range(first * self.batch, last * self.batch, self.batch):
                some = queries[start : start + self.batch]
                self._take(some, 0, self._sums(some, self.ends, NO_FLOATS))

        work = len(queries) * len(self.rows) * (self.rows.depth + 16)
        over_spans(measure_batches, -(-len(queries) // self.batch), work, self.rows.n_threads)

    def measure_each_pair_once(self) -> None:
        for cluster in range(len(self.sizes)):
            self._measure_up_to(cluster)

    def _measure_up_to(self, cluster: int) -> None:
        """Meet a cluster's rows with the members before them, and credit both sides."""
        first, end = self.ends[cluster - 1] if cluster else 0, self.ends[cluster]
        # A fixed number of shares, so that the order of summing does not depend on the threads.
        to_cluster = np.zeros((_SHARES, end))

        def measure_shares(first_share: int, last_share: int) -> None:
            for share in range(first_share, last_share):
                for start in range(first + share * self.batch, end, _SHARES * self.batch):
                    stop = min(start + self.batch, end)
                    some, ends = self.members[start:stop], np.minimum(self.ends, stop)
                    sums = self._sums(some, ends[: cluster + 1], to_cluster[share, :start])
                    to_cluster[share, start:stop] += sums[:, cluster]
                    self._take(some, 0, sums[:, :cluster])

        work = float(end - first) * float(end + first) / 2 * (self.rows.depth + 16)
        over_spans(measure_shares, _SHARES, work, self.rows.n_threads)
        self._take(self.members[:end], cluster, to_cluster.sum(axis=0)[:, None])

    def _sums(self, some: Any, ends: Int32Array, mirrored: Float64Array) -> Float64Array:
        """Summed distances on the screen (rows, clusters)."""
        rows, panels = self.rows, lay_out(self.rows, self.rows.points(some))
        weights = np.zeros(panels.norms.size, np.float32)
        weights[: len(some)] = rows.weights[some]
        sums = np.zeros((len(weights), len(ends)))
        # Real errors are far below the screen's worst case, and they cancel in a sum.
        tolerance = max(1e-4, 16 * rows.rows.frame.norm_error)
        asked = self.members, ends, rows.metric == "euclidean", tolerance
        sum_distances(rows.rows, panels, weights, new_scratch(_CHUNK), *asked, sums, mirrored)
        return sums[: len(some)]

    def _take(self, some: Any, first_cluster: int, sums: Float64Array) -> None:
        """Take in some rows' whole sums to the clusters from `first_cluster` on."""
        rows, clusters = self.rows, np.arange(first_cluster, first_cluster + sums.shape[1])
        sums = rows.metric_cost(sums / rows.rows.frame.scale ** (1 + rows.is_spherical))
        is_own = self.labels[some, None] == clusters
        if self.blank is not None:  # Such rows are at 1 from all, where the kernel makes it 1/2.
            blank = self.blank[some]
            sums += np.bincount(self.labels, self.blank * rows.weights)[clusters] / 2
            copies = np.minimum(rows.weights[some[blank], None], 1.0)
            sums[blank] = self.sizes[clusters] - is_own[blank] * copies
        self.own_sums[some] += (sums * is_own).sum(axis=1)
        counts = ~is_own & (self.sizes[clusters] > 0)
        means = np.divide(sums, self.sizes[clusters], out=np.full_like(sums, np.inf), where=counts)
        self.between[some] = np.minimum(self.between[some], means.min(axis=1, initial=np.inf))

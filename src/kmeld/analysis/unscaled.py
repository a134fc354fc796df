"""The features in the input's units."""

from functools import cached_property

import numpy as np
from scipy import sparse

from kmeld.analysis.centers import cluster_centers, cluster_medians, split_missing
from kmeld.analysis.samples import Sample, dense
from kmeld.arrays import Float64Array, Int64Array, Labels, Matrix

_SCALE_ROWS = 1000


class Unscaled:
    """`values` (m, d) has a column's mean in each cell that `missing` marks, if there are any."""

    def __init__(self, values: Matrix, prepared: Matrix, weights: Float64Array | None) -> None:
        self._prepared, self._weights = prepared, weights
        self.values, self.missing = (values, None) if values is prepared else split_missing(values)
        if self.missing is not None:
            present = np.maximum(values.shape[0] - self.missing.sum(axis=0), 1)
            filled = self.values + self.missing * (self.values.sum(axis=0) / present)
            self.values = filled.tocsr() if sparse.issparse(filled) else filled

    def cells(self, rows: Int64Array | slice, features: list[int] | slice) -> Float64Array:
        """Dense, and NaN where missing."""
        values = dense(self.values[rows][:, features])
        if self.missing is None:
            return values
        return np.where(dense(self.missing[rows][:, features]), np.nan, values)

    @cached_property
    def overall(self) -> Float64Array:
        """(d,) the means of all rows."""
        return self.means(np.zeros(self.values.shape[0], np.int32), 1).ravel()

    @cached_property
    def present(self) -> Float64Array:
        """(d,) the share of each feature's cells that are not missing."""
        n, d = self.values.shape
        return np.ones(d) if self.missing is None else np.asarray(1 - self.missing.sum(axis=0) / n)

    def means(self, labels: Labels, k: int) -> Float64Array:
        return cluster_centers(self.values, self.missing, labels, self._weights, k)

    def medians(self, labels: Labels, prepared: Float64Array) -> Float64Array:
        """`prepared` are the fit's medians, which serve wherever a feature was left as it is."""
        changed = np.union1d(self._rescaled, np.flatnonzero(self.present < 1))
        missing = None if self.missing is None else self.missing[:, changed]
        medians = prepared.copy()
        medians[:, changed] = cluster_medians(
            self.values[:, changed], missing, labels, self._weights, len(prepared)
        )
        return medians

    def overall_medians(self, sample: Sample, features: Int64Array) -> Float64Array:
        rows, everyone = sample.rows, np.zeros(len(sample.rows), np.int32)
        missing = None if self.missing is None else self.missing[rows][:, features]
        values = self.values[rows][:, features]
        return cluster_medians(values, missing, everyone, sample.weights, 1).ravel()

    def of_points(self, prepared: Float64Array) -> Float64Array:
        """Prepared points that have no members to average. Preparing a column keeps its order, so
        the rows themselves show the way back."""
        points = prepared.copy()
        for feature, before, after in zip(self._rescaled, *self._scales, strict=True):
            points[:, feature] = np.interp(prepared[:, feature], after, before)
        return points

    @cached_property
    def _rescaled(self) -> Int64Array:
        if self.values is self._prepared:
            return np.empty(0, np.int64)
        return np.flatnonzero((self.values != self._prepared).sum(axis=0))

    @cached_property
    def _scales(self) -> tuple[Float64Array, Float64Array]:
        """Each rescaled feature's values in rising order, before and after."""

        def rising(values: Matrix) -> Float64Array:
            values = values[:, self._rescaled]
            some = values[:: 1 + values.shape[0] // _SCALE_ROWS]
            parts = some, values.min(axis=0), values.max(axis=0)
            return np.sort(np.vstack([dense(part) for part in parts]), axis=0).T

        return rising(self.values), rising(self._prepared)

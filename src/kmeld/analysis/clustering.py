"""A data set with one solution: the clusters, in the user's terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.labelled import Labelled
from kmeld.analysis.model import Model
from kmeld.analysis.samples import Sample, membership, sample_by_cluster
from kmeld.arrays import Float64Array, Int64Array, Labels, Matrix
from kmeld.engine.settings import Settings
from kmeld.palette import cluster_colors
from kmeld.tables.limits import check_memory
from kmeld.tables.table import column_names, unused_name

if TYPE_CHECKING:
    from kmeld.analysis.streamed_rows import StreamedRows
    from kmeld.engine.problem import Solution


@dataclass(frozen=True, eq=False)
class Clustering:
    """Frames here are Polars; `dataset.table.native` gives them in the caller's kind."""

    dataset: Dataset
    settings: Settings
    solution: Solution  # of the m usable rows, in the prepared space
    names: tuple[str, ...] = ()
    """What the user calls each cluster, if anything."""
    given_colors: tuple[str, ...] = ()

    @property
    def colors(self) -> list[str]:
        return list(self.given_colors) or cluster_colors(self.k)

    def title(self, cluster: int) -> str:
        return (self.names[cluster] if self.names else "") or f"Cluster {cluster}"

    @property
    def k(self) -> int:
        return len(self.solution.centers)

    @property
    def labels(self) -> Labels:
        """(n,) each input row's cluster; -1 if it had nothing to cluster on."""
        return self.labelled.labels

    @property
    def distances(self) -> Float64Array:
        """(n,) each input row's distance to its centre; NaN if it has none."""
        return self.labelled.distances

    @property
    def unassigned(self) -> int:
        return self.dataset.n_rows - self.dataset.n_used

    @cached_property
    def sizes(self) -> Int64Array:
        """(k,) the rows in each cluster."""
        return np.bincount(self.solution.labels, minlength=self.k)

    @cached_property
    def cluster_weights(self) -> Float64Array:
        return np.asarray(self._membership.sum(axis=1))

    @cached_property
    def cluster_ss(self) -> Float64Array:
        """(k,) each cluster's part of `within_ss`."""
        costs = self.distances[self.dataset.positions]
        if self.settings.metric == "euclidean":
            costs = costs**2
        return np.asarray(self._membership @ costs)

    @property
    def within_ss(self) -> float:
        """The cost: squared Euclidean distances, or the other distances as they are."""
        return float(self.solution.cost)

    @cached_property
    def total_ss(self) -> float:
        """The cost of a single cluster."""
        return float(self.dataset.problem.total_cost)

    @property
    def between_ss(self) -> float:
        return max(self.total_ss - self.within_ss, 0.0)

    @cached_property
    def labelled(self) -> Labelled:
        """The data set's table with its labels."""
        data = self.dataset
        return self.model.labelled(data.table, data.matrix, data.positions, self.solution.labels)

    @property
    def output(self) -> Labelled | StreamedRows:
        """Every input row with its label: `.rows` for a frame, `.write(path)` for a file."""
        return self.labelled

    def class_counts(self, column: str) -> pl.DataFrame:
        """The `rows` of each `cluster` and `class`, a value in this column."""
        return self.labelled.class_counts(column)

    @cached_property
    def model(self) -> Model:
        data = self.dataset
        return Model(
            data.preparation,
            self.solution.centers,
            self.settings.metric,
            self.names,
            data.table.style.decimal,
        )

    @cached_property
    def center_values(self) -> Float64Array:
        """(k, d) the members' means in the input's units, or medians for Manhattan distance.

        Missing cells do not count, unless a cluster has no others in that column.
        """
        unscaled, solution = self.dataset.unscaled, self.solution
        if self.settings.metric == "manhattan":
            return unscaled.medians(solution.labels, solution.centers)
        return unscaled.means(solution.labels, self.k)

    @cached_property
    def centers(self) -> pl.DataFrame:
        """A row per cluster: its number, then `center_values`."""
        features = self._frame(self.center_values)
        number = pl.int_range(self.k, eager=True).alias(unused_name("cluster", features.columns))
        return features.insert_column(0, number)

    def sample(self, size: int) -> Sample:
        data, labels = self.dataset, self.solution.labels
        return sample_by_cluster(data.matrix, labels, data.weights, size, self.settings.seed)

    def check_in_memory(self) -> None:
        """Refuse what needs every row at once, if the rows were streamed."""

    def fitted(self) -> pl.DataFrame:
        """A row per input row: its cluster's centre."""
        return self._frame(self._fitted())

    def residuals(self) -> pl.DataFrame:
        """A row per input row: its values less its cluster's centre; null where it has none."""
        data, fitted = self.dataset, self._fitted()
        values = np.full((data.n_rows, len(data.features)), np.nan)
        values[data.positions] = data.unscaled.cells(slice(None), slice(None))
        return self._frame(values - fitted)

    @cached_property
    def _membership(self) -> Matrix:
        """(k, m) each usable row's weight, in its cluster's row."""
        return membership(self.solution.labels, self.dataset.weights, self.k)

    def _fitted(self) -> Float64Array:
        self.check_in_memory()
        check_memory(self.dataset.name, 24 * self.dataset.n_rows * len(self.dataset.features))
        # Label -1 takes the last row.
        return np.vstack([self.center_values, np.full(len(self.dataset.features), np.nan)])[
            self.labels
        ]

    def _frame(self, values: Float64Array) -> pl.DataFrame:
        names = column_names(self.dataset.features)
        return pl.DataFrame(values, schema=names, orient="row", nan_to_null=True)

"""A clustering and all that can be said about it. Each part is worked out when first asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import numpy as np
import polars as pl

from kmeld.analysis import choosing
from kmeld.analysis.choosing import Sweep, calinski_harabasz
from kmeld.analysis.clustering import Clustering
from kmeld.analysis.descriptions import describe
from kmeld.analysis.members import Members, notable_members
from kmeld.analysis.places import Places, find_places
from kmeld.analysis.projection import Projection, project
from kmeld.analysis.samples import Sample, sample_by_cluster
from kmeld.analysis.stability import cluster_stability
from kmeld.analysis.structure import TESTED_ROWS, Dip, find_dips, is_separate
from kmeld.analysis.traits import Traits, find_traits
from kmeld.analysis.truth import Comparison, compare
from kmeld.arrays import Float64Array, Labels
from kmeld.engine.silhouette import silhouettes
from kmeld.errors import InputError

# Rows looked at, where there are more.
DESCRIBED_ROWS = 50_000
DESCRIBED_CELLS = 2_500_000
SILHOUETTE_ROWS = 5000
RESAMPLED_ROWS = 3000
DRAWN_ROWS = 2500
EXACT_SILHOUETTE_WORK = 2e10  # pairs of rows times columns


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Frames are pandas frames if one went in, and otherwise Polars frames."""

    clustering: Clustering
    known_sweep: Sweep | None = None
    """A sweep of the same data and distance, if one has been made."""
    k_was_chosen: bool = False

    @property
    def k(self) -> int:
        return self.clustering.k

    @property
    def labels(self) -> Labels:
        """Each input row's cluster; -1 if it had nothing to cluster on."""
        return self.clustering.labels

    @property
    def rows(self) -> Any:
        """The input, plus `cluster` and `distance`."""
        return self.clustering.labelled.rows

    @property
    def centers(self) -> Any:
        """A row per cluster, in the input's units."""
        return self._native(self.clustering.centers)

    @property
    def clusters(self) -> Any:
        """A row per cluster: its size, quality, description and notable members."""
        return self._native(self.cluster_table)

    @property
    def columns(self) -> Any:
        """Columns, items or terms, by the share of their variance that lies between clusters."""
        traits = self.traits
        table = {"column": traits.names, "separation": traits.separation, "used": traits.used}
        return self._native(pl.DataFrame(table)[traits.ranked])

    @property
    def k_scores(self) -> Any:
        """A row per k tried. If k was given, the others are tried now."""
        clustering, n = self.clustering, len(self.clustering.solution.labels)
        # The sweep's fits are quick ones; the row for this k describes this very clustering.
        own = {
            "k": self.k,
            "within_ss": clustering.within_ss,
            "calinski_harabasz": calinski_harabasz(
                clustering.total_ss, clustering.within_ss, n, self.k
            ),
            "silhouette": self.silhouette if self.k > 1 else None,
        }
        row = pl.DataFrame([own], {name: self.sweep.scores.schema[name] for name in own})
        return self._native(self.sweep.scores.update(row, on="k", how="full").sort("k"))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was noticed or done while reading and preparing the data."""
        return self.clustering.dataset.notes

    def fitted(self) -> Any:
        """A row per input row: its cluster's centre."""
        return self._native(self.clustering.fitted(), per_row=True)

    def residuals(self) -> Any:
        """A row per input row: its values less its cluster's centre."""
        return self._native(self.clustering.residuals(), per_row=True)

    def crosstab(self, column: str | None = None) -> Any:
        """Rows counted by cluster and by any input column; by default the known classes."""
        return self._native(self.compared_with(column).wide())

    def silhouettes(self) -> Float64Array:
        """Each input row's exact silhouette, or NaN. Time grows with the square of the rows."""
        data, values = self.clustering.dataset, np.full(len(self.labels), np.nan)
        if self.k > 1:
            labels, metric = self.clustering.solution.labels, self.clustering.settings.metric
            values[data.positions] = silhouettes(data.matrix, labels, metric, weights=data.weights)
        return values

    def assign(self, source: Any, **reading: Any) -> Any:
        """New rows with their `cluster` and `distance`."""
        return self.clustering.model.assign(source, **reading)

    def save(self, path: str | PathLike[str]) -> None:
        """Save the model, for `kmeld.load` and `kmeld assign`."""
        self.clustering.model.save(path)

    def summary(self) -> dict[str, Any]:
        """The main figures, ready for JSON."""
        clustering, data = self.clustering, self.clustering.dataset
        choice = None
        if self.k_was_chosen:
            choice = {"runner_up": self.sweep.runner_up, "structure": self.structure}
        return {
            "k": self.k,
            "rows": data.n_rows,
            "unassigned": clustering.unassigned,
            "sizes": clustering.sizes.tolist(),
            "total_ss": clustering.total_ss,
            "within_ss": clustering.within_ss,
            "between_ss": clustering.between_ss,
            "features": list(data.used),
            "left_out": data.preparation.left_out,
            "truth": self.truth.summary() if self.truth else None,
            "choice": choice,
            "places": self.places.summary() if self.places else None,
        }

    # The parts that the charts, the report and the terminal draw on.

    @cached_property
    def sweep(self) -> Sweep:
        return self.known_sweep or choosing.sweep(self.clustering.dataset, self.clustering.settings)

    @cached_property
    def structure(self) -> Literal["separate", "continuum"]:
        """Whether rows thin out between the clusters, or the clusters are slices of one cloud."""
        if self.k > 1 and self.clustering.within_ss <= 1e-12 * self.clustering.total_ss:
            return "separate"
        return "separate" if is_separate(self.dips) else "continuum"

    @cached_property
    def dips(self) -> list[Dip]:
        rows = self.sample(min(max(TESTED_ROWS, 100 * self.k), 4 * TESTED_ROWS))
        return find_dips(rows, self.clustering.settings.metric, self.clustering.settings.seed)

    @cached_property
    def places(self) -> Places | None:
        """The data's regions, where its columns or its rows are places."""
        return find_places(self.clustering)

    @cached_property
    def truth(self) -> Comparison | None:
        column = self.clustering.dataset.named.truth
        return None if column is None else compare(self.clustering, column)

    def compared_with(self, column: str | None) -> Comparison:
        if column is not None:
            return compare(
                self.clustering, self.clustering.dataset.table.column(column, "crosstab")
            )
        if self.truth is None:
            raise InputError("There are no known classes to compare with. Name a column.")
        return self.truth

    @cached_property
    def traits(self) -> Traits:
        renamed = self.places.column_names if self.places else {}
        return find_traits(self.clustering, self._described, renamed)

    @cached_property
    def descriptions(self) -> list[str]:
        lines = describe(self.clustering, self.traits, self.spreads)
        if self.places:
            return [self.places.describe(cluster) or line for cluster, line in enumerate(lines)]
        return lines

    @cached_property
    def members(self) -> list[Members]:
        return notable_members(self.clustering, self._described)

    @cached_property
    def spreads(self) -> Float64Array:
        """(k,) the members' mean distance from their centre; the root mean square if Euclidean."""
        clustering = self.clustering
        weights = np.bincount(clustering.solution.labels, clustering.dataset.weights, self.k)
        means = clustering.cluster_ss / np.where(weights > 0, weights, np.nan)
        return np.sqrt(means) if clustering.settings.metric == "euclidean" else means

    @cached_property
    def silhouette_sample(self) -> tuple[Sample, Float64Array]:
        """Rows and their silhouettes: all rows where that is quick. Zero for a single cluster."""
        n = len(self.clustering.solution.labels)
        exact = n * n * (self._row_width + 16) <= EXACT_SILHOUETTE_WORK
        rows = self.sample(n if exact else SILHOUETTE_ROWS)
        if self.k == 1:
            return rows, np.zeros(len(rows.labels))
        metric = self.clustering.settings.metric
        return rows, silhouettes(rows.matrix, rows.labels, metric, weights=rows.weights)

    @property
    def silhouette(self) -> float:
        rows, values = self.silhouette_sample
        return float(np.average(values, weights=rows.weights))

    @cached_property
    def projection(self) -> Projection:
        rows, settings = self.drawn, self.clustering.settings
        return project(rows.matrix, rows.weights, settings.metric, settings.seed)

    @cached_property
    def drawn(self) -> Sample:
        return self.sample(DRAWN_ROWS)

    @cached_property
    def cluster_table(self) -> pl.DataFrame:
        clustering, k = self.clustering, self.k
        n = len(clustering.solution.labels)
        rows, values = self.silhouette_sample
        weights = np.bincount(rows.labels, rows.weights, k)
        resampled = self.sample(max(RESAMPLED_ROWS, 30 * k))
        return pl.DataFrame(
            {
                "cluster": np.arange(k),
                **({"name": clustering.names} if clustering.names else {}),
                "size": clustering.sizes,
                "share": clustering.sizes / n,
                "spread": self.spreads,
                "silhouette": np.bincount(rows.labels, rows.weights * values, k)
                / np.where((weights > 0) & (k > 1), weights, np.nan),
                "stability": cluster_stability(resampled, k, n, clustering.settings),
                "description": self.descriptions,
                "typical": pl.Series([m.typical for m in self.members], dtype=pl.List(pl.String)),
                "borderline": pl.Series(
                    [m.borderline for m in self.members], dtype=pl.List(pl.String)
                ),
            }
        ).fill_nan(None)

    def sample(self, size: int) -> Sample:
        data, labels = self.clustering.dataset, self.clustering.solution.labels
        seed = self.clustering.settings.seed
        return sample_by_cluster(data.matrix, labels, data.weights, size, seed)

    @cached_property
    def _described(self) -> Sample:
        return self.sample(int(np.clip(DESCRIBED_CELLS / self._row_width, 2000, DESCRIBED_ROWS)))

    @property
    def _row_width(self) -> float:
        matrix = self.clustering.dataset.matrix
        return float(max(matrix.size / matrix.shape[0], 1))  # a sparse size counts stored cells

    def _native(self, frame: pl.DataFrame, per_row: bool = False) -> Any:
        return self.clustering.dataset.table.native(frame, per_row)

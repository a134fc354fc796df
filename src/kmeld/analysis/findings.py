"""All that can be said about a clustering. Each part is worked out when first asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from kmeld.analysis import choosing
from kmeld.analysis.clustering import Clustering
from kmeld.analysis.descriptions import describe
from kmeld.analysis.members import Members, notable_members
from kmeld.analysis.places import Mapped, Places
from kmeld.analysis.projection import Projection, project
from kmeld.analysis.samples import Allowance, Sample, row_width
from kmeld.analysis.silhouettes import sampled_silhouettes
from kmeld.analysis.stability import cluster_stability
from kmeld.analysis.structure import TESTED_ROWS, Dip, find_dips, is_separate
from kmeld.analysis.sweeps import Sweep
from kmeld.analysis.traits import Traits, find_traits
from kmeld.analysis.truth import Comparison, compare
from kmeld.arrays import Float64Array
from kmeld.errors import InputError

# The least and the most rows looked at, and the cells that set the number between them.
DESCRIBED = Allowance(2000, 50_000, 2_500_000)
RESAMPLED = Allowance(1000, 3000, 2_000_000)
DRAWN_ROWS = 2500
BORDERLINE_WORK = 5e8  # rows times clusters times columns


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The parts that the charts, the report and the terminal draw on."""

    clustering: Clustering
    known_sweep: Sweep | None = None
    """A sweep of the same data and distance, if one has been made."""
    k_was_chosen: bool = False

    @property
    def k(self) -> int:
        return self.clustering.k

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
        rows = self.clustering.sample(min(max(TESTED_ROWS, 100 * self.k), 4 * TESTED_ROWS))
        return find_dips(rows, self.clustering.settings.metric, self.clustering.settings.seed)

    @cached_property
    def places(self) -> Places | None:
        """The data's regions, where its columns or its rows are places."""
        return Mapped(self.clustering.dataset).places(self.clustering)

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
        affordable = int(
            BORDERLINE_WORK / (self.k * (row_width(self.clustering.dataset.matrix) + 16))
        )
        size = max(affordable, 4 * self.k)
        rows = (
            self._described if size >= len(self._described.rows) else self.clustering.sample(size)
        )
        return notable_members(self.clustering, rows)

    @cached_property
    def spreads(self) -> Float64Array:
        """(k,) the members' mean distance from their centre; the root mean square if Euclidean."""
        clustering = self.clustering
        weights = clustering.cluster_weights
        means = clustering.cluster_ss / np.where(weights > 0, weights, np.nan)
        return np.sqrt(means) if clustering.settings.metric == "euclidean" else means

    @cached_property
    def silhouette_sample(self) -> tuple[Sample, Float64Array]:
        """Rows and their silhouettes: all rows where that is quick. Zero for a single cluster."""
        return sampled_silhouettes(self.clustering)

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
        return self.clustering.sample(DRAWN_ROWS)

    @cached_property
    def cluster_table(self) -> pl.DataFrame:
        clustering, k = self.clustering, self.k
        n = clustering.dataset.n_used
        rows, values = self.silhouette_sample
        weights = np.bincount(rows.labels, rows.weights, k)
        resampled = clustering.sample(max(RESAMPLED.rows(clustering.dataset.matrix), 30 * k))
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

    @cached_property
    def _described(self) -> Sample:
        return self.clustering.sample(DESCRIBED.rows(self.clustering.dataset.matrix))

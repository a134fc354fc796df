"""A clustering and its findings, in the forms that users ask for."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kmeld.analysis.findings import Findings
from kmeld.analysis.sweeps import calinski_harabasz
from kmeld.arrays import Float64Array, Labels
from kmeld.engine.silhouette import silhouettes
from kmeld.tables.saving import check_not_input


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Findings):
    """Frames are pandas frames if one went in, and otherwise Polars frames."""

    @property
    def labels(self) -> Labels:
        """Each input row's cluster; -1 if it had nothing to cluster on."""
        return self.clustering.output.labels

    @property
    def rows(self) -> Any:
        """The input, plus `cluster` and `distance`."""
        return self.clustering.output.rows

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
        clustering, n = self.clustering, self.clustering.dataset.n_used
        if self.sweep.settings.metric != clustering.settings.metric:
            return self._native(self.sweep.scores)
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
        self.clustering.check_in_memory()
        data, values = self.clustering.dataset, np.full(len(self.labels), np.nan)
        if self.k > 1:
            labels, metric = self.clustering.solution.labels, self.clustering.settings.metric
            values[data.positions] = silhouettes(data.matrix, labels, metric, weights=data.weights)
        return values

    def assign(self, source: Any, **reading: Any) -> Any:
        """New rows with their `cluster` and `distance`."""
        return self.clustering.model.assign(source, **reading)

    def write(self, path: str | PathLike[str]) -> None:
        """Save `rows` as CSV, Excel or Parquet, by the extension. They need not fit in memory."""
        check_not_input(Path(path), *self.clustering.dataset.files)
        for note in self.clustering.output.write(path):
            warnings.warn(note, stacklevel=2)

    def save(self, path: str | PathLike[str]) -> None:
        """Save the model, for `kmeld.load` and `kmeld assign`."""
        check_not_input(Path(path), *self.clustering.dataset.files)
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

    def _native(self, frame: pl.DataFrame, per_row: bool = False) -> Any:
        return self.clustering.dataset.table.native(frame, per_row)

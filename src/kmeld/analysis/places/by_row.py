"""Clusters of data whose rows are places."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.places.location import Location
from kmeld.arrays import Float64Array, Int64Array
from kmeld.errors import InputError
from kmeld.tables.wording import counted


@dataclass(frozen=True, eq=False)
class RowPlaces:
    clustering: Clustering
    location: Location
    keys: pl.Series  # (n,)

    @property
    def column_names(self) -> dict[str, str]:
        return {}

    @cached_property
    def places(self) -> Int64Array:
        """(n,) each row's place, or -1."""
        places = self.keys.replace_strict(self.location.place_of, default=-1, return_dtype=pl.Int64)
        return places.fill_null(-1).to_numpy()

    @cached_property
    def counts(self) -> Int64Array:
        """(places, k) the rows of each place that are in each cluster."""
        labels, shape = self.clustering.labels, (len(self.location.names), self.clustering.k)
        known = (self.places >= 0) & (labels >= 0)
        cells = np.ravel_multi_index((self.places[known], labels[known]), shape)
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def clusters(self) -> Int64Array:
        """(places,) each one's most common cluster, or -1 if none of its rows has one."""
        return np.where(self.counts.any(axis=1), self.counts.argmax(axis=1), -1)

    @cached_property
    def number_columns(self) -> list[str]:
        """The columns that can be mapped, those that the fit used first."""
        treatments = self.clustering.dataset.preparation.treatments
        numbers = [t for t in treatments if t.role == "number" and t.column != self.keys.name]
        return [t.column for t in sorted(numbers, key=lambda t: not t.used)]

    def column(self, name: str) -> Float64Array:
        """(places,) a column's mean in each place; NaN where it has no value."""
        table = self.clustering.dataset.table
        column = table.values[table.column(name, "column_map")]
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            raise InputError(f'Column "{name}" does not hold numbers, so it has no colour scale.')
        values, size = column.cast(pl.Float64).to_numpy(), len(self.location.names)
        known = (self.places >= 0) & np.isfinite(values)
        counts = np.bincount(self.places[known], minlength=size)
        return np.bincount(self.places[known], values[known], size) / np.where(
            counts, counts, np.nan
        )

    def describe(self, cluster: int) -> None:
        """The usual description, by columns, is the right one here."""

    def summary(self) -> dict[str, Any]:
        return self.location.summary()

    def notes(self, most: int = 8) -> list[str]:
        notes = self.location.notes(most)
        if blank := self.keys.null_count():
            notes.append(f"Not on the map for want of a place: {counted(blank, 'row')}.")
        rows = self.counts.sum(axis=1)
        if rows.max() > 1:
            mixed = int((self.counts.max(axis=1) < rows).sum())
            notes.append(
                f"Several rows share a place (up to {rows.max():,}), so maps show each place's "
                f"most common cluster and its means. In more than one cluster: "
                f"{counted(mixed, 'place')}."
            )
        return notes

    def warnings(self) -> list[str]:
        return []

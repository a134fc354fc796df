"""Rows in memory, with their clusters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from kmeld.arrays import Float64Array, Labels
from kmeld.engine.blocks.shelf import Stages
from kmeld.tables.table import Table, unused_name
from kmeld.tables.writing import Beside, write_table


@dataclass(frozen=True, eq=False)
class Labelled:
    """A table's rows, each with its cluster."""

    table: Table
    labels: Labels  # (n,), -1 where unassigned
    distances: Float64Array  # (n,), NaN where unassigned
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def added(self) -> pl.DataFrame:
        """`cluster`, `distance` and perhaps `cluster_name`, renamed if the input has them."""
        labels = pl.Series("cluster", self.labels)
        columns = [labels, pl.Series("distance", self.distances, nan_to_null=True)]
        if self.names:
            names = labels.replace_strict(dict(enumerate(self.names)), default=None)
            columns.append(names.alias("cluster_name"))
        return pl.DataFrame(
            [c.alias(unused_name(c.name, self.table.cells.columns)) for c in columns]
        )

    @property
    def renamings(self) -> list[str]:
        return [
            f'The input has a column "{name}", so the new one is "{given}".'
            for name, given in zip(("cluster", "distance"), self.added.columns, strict=False)
            if name != given
        ]

    @property
    def rows(self) -> Any:
        """The input plus `added`, in the caller's kind of frame."""
        return self.table.beside(self.added)

    def class_counts(self, column: str) -> pl.DataFrame:
        pairs = pl.DataFrame({"cluster": self.labels, "class": self.table.labels(column)})
        known = pairs.drop_nulls().filter(pl.col("cluster") >= 0)
        return known.group_by("cluster", "class").agg(rows=pl.len().cast(pl.Int64))

    def blocks(self, stages: Stages | None = None) -> list[Beside]:
        return [(self.table, self.added)]

    def write(self, path: str | PathLike[str], stages: Stages | None = None) -> tuple[str, ...]:
        """Save the rows as CSV, Excel or Parquet, by the extension. Returns notes for the user."""
        return write_table(self.blocks(stages), Path(path))

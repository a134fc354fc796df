"""A column's statistics over many blocks, from those of each, in memory that does not grow."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kmeld.tables.statistics import ColumnStatistics

_HASHES = 2048
"""Distinct values are counted exactly up to this many, and beyond it to about 2%."""


class Partial(NamedTuple):
    """Of the cells that are present in some consecutive rows."""

    statistics: ColumnStatistics  # less `distinct`
    ends: tuple[Any, Any]  # the first and last values
    hashes: Any  # the least of the distinct values' hashes
    has_repeats: bool

    @classmethod
    def of(cls, found: ColumnStatistics, values: pl.Series) -> Partial:
        hashes, ends = np.empty(0, np.uint64), (0.0, 0.0)
        if found.distinct is not None:
            values = values.drop_nulls() if found.missing else values
            if found.content == "number":
                ends = float(values[0]), float(values[-1])
                values = values.cast(pl.Int128, strict=False)
            hashes = np.sort(values.unique().hash().to_numpy())[:_HASHES]
        return cls(found, ends, hashes, found.distinct != found.present)

    def plus(self, later: Partial) -> Partial:
        a, b = self.statistics, later.statistics
        present, step = a.present + b.present, later.ends[0] - self.ends[1]
        statistics = replace(
            a,
            present=present,
            low=min(a.low, b.low),
            high=max(a.high, b.high),
            is_whole=a.is_whole and b.is_whole,
            runs=a.runs + b.runs - (step == 0),
            steps_of_one=a.steps_of_one + b.steps_of_one + (step == 1),
            moments=a.moments.plus(b.moments),
            roots=a.roots.plus(b.roots),
            words=(a.words * a.present + b.words * b.present) / present,
            length=(a.length * a.present + b.length * b.present) / present,
        )
        hashes = np.union1d(self.hashes, later.hashes) if len(later.hashes) else self.hashes
        ends, has_repeats = (self.ends[0], later.ends[1]), self.has_repeats or later.has_repeats
        return Partial(statistics, ends, hashes[:_HASHES], has_repeats)

    def whole(self, n_rows: int) -> ColumnStatistics:
        found = self.statistics
        is_counted = found.content == "text" or found.is_whole
        found = replace(found, rows=n_rows, distinct=self._distinct() if is_counted else None)
        return found if found.is_whole else replace(found, runs=0, steps_of_one=0)

    def _distinct(self) -> int:
        present = self.statistics.present
        if len(self.hashes) < _HASHES:
            return len(self.hashes)
        estimate = int((_HASHES - 1) * 2.0**64 / float(self.hashes.max()))
        if not self.has_repeats and estimate > 0.9 * present:
            return present
        return min(estimate, present - 1)

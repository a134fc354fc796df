"""A column's statistics over many blocks, from those of each, in memory that does not grow."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kmeld.arrays import Float64Array
from kmeld.tables.statistics import ColumnStatistics

_HASHES = 2048
"""Distinct values are counted exactly up to this many, and beyond it to about 2%."""


class Moments(NamedTuple):
    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0  # the weighted sums of powers of the gaps from the mean
    cubes: float = 0.0

    @classmethod
    def of(cls, weight: float, n: float, mean: float, deviation: float, skew: float) -> Moments:
        if not weight:
            return cls()
        variance = deviation**2 * (n - 1) / n
        # A cube may overflow where a square does not, which loses only the skew.
        return cls(weight, mean, weight * variance, weight * skew * variance * variance**0.5)

    def plus(self, other: Moments) -> Moments:
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        mine, theirs = self.weight / weight, other.weight / weight
        apart = gap * gap * weight * mine * theirs
        leaning = gap * (
            apart * (mine - theirs) + 3 * (mine * other.squares - theirs * self.squares)
        )
        squares, cubes = self.squares + other.squares + apart, self.cubes + other.cubes + leaning
        return Moments(weight, self.mean + gap * theirs, squares, cubes)

    def deviation(self, n: float) -> float:
        return float((self.squares / self.weight * n / (n - 1)) ** 0.5) if n > 1 else 0.0

    @property
    def skew(self) -> float:
        variance = self.squares / self.weight if self.weight else 0.0
        return float(self.cubes / self.weight / variance / variance**0.5) if variance else 0.0


class Partial(NamedTuple):
    """Of the cells that are present in some consecutive rows."""

    statistics: ColumnStatistics  # less the moments, and `distinct`
    moments: Moments
    roots: Moments
    n_weighted: int  # cells with any weight
    has_whole_weights: bool
    ends: tuple[Any, Any]  # the first and last values
    hashes: Any  # the least of the distinct values' hashes
    has_repeats: bool

    @classmethod
    def of(
        cls, found: ColumnStatistics, values: pl.Series, weights: Float64Array | None
    ) -> Partial:
        total, n_weighted, are_whole = float(found.present), found.present, True
        if weights is not None:
            held = weights[values.is_not_null().to_numpy()]
            total, n_weighted = float(held.sum()), int(np.count_nonzero(held))
            are_whole = bool((held % 1 == 0).all())
        n = total if are_whole else n_weighted
        hashes, ends = np.empty(0, np.uint64), (0, 0)
        if found.distinct is not None:
            values = values.drop_nulls()
            if found.content == "number":
                ends = float(values[0]), float(values[-1])  # type: ignore[assignment]
                values = values.cast(pl.Int128, strict=False)
            hashes = values.hash().unique().bottom_k(_HASHES).to_numpy()
        return cls(
            found,
            Moments.of(total, n, found.mean, found.deviation, found.skew),
            Moments.of(total, n, found.root_mean, found.root_deviation, 0.0),
            n_weighted,
            are_whole,
            ends,
            hashes,
            found.distinct != found.present,
        )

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
            words=(a.words * a.present + b.words * b.present) / present,
            length=(a.length * a.present + b.length * b.present) / present,
        )
        return Partial(
            statistics,
            self.moments.plus(later.moments),
            self.roots.plus(later.roots),
            self.n_weighted + later.n_weighted,
            self.has_whole_weights and later.has_whole_weights,
            (self.ends[0], later.ends[1]),
            np.union1d(self.hashes, later.hashes)[:_HASHES],
            self.has_repeats or later.has_repeats,
        )

    def whole(self, n_rows: int) -> ColumnStatistics:
        found = replace(self.statistics, rows=n_rows)
        is_counted = found.content == "text" or found.is_whole
        found = replace(found, distinct=self._distinct() if is_counted else None)
        if not found.is_whole:
            found = replace(found, runs=0, steps_of_one=0)
        if found.content != "number":
            return found
        n = self.moments.weight if self.has_whole_weights else self.n_weighted
        return replace(
            found,
            mean=self.moments.mean,
            deviation=self.moments.deviation(n),
            skew=self.moments.skew if found.low >= 0 else 0.0,
            root_mean=self.roots.mean,
            root_deviation=self.roots.deviation(n),
        )

    def _distinct(self) -> int:
        present = self.statistics.present
        if len(self.hashes) < _HASHES:
            return len(self.hashes)
        estimate = int((_HASHES - 1) * 2.0**64 / float(self.hashes.max()))
        if not self.has_repeats and estimate > 0.9 * present:
            return present
        return min(estimate, present - 1)

"""The first step of preparation: gather what there is to know about each column."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from kmeld.arrays import Float64Array
from kmeld.tables.series import are_whole_numbers, floats, in_threads

Content = Literal["number", "text", "date", "vector", "items", "other"]

SKEW_LIMIT = 2.0
_DATE = (
    r"^(?:\d{4}([-/.]\d\d?){2}|(\d\d?[-/.]){2}\d{2,4}|\d{4}-\d\d|\d\d?[ -]\p{L}{3,9}\.?[ -]\d{2,4}"
    r"|\p{L}{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d[:.\d]*)(?:[ T][\d:.+\-Z ]*(?:[AP]M|UTC)?)?$"
)


class Moments(NamedTuple):
    """Of some weighted numbers. Those of two blocks of rows add up to those of both."""

    weight: float = 0.0
    n_weighted: int = 0  # the numbers with any weight
    has_whole_weights: bool = True
    mean: float = 0.0
    squares: float = 0.0  # the weighted sums of powers of the gaps from the mean
    cubes: float = 0.0

    @classmethod
    def of(cls, numbers: Float64Array, weights: Float64Array | None) -> Moments:
        if weights is None:
            weight, n_weighted, are_whole = float(len(numbers)), len(numbers), True
        else:
            weight, n_weighted = float(weights.sum()), int(np.count_nonzero(weights))
            are_whole = are_whole_numbers(weights)
        if not weight:
            return cls()
        mean = float((numbers if weights is None else numbers * weights).sum()) / weight
        gaps = numbers - mean
        powers = gaps * gaps if weights is None else gaps * gaps * weights
        squares = float(powers.sum())
        # A cube may overflow where a square does not, which loses only the skew.
        with np.errstate(over="ignore", invalid="ignore"):
            cubes = float(np.multiply(powers, gaps, out=powers).sum())
        return cls(weight, n_weighted, are_whole, mean, squares, cubes)

    def plus(self, other: Moments) -> Moments:
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        mine, theirs = self.weight / weight, other.weight / weight
        apart = gap * gap * weight * mine * theirs
        leaning = gap * (
            apart * (mine - theirs) + 3 * (mine * other.squares - theirs * self.squares)
        )
        return Moments(
            weight,
            self.n_weighted + other.n_weighted,
            self.has_whole_weights and other.has_whole_weights,
            self.mean + gap * theirs,
            self.squares + other.squares + apart,
            self.cubes + other.cubes + leaning,
        )

    @property
    def deviation(self) -> float:
        """The n - 1 standard deviation. Whole weights are counts, so they add up to n."""
        n = self.weight if self.has_whole_weights else self.n_weighted
        return math.sqrt(self.squares / self.weight * n / (n - 1)) if n > 1 else 0.0

    @property
    def skew(self) -> float:
        variance = self.squares / self.weight if self.weight else 0.0
        skew = self.cubes / self.weight / variance / math.sqrt(variance) if variance else 0.0
        return skew if math.isfinite(skew) else 0.0


_NO_MOMENTS = Moments()


@dataclass(frozen=True)
class ColumnStatistics:
    name: str
    content: Content
    rows: int
    present: int
    distinct: int | None = None
    """Not counted for fractions, where no rule needs it."""
    low: float = 0.0
    high: float = 0.0
    is_whole: bool = False
    runs: int = 0
    """Stretches of equal values, in row order."""
    steps_of_one: int = 0
    moments: Moments = _NO_MOMENTS
    roots: Moments = _NO_MOMENTS
    """Of the square roots, if the column may be skewed."""
    words: float = 0.0
    """The mean number of words in a cell of text."""
    length: float = 0.0
    dates: float = 0.0
    """The share of the first cells of text that look like dates or times."""

    @property
    def missing(self) -> int:
        return self.rows - self.present

    @property
    def mean(self) -> float:
        return self.moments.mean

    @property
    def deviation(self) -> float:
        return self.moments.deviation

    @property
    def is_skewed(self) -> bool:
        return self.low >= 0 and self.moments.skew > SKEW_LIMIT

    @property
    def is_flag(self) -> bool:
        return self.is_whole and self.low == 0 and self.high == 1


def content_of(dtype: pl.DataType) -> Content:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype == pl.String:
        return "text"
    if dtype.is_temporal():
        return "date"
    if isinstance(dtype, pl.List | pl.Array):
        if dtype.inner.is_numeric():
            return "vector"
        if dtype.inner == pl.String:
            return "items"
    return "other"


def gather(
    values: pl.DataFrame, weight: str | None = None, is_block: bool = False
) -> list[ColumnStatistics]:
    """Statistics of every column. A row of whole weight w counts as w rows in the moments.

    A block of rows cannot tell whether the whole column is skewed, so it takes every root.
    """
    weights = None if weight is None else floats(values[weight])
    return in_threads(partial(_statistics, weights, is_block), values, len(values))


def _statistics(
    weights: Float64Array | None, is_block: bool, column: pl.Series
) -> ColumnStatistics:
    content, rows, found = content_of(column.dtype), len(column), {}
    if column.has_nulls():
        weights = None if weights is None else weights[column.is_not_null().to_numpy()]
        column = column.drop_nulls()
    if content == "text":
        found = _of_text(column)
    elif content == "number" and len(column):
        found = _of_numbers(column, weights, is_block)
    return ColumnStatistics(column.name, content, rows, len(column), **found)


def _of_text(column: pl.Series) -> dict[str, Any]:
    text = pl.first()
    questions = column.to_frame().select(
        distinct=text.n_unique(),
        words=text.str.count_matches(" ", literal=True).mean() + 1,
        length=text.str.len_chars().mean(),
        dates=text.head(1000).str.contains(_DATE).mean(),
    )
    return {key: answer or 0 for key, answer in questions.row(0, named=True).items()}


def _of_numbers(column: pl.Series, weights: Float64Array | None, is_block: bool) -> dict[str, Any]:
    numbers = floats(column)
    low, moments = float(numbers.min()), Moments.of(numbers, weights)
    found: dict[str, Any] = {"low": low, "high": float(numbers.max()), "moments": moments}
    if low >= 0 and (is_block or moments.skew > SKEW_LIMIT):
        found["roots"] = Moments.of(np.sqrt(numbers), weights)
    if not column.dtype.is_float() or are_whole_numbers(numbers):
        steps = np.diff(numbers)
        found["is_whole"], found["distinct"] = True, column.n_unique()
        found["runs"] = int(np.count_nonzero(steps)) + 1
        found["steps_of_one"] = int(np.count_nonzero(steps == 1))
    return found

"""The first step of preparation: gather what there is to know about each column."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import polars as pl

Content = Literal["number", "text", "date", "vector", "items", "other"]

SKEW_LIMIT = 2.0
_DATE = (
    r"^(?:\d{4}([-/.]\d\d?){2}|(\d\d?[-/.]){2}\d{2,4}|\d{4}-\d\d|\d\d?[ -]\p{L}{3,9}\.?[ -]\d{2,4}"
    r"|\p{L}{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d[:.\d]*)(?:[ T][\d:.+\-Z ]*(?:[AP]M|UTC)?)?$"
)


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
    mean: float = 0.0
    deviation: float = 0.0
    skew: float = 0.0
    root_mean: float = 0.0
    root_deviation: float = 0.0
    words: float = 0.0
    """The mean number of words in a cell of text."""
    length: float = 0.0
    dates: float = 0.0
    """The share of the first cells of text that look like dates or times."""

    @property
    def missing(self) -> int:
        return self.rows - self.present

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


def signed_root(value: pl.Expr) -> pl.Expr:
    return value.abs().sqrt() * value.sign()


def gather(
    values: pl.LazyFrame, weight: str | None = None, every_root: bool = False
) -> list[ColumnStatistics]:
    """Statistics of every column. A row of whole weight w counts as w rows in the moments.

    `every_root` is for a block of rows, which cannot tell whether the whole column is skewed.
    """
    contents = {name: content_of(dtype) for name, dtype in values.collect_schema().items()}
    found: dict[str, dict[str, Any]] = {name: {} for name in contents}
    weights = None if weight is None else pl.col(weight).cast(pl.Float64)
    root_questions = partial(_root_questions, always=every_root)
    for questions in (_first_questions, _second_questions, root_questions):
        asked = [
            (name, key, expression)
            for name, content in contents.items()
            for key, expression in questions(pl.col(name), content, weights, found[name]).items()
        ]
        answers = values.select(e.alias(str(i)) for i, (_, _, e) in enumerate(asked)).collect()
        for (name, key, _), answer in zip(asked, answers, strict=True):
            if (value := answer.item()) is not None and value == value:
                found[name][key] = value
    return [ColumnStatistics(name, contents[name], **found[name]) for name in contents]


def _first_questions(
    column: pl.Expr, content: Content, weights: pl.Expr | None, known: dict[str, Any]
) -> dict[str, pl.Expr]:
    questions = {"rows": pl.len(), "present": column.count()}
    if content == "text":
        questions["distinct"] = column.drop_nulls().n_unique()
        questions["words"] = column.str.count_matches(" ", literal=True).mean() + 1
        questions["length"] = column.str.len_chars().mean()
        questions["dates"] = column.drop_nulls().head(1000).str.contains(_DATE).mean()
    elif content == "number":
        number = column.cast(pl.Float64)
        questions["low"], questions["high"] = number.min(), number.max()
        questions["is_whole"] = (number == number.floor()).all()
        questions["mean"] = _mean(number, weights)
        questions["deviation"] = _deviation(number, weights)
    return questions


def _second_questions(
    column: pl.Expr, content: Content, weights: pl.Expr | None, known: dict[str, Any]
) -> dict[str, pl.Expr]:
    """What only some columns need, judging by the first answers."""
    questions: dict[str, pl.Expr] = {}
    if content != "number" or not known["present"]:
        return questions
    number = column.cast(pl.Float64)
    if known["is_whole"]:
        steps = number.drop_nulls().diff()
        questions["distinct"] = column.drop_nulls().n_unique()
        questions["runs"] = (steps != 0).sum() + 1
        questions["steps_of_one"] = (steps == 1).sum()
    if known["low"] >= 0 and known.get("deviation"):
        score = (number - known["mean"]) / known["deviation"]
        weighted = _mean(score**3, weights) / _mean(score**2, weights) ** 1.5
        questions["skew"] = number.skew() if weights is None else weighted
    return questions


def _root_questions(
    column: pl.Expr, content: Content, weights: pl.Expr | None, known: dict[str, Any], always: bool
) -> dict[str, pl.Expr]:
    if known.get("skew", 0) <= SKEW_LIMIT and not (always and known.get("low", -1) >= 0):
        return {}
    root = column.cast(pl.Float64).sqrt()
    return {"root_mean": _mean(root, weights), "root_deviation": _deviation(root, weights)}


def _mean(number: pl.Expr, weights: pl.Expr | None) -> pl.Expr:
    if weights is None:
        return number.mean()
    return (number * weights).sum() / weights.filter(number.is_not_null()).sum()


def _deviation(number: pl.Expr, weights: pl.Expr | None) -> pl.Expr:
    """The n - 1 standard deviation. Whole weights are counts, so they add up to n."""
    if weights is None:
        return number.std()
    held = weights.filter(number.is_not_null())
    n = pl.when((held == held.floor()).all()).then(held.sum()).otherwise((held > 0).sum())
    return (_mean((number - _mean(number, weights)) ** 2, weights) * n / (n - 1)).sqrt()

"""The second step of preparation: decide, from statistics alone, what each column is for."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Literal

from kmeld.options import Options
from kmeld.tables.statistics import ColumnStatistics
from kmeld.tables.table import Table

Role = Literal[
    "number", "category", "vector", "items", "text",
    "identifier", "date", "constant", "empty", "other",
]  # fmt: skip

_ID_WORDS = {
    "id", "uid", "uuid", "guid", "fips", "geoid", "zip", "zipcode", "postcode", "isbn", "ssn",
    "sku", "code",
}  # fmt: skip
_ID_NAMES = {"index", "row", "rowid", "rownames", "unnamed 0", "userid", "customerid"}
_SERIAL_WORDS = {"no", "nr", "num", "number", "key"}
_MOST_LEVELS = 100
_FEWEST_COORDINATES = 48


@dataclass(frozen=True)
class Named:
    """The columns that options name, spelled as the table spells them."""

    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    truth: str | None = None
    weight: str | None = None
    text: tuple[str, ...] = ()
    place: str | None = None

    @classmethod
    def of(cls, table: Table, options: Options) -> Named:
        single = {
            key: table.column(name, f"--{key}")
            for key in ("truth", "weight", "place")
            if (name := getattr(options, key)) is not None
        }
        bare = () if table.documents is None else (table.documents,)
        return cls(
            columns=table.columns(options.columns, "--columns"),
            ignore=table.columns(options.ignore, "--ignore"),
            text=table.columns(options.text, "--text") or bare,
            **single,
        )

    @cached_property
    def set_aside(self) -> Mapping[str, tuple[str, str]]:
        """Columns that an option keeps out of the fit: the reason, and that option."""
        aside = dict.fromkeys(self.ignore, ("ignored", "--ignore"))
        for name, reason, flag in (
            (self.place, "places", "--place"),
            (self.weight, "row weights", "--weight"),
            (self.truth, "known classes", "--truth"),
        ):
            if name is not None:
                aside[name] = (reason, flag)
        return aside


def roles_of(statistics: Sequence[ColumnStatistics], table: Table, named: Named) -> dict[str, Role]:
    # Among columns named AL, AK, AZ and so on, ID is Idaho.
    are_places = sum(len(c.name) == 2 and c.name.isalpha() for c in statistics) >= 10
    roles = {
        c.name: _role(c, c.name in table.codes or (not are_places and _is_named_as_id(c)))
        for c in statistics
    }
    aside = named.set_aside
    numbers = [c for c in statistics if roles[c.name] == "number" and c.name not in aside]
    roles |= dict.fromkeys(_class_codes(numbers), "category")
    return roles | dict.fromkeys(named.text, "text")


def _role(column: ColumnStatistics, is_code: bool) -> Role:
    """What a column looks like, on its own."""
    if 2 * column.present < column.rows:
        return "empty"
    if column.content == "number":
        if column.low == column.high:
            return "constant"
        if column.is_whole and (is_code or _counts_rows(column)):
            return "identifier"
        return "date" if _is_calendar(column) else "number"
    if column.content != "text":
        return column.content
    distinct = column.distinct or 0
    if distinct == 1:
        return "constant"
    if column.dates > 0.8:
        return "date"
    is_mostly_unique = 2 * distinct > column.present
    if (column.words >= 5 or column.length >= 40) and (is_mostly_unique or distinct > _MOST_LEVELS):
        return "text"
    if distinct > _MOST_LEVELS or (is_mostly_unique and distinct > 4):
        return "identifier"
    return "identifier" if distinct == column.present > 2 else "category"


def _class_codes(numbers: Sequence[ColumnStatistics]) -> Collection[str]:
    """The columns of numbers that stand for classes. There are none in a table of ratings."""
    in_runs = {c.name for c in numbers if has_few(c, 12) and c.runs == c.distinct}
    few = {c.name for c in numbers if has_few(c, 4)}
    ratings = sum(has_few(c, 7) for c in numbers)
    codes = in_runs | few if 2 * ratings < len(numbers) else in_runs
    return codes if 2 * len(codes) < len(numbers) else ()


def are_coordinates(numbers: Sequence[ColumnStatistics]) -> bool:
    """Whether these columns are one embedding: many fractions about zero, of like spread."""
    if len(numbers) < _FEWEST_COORDINATES or any(c.is_whole for c in numbers):
        return False
    typical = median(c.deviation for c in numbers)
    alike = sum(c.low < 0 < c.high and typical / 3 < c.deviation < typical * 3 for c in numbers)
    return alike >= 0.9 * len(numbers)


def has_few(column: ColumnStatistics, most: int) -> bool:
    # In a very short table every column has few values.
    return column.distinct is not None and column.distinct <= min(most, column.present // 4)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_named_as_id(column: ColumnStatistics) -> bool:
    words = _words(column.name)
    if not words or {"of", "per", "in", "by"} & set(words):  # lines of code, homes per zip
        return False
    if words[-1] in _ID_WORDS or words[0] in ("id", "fips") or " ".join(words) in _ID_NAMES:
        return words != ["index"] or column.distinct == column.present
    return words[-1] in _SERIAL_WORDS and (
        column.distinct == column.present or bool(_ID_WORDS & set(words))
    )


def _counts_rows(column: ColumnStatistics) -> bool:
    """Whether the values are consecutive: in any order, or in order with a few breaks."""
    if column.present < 5:
        return False
    fills_range = column.distinct == column.present == column.high - column.low + 1
    return fills_range or (
        (column.distinct or 0) > 30 and column.steps_of_one > 0.9 * column.present
    )


def _is_calendar(column: ColumnStatistics) -> bool:
    words = _words(column.name)
    if words == ["year"]:
        return column.is_whole and 1000 <= column.low <= column.high <= 2200
    is_named = bool({"date", "datetime", "timestamp"} & set(words)) and "to" not in words
    return is_named and column.low > 10_000  # a spreadsheet's day number, or epoch time

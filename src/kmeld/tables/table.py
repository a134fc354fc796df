"""A user's data after reading: its cells as they were typed, and what they mean."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from kmeld.arrays import Int64Array
from kmeld.errors import InputError
from kmeld.options import DecimalMark
from kmeld.tables.numbers import MISSING
from kmeld.tables.series import blanked, markers_in
from kmeld.tables.wording import listed


class Style(NamedTuple):
    """How a delimited file is spelled, so that what is written back opens the same way."""

    separator: str = ","
    decimal: DecimalMark = "."
    marks_utf8: bool = False
    """Whether to start with a byte-order mark, without which Excel misreads accents."""


class Expected(NamedTuple):
    """What a saved model knows of its input, which settles what a short file leaves open."""

    columns: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    decimal: DecimalMark | None = None


NOTHING = Expected()


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    cells: pl.DataFrame
    """Every input row as typed: all strings for a text file, else the source's own types."""
    values: pl.DataFrame
    """The same rows and columns, parsed. Missing cells are null, never NaN."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a column cannot be used as numbers. An error only if the fit needs that column."""
    codes: frozenset[str] = frozenset()
    """Columns of digits that would not survive as numbers, such as 007."""
    lines: pl.Series | None = None
    """Each row's line in a text file or row in a sheet."""
    line_word: str = "row"
    style: Style = field(default_factory=Style)
    notes: tuple[str, ...] = ()
    path: Path | None = None
    is_typed: bool = False
    """Whether the source had types of its own, which a result must keep."""
    documents: str | None = None
    """The column of text, if the source was a list or a folder of documents."""
    pandas: Any = None
    """The pandas frame that this came from, if it did."""

    def __len__(self) -> int:
        return self.cells.height

    def take(self, rows: slice | Int64Array) -> Table:
        """Some of the rows, which remember their lines."""
        lines = self.lines if self.lines is not None else pl.int_range(1, len(self) + 1, eager=True)
        return replace(
            self,
            cells=self.cells[rows],
            values=self.values[rows] if self.values.width else self.values,
            lines=lines[rows],
            pandas=None if self.pandas is None else self.pandas.iloc[rows],
        )

    def place(self, row: int) -> str:
        """Where a row is, as its owner would look for it: "line 212"."""
        return f"{self.line_word} {row + 1 if self.lines is None else self.lines[row]}"

    def noting(self, note: str) -> Table:
        return replace(self, notes=(*self.notes, note))

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.cells.columns)

    @cached_property
    def _by_folded_name(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self.cells.columns:
            found[_folded(name)] = None if _folded(name) in found else name
        return found

    def find(self, name: str) -> str | None:
        """The column of that name, or the only one that differs by case or spacing."""
        return name if name in self._names else self._by_folded_name.get(_folded(name))

    def column(self, name: str, option: str) -> str:
        """The column that an option names."""
        if (found := self.find(name)) is not None:
            return found
        guess = get_close_matches(name, self.cells.columns, n=1)
        remedy = (
            f'Did you mean "{guess[0]}"?'
            if guess
            else f"Its columns are {listed(self.cells.columns, 12)}."
        )
        raise InputError(f'{self.name} has no column "{name}" (given to {option}). {remedy}')

    def columns(self, names: Iterable[str], option: str) -> tuple[str, ...]:
        """The columns that an option lists, each entry a name or several joined by commas."""
        parts = (
            part for name in names for part in ([name] if self.find(name) else name.split(","))
        )
        return tuple(dict.fromkeys(self.column(part, option) for part in parts if part.strip()))

    def labels(self, name: str) -> pl.Series:
        """A column as the names of categories: "01" stays "01", and 1.0 is "1"."""
        values = self.values[name]
        if values.dtype == pl.String:
            return values
        if name in self.codes or name in self.faults:
            text = self.cells[name].cast(pl.String).str.strip_chars()
            return blanked(text, markers_in(text, MISSING))
        return values.cast(pl.String).str.strip_suffix(".0")

    @property
    def typed(self) -> pl.DataFrame:
        """The cells, with columns of numbers as numbers wherever that loses nothing."""
        if self.is_typed:
            return self.cells
        kept = {*self.codes, *self.faults}
        return pl.DataFrame(
            [
                values
                if values.dtype.is_numeric() and cells.dtype == pl.String and cells.name not in kept
                else cells
                for cells, values in zip(self.cells, self.values, strict=True)
            ]
        )

    def native(self, frame: pl.DataFrame, per_row: bool = False) -> Any:
        """A result in the caller's kind of frame. One with a row per input row keeps the index."""
        if self.pandas is None:
            return frame
        import pandas as pd

        columns = {c.name: c.to_numpy() if c.dtype.is_numeric() else c.to_list() for c in frame}
        return pd.DataFrame(columns, index=self.pandas.index if per_row else None)

    def beside(self, added: pl.DataFrame) -> Any:
        """The input with more columns after it, in the caller's kind of frame."""
        if self.pandas is None:
            return self.typed.hstack(added)
        return self.pandas.assign(**{column.name: column.to_numpy() for column in added})


def unused_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or name_2, name_3 and so on. Spreadsheets and databases ignore case, so this does."""
    used = {other.casefold() for other in taken}
    return next(each for each in _numbered(name) if each.casefold() not in used)


def column_names(header: Iterable[object]) -> list[str]:
    """Distinct, non-empty names for a header's cells. Names that are so already are kept."""
    given = ["" if cell is None else " ".join(str(cell).split()) for cell in header]
    used = {name.casefold() for name in given}
    names: dict[str, None] = {}
    spares: dict[str, Iterator[str]] = {}
    for position, name in enumerate(given, start=1):
        if not name or name in names:
            stem = name or f"column_{position}"
            candidates = spares.setdefault(stem, _numbered(stem))
            name = next(each for each in candidates if each.casefold() not in used)
            used.add(name.casefold())
        names[name] = None
    return list(map(literal_name, names))


def _numbered(name: str) -> Iterator[str]:
    return chain([name], (f"{name}_{number}" for number in count(2)))


def literal_name(name: str) -> str:
    """Polars takes the names "*" and "^...$" for patterns, but not with a space after them."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())

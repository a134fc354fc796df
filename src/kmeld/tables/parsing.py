"""What a table's cells mean: numbers, text, or nothing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any, get_args

import polars as pl

from kmeld.arrays import LARGEST_VALUE
from kmeld.options import DecimalMark, Options
from kmeld.tables.numbers import MISSING, Spelled
from kmeld.tables.series import (
    are_whole_numbers,
    blanked,
    floats,
    in_threads,
    markers_in,
    normalized,
)
from kmeld.tables.table import Expected, Table
from kmeld.tables.wording import counted, option, quoted

_EXACT_IN_FLOAT = 2**53


def parse(table: Table, options: Options, expected: Expected) -> Table:
    """The table with `values`, `faults` and `codes` worked out from its cells."""
    columns = list(map(_simplest, table.cells))
    texts = [column for column in columns if column.dtype == pl.String]
    spelled = {s.text.name: s for s in in_threads(_spelled, texts, len(table)) if s}
    parser = _Parser(table, options, expected, spelled)
    values = pl.DataFrame(in_threads(parser.values, columns, len(table)))
    return replace(
        table,
        values=values,
        faults=parser.faults,
        codes=frozenset(parser.codes),
        style=table.style._replace(decimal=parser.decimal or "."),
        notes=(*table.notes, *(parser.notes[n] for n in values.columns if n in parser.notes)),
    )


class _Parser:
    def __init__(
        self, table: Table, options: Options, expected: Expected, spelled: dict[str, Spelled]
    ) -> None:
        self.table, self.spelled, self.given = table, spelled, options.decimal
        self.decimal = options.decimal or _file_decimal(spelled.values(), expected)
        self.faults: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        self.codes: set[str] = set()

    def values(self, column: pl.Series) -> pl.Series:
        if column.name in self.spelled:
            return self._numbers(self.spelled[column.name])
        if column.dtype == pl.String:
            return _text(column)
        return self._finite(column) if column.dtype.is_float() else column

    def _numbers(self, spelled: Spelled) -> pl.Series:
        text, name = spelled.text, spelled.text.name
        is_settled = self.given or self.decimal in spelled.plain
        own = None if is_settled else spelled.witness
        numbers = spelled.read(own or self.decimal or self._guess(spelled))
        if numbers.null_count() > text.null_count():
            rows = (numbers.is_null() & text.is_not_null()).arg_true()
            cell = f"{self._cell(name, rows[0])} is not a number"
            is_mostly_numbers = len(rows) <= numbers.count()
            is_stray = text[rows].n_unique() <= 3 or 10 * len(rows) <= text.count()
            if not (is_mostly_numbers and is_stray) and not (self.given and spelled.plain):
                if is_mostly_numbers:
                    others = counted(len(rows) - 1, "other")
                    self.notes[name] = f"{cell}, like {others}, so the column is read as text."
                return _text(_simplest(self.table.cells[name]))
            self.faults[name] = f"{cell}. Correct it, or pass {option('--ignore', name)}."
        numbers = self._finite(numbers)
        if (numbers[0] or 0) % 1 or not are_whole_numbers(floats(numbers)):
            return numbers
        if (numbers >= _EXACT_IN_FLOAT).any() or (numbers <= -_EXACT_IN_FLOAT).any():
            if text.str.contains(r"^[+-]?[0-9]{16,}$").any():
                self.codes.add(name)
            return numbers
        padded = text.filter((text >= "00") & (text < "0:"))  # a zero, and then a digit
        if len(padded) and not spelled.is_percent and padded.str.contains(r"^0[0-9]+$").any():
            self.codes.add(name)
        return numbers.cast(pl.Int64)

    def _guess(self, spelled: Spelled) -> DecimalMark:
        """The mark for a column like 1.234 or 1,234, when nothing in the file shows it."""
        if (row := spelled.two_ways) is None:
            return "."
        name, separator = spelled.text.name, self.table.style.separator
        has_comma = "," in spelled.text[row]
        doubt = f"{self._cell(name, row)} is ambiguous: the mark could be for decimals or thousands"
        if separator == ";" or (has_comma and separator != ","):
            self.faults[name] = (
                f"{doubt}. Say which is the decimal mark: --decimal . or --decimal ,"
            )
        elif has_comma:
            self.notes[name] = f"{doubt}. Read as thousands; --decimal , changes that."
        return "."

    def _finite(self, numbers: pl.Series) -> pl.Series:
        # NaN shows in the sum.
        bounds: tuple[Any, ...] = (numbers.min(), numbers.max(), numbers.sum())
        if all(abs(value or 0) < LARGEST_VALUE for value in bounds):
            return numbers
        is_sound = numbers.cast(pl.Float64).abs() < LARGEST_VALUE
        if len(rows := (~is_sound & numbers.is_not_nan()).arg_true()):
            self.faults[numbers.name] = (
                f"{self._cell(numbers.name, rows[0])} is infinite or too large. Correct it, empty "
                f"the cell, or pass {option('--ignore', numbers.name)}."
            )
        return numbers.set(~is_sound.fill_null(True), None)

    def _cell(self, name: str, row: int) -> str:
        table = self.table
        return (
            f'{table.name}, {table.place(row)}: {quoted(table.cells[name][row])} in column "{name}"'
        )


def _file_decimal(columns: Collection[Spelled], expected: Expected) -> DecimalMark | None:
    shown: list[DecimalMark] = [
        mark
        for mark in get_args(DecimalMark)
        if any(c.witness == mark for c in columns if mark in c.plain or not c.plain)
    ]
    return shown[0] if len(shown) == 1 else None if shown else expected.decimal


def _spelled(text: pl.Series) -> Spelled | None:
    spelled = Spelled.of(text)
    if spelled is not None and not spelled.plain:
        _ = spelled.witness  # the slow part, done here in parallel
    return spelled


def _simplest(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if type(dtype) in (pl.String, pl.Float64):
        return column
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Null):
        return column.cast(pl.String)
    if isinstance(dtype, pl.Decimal | pl.Float16):
        return column.cast(pl.Float64)
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner in (pl.String, pl.Categorical):
        return column.cast(pl.List(pl.String))
    return column


def _text(cells: pl.Series) -> pl.Series:
    text = normalized(cells.str.strip_chars(), "NFC")
    markers = markers_in(text, MISSING)
    if "NA" in markers and _are_two_letter_codes(blanked(text, markers).drop_nulls()):
        markers.remove("NA")  # Namibia, or North America
    text = blanked(text, markers)
    if text.count() and (text.str.len_bytes() <= 5).all():
        lowered = text.str.to_lowercase()
        if lowered.is_in(["true", "false"]).all():
            return lowered == "true"
    return text


def _are_two_letter_codes(text: pl.Series) -> bool:
    return len(text) > 0 and text.str.contains("^[A-Z]{2}$").sum() >= 0.8 * len(text)

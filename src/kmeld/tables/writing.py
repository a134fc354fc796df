"""Write tables back, with text that stays text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from kmeld.errors import InputError
from kmeld.tables.saving import check_not_input, whole_file
from kmeld.tables.statistics import content_of
from kmeld.tables.table import Style, Table
from kmeld.tables.wording import counted
from kmeld.tables.workbook import check_fits_excel, workbook

_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^\s*[+-]\p{Sc}?[\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?\s?[%\p{Sc}]?\s*$"
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

Beside = tuple[Table, pl.DataFrame]
"""Rows, and the columns to add after them."""


def write_table(blocks: Iterable[Beside], path: Path) -> tuple[str, ...]:
    """Write blocks of rows as the extension says. Returns notes."""
    suffix, escaped = path.suffix.lower(), 0
    check_fits_format(path)
    blocks = iter(blocks)
    first = next(blocks)
    check_not_input(path, first[0].path)
    style, blocks = first[0].style, chain([first], blocks)
    frames = (table.typed.hstack(added) for table, added in blocks)
    with whole_file(path) as partial:
        if suffix == ".parquet":
            _write_parquet(frames, partial)
        elif suffix == ".xlsx":
            partial.write_bytes(workbook(pl.DataFrame(list(map(_flat, f))) for f in frames))
        else:
            style = style._replace(separator="\t") if suffix == ".tsv" else style
            with partial.open("wb") as file:
                escaped = write_csv(blocks, file, style)
    return escape_notes(escaped)


def check_fits_format(path: str | Path, n_rows: int = 0) -> None:
    """Refuse, before any work is done, a file that could not be written."""
    suffix = f".{str(path).rpartition('.')[2].lower()}"
    if suffix not in _SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in .csv, .tsv, .xlsx or .parquet.")
    if suffix == ".xlsx":
        check_fits_excel(n_rows)


def write_frame(frame: pl.DataFrame, path: Path, style: Style) -> None:
    """Write a table of kmeld's own making as CSV."""
    with whole_file(path) as partial, partial.open("wb") as file:
        write_csv([(Table(path.name, frame, frame), pl.DataFrame())], file, style)


def escape_notes(escaped: int) -> tuple[str, ...]:
    note = f"Put an apostrophe before {counted(escaped, 'cell')} that would run as a formula."
    return (note,) if escaped else ()


def write_csv(
    blocks: Iterable[Beside], file: IO[bytes], style: Style, continues: bool = False
) -> int:
    """Write blocks of rows, each with its added columns. Returns how many cells were escaped."""
    escaped = 0
    for number, (table, added) in enumerate(blocks, start=continues):
        columns, numbers = [], _all_numbers(table)
        for column in chain(table.cells, added):
            column = _flat(column)
            if column.dtype == pl.String and column.name not in numbers:
                column, count = _escaped(column)
                escaped += count
            columns.append(column)
        frame = pl.DataFrame(columns)
        if number == 0:
            header, count = _escaped(pl.Series(frame.columns))
            escaped += count
            frame.columns = header.to_list()
        frame.write_csv(
            file,
            include_header=number == 0,
            include_bom=number == 0 and style.marks_utf8,
            separator=style.separator,
            decimal_comma=style.decimal == ",",
        )
    return escaped


def _all_numbers(table: Table) -> set[str]:
    """The columns in which every cell is a number or empty."""
    return {
        values.name
        for cells, values in zip(table.cells, table.values, strict=True)
        if values.dtype.is_numeric() and values.null_count() == cells.null_count()
    }


def _escaped(text: pl.Series) -> tuple[pl.Series, int]:
    risky = (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)
    count = int(risky.sum())
    return (("'" + text).zip_with(risky, text).alias(text.name) if count else text), count


def _flat(column: pl.Series) -> pl.Series:
    """A column that a cell of a spreadsheet can hold: lists and records become JSON."""
    if column.dtype == pl.String or column.dtype.is_numeric():
        return column
    if column.dtype.is_nested():
        record = column.to_frame("v").to_struct().struct.json_encode()
        text = record.str.strip_prefix('{"v":').str.strip_suffix("}")
        return text.set(column.is_null(), None).alias(column.name)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String) if content_of(column.dtype) == "other" else column


def _write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first, second = next(frames), next(frames, None)
    if second is None:
        first.write_parquet(path)
        return
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first, second], frames)
        except BaseException as error:  # Polars would turn it into one of its own
            failures.append(error)

    rows = register_io_source(source, schema=first.schema)
    rows.sink_parquet(path, row_group_size=max(len(first), len(second), 1))
    if failures:
        raise failures[0]

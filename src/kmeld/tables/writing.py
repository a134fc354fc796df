"""Write tables back: whole or not at all, and with text that stays text."""

from __future__ import annotations

import io
import secrets
import shutil
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from kmeld.errors import InputError
from kmeld.tables.statistics import content_of
from kmeld.tables.table import Style, Table
from kmeld.tables.wording import counted

_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^\s*[+-]\p{Sc}?[\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?\s?[%\p{Sc}]?\s*$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_EXCEL_WHOLE_NUMBERS = 10**15

Beside = tuple[Table, pl.DataFrame]
"""Rows, and the columns to add after them."""


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the writing ends well."""
    partial = path.with_name(f".{path.stem[:100]}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, pl.exceptions.ComputeError) as error:  # the second hides Parquet's OSError
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot write {path}: {cause}. Choose another place with --out."
        ) from None


@contextmanager
def whole_set(folder: Path) -> Iterator[Path]:
    """A folder to write to, whose files move into `folder` only if all the writing ends well.

    New labels beside an earlier run's model would look like one result.
    """
    partial = folder / f".{secrets.token_hex(4)}.partial"
    try:
        yield partial
        for path in partial.iterdir():
            with whole_file(folder / path.name) as staged:
                path.replace(staged)
    except InputError as error:
        raise InputError(str(error).replace(str(partial), str(folder))) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def check_not_input(path: Path, *inputs: Path | None) -> None:
    for source in inputs:
        if source and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the input, and would be lost. Choose another --out.")


def write_table(blocks: Iterable[Beside], path: Path) -> tuple[str, ...]:
    """Write blocks of rows as the extension says. Returns notes."""
    suffix, escaped = path.suffix.lower(), 0
    if suffix not in (".csv", ".tsv", ".txt", ".xlsx", ".parquet"):
        raise InputError(f"Cannot write {path}: end its name in .csv, .tsv, .xlsx or .parquet.")
    blocks = iter(blocks)
    first = next(blocks)
    check_not_input(path, first[0].path)
    style, blocks = first[0].style, chain([first], blocks)
    frames = (table.typed.hstack(added) for table, added in blocks)
    with whole_file(path) as partial:
        if suffix == ".parquet":
            _write_parquet(frames, partial)
        elif suffix == ".xlsx":
            partial.write_bytes(_workbook(frames))
        else:
            style = style._replace(separator="\t") if suffix == ".tsv" else style
            with partial.open("wb") as file:
                escaped = write_csv(blocks, file, style)
    return escape_notes(escaped)


def check_fits_format(suffix: str, n_rows: int) -> None:
    if suffix.lower() == ".xlsx":
        _check_fits_excel([], n_rows)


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


def _workbook(frames: Iterator[pl.DataFrame]) -> bytes:
    from xlsxwriter.exceptions import FileCreateError

    file = io.BytesIO()
    try:
        _write_excel(frames, file)
    except FileCreateError as error:
        cause: OSError = error.args[0]  # from its temporary files
        traceback.clear_frames(cause.__traceback__)  # or its open archive complains at exit
        raise cause from None
    return file.getvalue()


def _write_excel(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    import xlsxwriter

    settings = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(file, settings) as book:
        sheet = book.add_worksheet("clustered")
        # Left to itself, the library turns "=1+1" and "{=1+1}" into formulas.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        written = 0
        for frame in frames:
            if not written:
                sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
            columns = [_for_excel(_flat(column)) for column in frame]
            _check_fits_excel(columns, written + len(frame))
            for number, row in enumerate(pl.DataFrame(columns).iter_rows(), start=written + 1):
                sheet.write_row(number, 0, row)
            written += len(frame)


def _check_fits_excel(columns: list[pl.Series], n_rows: int) -> None:
    too_long = any(
        c.dtype == pl.String and (c.str.len_chars() > _EXCEL_CHARACTERS).any() for c in columns
    )
    if n_rows > _EXCEL_ROWS or len(columns) > _EXCEL_COLUMNS or too_long:
        raise InputError(
            f"Excel holds {_EXCEL_ROWS:,} rows, {_EXCEL_COLUMNS:,} columns and "
            f"{_EXCEL_CHARACTERS:,} characters in a cell; this has more. Write CSV or Parquet."
        )


def _for_excel(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.set(~column.is_finite().fill_null(True), None)
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= _EXCEL_WHOLE_NUMBERS).any():
        return column.cast(pl.String)  # Excel keeps 15 digits
    return column

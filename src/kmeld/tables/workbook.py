"""Rows written as an Excel workbook."""

import io
import traceback
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from kmeld.errors import InputError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_EXACT_WHOLE_NUMBERS = 10**15
_NARROWEST, _WIDEST = 9, 50
_SETTINGS = {"constant_memory": True, "remove_timezone": True}
_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}


def workbook(frames: Iterable[pl.DataFrame]) -> bytes:
    """One sheet, from blocks of rows that have no lists or records in them."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    file = io.BytesIO()
    try:
        with Workbook(file, _SETTINGS) as book:
            _write_sheet(book, frames)
    except FileCreateError as error:
        cause: OSError = error.args[0]  # from its temporary files
        traceback.clear_frames(cause.__traceback__)  # or its open archive complains at exit
        raise cause from None
    return file.getvalue()


def check_fits_excel(n_rows: int, columns: Sequence[pl.Series] = ()) -> None:
    too_long = any(
        c.dtype == pl.String and (c.str.len_chars() > _MOST_CHARACTERS).any() for c in columns
    )
    if n_rows > _MOST_ROWS or len(columns) > _MOST_COLUMNS or too_long:
        raise InputError(
            f"Excel holds {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and "
            f"{_MOST_CHARACTERS:,} characters in a cell; this has more. Write CSV or Parquet."
        )


def _write_sheet(book: Any, frames: Iterable[pl.DataFrame]) -> None:
    sheet = book.add_worksheet("clustered")
    sheet.freeze_panes(1, 0)
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
    bold, written = book.add_format({"bold": True}), 0
    for frame in frames:
        columns = list(map(_storable, frame))
        check_fits_excel(written + len(frame), columns)
        if not written:
            for position, column in enumerate(columns):
                sheet.write_string(0, position, column.name, bold)
                sheet.set_column(position, position, _width(column))
        writers = [(_writer(sheet, c.dtype), formats.get(c.dtype.base_type())) for c in columns]
        for number, row in enumerate(pl.DataFrame(columns).iter_rows(), start=written + 1):
            for position, (cell, (write, style)) in enumerate(zip(row, writers, strict=True)):
                if cell is not None:
                    write(number, position, cell, style)
        written += len(frame)
        sheet.autofilter(0, 0, written, len(columns) - 1)


def _writer(sheet: Any, dtype: pl.DataType) -> Any:
    """Left to choose, the library would turn "=1+1" and "{=1+1}" into formulas."""
    if dtype == pl.String:
        return sheet.write_string
    if dtype.is_temporal():
        return sheet.write_datetime
    return sheet.write_boolean if dtype == pl.Boolean else sheet.write_number


def _width(column: pl.Series) -> int:
    """Enough for the heading and its filter button; a date that does not fit shows as ###."""
    cells = [] if column.dtype.is_float() else column.head(100).drop_nulls().to_list()
    longest = max([len(column.name) + 3, _NARROWEST, *(len(str(cell)) for cell in cells)])
    return min(longest + 1, _WIDEST)


def _storable(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.set(~column.is_finite().fill_null(True), None)
    is_exact = column.dtype.is_integer() or column.dtype.is_decimal()
    if is_exact and (column.cast(pl.Float64).abs() >= _EXACT_WHOLE_NUMBERS).any():
        return column.cast(pl.String)  # Excel keeps 15 digits
    if column.dtype in (pl.Date, pl.Datetime) and (column.dt.year() < 1900).any():
        return column.cast(pl.String)  # and has no earlier dates
    return column

"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.baskets import are_baskets, basket_table
from kmeld.tables.grid import tabulate
from kmeld.tables.layout import Record, find_layout
from kmeld.tables.table import Expected, Style, Table
from kmeld.tables.wording import listed

_SAMPLE_ROWS = 300


def read_excel(data: bytes, name: str, options: Options, expected: Expected) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheet = _choose_sheet(book, name, options.sheet)
        grid = _cells(book, sheet)
    except fastexcel.FastExcelError:
        raise InputError(
            f"{name} is not a workbook that can be read: it is cut short, locked by a password, or "
            "an archive. Save it again as .xlsx, or unpack it."
        ) from None
    sample = _records(grid.head(_SAMPLE_ROWS))
    wants_baskets = options.format != "table" if options.format else are_baskets(sample)
    if wants_baskets or expected.items:
        table = basket_table(_records(grid), name, Style(), "row", options, expected)
    else:
        layout = find_layout(sample, name, "row", options, expected)
        rows = grid.slice(layout.first_line - 1)
        lines = pl.int_range(layout.first_line, layout.first_line + len(rows), eager=True)
        table = _with_dates(
            tabulate(Table(name, rows, rows, lines=lines), layout, options, expected)
        )
    if options.sheet is None and len(book.sheet_names) > 1:
        others = listed([other for other in book.sheet_names if other != sheet.name])
        table = table.noting(f'Read the sheet "{sheet.name}", not {others} (see --sheet).')
    return table


def _choose_sheet(book: Any, name: str, wanted: str | int | None) -> Any:
    """The sheet of that name or number; by default, the visible one with the most cells."""

    def load(title: str) -> Any:
        return book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")

    titles = book.sheet_names
    if wanted is None:
        return max(map(load, titles), key=lambda s: (s.visible == "visible") * s.height * s.width)
    known = {str(number): title for number, title in enumerate(titles, start=1)}
    known |= {title.casefold(): title for title in titles}
    if str(wanted).casefold() not in known:
        raise InputError(f'{name} has no sheet "{wanted}". Its sheets are {listed(titles, 12)}.')
    return load(known[str(wanted).casefold()])


def _cells(book: Any, sheet: Any) -> pl.DataFrame:
    """Every cell as text. The library rounds numbers on the way, so their digits are put back."""
    texts = sheet.to_polars()
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        is_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(is_rounded, text))
    return pl.DataFrame(columns)


def _records(grid: pl.DataFrame) -> list[Record]:
    return [Record(number, row) for number, row in enumerate(grid.fill_null("").rows(), start=1)]


def _with_dates(table: Table) -> Table:
    dates = []
    for column in table.cells:
        if column.count() and table.values[column.name].dtype == pl.String:
            moments = column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
            if moments.count() == column.count():
                are_days = (moments == moments.dt.truncate("1d")).all()
                dates.append(moments.dt.date() if are_days else moments)
    return replace(
        table, cells=table.cells.with_columns(dates), values=table.values.with_columns(dates)
    )

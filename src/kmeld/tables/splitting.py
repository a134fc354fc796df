"""Delimited text split into columns of cells: quickly where it is regular, else with care."""

from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from kmeld.errors import InputError
from kmeld.tables.dialect import pads_quotes
from kmeld.tables.layout import Layout, Record
from kmeld.tables.wording import counted

_BLOCK_RECORDS = 50_000


def regular_rows(text: bytes, separator: str, layout: Layout) -> pl.DataFrame | None:
    """The fast reader. None unless every record has just the table's width."""
    start = 0
    for _ in range(layout.first_line - 1):
        start = text.find(b"\n", start) + 1
    head = text[: start + 100_000]
    if head.count(b"\r") != head.count(b"\r\n") + head.endswith(b"\r") or pads_quotes(
        text, separator
    ):
        return None
    try:
        rows = pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            skip_lines=layout.first_line - 1,
            schema={str(position): pl.String for position in range(layout.width)},
        )
    except pl.exceptions.PolarsError:
        return None
    if (start == 0) != (layout.first_line == 1) or (
        separator == " " and any(c.has_nulls() for c in rows)
    ):
        return None
    if rows[:, -1].has_nulls():
        # Polars pads a short record, which only a count of the separators gives away.
        inside = rows.select(
            pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum())
        )
        filled = rows.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        between = text.count(separator.encode(), start) - inside.item()
        if between != filled * (layout.width - 1):
            return None
    return rows


def line_numbers(rows: pl.DataFrame, first_line: int, has_quotes: bool) -> pl.Series:
    numbers = pl.int_range(first_line, first_line + len(rows), eager=True)
    if not has_quotes:
        return numbers
    breaks = rows.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
    return numbers + breaks.to_series().cum_sum().shift(fill_value=0)


def any_rows(
    records: Iterator[Record], name: str, separator: str, layout: Layout
) -> tuple[pl.DataFrame, pl.Series]:
    """The careful reader: mends what is safe to mend, and names the line of what is not."""
    schema = {str(position): pl.String for position in range(layout.width)}
    blocks, lines = [pl.DataFrame(schema=schema)], []
    records = (r for r in records if r.line >= layout.first_line)
    previous = layout.first_line
    while block := list(islice(records, _BLOCK_RECORDS)):
        rows = []
        for record in block:
            if len(record.cells) == layout.width:
                rows.append(record.cells)
            elif not record.filled or record.is_remark:
                continue
            else:
                rows.append(_mended(record, name, separator, layout, record.line > previous + 1))
            lines.append(previous := record.line)
        if rows:  # Polars takes one list far faster than many.
            cells = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String)
            columns = {name: cells.gather_every(layout.width, int(name)) for name in schema}
            blocks.append(pl.DataFrame(columns))
    return pl.concat(blocks).select(pl.all().replace("", None)), pl.Series(lines, dtype=pl.Int64)


def _mended(record: Record, name: str, separator: str, layout: Layout, is_apart: bool) -> list[str]:
    cells, width = list(record.cells), layout.width
    unnamed = layout.header is not None and not "".join(layout.header[len(cells) :])
    if len(cells) > width and separator == "\t" and len(record.filled) == layout.reach:
        # Tabs were doubled to line the columns up.
        return [cell for cell in cells if cell.strip()] + [""] * (width - layout.reach)
    if len(cells) > width and not "".join(cells[width:]).strip():
        return cells[:width]
    if len(cells) < width and (unnamed or (is_apart and len(cells) == 1)):
        return cells + [""] * (width - len(cells))
    cause = (
        "The file may be cut short; if not, complete the row"
        if len(cells) < width
        else "Put quotes round a cell that holds the separator"
    )
    raise InputError(
        f"{name}, line {record.line}: {counted(len(cells), 'cell')}, where the table has "
        f"{counted(width, 'column')}. {cause}, or pass --format baskets if rows are lists of items."
    )

"""Text files of rows: CSV, TSV, columns parted by spaces, and baskets."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Literal, NamedTuple

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.baskets import are_baskets, basket_table
from kmeld.tables.dialect import ONE_COLUMN, find_separator, pads_quotes, quotes_cells, records_of
from kmeld.tables.frames import from_object
from kmeld.tables.grid import Piece, tabulate
from kmeld.tables.layout import Layout, Record, find_layout
from kmeld.tables.limits import check_columns
from kmeld.tables.table import Expected, Style, Table
from kmeld.tables.wording import counted

_SAMPLE_RECORDS, _SAMPLE_CELLS = 1000, 50_000
_BLOCK_RECORDS = 50_000
_DECLARED = re.compile(rb'"?sep=(.)"?[\r\n]')


class Dialect(NamedTuple):
    separator: str
    quoting: bool
    sample: list[Record]  # the first records

    @classmethod
    def of(cls, text: bytes, name: str, options: Options) -> Dialect:
        declared = _DECLARED.match(text)
        text = undeclared(text)
        separator = options.separator or (
            declared[1].decode("latin-1") if declared else find_separator(text)
        )
        quoting = quotes_cells(text, separator)
        return cls(separator, quoting, _sample(records_of(text, name, separator, quoting)))

    @property
    def style(self) -> Style:
        return Style("," if self.separator == ONE_COLUMN else self.separator)

    def content(
        self, options: Options, expected: Expected
    ) -> Literal["table", "documents", "baskets"]:
        if options.format is None and not expected.items and _is_prose(self.sample):
            return "documents"
        return "baskets" if _wants_baskets(self.sample, options, expected) else "table"


def undeclared(text: bytes) -> bytes:
    """With a first line such as "sep=;" left blank."""
    declared = _DECLARED.match(text)
    return text[declared.end() - 1 :] if declared else text


def read_delimited(text: bytes, name: str, options: Options, expected: Expected) -> Table:
    """Read UTF-8 text."""
    dialect, text = Dialect.of(text, name, options), undeclared(text)
    content = dialect.content(options, expected)
    if content == "documents":
        return _documents(text, name, options)
    if content == "baskets":
        records = records_of(text, name, dialect.separator, dialect.quoting)
        return basket_table(records, name, dialect.style, "line", options, expected)
    layout = lay_out(text, name, dialect, options, expected)
    return read_rows(text, name, dialect, layout, options, expected)


def lay_out(
    text: bytes, name: str, dialect: Dialect, options: Options, expected: Expected
) -> Layout:
    sample, notes = _without_shape_line(dialect.sample, text)
    layout = find_layout(sample, name, "line", options, expected)
    layout = _completed(layout, sample, name, dialect.separator, options)
    check_columns(name, layout.width)
    # A header with a line break in a cell ends later than the line after its first.
    starts = [record.line for record in sample if record.line >= layout.first_line]
    first_line = min(starts, default=layout.first_line)
    return layout._replace(first_line=first_line, notes=notes + layout.notes)


def read_rows(
    text: bytes,
    name: str,
    dialect: Dialect,
    layout: Layout,
    options: Options,
    expected: Expected,
    top: int = 1,
    piece: Piece | None = None,
) -> Table:
    """The rows of a file, or of a piece of it that starts at line `top`."""
    separator, quoting, sample = dialect
    first_line, cells = max(layout.first_line, top), None
    if quoting and (piece or sample[-1].line >= first_line):
        cells = _regular_rows(text, separator, layout._replace(first_line=first_line - top + 1))
    if cells is None:
        records = records_of(text, name, separator, quoting, top)
        cells, numbers = _any_rows(records, name, separator, layout._replace(first_line=first_line))
    else:
        numbers = _line_numbers(cells, first_line, b'"' in text)
    grid = Table(name, cells, cells, lines=numbers, line_word="line", style=dialect.style)
    table = tabulate(grid, layout, options, expected, piece)
    if separator == ONE_COLUMN and table.style.decimal == ",":
        return replace(table, style=table.style._replace(separator=";"))
    return table


def _wants_baskets(sample: Sequence[Record], options: Options, expected: Expected) -> bool:
    if options.format is not None:
        return options.format != "table"
    return bool(expected.items) or (not expected.columns and are_baskets(sample))


def _sample(records: Iterator[Record]) -> list[Record]:
    sample, cells = [], 0
    for record in islice(records, _SAMPLE_RECORDS):
        sample.append(record)
        cells += len(record.cells)
        if cells > _SAMPLE_CELLS and len(sample) >= 20:
            break
    return sample


def _is_prose(sample: Sequence[Record]) -> bool:
    """Whether the lines are sentences, in which a separator is only punctuation."""
    rows = [record.cells for record in sample if record.filled]
    if len(rows) < 2 or (len(rows[0]) > 1 and sum(cell.count(" ") for cell in rows[0]) < 4):
        return False
    cells = [cell for row in rows for cell in row]
    later = [cell for row in rows for cell in row[1:]]
    is_even = Counter(map(len, rows)).most_common(1)[0][1] > 0.9 * len(rows) and bool(later)
    is_spaced = sum(cell.startswith(" ") for cell in later) >= 0.7 * len(later)
    return not is_even and is_spaced and sum(c.strip().count(" ") for c in cells) >= 2 * len(cells)


def _documents(text: bytes, name: str, options: Options) -> Table:
    records = records_of(text, name, ONE_COLUMN, quotes_cells(text, ONE_COLUMN))
    lines = [record.cells[0] for record in records if record.filled]
    has_header = " " not in lines[0].strip() if options.header is None else options.header
    column = lines.pop(0).strip() if has_header else "text"
    table = from_object({column: lines}, name, options).noting("Read each line as a document.")
    return replace(table, documents=table.cells.columns[0])


def _without_shape_line(sample: list[Record], text: bytes) -> tuple[list[Record], tuple[str, ...]]:
    """Benchmark files start with their numbers of rows and columns."""
    cells = sample[0].filled
    has_width = len(sample) > 10 and cells[1:] == [str(len(sample[1].cells))]
    if has_width and cells[0] == str(text.rstrip().count(b"\n")):
        return sample[1:], ("Took line 1 for the numbers of rows and columns, not data.",)
    return sample, ()


def _completed(
    layout: Layout, sample: Sequence[Record], name: str, separator: str, options: Options
) -> Layout:
    """Settle a header that has fewer cells than the rows."""
    rows = [r.cells for r in sample if r.line >= layout.first_line and r.filled]
    above = [r for r in sample if r.line == layout.first_line - 1 and len(r.cells) == 1]
    is_split = layout.width == 2 and all(cell.lstrip("-").isdigit() for r in rows for cell in r)
    if above and is_split and separator == "," and not options.separator:
        raise InputError(
            f"{name} could be one column with decimal commas, or two columns under a title. "
            'Pass --separator ";" for the first, or --separator , for the second.'
        )
    if layout.header is None or (lacking := layout.width - len(layout.header)) == 0:
        return layout
    if not any("".join(row[len(layout.header) :]).strip() for row in rows):
        return layout._replace(header=[*layout.header, *[""] * lacking])
    if lacking == 1 and len({row[0] for row in rows}) == len(rows):
        return layout._replace(header=["", *layout.header])  # R gives row names no heading
    raise InputError(
        f"{name}, line {layout.first_line - 1}: the header has "
        f"{counted(len(layout.header), 'cell')}, but the rows have {layout.width}. Correct it, or "
        "pass --separator, --header or --format baskets."
    )


def _regular_rows(text: bytes, separator: str, layout: Layout) -> pl.DataFrame | None:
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


def _line_numbers(rows: pl.DataFrame, first_line: int, has_quotes: bool) -> pl.Series:
    numbers = pl.int_range(first_line, first_line + len(rows), eager=True)
    if not has_quotes:
        return numbers
    breaks = rows.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
    return numbers + breaks.to_series().cum_sum().shift(fill_value=0)


def _any_rows(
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

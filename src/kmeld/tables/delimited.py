"""Text files of rows: CSV, TSV, columns parted by spaces, and baskets."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.baskets import are_baskets, basket_table
from kmeld.tables.dialect import ONE_COLUMN, find_separator, quotes_cells, records_of
from kmeld.tables.frames import from_object
from kmeld.tables.grid import Piece, tabulate
from kmeld.tables.layout import Layout, Record, find_layout
from kmeld.tables.limits import check_columns
from kmeld.tables.splitting import any_rows, line_numbers, regular_rows
from kmeld.tables.table import Expected, Style, Table
from kmeld.tables.wording import counted

_SAMPLE_RECORDS, _SAMPLE_CELLS = 1000, 50_000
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
        cells = regular_rows(text, separator, layout._replace(first_line=first_line - top + 1))
    if cells is None:
        records = records_of(text, name, separator, quoting, top)
        cells, numbers = any_rows(records, name, separator, layout._replace(first_line=first_line))
    else:
        numbers = line_numbers(cells, first_line, b'"' in text)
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

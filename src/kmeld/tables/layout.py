"""Where the table is in a grid of cells: under a title, over a total, with or without a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.numbers import MISSING_NUMBER, looks_like_number
from kmeld.tables.parsing import parse
from kmeld.tables.table import Expected, Table, column_names
from kmeld.tables.wording import counted, quoted

_LONGEST_PREAMBLE = 40
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean)\s*:?")
_REMARK = re.compile(r"(?i)#|```|(source|note)s?\s*:")


class Record(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def is_remark(self) -> bool:
        return _REMARK.match("".join(self.cells[:1])) is not None


class Layout(NamedTuple):
    header: Sequence[str] | None
    first_line: int
    """The first line that may be a row of data."""
    width: int
    reach: int
    """How many cells a row usually has, less any empty ones at its end."""
    notes: tuple[str, ...] = ()


class Piece(NamedTuple):
    """What a stretch of a long file cannot tell by itself."""

    unused: frozenset[int]  # the positions of columns with no heading and no cells
    is_last: bool


def find_layout(
    sample: Sequence[Record], name: str, word: str, options: Options, expected: Expected
) -> Layout:
    """Judge by the first records. `word` is what their numbers count: "line" or "row"."""
    records = [r for r in sample if r.filled and not r.cells[0].startswith("```")]
    if not records:
        raise InputError(f"{name} is empty. Give a file with rows in it.")
    body = records[min(len(records) // 2, _LONGEST_PREAMBLE) :]
    width = Counter(len(r.cells) for r in body).most_common(1)[0][0]
    reach = Counter(len(_fitted(r.cells, 0)) for r in body).most_common(1)[0][0]
    if type(options.header) is int and options.header:
        for record in records:
            if record.line == options.header:
                header = _fitted(record.cells, width)
                return Layout(header, record.line + 1, max(width, len(header)), reach)
        raise InputError(f"{name} has no header in {word} {options.header}. Pass another --header.")

    numeric = _number_columns(body, width)
    full = max(len(r.filled) for r in body)
    # What lies above the table has few cells, or none of the numbers that its rows have.
    wide = [r for r in records if _spans(r, full)] or records
    wide = [r for r in wide if not (r.is_remark and len(r.cells) != width)] or wide
    first = next((r for r in wide[:_LONGEST_PREAMBLE] if _is_data(r, numeric, width)), None)
    above = [r for r in wide if first is not None and r.line < first.line]
    above = [r for r in above if _kinds(r, numeric)[1] or _is_units(r, numeric)][-3:]
    if len(above) > 1 and above[-2].line + 1 < above[-1].line:
        above = above[-1:]
    top = max(above, key=lambda r: len(set(r.filled))) if above else first or wide[0]

    if options.header is not None:
        has_header = bool(options.header)
    elif _names_columns(top, options, expected) or _has_words(top, numeric, width):
        has_header = True
    elif first is not None:
        has_header = _is_axis(top, records, numeric)
        _check_first_row(top, numeric, name, word, has_header)
    else:
        has_header = _stands_apart(top, [r for r in records if r.line > top.line])
    if not has_header:
        start, notes = _without_header(records, top, numeric, width, word)
        return Layout(None, start, width, reach, notes)

    notes = _skipped([r for r in records if r.line < top.line], word)
    units = [r for r in above if r.line > top.line and _is_units(r, numeric)]
    notes += tuple(f"Took {word} {r.line} for units, not data." for r in units)
    header = _fitted(top.cells, width)
    return Layout(
        header, max(r.line for r in [top, *units]) + 1, max(width, len(header)), reach, notes
    )


def tabulate(
    grid: Table, layout: Layout, options: Options, expected: Expected, piece: Piece | None = None
) -> Table:
    """From the rows under the header to a table: no empty rows or columns, no total; parsed."""
    cells, header = grid.cells, layout.header or [""] * grid.cells.width
    assert grid.lines is not None
    lines, notes = grid.lines, layout.notes
    if len(cells) and _is_blank(cells.to_series()).any():
        keep = ~cells.select(pl.all_horizontal(_is_blank(pl.all()))).to_series()
        cells, lines = cells.filter(keep), lines.filter(keep)
    while len(cells) > 1 and (not piece or piece.is_last) and (what := _footer(cells, lines)):
        notes += (f"Took {grid.line_word} {lines[-1]} for {what}, not data.",)
        cells, lines = cells.head(-1), lines.head(-1)
    if cells.is_empty() and not piece:
        raise InputError(
            f"{grid.name} has a header but no rows. If that {grid.line_word} is data, pass "
            "--header no."
        )
    kept = []
    for position, (heading, column) in enumerate(zip(header, cells, strict=True)):
        is_filled = heading.strip() or column.count()
        if (position not in piece.unused) if piece else is_filled:
            kept.append((heading, column))
        elif is_filled:
            raise InputError(
                f"{grid.name}, line {lines.filter(column.is_not_null())[0]}: column "
                f"{position + 1} has a value here, but no heading. Give it one."
            )
    names = column_names(name for name, _ in kept)
    cells = pl.DataFrame(
        [column.alias(name) for name, (_, column) in zip(names, kept, strict=True)]
    )
    table = replace(grid, cells=cells, lines=lines, notes=grid.notes + notes)
    return parse(table, options, expected)


def _spans(record: Record, full: int) -> bool:
    """Whether a record is wide enough to be part of a table whose rows fill `full` cells."""
    count = len(record.filled) + (full == 2 and not record.cells[0])  # row names have no heading
    return 2 * count > full or count > 3


def _is_blank(cells: pl.Series | pl.Expr) -> pl.Series:
    return cells.str.strip_chars().fill_null("") == ""  # type: ignore[return-value]


def _footer(cells: pl.DataFrame, lines: pl.Series) -> str | None:
    last, before = (Record(lines[i], [cell or "" for cell in cells.row(i)]) for i in (-1, -2))
    label = last.filled[0]
    if _TOTAL.fullmatch(label) and len(last.filled) > 1:
        column = cells.to_series([cell.strip() for cell in last.cells].index(label))
        return "a total" if (column.str.strip_chars() == label).sum() == 1 else None
    is_apart = last.line > before.line + 1 or last.is_remark
    is_lone = len(last.filled) == 1 and cells.width > 1 and not looks_like_number(label)
    return "a remark" if is_lone and is_apart else None


def _fitted(header: Sequence[str], width: int) -> list[str]:
    cells = list(header)
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    return cells


def _kinds(record: Record, numeric: Sequence[int]) -> tuple[list[str], list[str]]:
    """The numbers and the words that a record has in the columns of numbers."""
    cells = [record.cells[i].strip() for i in numeric if i < len(record.cells)]
    cells = [cell for cell in cells if cell.lower() not in MISSING_NUMBER]
    return [c for c in cells if looks_like_number(c)], [
        c for c in cells if not looks_like_number(c)
    ]


def _number_columns(body: Sequence[Record], width: int) -> list[int]:
    body = body[: max(10, 4000 // width)]
    columns = []
    for position in range(width):
        kinds = [_kinds(record, [position]) for record in body]
        if sum(len(numbers) - len(words) for numbers, words in kinds) > 0:
            columns.append(position)
    return columns


def _is_data(record: Record, numeric: Sequence[int], width: int) -> bool:
    numbers, words = _kinds(record, numeric)
    return len(numbers) > len(words) and len(record.cells) >= width


def _has_words(record: Record, numeric: Sequence[int], width: int) -> bool:
    return len(record.cells) == width - 1 or (
        bool(_kinds(record, numeric)[1]) and not _is_data(record, numeric, width)
    )


def _is_units(record: Record, numeric: Sequence[int]) -> bool:
    numbers, words = _kinds(record, numeric)
    are_dashes = set(record.filled) == {"-"} or any(
        c.lower().startswith("unit") for c in record.filled
    )
    return not numbers and (are_dashes or len(words) > 1 or any(word[0] in "([" for word in words))


def _names_columns(record: Record, options: Options, expected: Expected) -> bool:
    named = {options.truth, options.weight, options.place, *options.text, *expected.columns}
    return bool(named & set(record.filled))


def _is_axis(top: Record, records: Sequence[Record], numeric: Sequence[int]) -> bool:
    """Whether a first row of numbers names the columns: 2019, 2020, 2021 or 0, 1, 2."""
    rest = [r for r in records if r.line > top.line][:50]

    def is_series(record: Record) -> bool:
        try:
            numbers = [float(cell) for cell in _kinds(record, numeric)[0]]
        except ValueError:
            return False
        steps = {round(b - a, 6) for a, b in pairwise(numbers)}
        if not steps or min(steps) * max(steps) <= 0:
            return False
        are_years = all(n.is_integer() and 1900 <= n <= 2100 for n in numbers)
        are_bare = all(cell.strip().isdigit() for cell in record.filled)
        counts = steps == {1} and are_bare and (numbers[0] == 0 or len(numbers) > 2)
        stands_out = not record.cells[0] or all("." in "".join(r.cells) for r in rest)
        return are_years or (len(steps) == 1 and len(numbers) >= 6) or (counts and stands_out)

    return bool(rest) and is_series(top) and sum(map(is_series, rest)) <= len(rest) // 10


def _check_first_row(
    top: Record, numeric: Sequence[int], name: str, word: str, is_header: bool
) -> None:
    if not is_header and (words := _kinds(top, numeric)[1]):
        raise InputError(
            f"{name}, {word} {top.line}: this could be a header, or a row in which "
            f"{quoted(words[0])} should be a number. Pass --header yes, or correct it."
        )


def _stands_apart(top: Record, rest: Sequence[Record]) -> bool:
    """With no numbers to go by: a header is short, and its cells do not come again below."""
    recurs = any(
        a.strip() and a == b for r in rest for a, b in zip(top.cells, r.cells, strict=False)
    )
    is_prose = any(cell.count(" ") >= 4 for cell in top.cells) and len(top.cells) <= 3
    return not recurs and not is_prose


def _without_header(
    records: Sequence[Record], top: Record, numeric: Sequence[int], width: int, word: str
) -> tuple[int, tuple[str, ...]]:
    # Sparse rows at the top are data too, once there is no header to say where the table starts.
    above = [r for r in records if r.line < top.line]
    rows = [r for r in above if len(r.cells) == width and (_kinds(r, numeric)[0] or not numeric)]
    start = rows[0].line if rows else top.line
    notes = _skipped([r for r in above if r.line < start], word)
    note = "Found no header, so the columns are column_1, column_2 and so on (see --header)."
    return start, (*notes, note)


def _skipped(records: Sequence[Record], word: str) -> tuple[str, ...]:
    if not records:
        return ()
    title = quoted(" ".join(records[0].filled))
    return (f"Passed over {counted(len(records), word)} above the table: {title} (see --header).",)

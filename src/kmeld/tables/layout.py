"""Where a table starts among the first records: under a title, with or without a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.numbers import MISSING_NUMBER, looks_like_number
from kmeld.tables.table import Expected
from kmeld.tables.wording import counted, quoted

_LONGEST_PREAMBLE = 40
_REMARK = re.compile(r"(?i)#|```|(source|note)s?\s*:")


@dataclass
class Record:
    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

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

    notes = passed_over([r for r in records if r.line < top.line], word)
    units = [r for r in above if r.line > top.line and _is_units(r, numeric)]
    notes += tuple(f"Took {word} {r.line} for units, not data." for r in units)
    header = _fitted(top.cells, width)
    return Layout(
        header, max(r.line for r in [top, *units]) + 1, max(width, len(header)), reach, notes
    )


def _spans(record: Record, full: int) -> bool:
    """Whether a record is wide enough to be part of a table whose rows fill `full` cells."""
    count = len(record.filled) + (full == 2 and not record.cells[0])  # row names have no heading
    return 2 * count > full or count > 3


def _fitted(header: Sequence[str], width: int) -> list[str]:
    cells = list(header)
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    return cells


def _kinds(record: Record, numeric: Sequence[int]) -> tuple[list[str], list[str]]:
    """The numbers and the words that a record has in the columns of numbers."""
    cells = [record.cells[i].strip() for i in numeric if i < len(record.cells)]
    kinds: dict[int, list[str]] = {1: [], 0: [], -1: []}
    for cell in cells:
        kinds[_vote(cell)].append(cell)
    return kinds[1], kinds[-1]


def _vote(cell: str) -> int:
    """1 for a number, -1 for a word, and 0 for a missing value."""
    return 1 if looks_like_number(cell) else 0 if cell.strip().lower() in MISSING_NUMBER else -1


def _number_columns(body: Sequence[Record], width: int) -> list[int]:
    rows = [record.cells[:width] for record in body[: max(10, 4000 // width)]]
    columns = enumerate(zip_longest(*rows, fillvalue=""))
    return [position for position, cells in columns if sum(map(_vote, cells)) > 0]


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
    notes = passed_over([r for r in above if r.line < start], word)
    note = "Found no header, so the columns are column_1, column_2 and so on (see --header)."
    return start, (*notes, note)


def passed_over(records: Sequence[Record], word: str, content: str = "table") -> tuple[str, ...]:
    if not records:
        return ()
    title = quoted(" ".join(records[0].filled))
    count = counted(len(records), word)
    return (f"Passed over {count} above the {content}: {title} (see --header).",)

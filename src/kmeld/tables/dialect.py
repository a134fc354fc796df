"""How a text file parts and quotes its cells, and its records as those rules split them."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import chain

from kmeld.errors import InputError
from kmeld.tables.layout import Record
from kmeld.tables.numbers import looks_like_number

ONE_COLUMN = "\x1f"  # a separator that no text has
_SEPARATORS = ",;\t|"
_END = "\x1e"

csv.field_size_limit(2**31 - 1)  # a cell may be a whole document


def find_separator(text: bytes) -> str:
    head = text[:1_000_000].decode(errors="ignore").replace("\0", "").splitlines()
    lines = [line for line in head[:60] if line.strip()]
    while len(lines) > 3 and sum(map(len, lines)) > 20_000:
        lines.pop()
    marks = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    is_plain = len(marks) == 1 and len({line.count(marks[0]) for line in lines}) == 1
    if is_plain and len(lines) > 2 and re.search(r"[^\W\d]{2}|^[^\W\d]", lines[0]):  # not 1,5
        return marks[0]  # in no doubt, and the detector takes 0.2 s to import
    from clevercsv import Detector

    with warnings.catch_warnings(action="ignore"):
        dialect = Detector().detect(
            "\n".join(line[:5000] for line in lines), delimiters=_SEPARATORS
        )
    if dialect is not None and dialect.delimiter:
        return str(dialect.delimiter)
    rows = [line.split() for line in lines[len(lines) // 2 :]]
    numbers = [sum(map(looks_like_number, row)) for row in rows]
    has_columns = sum(len(row) > 1 for row in rows) > len(rows) / 2
    is_even = len(set(map(len, rows))) == 1 and all(numbers)
    is_numeric = 2 * sum(numbers) >= sum(map(len, rows))
    return " " if has_columns and (is_even or is_numeric) else ONE_COLUMN


def records_of(
    text: bytes, name: str, separator: str, quoting: bool, first_line: int = 1
) -> Iterator[Record]:
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        chain(lines, [_END]),
        delimiter=separator,
        skipinitialspace=separator == " " or pads_quotes(text, separator),
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
    )
    line = first_line
    for cells in reader:
        if cells == [_END]:
            return
        if cells and cells[-1].endswith(_END):
            raise InputError(
                f"{name}, line {line}: a quotation mark is never closed. The file may be cut "
                "short; if not, close the quote."
            )
        yield Record(line, cells)
        line = reader.line_num + first_line


def pads_quotes(text: bytes, separator: str) -> bool:
    """Whether a space follows each separator, even before a quoted cell: a, "b, c"."""
    head, mark = text[:100_000], separator.encode()
    return mark + b' "' in head and head.count(mark + b" ") > 0.9 * head.count(mark)


def quotes_cells(text: bytes, separator: str) -> bool:
    """Many tab-separated files never quote, so that a quotation mark in them is only text."""
    if separator not in ("\t", ONE_COLUMN) or b'"' not in text:
        return True
    try:
        lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
        return all(True for _ in csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return False

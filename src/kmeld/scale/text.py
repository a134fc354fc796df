"""A long CSV file, cut between records into parts that parse on their own."""

from __future__ import annotations

import codecs
import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.scale.budget import ROW_OVERHEAD, Budget
from kmeld.tables.delimited import Dialect, lay_out, read_rows, undeclared
from kmeld.tables.dialect import quotes_cells
from kmeld.tables.files import GZIP, WORKBOOK, as_utf8, damage_named, first_bytes
from kmeld.tables.grid import Piece
from kmeld.tables.layout import Layout
from kmeld.tables.limits import MEMORY_PER_BYTE
from kmeld.tables.reading import with_encoding
from kmeld.tables.records import is_json
from kmeld.tables.table import Expected, Table

_HEAD_BYTES = 1 << 20
_CELL_BYTES = 32  # a cell's handle and its value
_FITTED_CELL_BYTES = 48  # and its prepared forms
MOST_GROWTH = (_FITTED_CELL_BYTES + 2 * ROW_OVERHEAD) / 2  # for a column of single digits
_LONGEST_RECORD = 5000  # lines
_WIDE_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", b"\xfe\xff": "utf-16"}


@dataclass(frozen=True)
class TextFile:
    path: Path
    options: Options
    expected: Expected
    dialect: Dialect
    layout: Layout
    unused: frozenset[int]
    part_bytes: int
    growth: float
    """The bytes that a fit in memory takes, for each byte of text."""

    @classmethod
    def at(
        cls, path: Path, options: Options, expected: Expected, budget: Budget
    ) -> TextFile | None:
        """None unless the file is a table of text."""
        with _opened(path, options) as file:
            head = next(_cut(file, _HEAD_BYTES), (b"", True))[0]
        if head.startswith(WORKBOOK) or not head.strip():
            return None
        text = as_utf8(head, path.name, _encoding_once_open(path, options))[0]
        if is_json(text, path.name):
            return None
        dialect = Dialect.of(text, path.name, options)
        if dialect.content(options, expected) != "table":
            return None
        layout = lay_out(undeclared(text), path.name, dialect, options, expected)
        rows = [record.cells for record in dialect.sample if record.line >= layout.first_line]
        headings = layout.header or ["-"] * (layout.width - 1) + [""]
        unused = frozenset(
            position
            for position, heading in enumerate(headings)
            if not heading.strip() and not any(any(row[position : position + 1]) for row in rows)
        )
        line = len(text) / max(text.count(_line_end(text)), 1)
        part_bytes = int(line * max(budget.block_rows(2 * line + _CELL_BYTES * layout.width), 100))
        growth = max(MEMORY_PER_BYTE, (_FITTED_CELL_BYTES * layout.width + 2 * ROW_OVERHEAD) / line)
        dialect = dialect._replace(sample=[])
        return cls(path.absolute(), options, expected, dialect, layout, unused, part_bytes, growth)

    def parts(self) -> Iterator[Callable[[], Table]]:
        """For a cluster, a part is only its place in the file, which the workers read."""
        is_remote = self.options.scheduler is not None
        if is_remote and (_is_zipped(self.path) or _wide_encoding(self.path, self.options)):
            raise InputError(
                f"Workers cannot share out {self.path.name}, which can only be read from its "
                "start. Save it as Parquet, or as plain UTF-8 text."
            )
        start, top = 0, 1
        with _opened(self.path, self.options) as file:
            for data, is_last in _cut(file, self.part_bytes):
                given = range(start, start + len(data)) if is_remote else data
                yield partial(self._read, given, top, is_last)
                start, top = start + len(data), top + data.count(_line_end(data))

    def _read(self, data: bytes | range, top: int, is_last: bool) -> Table:
        name, options, dialect = self.path.name, self.options, self.dialect
        if isinstance(data, range):
            with damage_named(str(self.path)), self.path.open("rb") as file:
                file.seek(data.start)
                data = file.read(len(data))
        text, encoding = as_utf8(data, name, _encoding_once_open(self.path, options))
        dialect = dialect._replace(
            quoting=dialect.quoting and quotes_cells(text, dialect.separator)
        )
        text, piece = undeclared(text) if top == 1 else text, Piece(self.unused, is_last)
        table = read_rows(text, name, dialect, self.layout, options, self.expected, top, piece)
        return with_encoding(table, data, _wide_encoding(self.path, options) or encoding, options)


def _cut(file: Any, size: int) -> Iterator[tuple[bytes, bool]]:
    """Parts of about `size` bytes, each with whether it is the last. That one is never a scrap."""
    data = file.read(size)
    while len(ahead := file.read(size)) == size:
        if end := _last_record_end(data):
            yield data[:end], False
        data = data[end:] + ahead
    if data := data + ahead:
        yield data, True


def _last_record_end(data: bytes) -> int:
    """After the last line with no quotation mark left open; if all have one, it is just text."""
    mark = _line_end(data)
    end = last = data.rfind(mark)
    quotes = data.count(b'"', 0, max(last, 0))
    for _ in range(_LONGEST_RECORD):
        if end < 0 or quotes % 2 == 0:
            break
        before = data.rfind(mark, 0, end)
        quotes, end = quotes - data.count(b'"', before + 1, end), before
    return (end if end >= 0 and quotes % 2 == 0 else last) + 1


def _line_end(data: bytes) -> bytes:
    return b"\n" if b"\n" in data or b"\r" not in data[:-1] else b"\r"


@contextmanager
def _opened(path: Path, options: Options) -> Iterator[Any]:
    """The file's bytes, unzipped, in an encoding in which a line ends as it does in ASCII."""
    with damage_named(path.name), (gzip.open if _is_zipped(path) else open)(path, "rb") as file:
        wide = _wide_encoding(path, options)
        yield _Recoded(io.TextIOWrapper(file, wide, newline="")) if wide else file


class _Recoded:
    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text, self._left = text, b""

    def read(self, size: int) -> bytes:
        data = self._left + self._text.read(max(size - len(self._left), 0)).encode()
        self._left = data[size:]
        return data[:size]


def _is_zipped(path: Path) -> bool:
    return first_bytes(path).startswith(GZIP)


def _wide_encoding(path: Path, options: Options) -> str | None:
    if options.encoding:
        name = codecs.lookup(options.encoding).name
        return name if name.startswith(("utf-16", "utf-32")) else None
    start = first_bytes(path)
    return next((name for mark, name in _WIDE_MARKS.items() if start.startswith(mark)), None)


def _encoding_once_open(path: Path, options: Options) -> str | None:
    return "utf_8" if _wide_encoding(path, options) else options.encoding

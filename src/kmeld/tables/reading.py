"""From whatever a user gives to a table."""

from __future__ import annotations

import io
import os
import re
import sys
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.delimited import read_delimited
from kmeld.tables.excel import read_excel
from kmeld.tables.files import (
    GZIP,
    NPY,
    PARQUET,
    WORKBOOK,
    as_utf8,
    contents,
    damage_named,
    gunzip,
)
from kmeld.tables.folders import read_folder
from kmeld.tables.frames import from_frame, from_object
from kmeld.tables.limits import MEMORY_PER_BYTE, check_memory
from kmeld.tables.parquet import ParquetSet
from kmeld.tables.records import is_json, read_json
from kmeld.tables.table import NOTHING, Expected, Table
from kmeld.tables.wording import quoted


def read(source: Any, options: Options, expected: Expected = NOTHING) -> Table:
    """Read a path ("-" is standard input), a folder of documents, or data already in Python."""
    if not isinstance(source, str | PathLike):
        return from_object(source, "the data", options, expected)
    if source == "-":
        return read_bytes(sys.stdin.buffer.read(), "standard input", options, expected)
    if re.match(r"[a-z][a-z\d]+://", str(source)):
        raise InputError(
            f"{quoted(source, 200)} is an address. Download the file, and give its path."
        )
    path = Path(source).expanduser()
    if (parquet := ParquetSet.at(path)) is not None:
        table = from_frame(parquet.whole(), parquet.name, options, expected)
    elif os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        table = read_folder(path, options, expected)
    else:
        table = read_bytes(contents(path), path.name, options, expected)
    return replace(table, path=path)


def read_bytes(data: bytes, name: str, options: Options, expected: Expected = NOTHING) -> Table:
    """Read a file's contents, of whatever format they turn out to be."""
    if data.startswith(GZIP):
        data = gunzip(data, name)
    if data.startswith(b"ustar", 257) and b"\0" in data[:257]:
        raise InputError(f"{name} is a tar archive. Unpack it, and give the file or the folder.")
    if data.startswith(WORKBOOK):
        return read_excel(data, name, options, expected)
    if data.startswith(PARQUET):
        return from_frame(ParquetSet.of_bytes(data, name).whole(), name, options, expected)
    if data.startswith(NPY):
        with damage_named(name):
            array = np.load(io.BytesIO(data), allow_pickle=False)
            return from_object(array, name, options, expected)

    check_memory(name, len(data) * MEMORY_PER_BYTE)
    text, encoding = as_utf8(data, name, options.encoding)
    if not text or text.isspace():
        raise InputError(f"{name} is empty. Give a file with rows in it.")
    reader = read_json if is_json(text, name) else read_delimited
    return with_encoding(reader(text, name, options, expected), data, encoding, options)


def with_encoding(table: Table, data: bytes, encoding: str, options: Options) -> Table:
    """A table that says how its bytes were read, and will be written to open the same way."""
    is_utf8 = encoding.replace("-", "_").lower() in ("utf_8", "utf8", "ascii")
    if not (is_utf8 or options.encoding or encoding.startswith("utf")):
        table = table.noting(f"Read as {encoding}. If letters look wrong, pass --encoding.")
    marks_utf8 = not is_utf8 or data.startswith(b"\xef\xbb\xbf")
    return replace(table, style=table.style._replace(marks_utf8=marks_utf8))

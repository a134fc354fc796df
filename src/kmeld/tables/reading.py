"""From whatever a user gives to a table."""

from __future__ import annotations

import gzip
import io
import json
import os
import sys
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.delimited import read_delimited
from kmeld.tables.excel import read_excel
from kmeld.tables.frames import from_frame, from_object
from kmeld.tables.limits import MEMORY_PER_BYTE, check_memory
from kmeld.tables.parquet import PARQUET, ParquetSet, damage_named, read_stretches
from kmeld.tables.table import NOTHING, Expected, Table
from kmeld.tables.wording import counted, quoted

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_DOCUMENT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst", ".html", ".htm", ".eml")
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])
_GZIP_BLOCK = 1 << 26
GZIP, NPY, WORKBOOK = b"\x1f\x8b", b"\x93NUMPY", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(source: Any, options: Options, expected: Expected = NOTHING) -> Table:
    """Read a path ("-" is standard input), a folder of documents, or data already in Python."""
    if not isinstance(source, str | PathLike):
        return from_object(source, "the data", options, expected)
    if source == "-":
        return read_bytes(sys.stdin.buffer.read(), "standard input", options, expected)
    path = Path(source).expanduser()
    if (parquet := ParquetSet.at(path)) is not None:
        check_memory(parquet.name, 3 * parquet.n_rows * parquet.row_bytes)
        frame = read_stretches(parquet.files, parquet.schema)
        return replace(from_frame(frame, parquet.name, options, expected), path=path)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        return replace(_read_folder(path, options), path=path)
    return replace(read_bytes(contents(path), path.name, options, expected), path=path)


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    return as_utf8(contents(Path(path)), Path(path).name, encoding)[0].decode()


def contents(path: Path) -> bytes:
    try:
        check_memory(path.name, path.stat().st_size * 2)
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {quoted(path, 200)}: {error.strerror}. Check the path."
        ) from None


def read_bytes(data: bytes, name: str, options: Options, expected: Expected = NOTHING) -> Table:
    """Read a file's contents, of whatever format they turn out to be."""
    if data.startswith(GZIP):
        data = _gunzip(data, name)
    if data.startswith(WORKBOOK):
        return read_excel(data, name, options, expected)
    with damage_named(name):
        if data.startswith(NPY):
            return from_object(
                np.load(io.BytesIO(data), allow_pickle=False), name, options, expected
            )
        if data.startswith(PARQUET):
            return from_frame(_parquet(data, name), name, options, expected)

    check_memory(name, len(data) * MEMORY_PER_BYTE)
    text, encoding = as_utf8(data, name, options.encoding)
    if not text or text.isspace():
        raise InputError(f"{name} is empty. Give a file with rows in it.")
    reader = _read_json if is_json(text, name) else read_delimited
    return with_encoding(reader(text, name, options, expected), data, encoding, options)


def is_json(text: bytes, name: str) -> bool:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    starts = (b'{"', b"[{", b"[\n")
    return suffix in (".json", ".jsonl", ".ndjson") or text[:200].lstrip().startswith(starts)


def with_encoding(table: Table, data: bytes, encoding: str, options: Options) -> Table:
    """A table that says how its bytes were read, and will be written to open the same way."""
    is_utf8 = encoding.replace("-", "_").lower() in ("utf_8", "utf8", "ascii")
    if not (is_utf8 or options.encoding or encoding.startswith("utf")):
        table = table.noting(f"Read as {encoding}. If letters look wrong, pass --encoding.")
    marks_utf8 = not is_utf8 or data.startswith(b"\xef\xbb\xbf")
    return replace(table, style=table.style._replace(marks_utf8=marks_utf8))


def as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it came in."""
    if encoding is None:
        from charset_normalizer import from_bytes

        sample = data[:4096] if data.isascii() else data  # the rest would tell it nothing
        match = from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        encoding = min((each.encoding for each in match), key=_ENCODINGS.index, default="utf_8")
    try:
        is_ready = encoding == "utf_8" and data.isascii()
        text = data if is_ready else data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} text. Pass another --encoding.") from None
    head = text[:4096]
    if len(head) - len(head.translate(None, _CONTROL_BYTES)) > max(1, 0.02 * len(head)):
        raise InputError(
            f"{name} is binary, not text. kmeld reads CSV and other text, Excel, Parquet, JSON "
            "and .npy. If it is text, pass --encoding."
        )
    return text, encoding


def _gunzip(data: bytes, name: str) -> bytes:
    blocks: list[bytes] = []
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while block := file.read(_GZIP_BLOCK):
                check_memory(name, len(blocks) * _GZIP_BLOCK * MEMORY_PER_BYTE)
                blocks.append(block)
    except (OSError, EOFError, zlib.error):
        raise InputError(
            f"{name} is cut short or damaged: it does not unzip. Copy it again."
        ) from None
    return b"".join(blocks)


def _parquet(data: bytes, name: str) -> pl.DataFrame:
    lazy = pl.scan_parquet(data)
    rows, sample = lazy.select(pl.len()).collect().item(), lazy.head(1000).collect()
    check_memory(name, 3 * rows * sample.estimated_size() / max(len(sample), 1))
    return lazy.collect()


def _read_json(text: bytes, name: str, options: Options, expected: Expected) -> Table:
    line = 0
    try:
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            content = []
            for line, record in enumerate(text.splitlines()):  # noqa: B007
                if record.strip():
                    content.append(json.loads(record))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {line + error.lineno}: the JSON is cut short or wrong ({error.msg}). "
            "Correct it."
        ) from None
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
            content = lists[0]  # {"data": [records]}
        elif len(lists) < len(content) and not all(isinstance(v, dict) for v in content.values()):
            content = [content]  # one record
    return from_object(content, name, options, expected)


def _read_folder(folder: Path, options: Options) -> Table:
    """A row for each text file: its path, the subfolder that it is in, and its text."""
    name = folder.resolve().name
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    # An earlier run's report may have been written into the folder.
    results = {path.parent for path in visible if path.name == "model.json"}
    visible = [path for path in visible if path.name != "report.html" or path.parent not in results]
    check_memory(name, sum((folder / path).stat().st_size for path in visible) * MEMORY_PER_BYTE)
    texts: dict[Path, str] = {}
    for path in visible:
        if path.suffix.lower() in _DOCUMENT_SUFFIXES or path.suffix[1:].isdigit():
            texts[path] = read_text(folder / path, options.encoding)
    if not texts:
        raise InputError(f"The folder {name} has no text files (.txt, .md or .html). Give a file.")
    columns = {"file": [path.as_posix().encode(errors="replace").decode() for path in texts]}
    if any(path.parent.name for path in texts):
        columns["folder"] = [file.rpartition("/")[0] for file in columns["file"]]
    table = from_frame(pl.DataFrame(columns | {"text": list(texts.values())}), name, options)
    if skipped := len(visible) - len(texts):
        table = table.noting(f"Passed over {counted(skipped, 'file')} not named as text.")
    return replace(table, documents="text")

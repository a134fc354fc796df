"""Folders and patterns: which files they stand for, and a folder of documents as a table."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.files import PARQUET, first_bytes, read_text
from kmeld.tables.frames import from_frame
from kmeld.tables.limits import MEMORY_PER_BYTE, check_memory
from kmeld.tables.table import Expected, Table
from kmeld.tables.wording import counted

_DOCUMENT_SUFFIXES = ("", ".txt", ".text", ".md", ".rst", ".html", ".htm", ".eml")
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".xlsx", ".json", ".jsonl")
_RESULTS = re.compile(r"clustered\.(csv|xlsx|parquet)|centers\.csv|model\.json|report\.html")


def files_in(folder: Path) -> list[str]:
    """Relative paths, less hidden files and the results of an earlier run."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check the path.")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name[0] != "." and name != "lost+found"]
        if "model.json" in names:
            names = [name for name in names if not _RESULTS.fullmatch(name)]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names if name[0] != "."]
    return sorted(found, key=lambda file: file.split("/"))


def parquet_files(path: Path) -> tuple[Path, list[Path]]:
    """The folder that holds them all, and the files in the order of their names and numbers."""
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        inside = files_in(path)
        root, found = path, [path / each for each in inside if each.endswith(_PARQUET_SUFFIXES)]
        if sum(each.endswith((".txt", ".md", ".html")) for each in inside) > 2 * len(found):
            return root, []  # a folder of documents
    elif os.path.exists(path) or not glob.has_magic(str(path)):  # noqa: PTH110
        return path.parent, [path] if first_bytes(path).startswith(PARQUET) else []
    else:
        root = next(parent for parent in path.parents if not glob.has_magic(str(parent)))
        found = list(root.glob(str(path.relative_to(root))))

    def is_data(file: Path) -> bool:
        is_bookkeeping = any(part[0] in "._" for part in file.relative_to(root).parts)  # Spark's
        is_result = _RESULTS.fullmatch(file.name) and (file.parent / "model.json").exists()
        return file.is_file() and not is_bookkeeping and not is_result

    def by_number(file: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in file.parts]

    files = sorted(filter(is_data, found), key=by_number)
    for file in files:
        if not first_bytes(file).startswith(PARQUET[:4]):
            raise InputError(
                f"{file} is not Parquet, or is damaged. Only Parquet files can be read together; "
                "join others into one first."
            )
    return root, files


def files_read_from(source: Path) -> list[Path]:
    """The files that a file, folder or pattern stands for."""
    if files := parquet_files(source)[1]:
        return files
    if os.path.isdir(source):  # noqa: PTH112
        return [source / file for file in files_in(source) if _is_document(source / file)]
    return [source]


def read_folder(folder: Path, options: Options, expected: Expected) -> Table:
    """A row for each text file: its path, the subfolder that it is in, and its text."""
    name, files = folder.resolve().name, files_in(folder)
    paths = {file: path for file in files if _is_document(path := folder / file)}
    tables = [file for file in files if file.lower().endswith(_TABLE_SUFFIXES)]
    if len(paths) < min(len(tables), 1 if expected.columns else 3):  # one or two may be READMEs
        raise InputError(
            f"The folder {name} holds tables, such as {tables[0]}. Give one of them; only Parquet "
            "files and documents are read together."
        )
    if not paths:
        raise InputError(f"The folder {name} has no text files (.txt, .md or .html). Give a file.")
    check_memory(name, sum(path.stat().st_size for path in paths.values()) * MEMORY_PER_BYTE)
    columns = {"file": [file.encode(errors="replace").decode() for file in paths]}
    if any("/" in file for file in paths):
        columns["folder"] = [file.rpartition("/")[0] for file in columns["file"]]
    columns["text"] = [read_text(path, options.encoding) for path in paths.values()]
    table = from_frame(pl.DataFrame(columns), name, options)
    if skipped := len(files) - len(paths):
        table = table.noting(f"Passed over {counted(skipped, 'file')} not named as text.")
    return replace(table, documents="text")


def _is_document(path: Path) -> bool:
    suffix = path.suffix.lower()
    return (suffix in _DOCUMENT_SUFFIXES or suffix[1:].isdigit()) and path.is_file()

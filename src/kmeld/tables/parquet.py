"""Parquet: a file, a folder of files or a pattern, read as one table or a stretch at a time."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from kmeld.errors import InputError
from kmeld.tables.wording import listed

PARQUET = b"PAR1\x15"
_SUFFIXES = (".parquet", ".parq", ".pq")
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_BUFFER_BYTES = 1 << 16

Part = tuple[int, Callable[[], pl.DataFrame]]
"""The number of rows before it, and its reader."""


class Stretch(NamedTuple):
    file: Path
    keys: dict[str, str | None]  # columns that its folders give, as in year=2024/
    first: int
    length: int


@dataclass(frozen=True)
class ParquetSet:
    name: str
    files: list[Stretch]
    schema: pl.Schema
    row_bytes: float

    @classmethod
    def at(cls, path: Path) -> ParquetSet | None:
        """None if the path names no Parquet."""
        root, paths = _files_at(path)
        if not paths:
            return None
        name = (path if paths == [path] else root.resolve()).name
        files, outlines = [], []
        for file in paths:
            pairs = (part.partition("=") for part in file.relative_to(root).parts[:-1])
            keys = {key: None if to == _NO_KEY else unquote(to) for key, has, to in pairs if has}
            with damage_named(file.name):
                count = _open(file).metadata.num_rows
                outlines.append(pl.DataFrame(schema=_scan(file, keys).collect_schema()))
            files.append(Stretch(file.absolute(), keys, 0, count))
            if odd := set(outlines[0].columns) ^ set(outlines[-1].columns):
                raise InputError(
                    f"{file} and {paths[0]} differ in their columns: {listed(sorted(odd))}. Give "
                    "files of one table."
                )
        try:
            schema = pl.concat(outlines, how="diagonal_relaxed").schema
        except pl.exceptions.PolarsError:
            raise InputError(
                f"The files in {name} hold different kinds of value in one column. Give files of "
                "one table."
            ) from None
        head = next(_batches(max(files, key=lambda file: file.length), schema, 200), None)
        row_bytes = 0 if head is None else head.estimated_size() / len(head)
        return cls(name, files, schema, max(row_bytes, 8 * len(schema)))

    @property
    def n_rows(self) -> int:
        return sum(file.length for file in self.files)

    def in_order(self, step: int) -> Iterator[Part]:
        """Parts of about `step` rows, read as they come."""
        first, held = 0, pl.DataFrame(schema=self.schema)
        for file in self.files:
            for batch in _batches(file, self.schema, step):
                if len(held) + len(batch) > step:
                    yield first, held.rechunk
                    first, held = first + len(held), held.clear()
                held = held.vstack(batch)
        yield first, held.rechunk

    def by_row_groups(self, step: int) -> Iterator[Part]:
        """Parts of at least `step` rows, each of which can be read alone at no extra cost."""
        first, length, stretches = 0, 0, list[Stretch]()
        for file in self.files:
            groups, start = _open(file.file).metadata, 0
            for number in range(groups.num_row_groups):
                count = groups.row_group(number).num_rows
                stretches.append(file._replace(first=start, length=count))
                start, length = start + count, length + count
                if length >= step:
                    yield first, partial(read_stretches, stretches, self.schema)
                    first, length, stretches = first + length, 0, []
        if length:
            yield first, partial(read_stretches, stretches, self.schema)


def read_stretches(stretches: Sequence[Stretch], schema: pl.Schema) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=schema), *(_read(each, schema) for each in stretches)])


# NumPy parses its header as Python.
_DAMAGE = (ValueError, EOFError, OSError, SyntaxError, TokenError)


@contextmanager
def damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError):
        raise InputError(
            f"Cannot read {name}. Check the path; on a cluster, every worker must see it too."
        ) from None
    except (*_DAMAGE, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is cut short or damaged ({cause}). Export it again.") from None


def first_bytes(path: Path) -> bytes:
    """Enough to tell a file's format. Nothing for a pipe, which would lose them."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(8)
    return b""


def _files_at(path: Path) -> tuple[Path, list[Path]]:
    """The folder that holds them all, and the files in the order of their names and numbers."""
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        inside = list(path.rglob("*"))
        root, found = path, [each for each in inside if each.suffix in _SUFFIXES]
        if sum(each.suffix in (".txt", ".md", ".html") for each in inside) > 2 * len(found):
            return root, []  # a folder of documents
    elif os.path.exists(path) or not glob.has_magic(str(path)):  # noqa: PTH110
        return path.parent, [path] if first_bytes(path).startswith(PARQUET) else []
    else:
        root = next(parent for parent in path.parents if not glob.has_magic(str(parent)))
        found = list(root.glob(str(path.relative_to(root))))

    def is_data(file: Path) -> bool:
        # Spark's bookkeeping, and the results of an earlier run, may lie among the files.
        is_hidden = any(part[0] in "._" for part in file.relative_to(root).parts)
        is_result = file.stem == "clustered" and (file.parent / "model.json").exists()
        return file.is_file() and not is_hidden and not is_result

    def by_number(file: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in file.parts]

    files = sorted(filter(is_data, found), key=by_number)
    for file in files:
        if not first_bytes(file).startswith(PARQUET[:4]):
            raise InputError(
                f"{file} is not Parquet, or is damaged. Only Parquet files can be read together."
            )
    return root, files


def _scan(file: Path, keys: dict[str, str | None]) -> pl.LazyFrame:
    return _with_keys(pl.scan_parquet(file, glob=False, hive_partitioning=False), keys)


def _with_keys(rows: pl.LazyFrame, keys: dict[str, str | None]) -> pl.LazyFrame:
    return rows.with_columns(pl.lit(to, pl.String).alias(key) for key, to in keys.items())


def _read(stretch: Stretch, schema: pl.Schema) -> pl.DataFrame:
    with damage_named(str(stretch.file)):
        rows = _scan(stretch.file, stretch.keys).slice(stretch.first, stretch.length)
        return _cast(rows.collect(), schema)


def _open(file: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    return ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)


def _batches(file: Stretch, schema: pl.Schema, step: int) -> Iterator[pl.DataFrame]:
    """A page at a time. Polars would read a whole row group, which may be gigabytes."""
    with damage_named(str(file.file)), _open(file.file) as opened:
        if not opened.num_row_groups:  # Some versions of pyarrow take this for damage.
            return
        for batch in opened.iter_batches(step, use_threads=False):
            yield _cast(_with_keys(pl.DataFrame(batch).lazy(), file.keys).collect(), schema)


def _cast(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    if frame.schema == schema:
        return frame
    return pl.DataFrame([frame.get_column(name).cast(dtype) for name, dtype in schema.items()])

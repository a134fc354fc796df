"""Parquet: a file, a folder of files or a pattern, read as one table or a stretch at a time.

pyarrow does the decoding. Polars trusts the lengths inside a page, so a damaged one can end the
process, and it reads a whole row group at once, which may be gigabytes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from kmeld.errors import InputError
from kmeld.tables.files import damage_named
from kmeld.tables.folders import parquet_files
from kmeld.tables.limits import check_memory
from kmeld.tables.wording import listed

_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_BUFFER_BYTES = 1 << 16
_SAMPLE_ROWS = 200

Part = tuple[int, Callable[[], pl.DataFrame]]
"""The number of rows before it, and its reader."""


class Stretch(NamedTuple):
    """Some of a file's row groups."""

    file: Path | bytes
    name: str
    keys: dict[str, str | None]  # columns that its folders give, as in year=2024/
    groups: dict[int, int]  # the rows of each, by its number

    @property
    def n_rows(self) -> int:
        return sum(self.groups.values())


@dataclass(frozen=True)
class ParquetSet:
    name: str
    files: list[Stretch]
    schema: pl.Schema
    row_bytes: float

    @classmethod
    def at(cls, path: Path) -> ParquetSet | None:
        """None if the path names no Parquet."""
        root, paths = parquet_files(path)
        files = []
        for file in paths:
            pairs = (part.partition("=") for part in file.relative_to(root).parts[:-1])
            keys = {key: None if to == _NO_KEY else unquote(to) for key, has, to in pairs if has}
            files.append(Stretch(file.absolute(), str(file), keys, {}))
        return cls._of((path if paths == [path] else root.resolve()).name, files) if files else None

    @classmethod
    def of_bytes(cls, data: bytes, name: str) -> ParquetSet:
        return cls._of(name, [Stretch(data, name, {}, {})])

    @classmethod
    def _of(cls, name: str, unopened: list[Stretch]) -> ParquetSet:
        files, outlines = [], list[pl.DataFrame]()
        for file in unopened:
            with _opened(file) as opened:
                sizes = (
                    opened.metadata.row_group(n).num_rows for n in range(opened.num_row_groups)
                )
                files.append(file._replace(groups=dict(enumerate(sizes))))
                outlines.append(_frame(opened.read_row_groups([]), file))
            if odd := set(outlines[0].columns) ^ set(outlines[-1].columns):
                raise InputError(
                    f"{file.name} and {files[0].name} differ in their columns: "
                    f"{listed(sorted(odd))}. Give files of one table."
                )
        try:
            schema = pl.concat(outlines, how="diagonal_relaxed").schema
        except pl.exceptions.PolarsError:
            raise InputError(
                f"The files in {name} hold different kinds of value in one column. Give files of "
                "one table."
            ) from None
        row_bytes = 8.0 * len(schema)
        if not all(dtype.is_numeric() or dtype.is_temporal() for dtype in schema.values()):
            longest = max(files, key=lambda file: file.n_rows)
            if (head := next(_batches(longest, schema, _SAMPLE_ROWS), None)) is not None:
                row_bytes = max(row_bytes, head.estimated_size() / len(head))
        return cls(name, files, schema, row_bytes)

    @property
    def n_rows(self) -> int:
        return sum(file.n_rows for file in self.files)

    def whole(self) -> pl.DataFrame:
        check_memory(self.name, 3 * self.n_rows * self.row_bytes)
        return _read(self.files, self.schema)

    def in_order(self, step: int) -> Iterator[Part]:
        """Parts of about `step` rows, read as they come."""
        first, held = 0, pl.DataFrame(schema=self.schema)
        for file in self.files:
            for batch in _batches(file, self.schema, step):
                if len(held) + len(batch) > step:
                    yield first, held.rechunk
                    first, held = first + len(held), held.clear()
                held = held.vstack(batch) if len(held) else batch
        yield first, held.rechunk

    def by_row_groups(self, step: int) -> Iterator[Part]:
        """Parts of at least `step` rows, each of which can be read alone at no extra cost."""
        first, length, stretches = 0, 0, list[Stretch]()
        for file in self.files:
            for number, count in file.groups.items():
                stretches.append(file._replace(groups={number: count}))
                if (length := length + count) >= step:
                    yield first, partial(_read, stretches, self.schema)
                    first, length, stretches = first + length, 0, []
        if length:
            yield first, partial(_read, stretches, self.schema)


def _read(stretches: Sequence[Stretch], schema: pl.Schema) -> pl.DataFrame:
    frames = [pl.DataFrame(schema=schema)]
    for stretch in stretches:
        with _opened(stretch) as opened:
            rows = _frame(opened.read_row_groups(list(stretch.groups)), stretch)
            _check_count(len(rows), stretch)
            frames.append(_cast(rows, schema))
    return pl.concat(frames)


def _batches(file: Stretch, schema: pl.Schema, step: int) -> Iterator[pl.DataFrame]:
    if not file.groups:  # Some versions of pyarrow take this for damage.
        return
    with _opened(file) as opened:
        count = 0
        for batch in opened.iter_batches(step, use_threads=False):
            count += len(batch)
            yield _cast(_frame(batch, file), schema)
        _check_count(count, file)


@contextmanager
def _opened(stretch: Stretch) -> Iterator[Any]:
    from pyarrow import ArrowException, BufferReader
    from pyarrow.parquet import ParquetFile

    source = BufferReader(stretch.file) if isinstance(stretch.file, bytes) else stretch.file
    settings = {"pre_buffer": False, "page_checksum_verification": True}
    with (
        damage_named(stretch.name, ArrowException),
        ParquetFile(source, buffer_size=_BUFFER_BYTES, **settings) as opened,
    ):
        yield opened


def _frame(rows: Any, stretch: Stretch) -> pl.DataFrame:
    rows.validate(full=True)  # Polars takes Arrow's text and offsets on trust.
    frame = pl.DataFrame(rows)
    keys = [pl.lit(to, pl.String).alias(key) for key, to in stretch.keys.items()]
    return frame.with_columns(keys) if keys else frame


def _check_count(count: int, stretch: Stretch) -> None:
    if count != stretch.n_rows:
        raise EOFError(f"{count:,} rows, where its index has {stretch.n_rows:,}")


def _cast(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    if frame.schema == schema:
        return frame
    return pl.DataFrame([frame.get_column(name).cast(dtype) for name, dtype in schema.items()])

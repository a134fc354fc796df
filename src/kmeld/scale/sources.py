"""Decide whether a file must be streamed, and cut it into parts that can be read apart."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.scale.budget import ROW_OVERHEAD, Budget
from kmeld.scale.text import MOST_GROWTH, TextFile
from kmeld.tables.files import GZIP, NPY, damage_named, first_bytes
from kmeld.tables.folders import files_read_from
from kmeld.tables.frames import frame_of_array, from_frame
from kmeld.tables.limits import MEMORY_PER_BYTE
from kmeld.tables.parquet import ParquetSet, Part
from kmeld.tables.table import NOTHING, Expected, Table

_Cutter = Callable[[int], Iterable[Part]]
_COPIES = 6
"""Of a typed table, at the peak of a fit in memory."""
_UNZIPPED = 5  # the usual growth of a table's text


class Source(NamedTuple):
    path: Path
    parts: Callable[[], Iterable[Callable[[], Table]]]
    """Gives a reader for each part, in order. For a cluster, they are small and stand alone."""
    n_parts: int  # an estimate
    is_text: bool  # and so worth parsing only once


def source_to_stream(source: Any, options: Options, expected: Expected = NOTHING) -> Source | None:
    """None where the data can be read whole."""
    is_asked = bool(options.scheduler or options.memory)
    is_path = isinstance(source, str | PathLike)
    path = Path(source).expanduser() if is_path else Path()
    if not is_path or source == "-" or _is_pipe(path):
        if options.scheduler or (is_asked and is_path):
            raise InputError(
                "Only a file can be streamed or run on a cluster. Save the data as Parquet or CSV."
            )
        return None
    budget, start = Budget.of(options), first_bytes(path)

    def fits(needed: float) -> bool:
        return needed <= budget.for_data and not options.scheduler

    def parted(name: str, n_rows: int, row_bytes: float, cut: _Cutter) -> Source | None:
        if not n_rows or fits(n_rows * (_COPIES * row_bytes + 2 * ROW_OVERHEAD)):
            return None
        step = budget.block_rows(row_bytes)

        def parts() -> Iterator[Callable[[], Table]]:
            for first, read in cut(step):
                yield partial(_table, read, name, options, expected, first)

        return Source(path, parts, -(-n_rows // step), is_text=False)

    if (files := ParquetSet.at(path)) is not None:
        cut = files.by_row_groups if options.scheduler else files.in_order
        return parted(files.name, files.n_rows, files.row_bytes, cut)
    name = path.name
    if start.startswith(NPY):
        with damage_named(name):
            shape = np.load(path, mmap_mode="r").shape or (0,)
        return parted(name, shape[0], 8 * math.prod(shape[1:]), partial(_cut_array, path, shape[0]))

    size = _size_on_disk(path) * (_UNZIPPED if start.startswith(GZIP) else 1)
    if not size or fits(size * MOST_GROWTH):
        return None
    text = TextFile.at(path, options, expected, budget) if start else None
    if fits(size * (text.growth if text else MEMORY_PER_BYTE)):
        return None
    if text:
        return Source(path, text.parts, -(-size // text.part_bytes), is_text=True)
    if not is_asked:
        return None  # the reader has its own limit
    raise InputError(
        f"{name} needs about {size * MEMORY_PER_BYTE / 1e6:,.0f} MB at once: only Parquet, .npy "
        "and tables of text such as CSV can be streamed or run on a cluster. Save it as one of "
        f"those, or {'drop --scheduler' if options.scheduler else 'raise --memory'}."
    )


def _is_pipe(path: Path) -> bool:
    return os.path.exists(path) and not path.is_dir() and not path.is_file()  # noqa: PTH110


def _size_on_disk(path: Path) -> int:
    """0 for what is not there, which the reader will explain."""
    return sum(file.stat().st_size for file in files_read_from(path) if os.path.isfile(file))  # noqa: PTH113


def _cut_array(path: Path, n_rows: int, step: int) -> Iterator[Part]:
    for first in range(0, n_rows, step):
        yield first, partial(_array, path.absolute(), first, first + step)


def _array(path: Path, first: int, last: int) -> pl.DataFrame:
    with damage_named(str(path)):
        return frame_of_array(np.array(np.load(path, mmap_mode="r")[first:last]), path.name)


def _table(
    read: Callable[[], pl.DataFrame], name: str, options: Options, expected: Expected, first: int
) -> Table:
    return from_frame(read(), name, options, expected, first)

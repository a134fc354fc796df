"""Steps on one column that several modules share.

Most methods of a Polars series plan and run a query, at 0.1 ms a call. A table may have thousands
of columns, and a stream pays again for each block. So what every column goes through keeps to the
direct methods (casts, comparisons, `filter`, `unique`, `min`) and to NumPy.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

import numpy as np
import polars as pl

from kmeld.arrays import Float64Array

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")

_CELLS_WORTH_THREADS = 20_000
_LONGEST_MARKER = 8
_MAY_CHANGE = r"[^\x00-\x7f\u00c0-\u0131£¥€]"  # No normal form alters these.


def in_threads(
    task: Callable[[Part], Outcome], parts: Iterable[Part], cells_in_each: int
) -> list[Outcome]:
    """`map`. Short parts are done in turn, since their threads would only fight for the GIL."""
    if cells_in_each < _CELLS_WORTH_THREADS:
        return list(map(task, parts))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(task, parts))


def floats(column: pl.Series) -> Float64Array:
    """NaN where a cell is missing."""
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()


def are_whole_numbers(numbers: Float64Array) -> bool:
    """Of those that are not NaN. Most columns of fractions show one at the top."""
    return not any((part > np.floor(part)).any() for part in (numbers[:50], numbers))


def normalized(text: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    """The same as `str.normalize`, which is slow even on cells that it leaves alone."""
    may_change = text.str.contains(_MAY_CHANGE)
    if not may_change.any():
        return text
    rows = may_change.arg_true()
    return text.clone().scatter(rows, text.gather(rows).str.normalize(form))


def markers_in(text: pl.Series, known: Collection[str]) -> list[str]:
    """The distinct cells that, in lower case, are among these words for a missing value."""
    short = text.filter(text.str.len_bytes() <= _LONGEST_MARKER).unique()
    return short.filter(short.str.to_lowercase().is_in(sorted(known))).to_list()


def positions_in(names: pl.Series, known: Sequence[str] | pl.Series) -> pl.Series:
    """Each name's position among `known`; null where it is not there."""
    return names.cast(pl.Enum(known), strict=False).to_physical()


def blanked(text: pl.Series, markers: Iterable[str]) -> pl.Series:
    for marker in markers:
        text = text.set(text == marker, None)
    return text

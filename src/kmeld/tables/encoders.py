"""The last step of preparation: turn a block of rows into numbers.

An encoder is plain data, fitted once and saved in the model. It looks at one row at a time, so it
gives the same numbers for a row in any block.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from kmeld.arrays import BoolArray, FloatArray, Matrix
from kmeld.errors import InputError
from kmeld.tables.limits import check_memory
from kmeld.tables.notes import CountingNote
from kmeld.tables.spellings import respelled
from kmeld.tables.statistics import content_of
from kmeld.tables.table import Table
from kmeld.tables.wording import counted, option, quoted

# Two rows that differ in a category are then 1 apart, like one standard deviation of a number.
INDICATOR = 0.707
# The dense kernels beat the sparse ones until rows are this wide.
_WIDEST_DENSE = 256


class Encoded(NamedTuple):
    matrix: Matrix  # (n, width), finite
    usable: BoolArray  # (n,) whether the row had anything to go by
    notes: tuple[str, ...] = ()


class Encoder(Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """The input columns that it reads."""

    @property
    def features(self) -> Sequence[str]:
        """A name for each column of numbers that it makes."""

    def encode(self, table: Table) -> Encoded: ...

    def originals(self, table: Table) -> Matrix:
        """The features in the input's units, NaN where a cell is missing."""


@dataclass(frozen=True)
class Numbers:
    """feature = (value, or its signed root, or `fill` if it is missing, less center) / scale"""

    columns: Sequence[str]
    root: Sequence[bool]
    fill: Sequence[float]
    center: Sequence[float]
    scale: Sequence[float]

    @property
    def features(self) -> Sequence[str]:
        return self.columns

    def encode(self, table: Table) -> Encoded:
        values = self._values(table)
        matrix = values.to_numpy(order="c", writable=True)
        missing = [column.null_count() for column in values]
        usable = ~np.isnan(matrix).all(axis=1) if all(missing) else np.ones(len(matrix), bool)
        empty = len(usable) - int(np.count_nonzero(usable))
        gaps = {name: n - empty for name, n in zip(self.columns, missing, strict=True) if n > empty}
        notes = (_filled(sum(gaps.values()), list(gaps)),) if gaps else ()
        return Encoded(self.prepared(matrix, any(missing)), usable, notes)

    def prepared(self, values: FloatArray, has_gaps: bool = False) -> FloatArray:
        """Turn (n, d) values into features, in place."""
        if any(self.root):
            skewed = values[:, self.root]
            values[:, self.root] = np.copysign(np.sqrt(np.abs(skewed)), skewed)
        if has_gaps:
            np.copyto(values, self.fill, where=np.isnan(values))
        if not self._is_unscaled:
            values -= self.center
            values /= self.scale
        return values

    @property
    def _is_unscaled(self) -> bool:
        return not any(self.center) and set(self.scale) == {1}

    def originals(self, table: Table) -> Matrix:
        return self._values(table).to_numpy(order="c")

    def _values(self, table: Table) -> pl.DataFrame:
        is_whole_table = table.values.columns == list(self.columns)
        values = table.values if is_whole_table else table.values[list(self.columns)]
        dtypes = set(values.dtypes)
        if table.faults or any(content_of(dtype) != "number" for dtype in dtypes):
            for column in values:
                _check_numbers(table, column)
        if (
            dtypes == {pl.Float32()}
            and self._is_unscaled
            and not any(c.has_nulls() for c in values)
        ):
            return values  # embeddings, which would only double in size
        if dtypes == {pl.Float64()}:
            return values
        return pl.DataFrame([column.cast(pl.Float64) for column in values])


def _check_numbers(table: Table, column: pl.Series) -> None:
    if column.name in table.faults:
        raise InputError(table.faults[column.name])
    if content_of(column.dtype) != "number" and column.count():
        row = column.is_not_null().arg_true()[0]
        raise InputError(
            f"{table.name}, {table.place(row)}: {quoted(column[row])} in column "
            f'"{column.name}" is not a number, and the model needs one. Correct it.'
        )


class _OneColumn:
    column: str

    @property
    def columns(self) -> Sequence[str]:
        return (self.column,)


@dataclass(frozen=True)
class Category(_OneColumn):
    """An indicator for each level. A missing or unseen level takes the levels' shares."""

    column: str
    levels: Sequence[str]
    shares: Sequence[float]

    @property
    def features(self) -> Sequence[str]:
        return [f"{self.column}={level}" for level in self.levels]

    def encode(self, table: Table) -> Encoded:
        indicators, notes = self._indicators(table)
        known = ~np.isnan(indicators[:, 0])
        indicators[~known] = self.shares
        indicators *= INDICATOR
        return Encoded(indicators, known, notes)

    def originals(self, table: Table) -> Matrix:
        return self._indicators(table)[0]

    def _indicators(self, table: Table) -> tuple[Matrix, tuple[str, ...]]:
        remedy = option("--ignore", self.column)
        check_memory(table.name, len(table) * len(self.levels) * 24, remedy)
        labels = table.labels(self.column)
        positions, notes = respelled(labels, self.levels, "value", self.column)
        if labels.null_count():
            notes += (_filled(labels.null_count(), [self.column]),)
        places = positions.to_numpy()[:, None]
        return np.where(np.isnan(places), np.nan, places == np.arange(len(self.levels))), notes


@dataclass(frozen=True)
class Vectors(_OneColumn):
    """A column of embeddings, taken as it is."""

    column: str
    width: int

    @property
    def features(self) -> Sequence[str]:
        return [f"{self.column}_{position}" for position in range(1, self.width + 1)]

    def encode(self, table: Table) -> Encoded:
        vectors = self.originals(table)
        usable = np.isfinite(vectors).all(axis=1)
        return Encoded(vectors if usable.all() else np.where(usable[:, None], vectors, 0), usable)

    def originals(self, table: Table) -> Matrix:
        column = table.values[self.column]
        if content_of(column.dtype) != "vector":
            raise InputError(f'{table.name}: column "{self.column}" must hold lists of numbers.')
        if isinstance(column.dtype, pl.Array):
            column = column.arr.to_list()
        lengths = column.list.len().fill_null(0)
        if len(wrong := (~lengths.is_in([0, self.width])).arg_true()):
            raise InputError(
                f'{table.name}, {table.place(wrong[0])}: column "{self.column}" holds '
                f"{counted(lengths[wrong[0]], 'number')}, not {self.width}. "
                "Make every embedding with one model."
            )
        held = column.filter(lengths > 0).list.to_array(self.width).to_numpy()
        vectors = np.full((len(column), self.width), np.nan, np.result_type(held, np.float32))
        vectors[(lengths > 0).to_numpy()] = held
        return vectors


@dataclass(frozen=True)
class Items(_OneColumn):
    """A 0/1 column for each item that a basket can hold."""

    column: str
    items: Sequence[str]

    @property
    def features(self) -> Sequence[str]:
        return self.items

    def encode(self, table: Table) -> Encoded:
        baskets = table.values[self.column]
        if content_of(baskets.dtype) != "items":
            raise InputError(f'{table.name}: column "{self.column}" must hold lists of items.')
        rows, names = entries(baskets)
        positions, notes = respelled(names, self.items, "item", self.column)
        counts = count_matrix(rows, positions, (len(baskets), len(self.items)))
        counts.data[:] = 1
        usable = np.diff(counts.indptr) > 0
        matrix = counts.toarray() if len(self.items) <= _WIDEST_DENSE else counts
        return Encoded(matrix, usable, notes)

    def originals(self, table: Table) -> Matrix:
        return self.encode(table).matrix


def entries(lists: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Every name in every list: its row, and the name."""
    pairs = lists.to_frame("name").with_row_index("row").explode("name").drop_nulls()
    return pairs["row"], pairs["name"]


def count_matrix(rows: pl.Series, columns: pl.Series, shape: tuple[int, int]) -> Matrix:
    """How often each place occurs, as sparse rows. A null column is no place."""
    places = pl.DataFrame({"row": rows, "column": columns}).drop_nulls().cast(pl.Int32)
    ones = np.ones(len(places), np.float32)
    return sparse.csr_array((ones, tuple(axis.to_numpy() for axis in places)), shape=shape)


def _filled(cells: int, columns: Sequence[str]) -> str:
    wording = "Filled ", " with the column's mean, in ", "."
    return CountingNote(wording, cells, "missing cell", columns)

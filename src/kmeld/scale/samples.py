"""Rows drawn from many blocks, gathered in memory that does not grow with the number of blocks."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from kmeld.arrays import Int64Array
from kmeld.tables.table import Table

FEWEST_SAMPLED = 2000
_JOINED_AT_ONCE = 32


def block_seed(seed: int, table: Table) -> int:
    return seed + (table.lines[0] if table.lines is not None and len(table) else 0)


def drawn_from(table: Table, rows: Int64Array) -> Table:
    """As `take`, whose rows would share the block's buffers of text and keep them all alive."""

    def copy(frame: pl.DataFrame) -> pl.DataFrame:
        is_copy = all(dtype.is_numeric() for dtype in frame.dtypes)
        return frame if is_copy else pl.DataFrame.deserialize(frame.serialize())

    taken = table.take(rows)
    return replace(taken, cells=copy(taken.cells), values=copy(taken.values))


class Pile:
    """Tables with the same columns. They are joined as they come, since however short a table is,
    it takes a kilobyte a column."""

    def __init__(self) -> None:
        self._joined: list[Table] = []
        self._loose: list[Table] = []

    def add(self, table: Table) -> None:
        self._loose.append(table)
        if len(self._loose) == _JOINED_AT_ONCE:
            self._joined.append(_joined(self._loose))
            self._loose = []

    def whole(self) -> Table:
        return _joined(self._joined + self._loose)


def _joined(tables: list[Table]) -> Table:
    return replace(
        tables[0],
        cells=pl.concat([table.cells for table in tables], rechunk=True),
        values=pl.concat([table.values for table in tables], rechunk=True),
        lines=pl.concat([t.lines.cast(pl.Int64) for t in tables if t.lines is not None]),
    )

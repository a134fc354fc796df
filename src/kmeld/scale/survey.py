"""The first pass over a stream: what its columns hold, settled for all blocks alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.scale.merging import Partial
from kmeld.tables.notes import merged
from kmeld.tables.roles import Named
from kmeld.tables.statistics import ColumnStatistics, content_of, gather
from kmeld.tables.table import Style, Table
from kmeld.tables.weights import check_some_weight, row_weights
from kmeld.tables.wording import option, quoted

FEWEST_SAMPLED = 2000


class Glimpse(NamedTuple):
    """What one block shows."""

    n_rows: int
    weight: float
    drawn: Table  # a few rows, at random
    columns: Mapping[str, Partial]  # those with any cell present
    first_words: Mapping[str, str]  # for a column of text, where its first cell is and what


def glimpse(options: Options, share: float, table: Table) -> Glimpse:
    named = Named.of(table, options)
    weights = row_weights(table, named.weight)
    found = gather(table.values, named.weight, is_block=True) if len(table) else []
    columns = {c.name: Partial.of(c, table.values[c.name]) for c in found if c.present}
    first_words = {}
    for column in table.values:
        if column.dtype in (pl.String, pl.Boolean) and column.count():
            row = column.is_not_null().arg_true()[0]
            first_words[column.name] = (
                f"{table.place(row)}: {quoted(table.cells[column.name][row])}"
            )
    random = np.random.default_rng(block_seed(options.seed, table))
    # However small the blocks, enough rows are drawn to learn the terms of documents from.
    count = min(len(table), int(np.ceil(share * max(len(table), FEWEST_SAMPLED))))
    drawn = np.sort(random.choice(len(table), count, replace=False))
    weight = float(len(table) if weights is None else weights.sum())
    return Glimpse(len(table), weight, detached(table.take(drawn)), columns, first_words)


def block_seed(seed: int, table: Table) -> int:
    return seed + (table.lines[0] if table.lines is not None and len(table) else 0)


def detached(table: Table) -> Table:
    """Rows taken from a block share its buffers of text, and would keep them all alive."""

    def copy(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame.deserialize(frame.serialize())

    return replace(table, cells=copy(table.cells), values=copy(table.values))


@dataclass(frozen=True)
class Shape:
    """What the whole file says of its columns, where a block alone might judge otherwise."""

    dtypes: Mapping[str, pl.DataType]
    faults: Mapping[str, str]
    codes: frozenset[str]
    style: Style
    path: Path

    def fit(self, table: Table) -> Table:
        columns = []
        for column in table.values:
            dtype = self.dtypes[column.name]
            if column.dtype != dtype and dtype == pl.String:
                text = table.cells[column.name].cast(pl.String).str.strip_chars()
                column = text if column.name in table.faults else text.set(column.is_null(), None)
            elif column.dtype != dtype and not column.count():
                column = pl.Series(column.name, dtype=dtype).extend_constant(None, len(column))
            columns.append(column if column.dtype == dtype else column.cast(dtype, strict=False))
        settled = {name: getattr(self, name) for name in ("faults", "codes", "style", "path")}
        return replace(table, values=pl.DataFrame(columns), notes=(), **settled)


class Survey(NamedTuple):
    shape: Shape
    statistics: tuple[ColumnStatistics, ...]
    drawn: Table  # an even sample
    sizes: list[int]  # each block's rows
    notes: tuple[str, ...]


def survey(glimpses: Iterable[Glimpse], options: Options, path: Path) -> Survey:
    partials: dict[tuple[str, bool], Partial] = {}  # by column, and whether it read as words
    dtypes: dict[str, set[pl.DataType]] = {}
    first_words: dict[str, str] = {}
    tables, sizes, weight = [], [], 0.0
    for seen in glimpses:
        for name, part in seen.columns.items():
            key = name, name in seen.first_words
            partials[key] = partials[key].plus(part) if key in partials else part
            dtypes.setdefault(name, set()).add(seen.drawn.values[name].dtype)
        first_words = {**seen.first_words, **first_words}
        tables.append(seen.drawn)
        sizes.append(seen.n_rows)
        weight += seen.weight
    first, n_rows = tables[0], sum(sizes)
    if not n_rows:
        raise InputError(f"{first.name} has no rows. Give some data.")
    check_some_weight(first.name, Named.of(first, options).weight, weight)

    faults = {name: fault for table in reversed(tables) for name, fault in table.faults.items()}
    settled, statistics = {}, []
    for name, dtype in first.values.schema.items():
        values, words = partials.get((name, False)), partials.get((name, True))
        if values and words and values.statistics.present >= words.statistics.present:
            cell = f'{first.name}, {first_words[name]} in column "{name}" is not a number'
            faults.setdefault(name, f"{cell}. Correct it, or pass {option('--ignore', name)}.")
            part, dtype = values, pl.Float64()
        elif (part := words.plus(values) if words and values else words or values) is not None:  # type: ignore[assignment]
            is_single = len(dtypes[name]) == 1
            dtype = min(dtypes[name]) if is_single else pl.String() if words else pl.Float64()  # type: ignore[type-var]
        if dtype == pl.String:
            faults.pop(name, None)
        settled[name] = dtype
        found = part.whole(n_rows) if part else ColumnStatistics(name, "other", n_rows, 0)
        statistics.append(replace(found, content=content_of(dtype)))

    codes = frozenset[str]().union(*(table.codes for table in tables))
    shape = Shape(settled, faults, codes, _style(tables), path)
    notes = merged(note for table in tables for note in table.notes)
    return Survey(shape, tuple(statistics), joined(map(shape.fit, tables)), sizes, notes)


def joined(blocks: Iterable[Table]) -> Table:
    tables = list(blocks)
    return replace(
        tables[0],
        cells=pl.concat([table.cells for table in tables], rechunk=True),
        values=pl.concat([table.values for table in tables], rechunk=True),
        lines=pl.concat([t.lines.cast(pl.Int64) for t in tables if t.lines is not None]),
    )


def _style(tables: Sequence[Table]) -> Style:
    """A block with no decimals in it says nothing of the mark."""
    with_commas = [table for table in tables if table.style.decimal == ","]
    for table in tables if with_commas else ():
        is_guessed = any("ambiguous" in said for said in (*table.notes, *table.faults.values()))
        has_points = any(column.dtype.is_float() and column.count() for column in table.values)
        if table.style.decimal == "." and (is_guessed or has_points):
            raise InputError(
                f"{table.name}: the decimal mark seems to be a point around {table.place(0)}, and "
                f"a comma around {with_commas[0].place(0)}. Pass --decimal . or --decimal ,"
            )
    marks_utf8 = any(table.style.marks_utf8 for table in tables)
    return (with_commas or tables)[0].style._replace(marks_utf8=marks_utf8)

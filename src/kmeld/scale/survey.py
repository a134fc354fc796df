"""The first pass over a stream: what its columns hold, settled for all blocks alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kmeld.errors import InputError
from kmeld.options import DecimalMark, Options
from kmeld.scale.merging import Partial
from kmeld.scale.samples import FEWEST_SAMPLED, Pile, block_seed, drawn_from
from kmeld.tables.notes import merged
from kmeld.tables.parsing import parse
from kmeld.tables.roles import Named
from kmeld.tables.statistics import ColumnStatistics, content_of, gather
from kmeld.tables.table import Expected, Style, Table
from kmeld.tables.weights import check_some_weight, row_weights
from kmeld.tables.wording import option, quoted


class Glimpse(NamedTuple):
    """What one block shows."""

    n_rows: int
    weight: float
    drawn: Table  # the cells of a few rows, at random
    dtypes: Sequence[pl.DataType]
    columns: Mapping[str, Partial]  # those with any cell present
    first_words: Mapping[str, str]  # for a column of text, where its first cell is and what
    decimal: tuple[DecimalMark, str] | None  # the mark that it was read with, and where it starts


def glimpse(options: Options, share: float, table: Table) -> Glimpse:
    named, dtypes = Named.of(table, options), table.values.dtypes
    weights = row_weights(table, named.weight)
    found = gather(table.values, named.weight, is_block=True)
    columns, first_words, has_fractions = {}, {}, False
    for statistics, column, dtype in zip(found, table.values, dtypes, strict=True):
        if statistics.present:
            name, has_fractions = statistics.name, has_fractions or dtype.is_float()
            columns[name] = Partial.of(statistics, column)
            if isinstance(dtype, pl.String | pl.Boolean):
                row = column.is_not_null().arg_true()[0]
                first_words[name] = f"{table.place(row)}: {quoted(table.cells[name][row])}"
    is_guessed = any("ambiguous" in said for said in (*table.notes, *table.faults.values()))
    has_mark = len(table) and (table.style.decimal == "," or has_fractions or is_guessed)
    decimal = (table.style.decimal, table.place(0)) if has_mark else None

    random = np.random.default_rng(block_seed(options.seed, table))
    # However small the blocks, enough rows are drawn to learn the terms of documents from.
    count = min(len(table), int(np.ceil(share * max(len(table), FEWEST_SAMPLED))))
    rows = np.sort(random.choice(len(table), count, replace=False))
    drawn = drawn_from(replace(table, values=pl.DataFrame()), rows)
    weight = float(len(table) if weights is None else weights.sum())
    return Glimpse(len(table), weight, drawn, dtypes, columns, first_words, decimal)


@dataclass(frozen=True)
class Shape:
    """What the whole file says of its columns, where a block alone might judge otherwise."""

    dtypes: list[pl.DataType]
    faults: Mapping[str, str]
    codes: frozenset[str]
    style: Style
    path: Path

    def fit(self, table: Table) -> Table:
        values = table.values.clone()
        for position, (own, dtype) in enumerate(zip(values.dtypes, self.dtypes, strict=True)):
            if own != dtype:
                values.replace_column(position, _recast(table, position, dtype))
        settled = {name: getattr(self, name) for name in ("faults", "codes", "style", "path")}
        return replace(table, values=values, notes=(), **settled)


def _recast(table: Table, position: int, dtype: pl.DataType) -> pl.Series:
    column = table.values.to_series(position)
    if dtype == pl.String:
        text = table.cells.to_series(position).cast(pl.String).str.strip_chars()
        return text if column.name in table.faults else text.set(column.is_null(), None)
    if not column.count():
        return pl.Series(column.name, dtype=dtype).extend_constant(None, len(column))
    return column.cast(dtype, strict=False)


class Survey(NamedTuple):
    shape: Shape
    statistics: tuple[ColumnStatistics, ...]
    drawn: Table  # an even sample
    sizes: list[int]  # each block's rows
    notes: tuple[str, ...]


@dataclass
class _Column:
    """One column, over the blocks so far."""

    dtype: pl.DataType  # in the first block
    dtypes: set[pl.DataType] = field(default_factory=set)  # in those where it has any cell
    parts: dict[bool, Partial] = field(default_factory=dict)  # by whether it read as words
    first_word: str = ""

    def add(self, part: Partial, dtype: pl.DataType, first_word: str) -> None:
        key = bool(first_word)
        self.parts[key] = self.parts[key].plus(part) if key in self.parts else part
        self.dtypes.add(dtype)
        self.first_word = self.first_word or first_word

    @property
    def has_stray_words(self) -> bool:
        present = {key: part.statistics.present for key, part in self.parts.items()}
        return len(present) == 2 and present[False] >= present[True]

    def settled(self, name: str, n_rows: int) -> tuple[pl.DataType, ColumnStatistics]:
        values, words = self.parts.get(False), self.parts.get(True)
        part, dtype = words or values, next(iter(self.dtypes), self.dtype)
        if len(self.dtypes) > 1:
            dtype = pl.String() if words and not self.has_stray_words else pl.Float64()
        if words and values:
            part = values if self.has_stray_words else words.plus(values)
        found = part.whole(n_rows) if part else ColumnStatistics(name, "other", n_rows, 0)
        return dtype, replace(found, content=content_of(dtype))


def survey(glimpses: Iterable[Glimpse], options: Options, path: Path) -> Survey:
    columns: dict[str, _Column] = {}
    faults: dict[str, str] = {}
    decimals: dict[DecimalMark, str] = {}
    pile, sizes, weight = Pile(), [], 0.0
    codes, notes, marks_utf8 = frozenset[str](), tuple[str, ...](), False
    for seen in glimpses:
        block = seen.drawn
        for name, dtype in zip(block.cells.columns, seen.dtypes, strict=True):
            column = columns.get(name) or columns.setdefault(name, _Column(dtype))
            if name in seen.columns:
                column.add(seen.columns[name], dtype, seen.first_words.get(name, ""))
        if seen.decimal:
            decimals.setdefault(*seen.decimal)
            _check_one_mark(block.name, decimals)
        faults, codes = {**block.faults, **faults}, codes | block.codes
        notes, marks_utf8 = merged([*notes, *block.notes]), marks_utf8 or block.style.marks_utf8
        pile.add(block)
        sizes.append(seen.n_rows)
        weight += seen.weight
    drawn, n_rows = pile.whole(), sum(sizes)
    if not n_rows:
        raise InputError(f"{drawn.name} has no rows. Give some data.")
    check_some_weight(drawn.name, Named.of(drawn, options).weight, weight)

    dtypes, statistics = zip(*(c.settled(name, n_rows) for name, c in columns.items()), strict=True)
    for (name, column), dtype in zip(columns.items(), dtypes, strict=True):
        if dtype == pl.String:
            faults.pop(name, None)
        elif column.has_stray_words:
            cell = f'{drawn.name}, {column.first_word} in column "{name}" is not a number'
            faults.setdefault(name, f"{cell}. Correct it, or pass {option('--ignore', name)}.")
    decimal = next(iter(decimals), drawn.style.decimal)
    style = drawn.style._replace(decimal=decimal, marks_utf8=marks_utf8)
    shape = Shape(list(dtypes), faults, codes, style, path)
    drawn = shape.fit(parse(drawn, options, Expected(decimal=decimal)))
    return Survey(shape, statistics, drawn, sizes, notes)


def _check_one_mark(name: str, places: Mapping[DecimalMark, str]) -> None:
    if len(places) > 1:
        raise InputError(
            f"{name}: the decimal mark seems to be a point around {places['.']}, and a comma "
            f"around {places[',']}. Pass --decimal . or --decimal ,"
        )

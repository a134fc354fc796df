"""A surveyed file, whose blocks can be visited again and again."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from kmeld.engine.blocks.shelf import Outcome, Shelf, Stages, watched
from kmeld.engine.blocks.spill import LocalShelf, Spill
from kmeld.engine.blocks.workers import WorkerShelf, connect
from kmeld.options import Options
from kmeld.scale.budget import Budget
from kmeld.scale.sources import Source
from kmeld.scale.survey import Shape, Survey, glimpse, survey
from kmeld.tables.planning import level_counts
from kmeld.tables.table import Table


@dataclass(frozen=True, eq=False)
class Stream:
    tables: Shelf
    survey: Survey
    budget: Budget
    sizes: list[int]  # each block's rows
    client: Any = None

    @classmethod
    def open(cls, source: Source, options: Options, stages: Stages | None) -> Stream:
        tables: Shelf
        client = None
        if options.scheduler:
            parts, client = list(source.parts()), _Connection(connect(options.scheduler))
            tables = WorkerShelf(client.client, parts)
        else:
            tables = LocalShelf(
                lambda: (read() for read in source.parts()), source.n_parts, Spill()
            )
        look = partial(glimpse, options, 1 / max(source.n_parts, len(tables)))
        if source.is_text:
            tables, glimpses = tables.keep(partial(_kept, look))
        else:
            glimpses = tables.each(look)
        found = survey(watched(glimpses, "Reading", len(tables), stages), options, source.path)
        return cls(tables, found, Budget.of(options), found.sizes, client)

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    def each(
        self,
        task: Callable[[Table], Outcome],
        stage: str,
        stages: Stages | None,
        bulky: bool = False,
    ) -> Iterator[Outcome]:
        outcomes = self.tables.each(partial(_fitted, self.survey.shape, task), bulky)
        return watched(outcomes, stage, len(self.tables), stages)

    def keep(
        self, task: Callable[[Table], tuple[Any, Outcome]], stage: str, stages: Stages | None
    ) -> tuple[Shelf, Iterator[Outcome]]:
        kept, outcomes = self.tables.keep(partial(_fitted, self.survey.shape, task))
        return kept, watched(outcomes, stage, len(self.tables), stages)

    def narrowed(self, row_bytes: float) -> Stream:
        """With shorter blocks, where rows grow to this size once prepared, as categories do."""
        pieces = math.ceil(max(self.sizes) / self.budget.block_rows(row_bytes) / 2)
        if pieces == 1 or not isinstance(self.tables, LocalShelf):
            return self
        sizes = [
            len(range(size)[_piece_of(size, piece, pieces)])
            for size in self.sizes
            for piece in range(pieces)
        ]
        tables = self.tables.parted([partial(_piece, piece, pieces) for piece in range(pieces)])
        return replace(self, tables=tables, sizes=sizes)

    def level_counter(self, stages: Stages | None) -> Callable[[str], pl.DataFrame]:
        """`level_counts` over all rows. One pass serves every column with few levels."""
        few = [c.name for c in self.survey.statistics if (c.distinct or math.inf) <= 100]
        counts: dict[str, pl.DataFrame] = {}

        def count(name: str) -> pl.DataFrame:
            if name not in counts:
                names = list({name, *few} - counts.keys())
                for found in self.each(partial(_level_counts, names), "Counting levels", stages):
                    for each, more in zip(names, found, strict=True):
                        both = pl.concat([counts.get(each, more.clear()), more])
                        counts[each] = both.group_by("level").sum()
            return counts[name]

        return count


class _Connection:
    """Closes a client once no stream needs it."""

    def __init__(self, client: Any) -> None:
        self.client = client
        weakref.finalize(self, client.close)


def _kept(look: Callable[[Table], Outcome], table: Table) -> tuple[Table, Outcome]:
    return table, look(table)


def _fitted(shape: Shape, task: Callable[[Table], Outcome], table: Table) -> Outcome:
    return task(shape.fit(table))


def _piece_of(size: int, piece: int, pieces: int) -> slice:
    return slice(size * piece // pieces, size * (piece + 1) // pieces)


def _piece(piece: int, pieces: int, table: Table) -> Table:
    return table.take(_piece_of(len(table), piece, pieces))


def _level_counts(names: list[str], table: Table) -> list[pl.DataFrame]:
    return [level_counts(table, name) for name in names]

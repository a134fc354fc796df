"""The rows of a stream with their clusters, labelled a block at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from kmeld.analysis.labelled import Labelled
from kmeld.analysis.model import Model
from kmeld.arrays import Labels
from kmeld.engine.blocks.shelf import Stages
from kmeld.options import Options
from kmeld.scale.preparing import prepared_bytes
from kmeld.scale.sources import Source
from kmeld.scale.stream import Stream
from kmeld.tables.limits import check_memory
from kmeld.tables.notes import merged
from kmeld.tables.table import Table
from kmeld.tables.writing import Beside, check_fits_format, write_table


@dataclass(frozen=True, eq=False)
class StreamedRows:
    """As `Labelled`. Each use is a pass over the data."""

    stream: Stream
    model: Model
    _noticed: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, source: Source, model: Model, options: Options, stages: Stages | None
    ) -> StreamedRows:
        stream = Stream.open(source, options, stages)
        return cls(stream.narrowed(prepared_bytes(stream, model.preparation)), model)

    def __len__(self) -> int:
        return self.stream.n_rows

    @property
    def notes(self) -> tuple[str, ...]:
        """Whole only once the blocks have been gone through."""
        return (*self.stream.survey.notes, *self._noticed)

    @property
    def renamings(self) -> list[str]:
        return _label(self.model, self.stream.survey.drawn.take(slice(1))).renamings

    @cached_property
    def labels(self) -> Labels:
        check_memory(self.stream.survey.drawn.name, 8 * len(self))
        return np.concatenate(list(self.stream.each(partial(_labels, self.model), "", None)))

    @property
    def rows(self) -> pl.DataFrame:
        drawn = self.stream.survey.drawn
        needed = len(self) * (drawn.cells.estimated_size() / len(drawn) + 12)
        check_memory(drawn.name, needed, "a path to `write`")
        return pl.concat([table.typed.hstack(added) for table, added in self.blocks()])

    def blocks(self, stages: Stages | None = None) -> Iterator[Beside]:
        self._noticed.clear()
        for block in self.stream.each(partial(_label, self.model), "Writing", stages, bulky=True):
            self._noticed[:] = merged([*self._noticed, *block.notes])
            yield block.table, block.added

    def write(self, path: str | PathLike[str], stages: Stages | None = None) -> tuple[str, ...]:
        check_fits_format(Path(path), len(self))
        return write_table(self.blocks(stages), Path(path))


def _label(model: Model, table: Table) -> Labelled:
    return model.label(table, Options())


def _labels(model: Model, table: Table) -> Labels:
    return _label(model, table).labels

"""A fitted preparation: what is done to each column, and the doing of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kmeld.arrays import Int64Array, Matrix
from kmeld.errors import InputError
from kmeld.tables.encoders import Encoded, Encoder
from kmeld.tables.notes import CountingNote
from kmeld.tables.roles import Role
from kmeld.tables.table import Table
from kmeld.tables.wording import counted, listed

Kind = Literal["table", "baskets", "text", "embeddings"]


class Treatment(NamedTuple):
    """What was done with one input column."""

    column: str
    role: Role
    used: bool
    action: str
    """ "standardised", or why it was left out: "an identifier"."""
    option: str
    """The option that changes that, or "" if none does."""
    missing: int = 0


@dataclass(frozen=True)
class Preparation:
    kind: Kind
    encoders: tuple[Encoder, ...]
    treatments: tuple[Treatment, ...]

    @cached_property
    def features(self) -> tuple[str, ...]:
        """A name for each column of the prepared matrix."""
        return tuple(name for encoder in self.encoders for name in encoder.features)

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns that the fit reads."""
        return tuple(name for encoder in self.encoders for name in encoder.columns)

    @property
    def left_out(self) -> dict[str, str]:
        return {each.column: each.action for each in self.treatments if not each.used}

    def account(self) -> list[str]:
        """What was done to the columns, a line for each kind of treatment."""
        groups: dict[tuple[bool, str], list[Treatment]] = {}
        for each in sorted(self.treatments, key=lambda each: not each.used):
            groups.setdefault((each.used, each.action), []).append(each)
        lines = []
        for (used, action), group in groups.items():
            names = listed([each.column for each in group], 6)
            change = f" See {group[0].option}." if group[0].option else ""
            lines.append(f"{'Used' if used else 'Left out'} ({action}): {names}.{change}")
        return lines

    def apply(self, table: Table) -> Encoded:
        """Prepare any block of rows that has the columns, in whatever order."""
        table = self._matched(table)
        parts = [encoder.encode(table) for encoder in self.encoders]
        usable = np.logical_or.reduce([part.usable for part in parts])
        notes = [note for part in parts for note in part.notes]
        if unusable := len(usable) - int(usable.sum()):
            first = table.place(int(usable.argmin()))
            wording = "Left ", " unassigned, with nothing to cluster on ", f"(first at {first})."
            notes.append(CountingNote(wording, unusable, "row"))
        return Encoded(_side_by_side([part.matrix for part in parts]), usable, tuple(notes))

    def usable(self, table: Table) -> tuple[Matrix, Int64Array, tuple[str, ...]]:
        """The prepared rows that have something to cluster on, their positions, and notes."""
        matrix, usable, notes = self.apply(table)
        positions = np.flatnonzero(usable)
        return usable_rows(matrix, positions), positions, notes

    def originals(self, table: Table) -> Matrix:
        """The features in the input's units, NaN where a cell is missing."""
        table = self._matched(table)
        return _side_by_side([encoder.originals(table) for encoder in self.encoders])

    def _matched(self, table: Table) -> Table:
        """The table with its columns spelled as they were in the fit."""
        found = {name: table.find(name) for name in self.columns}
        # Bare documents and baskets have no column names of their own.
        bare = {"text": table.documents, "baskets": table.find("items")}.get(self.kind)
        if bare is not None and None in found.values():
            first, *others = self.columns
            blanks = [pl.lit(None, pl.String).alias(name) for name in others]
            values = table.values.select(pl.col(bare).alias(first), *blanks)
            return replace(table, cells=values, values=values)
        if absent := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"{table.name} lacks {counted(len(absent), 'column')} that the model needs: "
                f"{listed(absent, 8)}. Its columns are {listed(table.cells.columns, 8)}. "
                "Name them as they were named in the fit."
            )
        names = {match: name for name, match in found.items() if match and match not in found}
        if not names:
            return table
        return replace(
            table,
            cells=table.cells.rename(names),
            values=table.values.rename(names),
            faults={names.get(name, name): fault for name, fault in table.faults.items()},
            codes=frozenset(names.get(name, name) for name in table.codes),
        )


def usable_rows(matrix: Matrix, positions: Int64Array) -> Matrix:
    return matrix if len(positions) == matrix.shape[0] else matrix[positions]


def _side_by_side(parts: Sequence[Matrix]) -> Matrix:
    if len(parts) == 1:
        return parts[0]
    if any(sparse.issparse(part) for part in parts):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.hstack(parts)

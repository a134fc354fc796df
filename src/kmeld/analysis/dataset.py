"""A user's data, read and prepared."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import polars as pl

from kmeld.analysis.unscaled import Unscaled
from kmeld.arrays import Float64Array, Int64Array, Matrix
from kmeld.engine.settings import Settings
from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.cautions import cautions
from kmeld.tables.documents import Terms, joined, plain
from kmeld.tables.planning import plan
from kmeld.tables.preparation import Kind, Preparation, usable_rows
from kmeld.tables.reading import read
from kmeld.tables.roles import Named
from kmeld.tables.statistics import ColumnStatistics, gather
from kmeld.tables.table import Table
from kmeld.tables.weights import check_some_weight, row_weights

if TYPE_CHECKING:
    from kmeld.engine.problem import Problem


class Words(NamedTuple):
    """The terms of the usable rows' documents."""

    terms: tuple[str, ...]
    matrix: Matrix  # (m, terms), sparse


@dataclass(frozen=True, eq=False)
class Dataset:
    """The input has n rows, of which m have something to cluster on, and gives d features."""

    table: Table
    options: Options
    named: Named
    statistics: tuple[ColumnStatistics, ...]
    preparation: Preparation
    matrix: Matrix  # (m, d), prepared and finite; sparse for text and for wide baskets
    positions: Int64Array  # (m,) the input row of each row of `matrix`, rising
    weights: Float64Array | None  # (m,)
    notes: tuple[str, ...]
    is_streamed: ClassVar[bool] = False
    """If so, the table and the matrix hold only a weighted sample of the n rows."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def files(self) -> tuple[str | PathLike[str] | None, ...]:
        """What was read, and so must not be written over."""
        return self.table.path, self.options.names, self.options.map

    @property
    def kind(self) -> Kind:
        return self.preparation.kind

    @property
    def n_rows(self) -> int:
        return len(self.table)

    @property
    def n_used(self) -> int:
        """How many input rows have something to cluster on."""
        return len(self.positions)

    @property
    def features(self) -> tuple[str, ...]:
        """A name for each column of `matrix`: a column, "column=level", an item or a term."""
        return self.preparation.features

    @property
    def used(self) -> tuple[str, ...]:
        """The source columns, or the items, that the fit uses."""
        return self.features if self.kind == "baskets" else self.preparation.columns

    @property
    def truth(self) -> pl.Series | None:
        """(n,) the known classes as text, null where unknown."""
        return None if self.named.truth is None else self.table.labels(self.named.truth)

    @cached_property
    def settings(self) -> Settings:
        return self.options.settings("cosine" if self.kind == "text" else "euclidean")

    @cached_property
    def problem(self) -> Problem:
        """The engine's view of the rows, shared by the fits for every k."""
        from kmeld.engine.problem import Problem

        return Problem(self.matrix, self.settings, self.weights)

    @property
    def originals(self) -> Matrix:
        """(m, d) the features in the input's units, with the mean where a cell is missing."""
        return self.unscaled.values

    @cached_property
    def unscaled(self) -> Unscaled:
        values = self.matrix
        if self.kind == "table" or any(column.missing for column in self.statistics):
            values = usable_rows(self.preparation.originals(self.table), self.positions)
        return Unscaled(values, self.matrix, self.weights)

    @cached_property
    def documents(self) -> pl.Series | None:
        """(n,) the texts that were clustered, or that lie beside the embeddings, without HTML."""
        return plain(joined(self.table, self._text_columns)) if self._text_columns else None

    @cached_property
    def words(self) -> Words | None:
        """The terms by which to describe clusters of documents."""
        if self.kind == "text":
            return Words(self.features, self.matrix)
        if not self._text_columns:
            return None
        terms = Terms.fit(self.table, self._text_columns, self.options.weighting, keep_common=True)
        return Words(tuple(terms.terms), terms.encode(self.table).matrix[self.positions])

    @property
    def _text_columns(self) -> tuple[str, ...]:
        if self.kind == "embeddings":
            return self.named.text or tuple(column.name for column in self._columns_of("text"))
        return self.preparation.columns if self.kind == "text" else ()

    @cached_property
    def name_column(self) -> str | None:
        """The column that best tells rows apart for a reader: names before numbers."""
        columns = self._columns_of("identifier")
        telling = [c for c in columns if 2 * (c.distinct or 0) > c.present] or columns
        best = max(telling, key=lambda c: (c.content == "text", c.distinct), default=None)
        return best.name if best else None

    @cached_property
    def qualifier(self) -> str | None:
        """A column that tells apart rows of one name, as its state does a county."""
        names = [c for c in self.statistics if c.name == self.name_column]
        if not names or not 0 < (names[0].distinct or 0) < 0.9 * names[0].present:
            return None
        first = self.table.take(slice(5000))
        for column in self.statistics[:20]:
            is_label = column.content == "text" or column.is_whole
            if (
                is_label
                and 0 < (column.distinct or 0) <= 100
                and column.name not in self.options.ignore
            ):
                pairs = first.labels(names[0].name) + ", " + first.labels(column.name)
                if pairs.n_unique() > 0.95 * len(first):
                    return column.name
        return None

    @cached_property
    def row_names(self) -> pl.Series:
        """(n,) what to call each input row."""
        numbered = "row " + self._row_numbers.cast(pl.String)
        index = None if self.table.pandas is None else self.table.pandas.index
        if index is not None and index.dtype.kind not in "iu":
            names = pl.Series([str(label) for label in index])
        elif self.name_column is not None:
            names = self.table.labels(self.name_column)
        elif self.documents is not None:
            names = self.documents.str.head(200).str.replace_all(r"\s+", " ").str.head(80)
        else:
            names = numbered
        return names.zip_with(names.is_not_null(), numbered).alias("name")

    @property
    def _row_numbers(self) -> pl.Series:
        return pl.int_range(1, self.n_rows + 1, eager=True)

    def _columns_of(self, role: str) -> list[ColumnStatistics]:
        pairs = zip(self.statistics, self.preparation.treatments, strict=True)
        return [c for c, each in pairs if each.role == role and c.name != self.named.truth]


def load_dataset(source: Any, options: Options) -> Dataset:
    """Read and prepare a path, a frame, an array, a list of texts, or a `Table` already read."""
    table = source if isinstance(source, Table) else read(source, options)
    named = Named.of(table, options)
    weights = row_weights(table, named.weight)
    if weights is not None:
        check_some_weight(table.name, named.weight, weights.sum())
    statistics = tuple(gather(table.values, named.weight))
    preparation = plan(table, statistics, named, options)
    matrix, positions, notes = preparation.usable(table)
    if not len(positions):
        raise InputError(f"{table.name} has no row with anything to cluster on.")
    weights = None if weights is None else weights[positions]
    notes = (*table.notes, *notes, *cautions(table, preparation, matrix, positions))
    return Dataset(
        table, options, named, statistics, preparation, matrix, positions, weights, notes
    )

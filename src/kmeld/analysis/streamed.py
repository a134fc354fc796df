"""A data set that is not in memory. A sample stands in for it wherever rows are looked at; the
centres, labels, sizes and sums come from all the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import ClassVar, NamedTuple, NoReturn

import numpy as np
import polars as pl

from kmeld.analysis.centers import means_of, split_missing
from kmeld.analysis.clustering import Clustering
from kmeld.analysis.dataset import Dataset
from kmeld.analysis.model import Model
from kmeld.analysis.samples import dense, membership
from kmeld.analysis.streamed_rows import StreamedRows
from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.blocks.fit import check_streams, fit_blocks
from kmeld.engine.blocks.shelf import Shelf, Stages
from kmeld.engine.distances import nearest
from kmeld.engine.problem import Solution
from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.scale.budget import PROGRAM_BYTES
from kmeld.scale.preparing import prepare, prepared_bytes
from kmeld.scale.sources import Source
from kmeld.scale.stream import Stream
from kmeld.tables.cautions import cautions
from kmeld.tables.planning import plan
from kmeld.tables.preparation import usable_rows
from kmeld.tables.roles import Named
from kmeld.tables.table import Table
from kmeld.tables.weights import row_weights

_USUAL_MOST_CLUSTERS = 40


@dataclass(frozen=True, eq=False)
class StreamedDataset(Dataset):
    stream: Stream
    blocks: Shelf  # of prepared rows
    sampled: Int64Array  # which input row each row of the table is
    n_usable: int
    is_streamed: ClassVar[bool] = True

    @property
    def n_rows(self) -> int:
        return self.stream.n_rows

    @property
    def n_used(self) -> int:
        return self.n_usable

    @property
    def _row_numbers(self) -> pl.Series:
        return pl.Series(self.sampled + 1)


def stream_dataset(source: Source, options: Options, stages: Stages | None) -> StreamedDataset:
    remedy = "drop --scheduler" if options.scheduler else "give it more memory (--memory)"
    check_streams(options.settings(), remedy)
    stream = Stream.open(source, options, stages)
    statistics, drawn = stream.survey.statistics, stream.survey.drawn
    named = Named.of(drawn, options)
    preparation = plan(drawn, statistics, named, options, stream.level_counter(stages))
    stream = stream.narrowed(prepared_bytes(stream, preparation))
    settings = options.settings("cosine" if preparation.kind == "text" else "euclidean")
    k = (options.k_max or _USUAL_MOST_CLUSTERS) if options.k == "auto" else options.k
    blocks, sample = prepare(stream, preparation, named.weight, settings, k, stages)

    table, matrix, positions = sample.table, sample.matrix, np.arange(len(sample.table))
    notes = [
        f"{'Ran on a Dask cluster over' if options.scheduler else 'Streamed'} {stream.n_rows:,} "
        "rows. The labels, sizes, centres and sums of squares are exact. The search, the choice "
        f"of k, the descriptions and the charts rest on a weighted sample of {len(table):,}.",
        *stream.survey.notes,
        *sample.notes,
        *cautions(table, preparation, matrix, positions),
    ]
    if any(each.used and each.role == "text" for each in preparation.treatments):
        notes.append(f"The terms and their weights come from {len(drawn):,} rows, drawn at random.")
    if (options.memory or np.inf) < PROGRAM_BYTES:
        notes.append(f"kmeld itself can take {PROGRAM_BYTES / 1e6:.0f} MB, more than --memory.")
    return StreamedDataset(
        *(table, options, named, statistics, preparation, matrix, positions, sample.weights),
        notes=tuple(notes),
        stream=stream,
        blocks=blocks,
        sampled=sample.positions,
        n_usable=sample.n_usable,
    )


class Tally(NamedTuple):
    """What some rows add to each cluster, in the input's units."""

    sizes: Int64Array  # (k,)
    weights: Float64Array  # (k,)
    costs: Float64Array  # (k,)
    sums: Float64Array  # (k, d) of the cells that are present
    missing: Float64Array  # (k, d) the weight of the others
    classes: pl.DataFrame | None

    def plus(self, other: Tally) -> Tally:
        classes = self.classes
        if classes is not None and other.classes is not None:
            classes = pl.concat([classes, other.classes]).group_by("cluster", "class").sum()
        return Tally._make([*map(add, self[:5], other[:5]), classes])


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedClustering(Clustering):
    """`solution.labels`, `labels` and `distances` are the sample's."""

    stream: Stream
    tally: Tally
    whole_cost: float

    @cached_property
    def sizes(self) -> Int64Array:
        return self.tally.sizes

    @cached_property
    def cluster_weights(self) -> Float64Array:
        return self.tally.weights

    @cached_property
    def cluster_ss(self) -> Float64Array:
        return self.tally.costs

    @cached_property
    def total_ss(self) -> float:
        return self.whole_cost

    @cached_property
    def center_values(self) -> Float64Array:
        return means_of(self.tally.sums, self.tally.weights, self.tally.missing)

    @cached_property
    def output(self) -> StreamedRows:
        return StreamedRows(self.stream, self.model)

    def class_counts(self, column: str) -> pl.DataFrame:
        named = self.dataset.named
        tally = self.tally
        if column != named.truth:
            tally = _tally(self.stream, self.model, replace(named, truth=column), None)
        assert tally.classes is not None
        return tally.classes

    def check_in_memory(self) -> NoReturn:
        raise InputError(
            f"That needs all the rows at hand, and {self.dataset.name} was streamed. Use "
            "`labels`, `centers` or `write(path)`."
        )


def fit_all_rows(sampled: Clustering, stages: Stages | None) -> StreamedClustering:
    """Carry a fit of the sample through to all the rows."""
    data, settings = sampled.dataset, sampled.settings
    assert isinstance(data, StreamedDataset)
    run, cost, n_iter, converged = fit_blocks(
        data.blocks, sampled.solution.centers, settings, stages=stages
    )
    labels = nearest(data.matrix, run.centers, settings.metric)
    solution = Solution(run.centers, labels, cost, n_iter, converged)
    whole_cost = run.spread()[1]
    tally = _tally(data.stream, replace(sampled.model, centers=run.centers), data.named, stages)
    return StreamedClustering(
        data, settings, solution, stream=data.stream, tally=tally, whole_cost=whole_cost
    )


def _tally(stream: Stream, model: Model, named: Named, stages: Stages | None) -> Tally:
    return reduce(Tally.plus, stream.each(partial(_tally_block, model, named), "Summing", stages))


def _tally_block(model: Model, named: Named, table: Table) -> Tally:
    labelled = model.label(table, Options())
    positions = np.flatnonzero(labelled.labels >= 0)
    labels, weights = labelled.labels[positions], row_weights(table, named.weight)
    members = membership(labels, None if weights is None else weights[positions], model.k)
    costs = labelled.distances[positions] ** (2 if model.metric == "euclidean" else 1)
    values, gaps = split_missing(usable_rows(model.preparation.originals(table), positions))
    return Tally(
        np.bincount(labels, minlength=model.k),
        members.sum(axis=1),
        members @ costs,
        dense(members @ values),
        np.zeros((model.k, values.shape[1])) if gaps is None else dense(members @ gaps),
        None if named.truth is None else labelled.class_counts(named.truth),
    )

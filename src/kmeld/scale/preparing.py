"""The second pass: prepare each block for the engine, and draw a weighted sample of the rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kmeld.arrays import Float64Array, Int64Array, Matrix
from kmeld.engine.blocks import fit
from kmeld.engine.blocks.shelf import Shelf, Stages
from kmeld.engine.blocks.tasks import Block
from kmeld.engine.settings import Settings
from kmeld.errors import InputError
from kmeld.scale.samples import FEWEST_SAMPLED, Pile, block_seed, drawn_from
from kmeld.scale.stream import Stream
from kmeld.tables.notes import merged
from kmeld.tables.preparation import Preparation
from kmeld.tables.table import Table
from kmeld.tables.weights import row_weights


class Drawn(NamedTuple):
    """A weighted sample of some usable rows."""

    table: Table
    matrix: Matrix
    weights: Float64Array
    positions: Int64Array  # among all the rows
    n_usable: int
    notes: tuple[str, ...]


def prepare(
    stream: Stream,
    preparation: Preparation,
    weight: str | None,
    settings: Settings,
    k: int,
    stages: Stages | None,
) -> tuple[Shelf, Drawn]:
    """The blocks, and a sample that is large enough for k clusters."""
    drawn = stream.survey.drawn
    table_bytes = 2 * drawn.cells.estimated_size() / len(drawn)
    room = stream.budget.sample_rows(table_bytes + prepared_bytes(stream, preparation))
    size = max(min(fit.SAMPLED_ROWS, room), fit.SAMPLED_PER_CLUSTER * k, FEWEST_SAMPLED)
    there = replace(settings, n_threads=settings.n_threads or stream.tables.n_threads)
    task = partial(_prepare, preparation, weight, k, there, size / stream.n_rows)
    blocks, outcomes = stream.keep(task, "Preparing", stages)
    offsets = accumulate(stream.sizes[:-1], initial=0)
    pile, parts = Pile(), []
    for offset, part in zip(offsets, outcomes, strict=True):
        pile.add(part.table)
        parts.append(part._replace(table=drawn, positions=part.positions + offset))
    sample = Drawn(
        pile.whole(),
        fit.stacked([part.matrix for part in parts]),
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.positions for part in parts]),
        sum(part.n_usable for part in parts),
        merged(note for part in parts for note in part.notes),
    )
    if not len(sample.positions):
        raise InputError(f"{drawn.name} has no row with anything to cluster on.")
    return blocks, sample


def prepared_bytes(stream: Stream, preparation: Preparation) -> float:
    """Of a row."""
    matrix = preparation.apply(stream.survey.drawn.take(slice(200))).matrix
    return float((24 if sparse.issparse(matrix) else 8) * matrix.size / matrix.shape[0])


def _prepare(
    preparation: Preparation,
    weight: str | None,
    k: int,
    settings: Settings,
    share: float,
    table: Table,
) -> tuple[Block, Drawn]:
    matrix, positions, notes = preparation.usable(table)
    weights = row_weights(table, weight)
    weights = None if weights is None else weights[positions]
    rows, masses = fit.sample_block(matrix, weights, share, block_seed(settings.seed, table))
    taken = drawn_from(table, positions[rows])
    drawn = Drawn(taken, matrix[rows], masses, positions[rows], len(positions), notes)
    return Block.of(matrix, weights, k, settings), drawn

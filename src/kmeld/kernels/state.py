"""The state of a run of k-means. A *chunk* is a stretch of rows that one thread takes at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeld.arrays import BoolArray, Float32Array, Float64Array, Int32Array, Int64Array, Labels
from kmeld.kernels.compiler import LANES, inline
from kmeld.kernels.panels import Centers
from kmeld.kernels.scan import PADDING, Ranking
from kmeld.kernels.sketches import Sketches
from kmeld.kernels.vectors import DOUBLE_LANES

MEAN, UNIT_MEAN, CENTERED_UNIT_MEAN = range(3)
APART = 8
"""Unused values after each cluster's sums, so that no two threads write to one cache line."""


class Bounds(NamedTuple):
    """Distances on the screen that let most rows skip most centres."""

    labels: Labels  # (n,) -1 before the first assignment
    upper: Float32Array  # (chunks, chunk) to a row's own centre
    lower: Float32Array  # (chunks, groups, chunk) to any other centre of each group
    drift: Float32Array  # (k,) how far each centre has moved since the bounds were last loosened
    group_drift: Float32Array  # (groups,) the largest in each group


class Spacing(NamedTuple):
    """How far apart the centres are at least, on the screen. All empty where that does not pay."""

    gaps: Float32Array  # (groups, k) from a centre to any other of each group
    closest: Float32Array  # (k,) the least of those
    screen: Float32Array  # the centres as rows
    lengths: Float32Array


class Moves(NamedTuple):
    """Rows that have changed cluster, or might."""

    rows: Int32Array  # (chunks, chunk)
    left: Int32Array  # (chunks, chunk) -1 for none
    joined: Int32Array  # (chunks, chunk)
    counts: Int64Array  # (chunks,)


class Totals(NamedTuple):
    """What the rows add to each cluster."""

    sums: Float64Array  # (k, d + APART)
    weights: Float64Array  # (k,)
    counts: Int64Array  # (k,)
    held: Float64Array  # (k,) the magnitude of the rows in the sums
    shed: Float64Array  # (k,) and of those taken out, which left rounding errors behind
    changed: BoolArray  # (k,) since the centre was computed
    divisors: Float64Array  # (k,) what turned the sums into the centre: a weight or a length
    shifts: Float64Array  # (k,) the cost from each centre to where it was a step before


class Starts(NamedTuple):
    """Starts to iterate from, one after another, within one plan."""

    points: Float64Array  # (starts, k, d) each is replaced by where it ends
    weights: Float64Array  # (starts, k)
    costs: Float64Array  # (starts,)
    shifts: Float64Array  # (starts,) in the last step
    steps: Int64Array  # (starts,)


class State(NamedTuple):
    centers: Centers
    bounds: Bounds
    spacing: Spacing
    sketches: Sketches
    moves: Moves
    totals: Totals
    starts: Starts
    costs: Float64Array  # (n,) exact and unweighted, as last measured
    chunk_costs: Float64Array  # (chunks,) weighted
    rule: int  # MEAN, UNIT_MEAN or CENTERED_UNIT_MEAN
    plan: NDArray[Any]  # one record of kernels.steps.PLAN
    tickets: Int64Array  # for sharing tasks among threads
    claims: Int64Array  # (chunks,) the phase in which each was last taken


class Scratch(NamedTuple):
    """One thread's working space."""

    doubtful: Int32Array
    labels_before: Int32Array
    listed: Int32Array
    spare: Int32Array
    leading: Float32Array
    ranking: Ranking
    costs: Float32Array  # (chunk, LANES)
    point: Float64Array  # (d + DOUBLE_LANES,) what follows the point stays zero
    ledger: Float64Array  # (3, k)
    counts: Int64Array  # (k,)
    changed: BoolArray  # (k,)


def new_scratch(chunk: int, k: int = 0, width: int = 0) -> Scratch:
    size = chunk + PADDING
    doubtful, before, listed, spare, slots = np.zeros((5, size), np.int32)
    leading, least, most, others = np.zeros((4, size), np.float32)
    ranking, costs = Ranking(slots, least, most, others), np.empty((size, LANES), np.float32)
    by_cluster = np.empty((3, k)), np.empty(k, np.int64), np.empty(k, np.bool_)
    point = np.zeros(width + DOUBLE_LANES)
    return Scratch(doubtful, before, listed, spare, leading, ranking, costs, point, *by_cluster)


@inline
def chunk_span(bounds: Bounds, chunk: int) -> tuple[int, int]:
    """A chunk's first row and its number of rows."""
    size = bounds.upper.shape[1]
    return chunk * size, min(size, bounds.labels.size - chunk * size)

"""Rows as the kernels see them, and the few operations in which dense and sparse differ.

Each row exists twice: exactly, and on the *screen*, a float32 image that is centred and rescaled.
A *cost* is a squared Euclidean distance or a Manhattan distance.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from kmeld.kernels.compiler import LANES, by_layout, inline
from kmeld.kernels.machine import prefetch
from kmeld.kernels.tiles import spread, with_vector
from kmeld.kernels.vectors import (
    DOUBLE_LANES,
    TILE,
    absolute,
    doubles,
    floats,
    fma,
    load,
    load_doubles,
    store,
    tile_of,
    total,
    where_less,
)

SCREEN_LIMIT = 1e30
"""A row with a larger norm is kept off the screen, by a norm of NaN, and is measured exactly."""
FAR = 1e35
"""The norm of a centre that is too far off for the screen, and less than its cost to any row."""


class Frame(NamedTuple):
    """How exact values map to the screen: (value - origin) * scale."""

    origin: Float64Array  # (d,)
    scale: float  # a power of two
    error: float  # a screen cost is within error * (row norm + centre norm) of the truth
    manhattan: bool


class DenseRows(NamedTuple):
    """Row i is (values[source[i]] - shift) * factor. An empty array stands for no effect."""

    single: Float32Array  # flat values, in whichever of these two is not empty
    double: Float64Array
    source: Int64Array  # (n,)
    affine: Float64Array  # a shift and a factor for each row of values
    screen: Float32Array  # row i is at i & mask, so that this can be a ring
    mask: int
    norms: Float32Array  # each row's cost to the origin on the screen, at i & mask
    weights: Float64Array  # (n,)
    n_rows: int
    frame: Frame


class SparseRows(NamedTuple):
    values: Float64Array
    columns: Int32Array  # rising within a row
    starts: Int64Array  # (n + 1,)
    excess: Float64Array  # (n,) taken off each row's costs, in place of a shift
    screen: Float32Array  # as values
    mask: int
    norms: Float32Array
    weights: Float64Array
    n_rows: int
    frame: Frame


Rows: TypeAlias = DenseRows | SparseRows


@inline
def weight_of(rows: Rows, row: int) -> Any:
    return rows.weights[row] if rows.weights.size else 1.0


@inline
def cost_scale(frame: Frame) -> float:
    """What turns an exact cost into a cost on the screen."""
    return frame.scale if frame.manhattan else frame.scale * frame.scale


@inline
def gap_cost(gap: Any, manhattan: bool) -> Any:
    return abs(gap) if manhattan else gap * gap


@inline
def add_gap_costs(sums: Any, gaps: Any, manhattan: bool) -> Any:
    return sums + (absolute(gaps) if manhattan else gaps * gaps)


@inline
def locate(rows: DenseRows, row: int) -> tuple[Any, Any, Any]:
    """Where a dense row's values start, with its shift and its factor."""
    source = rows.source[row] if rows.source.size else row
    start = source * rows.frame.origin.size
    if rows.affine.size:
        return start, rows.affine[source, 0], rows.affine[source, 1]
    return start, 0.0, 1.0


@inline
def value_at(rows: DenseRows, position: int) -> Any:
    at = np.uint64(position)
    return rows.double[at] if rows.double.size else np.float64(rows.single[at])


@inline
def values_at(rows: DenseRows, position: int) -> Any:
    if rows.double.size:
        return load_doubles(rows.double, position)
    return load_doubles(rows.single, position)


def _dense_cost(rows: Any, row: int, point: Float64Array, stretch: float, norm: float) -> Any:
    """The exact cost from a row to point * stretch, whose cost to zero is `norm`."""
    start, shift, factor = locate(rows, row)
    whole = point.size & -DOUBLE_LANES
    sums = doubles(0.0)
    for j in range(0, whole, DOUBLE_LANES):
        gaps = (values_at(rows, start + j) - shift) * factor - load_doubles(point, j) * stretch
        sums = add_gap_costs(sums, gaps, rows.frame.manhattan)
    cost = total(sums)
    for j in range(whole, point.size):
        gap = (value_at(rows, start + j) - shift) * factor - point[np.uint64(j)] * stretch
        cost += gap_cost(gap, rows.frame.manhattan)
    return cost


def _sparse_cost(rows: Any, row: int, point: Float64Array, stretch: float, norm: float) -> Any:
    manhattan, first, last = rows.frame.manhattan, rows.starts[row], rows.starts[row + 1]
    cost, elsewhere = 0.0, norm
    for at in range(first, last):
        coordinate = point[rows.columns[at]] * stretch
        cost += gap_cost(rows.values[at] - coordinate, manhattan)
        elsewhere -= gap_cost(coordinate, manhattan)
    if cost + elsewhere < 1e-4 * norm:  # The subtraction has lost digits that matter.
        elsewhere = 0.0
        for j in range(point.size):
            if first < last and rows.columns[first] == j:
                first += 1
            else:
                elsewhere += gap_cost(point[j] * stretch, manhattan)
    return max(cost + elsewhere - rows.excess[row], 0.0)


def _add_dense(rows: Any, row: int, weight: float, sums: Float64Array) -> None:
    """Add a multiple of a row to a vector."""
    start, shift, factor = locate(rows, row)
    whole = sums.size & -DOUBLE_LANES
    for j in range(0, whole, DOUBLE_LANES):
        values = (values_at(rows, start + j) - shift) * factor
        store(sums, j, load_doubles(sums, j) + values * weight)
    for j in range(whole, sums.size):
        sums[np.uint64(j)] += (value_at(rows, start + j) - shift) * factor * weight


def _add_sparse(rows: Any, row: int, weight: float, sums: Float64Array) -> None:
    for at in range(rows.starts[row], rows.starts[row + 1]):
        sums[rows.columns[at]] += rows.values[at] * weight


def _same_dense(rows: Any, row: int, other: int) -> bool:
    start, shift, factor = locate(rows, row)
    other_start, other_shift, other_factor = locate(rows, other)
    differences = 0
    for j in range(rows.frame.origin.size):
        value = (value_at(rows, start + j) - shift) * factor
        differences += value != (value_at(rows, other_start + j) - other_shift) * other_factor
    return differences == 0


def _same_sparse(rows: Any, row: int, other: int) -> bool:
    first, offset = rows.starts[row], rows.starts[other] - rows.starts[row]
    if rows.starts[other + 1] - rows.starts[row + 1] != offset:
        return False
    for at in range(first, rows.starts[row + 1]):
        if rows.columns[at] != rows.columns[at + offset]:
            return False
        if rows.values[at] != rows.values[at + offset]:
            return False
    return True


def _dense_scores(rows: Any, numbers: Any, panel: Float32Array, norms: Any) -> Any:
    """A tile of screen costs, less the rows' norms, from TILE rows to a panel of centres.

    A Euclidean panel holds -2 times the centres. Manhattan costs come whole.
    """
    if rows.frame.manhattan:
        scores = tile_of(where_less(norms, 0.6 * FAR, 0.0, norms))
        for j in range(panel.shape[0]):
            scores = scores + absolute(spread(rows.screen, numbers, j) - load(panel, j * LANES))
        return scores
    scores = tile_of(norms)
    for j in range(panel.shape[0]):
        scores = fma(spread(rows.screen, numbers, j), load(panel, j * LANES), scores)
    return scores


def _sparse_scores(rows: Any, numbers: Any, panel: Float32Array, norms: Any) -> Any:
    scores = tile_of(norms)
    for r in range(TILE):
        sums = floats(0.0)
        for at in range(rows.starts[numbers[r]], rows.starts[numbers[r] + 1]):
            value = rows.screen[np.uint64(at)]
            centers = load(panel, rows.columns[np.uint64(at)] * LANES)
            if rows.frame.manhattan:
                sums = sums + (absolute(centers - value) - absolute(centers))
            else:
                sums = fma(centers, value, sums)
        scores = with_vector(scores, r, sums + norms)
    return scores


def _prefetch_dense(rows: Any, row: int) -> None:
    """Start fetching a row's image: the processor cannot foresee scattered rows."""
    width = rows.screen.shape[1]
    prefetch(rows.screen, row * width)
    prefetch(rows.screen, row * width + min(width - 1, 16))


def _prefetch_sparse(rows: Any, row: int) -> None:
    prefetch(rows.screen, rows.starts[row])
    prefetch(rows.columns, rows.starts[row])


exact_cost = by_layout(_dense_cost, _sparse_cost)
add_row = by_layout(_add_dense, _add_sparse)
same_rows = by_layout(_same_dense, _same_sparse)
tile_scores = by_layout(_dense_scores, _sparse_scores)
prefetch_row = by_layout(_prefetch_dense, _prefetch_sparse)

"""Rows as the kernels see them, and the few operations in which dense and sparse differ.

A row exists exactly, and on the *screen*, a small image that is centred and rescaled.
A *cost* is a squared Euclidean distance or a Manhattan distance, and a *norm* is a cost to zero.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from kmeld.kernels.compiler import by_layout, inline
from kmeld.kernels.vectors import (
    DOUBLE_LANES,
    absolute,
    doubles,
    load_doubles,
    store,
    total,
)

SCREEN_LIMIT = 1e30
"""A row with a larger norm is kept off the screen, by a length of NaN, and is measured exactly."""
FAR = 1e35
"""The norm of a centre that is too far off for the screen, and less than its cost to any row."""
SUM_ERROR = 32 * 2.0**-24
"""Of a row's norm, from adding the norms to a dot product."""
DEAD = 1e38
"""The norm in a slot that holds no live centre."""

FINE, PRODUCTS, COARSE, SPARSE = range(4)
"""Screens: float32 compared by differences; by dot products; int16; sparse float32."""
COARSE_LENGTH = 32_000
"""Each row and centre of a coarse screen is stretched to this, so that no sum overflows."""


class Frame(NamedTuple):
    """How exact values map to the screen: (value - origin) * scale."""

    origin: Float64Array  # (d,)
    scale: float  # a power of two
    manhattan: bool
    kind: int  # FINE, PRODUCTS, COARSE or SPARSE
    # The screen's worst errors. A cost is off by up to norm_error times the row's norm, and
    # product_error times itself; or by product_error times the row's length and the centre's.
    # A distance is further off by relative_error of itself and length_error of the row's length.
    norm_error: float
    product_error: float
    relative_error: float
    length_error: float


class DenseRows(NamedTuple):
    """Row i is (values[source[i]] - shift) * factor. An empty array stands for no effect."""

    single: Float32Array  # flat values, in whichever of these two is not empty
    double: Float64Array
    source: Int64Array  # (n,)
    affine: Float64Array  # a shift and a factor for each row of values
    screen: Float32Array  # on a coarse screen, each value is the bits of two int16
    lengths: Float32Array  # each row's distance from the origin, on the screen
    weights: Float64Array  # (n,)
    n_rows: int
    frame: Frame


class SparseRows(NamedTuple):
    values: Float64Array
    columns: Int32Array  # rising within a row
    starts: Int64Array  # (n + 1,)
    excess: Float64Array  # (n,) taken off each row's costs, in place of a shift
    screen: Float32Array  # as values
    lengths: Float32Array
    weights: Float64Array
    n_rows: int
    frame: Frame


Rows: TypeAlias = DenseRows | SparseRows


def words_in(frame: Frame) -> int:
    """The 32-bit words in the image of a row or a centre."""
    return -(-frame.origin.size // 2) if frame.kind == COARSE else frame.origin.size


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


@inline
def one_of(rows: DenseRows, place: Any, column: int) -> Any:
    """A value of a located row, as the metric sees it."""
    value = value_at(rows, place[0] + column)
    return (value - place[1]) * place[2] if rows.affine.size else value


@inline
def some_of(rows: DenseRows, place: Any, column: int) -> Any:
    values = values_at(rows, place[0] + column)
    return (values - place[1]) * place[2] if rows.affine.size else values


def _dense_cost(rows: Any, row: int, point: Float64Array, stretch: float, norm: float) -> Any:
    """The exact cost from a row to point * stretch, whose cost to zero is `norm`."""
    place, width = locate(rows, row), rows.frame.origin.size
    whole = width & -DOUBLE_LANES
    sums = doubles(0.0)
    for j in range(0, whole, DOUBLE_LANES):
        gaps = some_of(rows, place, j) - load_doubles(point, j) * stretch
        sums = add_gap_costs(sums, gaps, rows.frame.manhattan)
    cost = total(sums)
    for j in range(whole, width):
        gap = one_of(rows, place, j) - point[np.uint64(j)] * stretch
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
        for j in range(rows.frame.origin.size):
            if first < last and rows.columns[first] == j:
                first += 1
            else:
                elsewhere += gap_cost(point[j] * stretch, manhattan)
    return max(cost + elsewhere - rows.excess[row], 0.0)


def _add_dense(rows: Any, row: int, weight: float, sums: Float64Array) -> None:
    """Add a multiple of a row to a vector."""
    place, width = locate(rows, row), rows.frame.origin.size
    whole = width & -DOUBLE_LANES
    for j in range(0, whole, DOUBLE_LANES):
        store(sums, j, load_doubles(sums, j) + some_of(rows, place, j) * weight)
    for j in range(whole, width):
        sums[np.uint64(j)] += one_of(rows, place, j) * weight


def _add_sparse(rows: Any, row: int, weight: float, sums: Float64Array) -> None:
    for at in range(rows.starts[row], rows.starts[row + 1]):
        sums[rows.columns[at]] += rows.values[at] * weight


def _same_dense(rows: Any, row: int, other: int) -> bool:
    place, other_place = locate(rows, row), locate(rows, other)
    width, gaps = rows.frame.origin.size, doubles(0.0)
    whole = width & -DOUBLE_LANES
    for j in range(0, whole, DOUBLE_LANES):
        gaps = gaps + absolute(some_of(rows, place, j) - some_of(rows, other_place, j))
    differences = total(gaps)
    for j in range(whole, width):
        differences += abs(one_of(rows, place, j) - one_of(rows, other_place, j))
    return differences == 0  # type: ignore[no-any-return]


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


def _dense_from(rows: Any, row: int) -> Any:
    """The rows from this one on, with the same screen."""
    skipped = 0 if rows.source.size else row
    at = skipped * rows.frame.origin.size
    values = rows.single[at:], rows.double[at:], rows.source[row:], rows.affine[skipped:]
    image = rows.screen, rows.lengths
    return DenseRows(*values, *image, rows.weights[row:], rows.n_rows - row, rows.frame)


def _sparse_from(rows: Any, row: int) -> Any:
    values = rows.values, rows.columns, rows.starts[row:], rows.excess[row:]
    image = rows.screen, rows.lengths
    return SparseRows(*values, *image, rows.weights[row:], rows.n_rows - row, rows.frame)


rows_from = by_layout(_dense_from, _sparse_from)
exact_cost = by_layout(_dense_cost, _sparse_cost)
add_row = by_layout(_add_dense, _add_sparse)
same_rows = by_layout(_same_dense, _same_sparse)

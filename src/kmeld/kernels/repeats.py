"""Find repeated rows. Equal rows have equal heights: their projections on a fixed direction."""

from typing import Any

import numpy as np

from kmeld.arrays import BoolArray, Float64Array, Int32Array, Int64Array
from kmeld.kernels.compiler import by_layout, index, inline, kernel, typed_once
from kmeld.kernels.fetching import prefetch_values
from kmeld.kernels.machine import prefetch
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Rows, locate, one_of, same_rows, some_of
from kmeld.kernels.vectors import DOUBLE_LANES, doubles, load_doubles, total

_AHEAD = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _project_dense(rows: Any, row: int, direction: Float64Array) -> Any:
    place = locate(rows, row)
    whole = direction.size & -DOUBLE_LANES
    sums = doubles(0.0)
    for j in range(0, whole, DOUBLE_LANES):
        sums = sums + some_of(rows, place, j) * load_doubles(direction, j)
    height = total(sums)
    for j in range(whole, direction.size):
        height += one_of(rows, place, j) * direction[np.uint64(j)]
    return height


def _project_sparse(rows: Any, row: int, direction: Float64Array) -> Any:
    height = 0.0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        height += rows.values[at] * direction[rows.columns[at]]
    return height


_project_row = by_layout(_project_dense, _project_sparse)


@typed_once
def project(rows: Rows, direction: Float64Array, out: Float64Array, first: int, last: int) -> None:
    rows = refer(rows)
    for row in range(first, last):
        out[row] = _project_row(rows, row, direction)


@typed_once
def mark_firsts(
    rows: Rows, heights: Float64Array, order: Int64Array, out: BoolArray, first: int, last: int
) -> bool:
    """Mark the rows that differ from the one before them in `order`, with `heights` in that order.

    Returns whether different rows share a height, so that the order is not settled by content.
    """
    rows, clash = refer(rows), False
    for place in range(first, last):
        ahead = min(place + 8, last - 1)
        if heights[ahead] == heights[ahead - 1]:
            prefetch_values(rows, order[ahead])
        level = place > 0 and heights[place] == heights[place - 1]
        out[place] = not (level and same_rows(rows, order[place], order[place - 1]))
        clash |= level and out[place]
    return clash


@inline
def _hashed(bits: int) -> int:
    folded = np.uint64(bits) ^ (np.uint64(bits) >> np.uint64(29))
    return index((folded * _MIXER) >> np.uint64(32))


@kernel
def number_heights(
    bits: Int64Array, table: Int32Array, numbers: Int32Array, firsts: Int64Array
) -> int:
    """Number the distinct heights as they come, and list their first rows. Returns how many.

    `table` is a hash table of zeros, whose size is a power of two above the number of rows.
    """
    count, mask = 0, table.size - 1
    for row in range(bits.size):
        prefetch(table, _hashed(bits[min(row + _AHEAD, bits.size - 1)]) & mask)
        at = np.uint64(_hashed(bits[row]) & mask)
        while table[at] and bits[np.uint32(table[at] - 1)] != bits[row]:
            at = np.uint64((index(at) + 1) & mask)
        if table[at]:
            numbers[row] = numbers[np.uint32(table[at] - 1)]
        else:
            table[at], numbers[row], firsts[count] = row + 1, count, row
            count += 1
    return count


@typed_once
def equal_their_firsts(
    rows: Rows, numbers: Int32Array, firsts: Int64Array, first: int, last: int
) -> bool:
    rows, equal = refer(rows), True
    for row in range(first, last):
        prefetch_values(rows, min(row + 8, last - 1))
        other = firsts[np.uint32(numbers[row])]
        equal &= other == row or same_rows(rows, row, other)
    return equal

"""Merge repeated rows, and put rows in an order that depends only on their content.

Everything drawn at random is drawn along that order. So the input's order does not
matter, and a weight is the same as repeating a row.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from kmeld.arrays import BoolArray, Float64Array, Int32Array, Int64Array
from kmeld.engine.intake import NO_FLOATS
from kmeld.engine.rowset import RowSet
from kmeld.engine.threads import over_spans
from kmeld.kernels.repeats import equal_their_firsts, mark_firsts, number_heights, project

_SAMPLE = 1024


@lru_cache(maxsize=8)
def _direction(width: int) -> Float64Array:
    """A fixed direction, free of the patterns that data has. One column is ordered by value."""
    direction = np.random.default_rng(0).standard_normal(width)
    direction[0] = 1.0
    return direction


class Arranged(NamedTuple):
    rows: RowSet  # not drawn
    places: Int32Array | None  # of each given row among them, unless they are as given


def repeats_often(rows: RowSet) -> bool:
    """Whether a sample has so many repeats that merging them should pay."""
    if len(rows) < 4 * _SAMPLE:
        return False
    sample = rows.take(np.arange(_SAMPLE) * len(rows) // _SAMPLE, NO_FLOATS)
    return len(np.unique(_heights(sample))) < 0.97 * _SAMPLE


def by_content(rows: RowSet, merge: bool) -> Arranged:
    """The rows in order of content; if merged, the distinct ones with their summed weights."""
    heights = _heights(rows)
    order, heights = _sorted(heights)
    if not -np.inf < heights[0] <= heights[-1] < np.inf:
        rows.refuse_values()

    firsts, clash = _mark_firsts(rows, heights, order)
    if clash:
        _order_level_rows(rows, heights, order, firsts)
        firsts, _ = _mark_firsts(rows, heights, order)

    if not merge:
        firsts.fill(True)
        if rows.rows.weights.size:
            order = order[np.lexsort((rows.weights[order], heights))]
    starts = np.flatnonzero(firsts)
    places = np.empty(len(rows), np.int32)
    places[order] = np.cumsum(firsts, dtype=np.int32) - 1
    if rows.rows.weights.size:
        weights = np.add.reduceat(rows.rows.weights[order], starts)
    elif len(starts) < len(rows):
        weights = np.diff(starts, append=len(rows)).astype(np.float64)
    else:
        weights = NO_FLOATS
    return Arranged(rows.take(order[starts], weights), places)


def as_they_come(rows: RowSet) -> Arranged:
    """The distinct rows with their summed weights, unsorted: enough for a given start."""
    places, firsts = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
    table = np.zeros(1 << (3 * len(rows) // 2).bit_length(), np.int32)
    firsts = firsts[: number_heights(_heights(rows).view(np.int64), table, places, firsts)]
    check = partial(equal_their_firsts, rows.rows, places, firsts)
    if not all(over_spans(check, len(rows), rows.pass_work / 2, rows.n_threads)):
        return by_content(rows, merge=True)
    weights = np.bincount(places, rows.rows.weights if rows.rows.weights.size else None)
    return Arranged(rows.take(firsts, weights.astype(np.float64)), places)


def _heights(rows: RowSet) -> Float64Array:
    heights = np.empty(len(rows))
    along = partial(project, rows.rows, _direction(rows.width), heights)
    over_spans(along, len(rows), rows.pass_work, rows.n_threads)
    return heights


def _sorted(heights: Float64Array) -> tuple[Int64Array, Float64Array]:
    """An argsort, at a third of the cost: sort the heights with row numbers in their low bits."""
    if len(heights) < _SAMPLE or not np.isfinite(heights.sum()):
        order = heights.argsort()
        return order, heights[order]
    low_bits = (1 << len(heights).bit_length()) - 1
    keys = (heights - heights[0]).view(np.int64)
    keys &= ~low_bits
    keys |= np.arange(len(keys))
    keys.view(np.float64).sort()
    keys &= low_bits
    nearly = heights[keys]
    if (nearly[1:] >= nearly[:-1]).all():
        return keys, nearly
    mended = np.argsort(nearly, kind="stable")  # Quick on what is nearly sorted.
    return keys[mended], nearly[mended]


def _mark_firsts(rows: RowSet, heights: Float64Array, order: Int64Array) -> tuple[BoolArray, bool]:
    firsts = np.empty(len(rows), np.bool_)
    mark = partial(mark_firsts, rows.rows, heights, order, firsts)
    return firsts, any(over_spans(mark, len(rows), rows.pass_work / 4, rows.n_threads))


def _order_level_rows(
    rows: RowSet, heights: Float64Array, order: Int64Array, firsts: BoolArray
) -> None:
    """Sort, in place, the different rows that share a height: one column can drown the others."""
    clashing = heights[1:][firsts[1:] & (heights[1:] == heights[:-1])]
    places = np.flatnonzero(np.isin(heights, clashing))
    multipliers = np.random.default_rng(0).integers(2**63, size=rows.width, dtype=np.uint64) * 2 + 1
    hashes = []
    for some in np.array_split(order[places], 1 + len(places) * rows.width // 2**22):
        bits = (rows.points(some) + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
        hashes.append(((bits ^ (bits >> np.uint64(31))) * multipliers).sum(axis=1))
    order[places] = order[places[np.lexsort((np.concatenate(hashes), heights[places]))]]

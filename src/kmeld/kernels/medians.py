"""Weighted medians of each cluster's columns.

A median seldom moves far in a step. So one vector pass weighs what lies below a window around the
old median and collects the few values inside it, and only a miss costs a whole selection.
"""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int32Array, Int64Array, Labels
from kmeld.kernels.compiler import index, inline, kernel, routine, typed_once
from kmeld.kernels.machine import lowest_bit, prefetch
from kmeld.kernels.references import refer
from kmeld.kernels.rows import DenseRows, SparseRows, locate, value_at, values_at, weight_of
from kmeld.kernels.selection import EVEN, middle_values
from kmeld.kernels.vectors import (
    DOUBLE_LANES,
    bits_not_above,
    doubles,
    load_doubles,
    store,
    where_less,
)

_AHEAD = 24
_FEW = 16


class Clusters(NamedTuple):
    """The clusters whose medians are wanted."""

    members: Int32Array  # rows, cluster by cluster
    starts: Int64Array  # (clusters,) in members
    ends: Int64Array
    points: Float64Array  # (clusters, d) the old medians, to be replaced
    reach: Float64Array  # (clusters, d) half a window's width: it affects speed alone


class Workspace(NamedTuple):
    values: Float64Array
    weights: Float64Array
    lanes: Float64Array  # (6, DOUBLE_LANES)
    counts: Int64Array  # for each lane, or for each column of sparse rows
    sides: Float64Array  # (d, 2) the weight of sparse rows below zero, and above it


@kernel
def list_members(labels: Labels, ends: Int64Array, members: Int32Array) -> None:
    """Append each row to its cluster's list. `ends` comes in as where the lists start."""
    for row in range(labels.size):
        cluster = np.uint32(labels[row])
        members[np.uint64(ends[cluster])] = row
        ends[cluster] += 1


@inline
def _lanes_at(rows: DenseRows, position: int, spare: Float64Array) -> Any:
    """Values from a position on. Lanes past the row's end hold anything."""
    left = rows.single.size + rows.double.size - position
    if left >= DOUBLE_LANES:
        return values_at(rows, position)
    for lane in range(left):
        spare[lane] = value_at(rows, position + lane)
    return load_doubles(spare, 0)


@routine
def _sift(
    rows: DenseRows, members: Int32Array, column: int, wanted: int, room: int, space: Workspace
) -> Any:
    """Weigh a cluster against the `wanted` lanes' windows, and collect up to `room` values of each.

    space.lanes comes with the windows' middles, lows and highs, and leaves with the weights at the
    middles, under them and below the windows. Returns the whole weight.
    """
    lanes, counts, spare = space.lanes, space.counts, space.lanes[3]
    middle, low = load_doubles(lanes[0], 0), load_doubles(lanes[1], 0)
    high, whole = load_doubles(lanes[2], 0), 0.0
    at = under = below = doubles(0.0)
    for place in range(members.size):
        ahead = locate(rows, members[np.uint64(min(place + _AHEAD, members.size - 1))])[0] + column
        if rows.double.size:
            prefetch(rows.double, ahead)
            prefetch(rows.double, ahead + DOUBLE_LANES - 1)
        else:
            prefetch(rows.single, ahead + DOUBLE_LANES - 1)
        row = members[place]
        values, weight = _lanes_at(rows, locate(rows, row)[0] + column, spare), weight_of(rows, row)
        whole += weight
        lesser = where_less(values, middle, weight, 0.0)
        under = under + lesser
        at = at + where_less(middle, values, 0.0, weight - lesser)
        below = below + where_less(values, low, weight, 0.0)
        inside = wanted & bits_not_above(low, values) & bits_not_above(values, high)
        inside &= ~(bits_not_above(middle, values) & bits_not_above(values, middle))
        store(spare, 0, values)
        while inside:
            lane = np.uint64(lowest_bit(inside))
            inside &= inside - 1
            slot = np.uint64(index(lane) * room + counts[lane])
            space.values[slot], space.weights[slot] = spare[lane], weight
            counts[lane] += 1
            if counts[lane] == room:
                wanted &= ~(1 << index(lane))
    store(lanes[0], 0, at)
    store(lanes[1], 0, under)
    store(lanes[2], 0, below)
    return whole


@routine
def _block_medians(
    rows: DenseRows,
    members: Int32Array,
    column: int,
    point: Float64Array,
    reach: Float64Array,
    space: Workspace,
) -> None:
    """Update a vector's worth of a cluster's medians, from `column` on."""
    lanes, counts, room = space.lanes, space.counts, members.size // DOUBLE_LANES + 2 * _FEW
    width = min(DOUBLE_LANES, point.size - column)
    for lane in range(width):
        old, half_width = point[column + lane], reach[column + lane]
        lanes[0, lane], lanes[1, lane], lanes[2, lane] = old, old - half_width, old + half_width
        counts[lane] = 0
    whole = _sift(rows, members, column, (1 << width) - 1, room, space)
    for lane in range(width):
        old, count = point[column + lane], counts[lane]
        at, under, below = lanes[0, lane], lanes[1, lane], lanes[2, lane]
        lower, upper = old, old
        if not (under < whole * (0.5 - EVEN) and under + at > whole * (0.5 + EVEN)):
            upper = np.inf
            if count < room:
                values, weights = space.values[lane * room :], space.weights[lane * room :]
                values[count], weights[count] = old, at
                lower, upper = middle_values(values, weights, count + (at > 0), below, whole)
        lanes[4, lane], lanes[5, lane] = lower, upper
    for lane in range(width):
        j, lower, upper = column + lane, lanes[4, lane], lanes[5, lane]
        if upper == np.inf:
            for place in range(members.size):
                row = members[place]
                space.values[place] = value_at(rows, locate(rows, row)[0] + j)
                space.weights[place] = weight_of(rows, row)
            lower, upper = middle_values(space.values, space.weights, members.size, 0.0, whole)
        shift = max(upper - point[j], point[j] - lower)
        narrowing = 0.25 if counts[lane] == room else 0.7 if counts[lane] > _FEW else 1.0
        point[j], reach[j] = (lower + upper) / 2, max(2 * shift, narrowing * reach[j])


@typed_once
def dense_medians(
    rows: DenseRows, clusters: Clusters, space: Workspace, first: int, last: int
) -> None:
    """A task is a cluster and a vector of columns. Needs room for a cluster's rows, and 256."""
    rows, space = refer(rows), refer(space)
    blocks = -(-clusters.points.shape[1] // DOUBLE_LANES)
    for task in range(first, last):
        cluster, block = divmod(task, blocks)
        members = clusters.members[clusters.starts[cluster] : clusters.ends[cluster]]
        point, reach = clusters.points[cluster], clusters.reach[cluster]
        _block_medians(rows, members, block * DOUBLE_LANES, point, reach, space)


@routine
def _sparse_medians(
    rows: SparseRows, members: Int32Array, point: Float64Array, space: Workspace
) -> None:
    """A median is zero unless half of the weight lies on one side of zero, and then it is there."""
    sides, ends, whole = space.sides, space.counts, 0.0
    for j in range(point.size):
        sides[j, 0], sides[j, 1], ends[j] = 0.0, 0.0, 0
    for row in members:
        weight = weight_of(rows, row)
        whole += weight
        for at in range(rows.starts[row], rows.starts[row + 1]):
            column = np.uint32(rows.columns[at])
            sides[column, np.uint64(rows.values[at] > 0)] += weight
            ends[column] += 1
    used = 0
    for j in range(point.size):
        count, ends[j], point[j] = ends[j], -1, 0.0
        if max(sides[j, 0], sides[j, 1]) >= whole * (0.5 - 2 * EVEN):
            ends[j] = used
            if count < members.size:  # One entry stands for all the zeros.
                space.values[used] = 0.0
                space.weights[used] = max(whole - sides[j, 0] - sides[j, 1], 0.0)
                ends[j] += 1
            used = ends[j] + count
    if not used:
        return
    for row in members:
        for at in range(rows.starts[row], rows.starts[row + 1]):
            column = np.uint32(rows.columns[at])
            end = ends[column]
            if end >= 0:
                space.values[end], space.weights[end] = rows.values[at], weight_of(rows, row)
                ends[column] += 1
    start = 0
    for j in range(point.size):
        if ends[j] >= 0:
            values, weights = space.values[start:], space.weights[start:]
            lower, upper = middle_values(values, weights, ends[j] - start, 0.0, whole)
            point[j] = (lower + upper) / 2
            start = ends[j]


@typed_once
def sparse_medians(
    rows: SparseRows, clusters: Clusters, space: Workspace, first: int, last: int
) -> None:
    """A task is a cluster. Needs room for its values, and one more for each column."""
    rows, space = refer(rows), refer(space)
    for cluster in range(first, last):
        members = clusters.members[clusters.starts[cluster] : clusters.ends[cluster]]
        _sparse_medians(rows, members, clusters.points[cluster], space)

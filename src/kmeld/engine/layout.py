"""Arrange centres in panels, and panels in groups that share a bound."""

import math
from functools import partial

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int64Array
from kmeld.engine.rowset import RowSet
from kmeld.engine.threads import STREAMING, over_spans
from kmeld.kernels.compiler import LANES
from kmeld.kernels.panels import Centers, pack_slots
from kmeld.kernels.rows import DEAD, words_in
from kmeld.kernels.tiles import BLOCK

MAX_GROUPS = 32
_COLUMNS = 400
"""Enough to tell which centres are neighbours."""
_GROUP_WORK = 96
"""A group's panels should take at least this many vector steps, to repay keeping its bound."""


def panels_per_group(rows: RowSet, k: int) -> int:
    panels = -(-k // LANES)
    if rows.is_sparse:
        return BLOCK * -(-panels // (BLOCK * MAX_GROUPS))
    paying = round(_GROUP_WORK / (rows.depth + 4))
    return panels if panels < 1.5 * paying else max(-(-panels // MAX_GROUPS), paying)


def lay_out(rows: RowSet, points: Float64Array, group_panels: int | None = None) -> Centers:
    """Centres at `points`, which they keep and change. By default in one group, in their order."""
    k, panels = len(points), -(-len(points) // LANES)
    group_size = (group_panels or panels) * LANES
    order = np.arange(k)
    slot_of = np.arange(k, dtype=np.int32)
    if group_size < k and not rows.is_sparse and len(rows) > 2000:
        order = _neighbours_together(points[:, :: -(-rows.width // _COLUMNS)], order, group_size)
        slot_of[order] = np.arange(k)
    center_at = np.full(panels * LANES, order[-1], np.int32)
    center_at[:k] = order
    block, words = min(BLOCK, panels) if rows.is_sparse else 1, words_in(rows.rows.frame)
    centers = Centers(
        points=points,
        point_norms=np.empty(k),
        alive=np.ones(k, np.bool_),
        panels=_blank_panels((-(-panels // block), words, block * LANES), rows.is_sparse),
        norms=np.full(panels * LANES, DEAD, np.float32),
        units=np.zeros(panels * LANES, np.float32),
        center_at=center_at,
        slot_of=slot_of,
        group_of=slot_of // group_size,
        group_panels=group_size // LANES,
    )
    pack = partial(pack_slots, rows.rows.frame, centers)
    over_spans(pack, k, 2 * STREAMING * points.size, rows.n_threads)
    return centers


def _blank_panels(shape: tuple[int, ...], aligned: bool) -> Float32Array:
    """A sparse row reads a few cache lines from each of many places, and none should be split."""
    if not aligned:
        return np.zeros(shape, np.float32)
    room = np.zeros(math.prod(shape) + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: room.size - 16].reshape(shape)


def _neighbours_together(points: Float64Array, members: Int64Array, size: int) -> Int64Array:
    """Order points so that each run of `size` is compact, by halving along the widest direction."""
    if len(members) <= size:
        return members
    # einsum keeps clear of BLAS, whose idle threads spin on the cores that the kernels need.
    offsets = points[members] - points[members].mean(axis=0)
    offsets /= np.abs(offsets).max() or 1.0
    direction = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    for _ in range(2):
        direction = np.einsum("i,ij->j", np.einsum("ij,j->i", offsets, direction), offsets)
    ranked = members[np.argsort(np.einsum("ij,j->i", offsets, direction), kind="stable")]
    cut = -(-len(members) // size) // 2 * size
    halves = [_neighbours_together(points, half, size) for half in (ranked[:cut], ranked[cut:])]
    return np.concatenate(halves)

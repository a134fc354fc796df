"""Centres, laid out for the vector kernel: a *panel* holds LANES of them, one in each lane."""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import BoolArray, Float32Array, Float64Array, Int32Array
from kmeld.kernels.compiler import LANES, index, inline, routine, typed_once
from kmeld.kernels.machine import flat_as, lowest_bit
from kmeld.kernels.references import refer
from kmeld.kernels.rows import (
    COARSE,
    COARSE_LENGTH,
    DEAD,
    FAR,
    FINE,
    SPARSE,
    Frame,
    add_gap_costs,
    cost_scale,
    gap_cost,
)
from kmeld.kernels.vectors import (
    DOUBLE_LANES,
    WORD,
    absolute,
    bits_not_above,
    doubles,
    load_doubles,
    load_word,
    total,
)


class Centers(NamedTuple):
    """A slot is a lane of a panel. A group is a run of panels that share a bound."""

    points: Float64Array  # (k, d)
    point_norms: Float64Array  # (k,) exact costs to zero
    alive: BoolArray  # (k,) the search keeps spare centres, which win no rows
    panels: Float32Array  # (panels, words, LANES); if sparse, (blocks, d, LANES for each panel)
    norms: Float32Array  # (slots,) what each lane's screen cost starts from
    units: Float32Array  # (slots,) on a coarse screen, -2 * what 1 stands for / COARSE_LENGTH
    center_at: Int32Array  # (slots,) an unused slot repeats the last centre
    slot_of: Int32Array  # (k,)
    group_of: Int32Array  # (k,)
    group_panels: int


@inline
def group_slots(centers: Centers, group: int) -> tuple[int, int]:
    size = centers.group_panels * LANES
    return group * size, min((group + 1) * size, centers.slot_of.size)


@routine
def point_cost(point: Float64Array, other: Float64Array, share: float, manhattan: bool) -> Any:
    """The cost from a point to share * other."""
    whole = point.size & -DOUBLE_LANES
    sums = doubles(0.0)
    for j in range(0, whole, DOUBLE_LANES):
        gaps = load_doubles(point, j) - load_doubles(other, j) * share
        sums = add_gap_costs(sums, gaps, manhattan)
    cost = total(sums)
    for j in range(whole, point.size):
        cost += gap_cost(point[j] - other[j] * share, manhattan)
    return cost


@inline
def _place_of(centers: Centers, slot: int) -> tuple[Any, Any]:
    number, lane = divmod(slot, centers.panels.shape[2])
    return centers.panels[number], np.uint64(lane)


@routine
def _write_nonzeros(centers: Centers, center: int, scale: float) -> None:
    """Centres of sparse rows are mostly zero, and each value written costs a cache line."""
    point, (panel, lane) = (
        centers.points[center],
        _place_of(centers, index(centers.slot_of[center])),
    )
    whole = point.size & -WORD
    for start in range(0, whole, WORD):
        bits = ~bits_not_above(absolute(load_word(point, start)), 0.0)
        while bits:
            j = start + lowest_bit(bits)
            panel[np.uint64(j), lane] = point[np.uint64(j)] * scale
            bits &= bits - 1
    for j in range(whole, point.size):
        panel[j, lane] = point[j] * scale


@inline
def move_point(frame: Frame, centers: Centers, center: int, point: Float64Array) -> None:
    if frame.kind == SPARSE:
        _write_nonzeros(centers, center, 0.0)
    own = centers.points[center]
    for j in range(point.size):
        own[j] = point[j]
    pack(frame, centers, center)


@routine
def pack(frame: Frame, centers: Centers, center: int) -> None:
    """Bring all that derives from a centre's point up to date. A sparse lane must be blank."""
    point, slot = centers.points[center], index(centers.slot_of[center])
    centers.point_norms[center] = point_cost(point, point, 0.0, frame.manhattan)
    norm = centers.point_norms[center]
    if frame.kind != SPARSE:
        norm = point_cost(point, frame.origin, 1.0, frame.manhattan)
    norm *= cost_scale(frame)
    panel, lane = _place_of(centers, slot)
    is_far = not norm < FAR / 2
    scale = 0.0 if is_far else frame.scale
    if frame.kind == COARSE:
        unit = np.sqrt(min(norm, FAR)) / COARSE_LENGTH + 1e-25
        shorts, centers.units[slot] = flat_as(panel, np.int16), -2 * unit / COARSE_LENGTH
        for j in range(point.size):
            steps = np.rint((point[j] - frame.origin[j]) * (scale / unit))
            shorts[(j & ~1) * LANES + 2 * np.int64(lane) + (j & 1)] = steps
    elif frame.kind == SPARSE:
        _write_nonzeros(centers, center, scale)
    else:
        for j in range(point.size):
            panel[j, lane] = (point[j] - frame.origin[j]) * scale
    start = FAR if is_far else 0.0 if frame.kind == FINE else norm
    centers.norms[slot] = start if centers.alive[center] else DEAD


@typed_once
def pack_slots(frame: Frame, centers: Centers, first: int, last: int) -> None:
    frame, centers = refer(frame), refer(centers)
    for slot in range(first, last):
        pack(frame, centers, index(centers.center_at[slot]))

"""Keep the bounds true as the centres move."""

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, index, inline, routine
from kmeld.kernels.state import Bounds, Scratch, State, chunk_span
from kmeld.kernels.tiles import gather_column
from kmeld.kernels.vectors import floats, load, maximum, store

ROUND_UP, ROUND_DOWN = 1 + 2.0**-21, 1 - 2.0**-21
_PROBES = 32


@inline
def _gaps_spare_rows(state: State, chunk: int) -> bool:
    """Whether some of a few rows are under half way to the centre closest to their own."""
    closest, (first, size) = state.spacing.closest, chunk_span(state.bounds, chunk)
    spared = 0
    for i in range(0, size if closest.size else 0, size // _PROBES + 1):
        spared += closest[state.bounds.labels[first + i]] > 2 * state.bounds.upper[chunk, i]
    return spared > _PROBES // 8


@routine
def loosen(state: State, scratch: Scratch, chunk: int) -> None:
    """Widen a chunk's bounds by how far the centres have moved, as far as their gaps allow.

    The scratch space must hold the chunk's labels, padded, and none may be -1.
    """
    bounds, floors, labels = state.bounds, scratch.ranking.least, scratch.labels_before
    size, upper = chunk_span(bounds, chunk)[1], bounds.upper[chunk]
    uses_gaps = _gaps_spare_rows(state, chunk)
    for i in range(0, size, LANES):
        widened = (load(upper, i) + gather_column(bounds.drift, labels, i, 0)) * ROUND_UP
        floor = floats(0.0)
        if uses_gaps:
            closest = gather_column(state.spacing.closest, labels, i, 0)
            floor = maximum((closest - widened) * ROUND_DOWN, 0.0)
        store(upper, i, widened)
        store(floors, i, floor)
    for group in range(bounds.group_drift.size):
        lower, drift = bounds.lower[chunk, group], bounds.group_drift[group]
        for i in range(0, size if drift > 0 else 0, LANES):
            store(lower, i, maximum((load(lower, i) - drift) * ROUND_DOWN, load(floors, i)))


@routine
def gap_floors(
    state: State, chunk: int, group: int, listed: Int32Array, count: int, out: Float32Array
) -> None:
    """How far each listed row is at least from a group, by its gap from the row's centre."""
    bounds, first = state.bounds, chunk_span(state.bounds, chunk)[0]
    labels, upper, gaps = bounds.labels[first:], bounds.upper[chunk], state.spacing.gaps[group]
    for place in range(count):
        i = np.uint64(listed[place] - first)
        out[place] = (gaps[np.uint32(labels[i])] - upper[i]) * np.float32(ROUND_DOWN)


@routine
def raise_bounds(
    bounds: Bounds, chunk: int, group: int, listed: Int32Array, count: int, floors: Float32Array
) -> int:
    """Raise the listed rows' bounds on a group, and keep listed those that still overlap."""
    first, kept = chunk_span(bounds, chunk)[0], index(0)
    upper, lower = bounds.upper[chunk], bounds.lower[chunk, group]
    for place in range(count):
        row, floor = listed[place], floors[place]
        i = np.uint64(row - first)
        lower[i] = floor = floor if floor > lower[i] else lower[i]
        listed[np.uint64(kept)] = row
        kept += not floor > upper[i]
    return kept

"""The 8-bit screen, which rules groups of centres out before the finer one ranks them.

A *sketch* is a direction in bytes, with the length of the true vector and the angle between the
two. Angles obey the triangle inequality, so two sketches bound the distance of their vectors.
"""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array
from kmeld.kernels.compiler import LANES, inline, routine, typed_once
from kmeld.kernels.fetching import STRETCH, prefetch_images, prefetch_later_row, prefetch_stretch
from kmeld.kernels.integers import add_quad_products, from_integers
from kmeld.kernels.machine import flat_as
from kmeld.kernels.panels import Centers
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Frame, Rows, add_row
from kmeld.kernels.scan import pad
from kmeld.kernels.screen import UNDERFLOW
from kmeld.kernels.tiles import gather, spread, tile_rows
from kmeld.kernels.tournament import least_within
from kmeld.kernels.vectors import (
    DOUBLE_LANES,
    TILE,
    absolute,
    add_squared_gaps,
    doubles,
    floats,
    fma,
    greatest,
    load,
    load_doubles,
    maximum,
    minimum,
    root,
    rounded,
    store,
    tile_of,
    total,
)

_BIAS, _INVERSE, _ANGLE, _LENGTH, NOTES = range(5)
"""The words after a sketch's bytes. The bias undoes the 128 that the other side is raised by, the
inverse is 1 over the bytes' own length, and the angle comes multiplied by _SINE_FALL."""
WIDEST = 2**16
"""The products of more columns could overflow."""
_LONGEST = 1e15
"""Longer vectors are shortened to this, which brings no two farther apart."""
_RETIRED = 1e17
"""The length given to a centre that is out of use."""
_SINE_FALL, _SINE_REACH = 0.714, 1.492
"""A sine is at most the first times what the squared cosine falls short of the second."""
_SHRINK = 1 - 4e-6
"""Norms give up so much, for all the rounding in float32."""


class Sketches(NamedTuple):
    """All empty where they do not pay."""

    rows: Float32Array  # (n, words + NOTES) a word is the bits of four int8
    centers: Float32Array  # (slots, words + NOTES)
    panels: Float32Array  # (panels, words + NOTES, LANES) the same, with 128 added to an int8


@routine
def _sketch(frame: Frame, gaps: Float64Array, out: Float32Array) -> None:
    """Sketch a vector's `gaps` from the origin. They must end in DOUBLE_LANES zeros."""
    width, peaks = frame.origin.size, doubles(1e-300)
    for j in range(0, width, DOUBLE_LANES):
        peaks = maximum(absolute(load_doubles(gaps, j)), peaks)
    stretch = 127 / greatest(peaks)
    sums = byte_squares = squares = residues = doubles(0.0)
    for j in range(0, width, DOUBLE_LANES):
        values = load_doubles(gaps, j) * stretch
        steps = rounded(values)
        store(flat_as(out, np.int8), j, steps)  # The last may run into the notes, which come next.
        sums, byte_squares = sums + steps, fma(steps, steps, byte_squares)
        squares, residues = fma(values, values, squares), add_squared_gaps(values, steps, residues)
    notes, square = out[out.size - NOTES :], total(squares) + 1e-300
    sine = np.sqrt(total(residues) / square)
    flat_as(notes, np.int32)[_BIAS] = -128 * total(sums)
    notes[_INVERSE] = 1 / np.sqrt(max(total(byte_squares), 1.0))
    notes[_ANGLE] = (sine + 5 * sine * sine) * _SINE_FALL  # The square covers the cosine's curve.
    notes[_LENGTH] = min(np.sqrt(square) / stretch * frame.scale, _LONGEST)


@typed_once
def sketch_rows(rows: Rows, out: Float32Array, gaps: Float64Array, first: int, last: int) -> None:
    rows = refer(rows)
    origin = rows.frame.origin
    for row in range(first, last):
        prefetch_later_row(rows, row)
        for j in range(origin.size):
            gaps[j] = -origin[j]
        add_row(rows, row, 1.0, gaps)
        _sketch(rows.frame, gaps, out[row])


@routine
def sketch_panel(
    frame: Frame, centers: Centers, sketches: Sketches, panel: int, gaps: Float64Array
) -> None:
    first, out = panel * LANES, flat_as(sketches.panels[panel], np.int32)
    for slot in range(first, first + LANES):
        center, sketch = centers.center_at[slot], sketches.centers[slot]
        for j in range(frame.origin.size):
            gaps[j] = centers.points[center, j] - frame.origin[j]
        _sketch(frame, gaps, sketch)
        if not centers.alive[center]:
            sketch[sketch.size - NOTES + _LENGTH] = _RETIRED
        for j in range(sketch.size):
            flip = 0x80808080 if j < sketch.size - NOTES else 0
            out[j * LANES + slot - first] = flat_as(sketch, np.int32)[j] ^ flip


@inline
def _least_costs(images: Float32Array, numbers: Any, coming: Any, lanes: Float32Array) -> Any:
    """What the costs from TILE rows to a panel of centres are at least, less the rows' norms."""
    words = images.shape[1] - NOTES
    dots = tile_of(spread(images, numbers, words + _BIAS))
    for first in range(0, words, STRETCH):
        prefetch_stretch(images, coming, first)
        for j in range(min(STRETCH, words - first)):
            raised = load(lanes, (first + j) * LANES)
            dots = add_quad_products(raised, spread(images, numbers, first + j), dots)
    notes = lanes[words:]
    inverses, lengths = load(notes, _INVERSE * LANES), load(notes, _LENGTH * LANES)
    cosines = from_integers(dots) * spread(images, numbers, words + _INVERSE) * inverses
    angles = spread(images, numbers, words + _ANGLE) + load(notes, _ANGLE * LANES)
    # Turning a vector by a small angle raises the cosine by at most that angle times the sine.
    cosines = fma(angles, fma(cosines * -1.0, cosines, _SINE_REACH), cosines)
    norms = lengths * lengths * _SHRINK
    return fma(cosines * (lengths * -2.0), spread(images, numbers, words + _LENGTH), norms)


@routine
def sketch_floors(
    rows: Rows,
    sketches: Sketches,
    slots: Any,
    listed: Int32Array,
    count: int,
    wanted: Any,
    out: Float32Array,
) -> Any:
    """How far each listed row is at least from every centre in some slots.

    Meanwhile it fetches images from a `wanted` run of rows, and returns how far it came.
    """
    (ahead, end), images = wanted, sketches.rows
    pad(listed, count)
    for first in range(0, count, TILE):
        if ahead < end:
            prefetch_images(rows.screen, images, ahead)
            ahead += 2
        coming = tile_rows(listed, first + TILE, 0)
        numbers, costs = tile_rows(listed, first, 0), floats(np.inf)
        for panel in range(slots[0] // LANES, -(-slots[1] // LANES)):
            least = least_within(_least_costs(images, numbers, coming, sketches.panels[panel]))
            costs = minimum(least, costs)
            store(out, first, costs)  # Keeps LLVM from loading the rows' notes early, and spilling.
        lengths = gather(images, numbers, images.shape[1] - NOTES + _LENGTH)
        store(out, first, fma(lengths * _SHRINK, lengths, costs))
    for first in range(0, count, LANES):
        store(out, first, root(maximum(load(out, first) - UNDERFLOW, 0.0)))
    return ahead

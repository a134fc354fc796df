"""Passes over the rows that come before any clustering."""

from typing import Any

import numpy as np

from kmeld.arrays import Float32Array, Float64Array
from kmeld.kernels.compiler import by_layout, inline, kernel, routine, typed_once
from kmeld.kernels.machine import as_shorts
from kmeld.kernels.references import refer
from kmeld.kernels.rows import (
    COARSE,
    COARSE_LENGTH,
    SCREEN_LIMIT,
    DenseRows,
    Rows,
    add_gap_costs,
    cost_scale,
    gap_cost,
    locate,
    prefetch_values,
    value_at,
    values_at,
)
from kmeld.kernels.vectors import DOUBLE_LANES, doubles, load_doubles, rounded, store, total

LARGEST_COST = 1e290


def _draw_dense(rows: Any, row: int, screen: Float32Array) -> Any:
    """Write a row's norm and, unless `screen` is empty, its image. Returns its exact norm."""
    frame, (start, shift, factor) = rows.frame, locate(rows, row)
    width, is_float = frame.origin.size, frame.kind != COARSE and screen.size > 0
    whole, at = width & -DOUBLE_LANES, row * width
    sums = doubles(0.0)
    for j in range(0, whole, DOUBLE_LANES):
        gaps = (values_at(rows, start + j) - shift) * factor - load_doubles(frame.origin, j)
        sums = add_gap_costs(sums, gaps, frame.manhattan)
        if is_float:
            store(screen, at + j, gaps * frame.scale)
    cost = total(sums)
    for j in range(whole, width):
        gap = (value_at(rows, start + j) - shift) * factor - frame.origin[np.uint64(j)]
        cost += gap_cost(gap, frame.manhattan)
        if is_float:
            screen[np.uint64(at + j)] = gap * frame.scale
    norm = cost * cost_scale(frame)
    if frame.kind == COARSE and norm < SCREEN_LIMIT:
        _draw_coarsely(rows, row, as_shorts(screen), norm)
    _keep_norm(rows, row, norm)
    return cost


@inline
def _draw_coarsely(rows: Any, row: int, shorts: Any, norm: float) -> None:
    frame, (start, shift, factor) = rows.frame, locate(rows, row)
    width, unit = frame.origin.size, np.float32(np.sqrt(norm) / COARSE_LENGTH + 1e-25)
    whole, at, scale = width & -DOUBLE_LANES, row * 2 * rows.screen.shape[1], frame.scale / unit
    for j in range(0, whole, DOUBLE_LANES):
        gaps = (values_at(rows, start + j) - shift) * factor - load_doubles(frame.origin, j)
        store(shorts, at + j, rounded(gaps * scale))
    for j in range(whole, width):  # An odd width leaves a stray value, which centres meet with 0.
        gap = (value_at(rows, start + j) - shift) * factor - frame.origin[j]
        shorts[np.uint64(at + j)] = np.rint(gap * scale)
    rows.units[np.uint64(row)] = unit


@inline
def _keep_norm(rows: Rows, row: int, norm: float) -> None:
    rows.norms[np.uint64(row)] = norm if norm < SCREEN_LIMIT else np.nan


def _draw_sparse(rows: Any, row: int, screen: Float32Array) -> Any:
    cost = 0.0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        screen[at] = rows.values[at] * rows.frame.scale
        cost += gap_cost(rows.values[at], rows.frame.manhattan)
    _keep_norm(rows, row, (cost - rows.excess[row]) * cost_scale(rows.frame))
    return cost


_draw_row = by_layout(_draw_dense, _draw_sparse)


@routine
def draw_span(rows: Rows, screen: Float32Array, first: int, last: int) -> bool:
    """Put rows on the screen, given flat, with their norms. Returns whether all are finite."""
    finite = True
    for row in range(first, last):
        prefetch_values(rows, min(row + 16, rows.n_rows - 1))
        finite &= _draw_row(rows, row, screen) < LARGEST_COST
    return finite


@typed_once
def draw_rows(rows: Rows, screen: Float32Array, first: int, last: int) -> bool:
    return draw_span(refer(rows), screen, first, last)


@kernel
def find_unit_maps(
    rows: DenseRows, centered: bool, out: Float64Array, first: int, last: int
) -> None:
    """The shift and the factor that give each row length 1, and mean 0 if `centered`.

    The factor is 0 for a row that has no direction, and NaN for one that is not finite.
    """
    rows = refer(rows)
    width = rows.frame.origin.size
    whole = width & -DOUBLE_LANES
    for row in range(first, last):
        start, shift = row * width, 0.0
        if centered:
            # Measured from the first value, so that a constant row's mean is exact.
            lead, sums = value_at(rows, start), doubles(0.0)
            for j in range(0, whole, DOUBLE_LANES):
                sums = sums + (values_at(rows, start + j) - lead)
            shift = total(sums)
            for j in range(whole, width):
                shift += value_at(rows, start + j) - lead
            shift = lead + shift / width
        squares = doubles(0.0)
        for j in range(0, whole, DOUBLE_LANES):
            gaps = values_at(rows, start + j) - shift
            squares = squares + gaps * gaps
        square = total(squares)
        for j in range(whole, width):
            square += np.square(value_at(rows, start + j) - shift)
        out[row, 0] = shift
        out[row, 1] = 0.0 if square == 0 else 1 / np.sqrt(square) if square < np.inf else np.nan

"""The innermost loops: screen costs from a tile of rows to a panel of centres."""

from typing import Any

import numpy as np

from kmeld.arrays import Int32Array
from kmeld.kernels.compiler import LANES, by_layout
from kmeld.kernels.machine import prefetch
from kmeld.kernels.rows import COARSE, PRODUCTS
from kmeld.kernels.tiles import add_pair_products, from_integers, spread, with_vector
from kmeld.kernels.vectors import (
    TILE,
    absolute,
    add_absolute_gaps,
    add_squared_gaps,
    floats,
    fma,
    load,
    tile_of,
)

_CACHED = 2**18
"""A screen of no more words than this stays in the processor's cache."""


def _dense_tile(rows: Any, numbers: Any, centers: Any, panel: int) -> Any:
    """Screen costs from TILE rows to a panel of centres."""
    words, norms = rows.screen.shape[1], load(centers.norms, panel * LANES)
    first = panel * words * LANES
    if rows.frame.kind == COARSE:
        dots = tile_of(0.0)
        for j in range(words):
            lanes = load(centers.panels, first + j * LANES)
            dots = add_pair_products(spread(rows.screen, numbers, j), lanes, dots)
        dots = from_integers(dots) * load(centers.units, panel * LANES)
        return fma(dots, spread(rows.units, numbers, 0), spread(rows.norms, numbers, 0) + norms)
    if rows.frame.kind == PRODUCTS:
        dots = tile_of(0.0)
        for j in range(words):
            lanes = load(centers.panels, first + j * LANES)
            dots = fma(spread(rows.screen, numbers, j), lanes, dots)
        return fma(dots, -2.0, spread(rows.norms, numbers, 0) + norms)
    costs = tile_of(norms)
    if rows.frame.manhattan:
        for j in range(words):
            lanes = load(centers.panels, first + j * LANES)
            costs = add_absolute_gaps(lanes, spread(rows.screen, numbers, j), costs)
        return costs
    for j in range(words):
        lanes = load(centers.panels, first + j * LANES)
        costs = add_squared_gaps(lanes, spread(rows.screen, numbers, j), costs)
    return costs


def _sparse_tile(rows: Any, numbers: Any, centers: Any, panel: int) -> Any:
    values, norms = centers.panels[panel], load(centers.norms, panel * LANES)
    costs = tile_of(norms)
    for r in range(TILE):
        sums = floats(0.0)
        for at in range(rows.starts[numbers[r]], rows.starts[numbers[r] + 1]):
            value = rows.screen[np.uint64(at)]
            lanes = load(values, rows.columns[np.uint64(at)] * LANES)
            if rows.frame.manhattan:
                sums = sums + (absolute(lanes - value) - absolute(lanes))
            else:
                sums = fma(lanes, value, sums)
        if not rows.frame.manhattan:
            sums = fma(sums, -2.0, rows.norms[numbers[r]])
        costs = with_vector(costs, r, sums + norms)
    return costs


def _prefetch_dense_image(rows: Any, listed: Int32Array, first: int) -> None:
    """Start fetching the images of TILE listed rows, which the processor cannot foresee."""
    words = rows.screen.shape[1]
    if words > 4 and rows.screen.size > _CACHED:
        for place in range(first, first + TILE):
            start = listed[np.uint64(place)] * words
            prefetch(rows.screen, start)
            prefetch(rows.screen, start + min(words - 1, 16))


def _prefetch_nothing(rows: Any, listed: Int32Array, first: int) -> None:
    pass


tile_costs = by_layout(_dense_tile, _sparse_tile)
prefetch_images = by_layout(_prefetch_dense_image, _prefetch_nothing)

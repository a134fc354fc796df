"""Which screen to use. A faster one is less precise, and leaves more rows to be settled exactly."""

import numpy as np

from kmeld.arrays import LARGEST_VALUE
from kmeld.engine.intake import plain_frame
from kmeld.engine.rowset import RowSet
from kmeld.kernels.integers import HAS_PAIR_PRODUCTS
from kmeld.kernels.rows import COARSE, FINE, PRODUCTS

_LEAST_WIDTH = 8
_LEAST_WORK = 4e7
_SAMPLE = 48


def choose_screen(rows: RowSet, k: int, passes: int = 20, coarsest: int = COARSE) -> int:
    """The fastest kind of screen for comparing dense rows with k centres so many times."""
    if rows.is_sparse or rows.metric == "manhattan":
        return FINE
    return min(coarsest, _fastest(rows, k, passes))


def _fastest(rows: RowSet, k: int, passes: int) -> int:
    work = len(rows) * rows.width * k * passes
    if rows.width < _LEAST_WIDTH or work < max(_LEAST_WORK, 200 * _SAMPLE**2 * rows.width):
        return FINE
    sample = rows.points(slice(None, None, -(-len(rows) // _SAMPLE)))
    if not np.abs(sample).max() < LARGEST_VALUE:
        return FINE
    sample -= np.sort(sample, axis=0)[len(sample) // 2]
    products = np.einsum("ik,jk->ij", sample, sample)
    norms = products.diagonal()
    costs = norms[:, None] + norms - 2 * products
    costs[costs <= 1e-12 * norms] = np.inf  # itself and its copies
    # How near rows are to their neighbours, beside their norms. Many centres are nearer still.
    with np.errstate(divide="ignore"):
        nearness = np.sort(costs.min(axis=1) / norms)[len(norms) // 10]
    nearness /= max(1, k / _SAMPLE) ** 0.25

    repays = passes > 1 or k >= 64  # rounding the rows to int16
    for kind in (COARSE, PRODUCTS) if HAS_PAIR_PRODUCTS and repays else (PRODUCTS,):
        if 50 * plain_frame(rows.width, rows.metric, kind, rows.width).product_error < nearness:
            return kind
    return FINE

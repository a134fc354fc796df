"""When to use the int16 screen, which is twice as fast but leaves more rows to settle exactly."""

import numpy as np

from kmeld.engine.intake import LARGEST_VALUE, plain_frame
from kmeld.engine.rowset import RowSet
from kmeld.kernels.rows import COARSE
from kmeld.kernels.tiles import HAS_PAIR_PRODUCTS

_LEAST_WIDTH = 12
_LEAST_WORK = 2e8
_SAMPLE = 64


def suits_coarse_screen(rows: RowSet, k: int) -> bool:
    """Whether rows are wide, and compared often, and their neighbours are far beside its blur."""
    if rows.is_sparse or rows.metric == "manhattan":
        return False
    return _pays(rows, k)


def _pays(rows: RowSet, k: int) -> bool:
    if (
        not HAS_PAIR_PRODUCTS
        or rows.width < _LEAST_WIDTH
        or k < 24
        or len(rows) * rows.width * k < _LEAST_WORK
    ):
        return False
    sample = rows.points(slice(None, None, -(-len(rows) // _SAMPLE)))
    if not np.abs(sample).max() < LARGEST_VALUE:
        return False
    sample -= np.median(sample, axis=0)
    products = np.einsum("ik,jk->ij", sample, sample)
    norms = products.diagonal()
    costs = norms[:, None] + norms - 2 * products
    costs[costs <= 1e-12 * norms] = np.inf  # itself and its copies
    blur = plain_frame(rows.width, rows.metric, COARSE, rows.width).length_error
    return bool(np.mean(norms * (200 * blur) ** 2 < costs.min(axis=1)) > 0.9)

"""When to use the int16 screen, which is twice as fast but leaves more rows to settle exactly."""

import numpy as np

from kmeld.engine.intake import LARGEST_VALUE, plain_frame
from kmeld.engine.rowset import RowSet
from kmeld.kernels.rows import COARSE
from kmeld.kernels.tiles import HAS_PAIR_PRODUCTS

_LEAST_WIDTH = 8
_LEAST_WORK = 4e7
_SAMPLE = 48


def suits_coarse_screen(rows: RowSet, k: int, passes: int = 20) -> bool:
    """Whether rows are wide, and compared often, and their neighbours are far beside its blur."""
    return not rows.is_sparse and rows.metric != "manhattan" and _pays(rows, k, passes)


def _pays(rows: RowSet, k: int, passes: int) -> bool:
    if not HAS_PAIR_PRODUCTS or rows.width < _LEAST_WIDTH:
        return False
    # With few centres, drawing costs more than it saves, unless an image must be drawn anyway.
    needs_image = rows.matrix.dtype != np.float32 or rows.is_spherical
    if k * passes < (64 if needs_image else 330) and k < 48:
        return False
    if len(rows) * rows.width * k * passes < _LEAST_WORK:
        return False
    sample = rows.points(slice(None, None, -(-len(rows) // _SAMPLE)))
    if not np.abs(sample).max() < LARGEST_VALUE:
        return False
    sample -= np.sort(sample, axis=0)[len(sample) // 2]
    products = np.einsum("ik,jk->ij", sample, sample)
    norms = products.diagonal()
    costs = norms[:, None] + norms - 2 * products
    costs[costs <= 1e-12 * norms] = np.inf  # itself and its copies
    blur = plain_frame(rows.width, rows.metric, COARSE, rows.width).length_error
    # Many centres lie closer together than the rows of a small sample.
    margin = 200 * blur * max(1, k / _SAMPLE) ** 0.125
    return bool(np.mean(norms * margin**2 < costs.min(axis=1)) > 0.9)

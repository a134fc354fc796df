"""Room for the quick tests that spare a run from ranking rows, where they pay."""

import numpy as np

from kmeld.engine.rowset import RowSet
from kmeld.kernels.compiler import LANES
from kmeld.kernels.integers import HAS_QUAD_PRODUCTS
from kmeld.kernels.rows import FINE, words_in
from kmeld.kernels.sketches import WIDEST, Sketches
from kmeld.kernels.state import Spacing

_NO_SPACING = Spacing(*(np.empty((0,) * axes, np.float32) for axes in (2, 1, 2, 1)))
_NO_SKETCHES = Sketches(*(np.empty((0,) * axes, np.float32) for axes in (2, 2, 3)))


def _gaps_pay(rows: RowSet, k: int) -> bool:
    """Measuring them costs k rows a step, and wide rows are too far from their centres to gain."""
    return k > 2 and len(rows) >= max(2000, 32 * k) and rows.width <= 100


def spacing_for(rows: RowSet, k: int, groups: int) -> Spacing:
    if rows.is_sparse or not _gaps_pay(rows, k):
        return _NO_SPACING
    closest, lengths = np.zeros((2, k), np.float32)
    screen = np.empty((k, words_in(rows.rows.frame)), np.float32)
    return Spacing(np.empty((groups, k), np.float32), closest, screen, lengths)


def _sketches_pay(rows: RowSet, groups: int) -> bool:
    """Drawing them costs a pass over the rows, and each row's own group is ranked anyway."""
    is_large = groups >= 12 and rows.width >= 64 and len(rows) >= 2000
    return HAS_QUAD_PRODUCTS and is_large and rows.rows.frame.kind != FINE


def sketches_for(rows: RowSet, slots: int, groups: int) -> Sketches:
    can_sketch = not rows.is_sparse and rows.metric != "manhattan" and rows.width <= WIDEST
    if not (can_sketch and _sketches_pay(rows, groups)):
        return _NO_SKETCHES
    words = rows.sketches.shape[1]
    centers = np.zeros((slots, words), np.float32)
    return Sketches(rows.sketches, centers, np.empty((slots // LANES, words, LANES), np.float32))

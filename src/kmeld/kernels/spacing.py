"""Distances between centres. A row near its own centre is far from those that are far from it.

Drift alone loosens every bound by the fastest centre's move, wherever that centre is.
"""

from typing import Any

import numpy as np

from kmeld.kernels.compiler import by_layout, index, routine
from kmeld.kernels.prepare import draw_span
from kmeld.kernels.references import read_only, refer, referent
from kmeld.kernels.rows import DenseRows, Rows
from kmeld.kernels.screen import rank
from kmeld.kernels.state import Scratch, State

CENTERS_PER_TASK = 32


@routine
def _rank_centers(points: Rows, state: State, scratch: Scratch, task: int) -> None:
    spacing, listed, found = state.spacing, scratch.listed, scratch.ranking
    first = task * CENTERS_PER_TASK
    count = min(CENTERS_PER_TASK, points.n_rows - first)
    draw_span(points, spacing.screen.reshape(-1), first, first + count)
    for place in range(count):
        listed[place], spacing.closest[first + place] = first + place, np.inf
    for group in range(spacing.gaps.shape[0]):
        rank(points, state.centers, group, listed, index(count), found)
        for place in range(count):
            center = first + place
            is_home = state.centers.group_of[center] == group
            gap = found.others[place] if is_home else found.least[place]
            spacing.gaps[group, center] = gap
            spacing.closest[center] = min(spacing.closest[center], gap)


def _space_dense(rows: Any, state: State, scratch: Scratch, task: int) -> None:
    """Measure the gaps from some centres, by putting them on the screen as if they were rows."""
    spacing, points = state.spacing, state.centers.points
    values = rows.single[:0], read_only(points.reshape(-1)), rows.source[:0], rows.affine[:0]
    image = read_only(spacing.screen), spacing.lengths
    as_rows = DenseRows(*values, *image, rows.weights[:0], len(points), referent(rows.frame))
    _rank_centers(refer(as_rows), state, scratch, task)


def _space_sparse(rows: Any, state: State, scratch: Scratch, task: int) -> None:
    """Sparse rows are farther from their centres than those are from each other."""


space_centers = by_layout(_space_dense, _space_sparse)

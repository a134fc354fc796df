"""A run of plain k-means from a random start, with its centres as maps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kmeld.analysis.places.columns import PlaceColumns
from kmeld.arrays import Float64Array

_MOST_ROWS = 50_000


class Frame(NamedTuple):
    iteration: int
    centers: Float64Array  # (k, places) in the input's units
    moved: int | None  # None for the start, before any row has a cluster
    cost: float | None
    converged: bool


def replay(columns: PlaceColumns, k: int, most_frames: int) -> list[Frame]:
    """The start and the steps. Of too many steps, more early ones are kept, and the last."""
    sample = columns.sample(_MOST_ROWS)
    problem = sample.problem(columns.dataset.settings)
    k = min(k, problem.n_distinct)
    start = problem.start(k, "uniform", columns.dataset.settings.seed)
    first = Frame(
        0, columns.dataset.unscaled.of_points(start)[:, columns.features], None, None, False
    )
    # Labels are small, and the centres of wide rows are worth finding only for the steps kept.
    short = np.min_scalar_type(k)
    steps = [
        (step.iteration, step.labels.astype(short), step.moved, float(step.cost), step.converged)
        for step in problem.steps(start)
    ]
    if (spare := len(steps) + 1 - most_frames) > 0:
        skipped = np.rint(np.linspace(0, 1, most_frames) ** 2 * spare).astype(int)
        steps = [steps[n] for n in np.arange(most_frames - 1) + skipped[1:]]
    return [first] + [
        Frame(iteration, sample.centers(labels.astype(np.int32), k), moved, cost, converged)
        for iteration, labels, moved, cost, converged in steps
    ]

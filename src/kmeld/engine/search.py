"""The search for better optima."""

import numpy as np

from kmeld.arrays import Float64Array
from kmeld.engine.lloyd import Progress, Stop
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.starts import draw_starts


def best_of_starts(
    rows: RowSet, k: int, count: int, random: np.random.Generator, progress: Progress | None
) -> Float64Array:
    starts = draw_starts(rows, k, "k-means++", count, random)
    tried = Run(rows, starts[0]).try_starts(starts, Stop())
    return tried.points[tried.costs.argmin()]  # type: ignore[no-any-return]

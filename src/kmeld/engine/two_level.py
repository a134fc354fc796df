"""A start for large k: cut the rows into about √k cells, and cluster each on its own.

Each row then meets some 2√k centres instead of k.
"""

from dataclasses import replace

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.lloyd import Stop, iterate
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.sampling import sample_rows
from kmeld.engine.starts import draw_starts
from kmeld.engine.threads import over_spans

LEAST_K = 128
_STEPS = Stop(max_steps=4)


def two_level_start(rows: RowSet, k: int, random: np.random.Generator) -> Float64Array:
    """From more than k distinct rows."""
    rows = sample_rows(rows, max(8192, 32 * k), random)
    n_cells = round(k**0.5 / 1.5)
    cells = _quick_run(sample_rows(rows, 128 * n_cells, random), n_cells, random)
    if len(cells.rows) < len(rows):
        cells = Run(rows, cells.centers)
        iterate(cells, Stop(max_steps=1))
    cells.cost()
    weights, labels = rows.weights, cells.labels
    costs = np.bincount(labels, cells.state.costs * weights, n_cells)
    sizes = np.bincount(labels, minlength=n_cells)
    shares = _apportion(k, costs.astype(float) ** (0.5 if rows.width < 4 else 0.8), sizes)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    randoms, alone = random.spawn(n_cells), replace(rows, n_threads=1)
    found = [np.empty((0, rows.width))] * n_cells

    def cluster_cells(first: int, last: int) -> None:
        for cell in np.flatnonzero(shares[first:last]) + first:
            inside = alone.take(members[cell], weights[members[cell]]).drawn()
            found[cell] = _quick_run(inside, int(shares[cell]), randoms[cell]).centers

    over_spans(cluster_cells, n_cells, 10 * n_cells * rows.pass_work, rows.n_threads)
    return np.vstack(found)


def _quick_run(rows: RowSet, k: int, random: np.random.Generator) -> Run:
    run = Run(rows, draw_starts(rows, k, "k-means++", 1, random)[0])
    iterate(run, _STEPS)
    return run


def _apportion(k: int, claims: Float64Array, sizes: Int64Array) -> Int64Array:
    """Share out k centres by highest averages: one for each cell, and no more than it has rows."""
    most = np.minimum(sizes, k).astype(np.int64)
    cell = np.repeat(np.arange(len(most)), most)
    seat = np.arange(len(cell)) - np.repeat(np.cumsum(most) - most, most)
    averages = np.where(seat == 0, np.inf, claims[cell] / (seat + 0.5))
    return np.bincount(cell[np.argsort(-averages, kind="stable")[:k]], minlength=len(most))

"""A start for large k: cut the rows into about √k cells, and cluster each on its own.

Each row then meets some 2√k centres instead of k.
"""

from dataclasses import replace

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.lloyd import Stop, iterate
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.sampling import draw_evenly, sample_rows
from kmeld.engine.starts import draw_starts
from kmeld.engine.threads import over_spans

LEAST_K = 128


def two_level_start(rows: RowSet, k: int, steps: int, random: np.random.Generator) -> Float64Array:
    """From more than k distinct rows. The fewer steps will follow, the less care it takes."""
    care = min(steps, 3)
    rows, n_cells = sample_rows(rows, max(50_000, 100 * k), random), round(k**0.5 / 1.3)
    weights = rows.weights
    cells = Run(rows, _quick_fit(rows, np.arange(len(rows)), weights, n_cells, care, random))
    iterate(cells, Stop(max_steps=1))
    cells.cost()
    labels, costs = cells.labels, cells.state.costs * weights
    cell_costs, sizes = np.bincount(labels, costs, n_cells), np.bincount(labels, minlength=n_cells)
    shares = _apportion(k, cell_costs.astype(float) ** (0.5 if rows.width < 4 else 0.8), sizes)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    randoms, alone = random.spawn(n_cells), replace(rows, n_threads=1)
    found = [np.empty((0, rows.width))] * n_cells

    def cluster_cells(first: int, last: int) -> None:
        for cell in np.flatnonzero(shares[first:last]) + first:
            inside = members[cell]
            odds = weights[inside] / weights[inside].sum() + costs[inside] / (cell_costs[cell] or 1)
            found[cell] = _quick_fit(alone, inside, odds, int(shares[cell]), care, randoms[cell])

    over_spans(cluster_cells, n_cells, 10 * n_cells * rows.pass_work, rows.n_threads)
    return np.vstack(found)


def _quick_fit(
    rows: RowSet,
    some: Int64Array,
    odds: Float64Array,
    k: int,
    care: int,
    random: np.random.Generator,
) -> Float64Array:
    """k centres for some of the rows, from a few steps on a sample drawn with these odds."""
    drawn, weights = draw_evenly(odds, rows.weights[some], care * (96 + 10 * k), random)
    sample = rows.take(some[drawn], weights).drawn()
    run = Run(sample, draw_starts(sample, k, "k-means++", 1, random)[0])
    iterate(run, Stop(max_steps=care))
    return run.centers


def _apportion(k: int, claims: Float64Array, sizes: Int64Array) -> Int64Array:
    """Share out k centres by highest averages: one for each cell, and no more than it has rows."""
    most = np.minimum(sizes, k).astype(np.int64)
    cell = np.repeat(np.arange(len(most)), most)
    seat = np.arange(len(cell)) - np.repeat(np.cumsum(most) - most, most)
    averages = np.where(seat == 0, np.inf, claims[cell] / (seat + 0.5))
    return np.bincount(cell[np.argsort(-averages, kind="stable")[:k]], minlength=len(most))

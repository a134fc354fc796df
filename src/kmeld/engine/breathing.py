"""A move that Lloyd cannot make: add centres where the cost is, then take as many away.

The idea is Fritzke's breathing k-means. Here the centres go by Ward's method, which needs no pass
over the rows, and so a breath can be as deep as k.
"""

import numpy as np

from kmeld.arrays import Float64Array
from kmeld.engine.lloyd import Stop, iterate
from kmeld.engine.run import Run
from kmeld.kernels.joining import join_cheapest


def breathe(run: Run, depth: int, stop: Stop, noise: float, random: np.random.Generator) -> None:
    """Add `depth` retired centres, iterate until `stop`, and join as many pairs.

    `noise` blurs the clusters' weights, so that the cheapest joins do not always undo the breath.
    """
    alive = run.state.centers.alive
    run.cost()
    odds = np.cumsum(run.state.costs * run.rows.weights)
    drawn = np.searchsorted(odds, random.random(depth) * odds[-1])
    homes = run.centers[run.labels[drawn]]
    # A new centre starts part of the way to a row. In many dimensions a row is mostly noise, and a
    # centre close to it would win no other.
    reach = min(0.7, 2 / run.rows.width**0.5)
    run.revive(np.flatnonzero(~alive)[:depth], homes + reach * (run.rows.points(drawn) - homes))
    iterate(run, stop)

    points, kept, size = run.centers.copy(), alive.copy(), len(alive)
    weights = run.weights * np.exp(noise * random.standard_normal(size)) + 1e-150
    join_cheapest(points, weights, kept, depth, np.full(size, -1), np.full(size, np.inf))
    joined = np.flatnonzero(kept & (points != run.centers).any(axis=1))
    run.place(joined, points[joined])
    run.retire(np.flatnonzero(alive & ~kept))


def live_centers(run: Run) -> Float64Array:
    return run.centers[run.state.centers.alive]

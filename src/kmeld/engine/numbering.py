"""The end of a fit: final labels, and clusters numbered by falling weight."""

from itertools import groupby
from typing import Protocol

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.lloyd import Advance, Stepper, Stop, iterate


class Numbered(Stepper, Protocol):
    @property
    def weights(self) -> Float64Array:
        """(k,) of each cluster's rows."""

    def renumber(self, order: Int64Array) -> None:
        """Give the cluster that was order[i] the number i."""


def settle(run: Numbered, last: Advance, stop: Stop, renumber: bool) -> bool:
    """Label the rows by the final centres. Returns whether a further step would move none."""
    converged = last.converged or run.assign() == 0
    while renumber:
        order = by_falling_weight(run.weights, run.centers)
        if order.tolist() == list(range(len(order))):
            break
        run.renumber(order)
        # A row midway between two centres may now fall the other way.
        if run.assign() and converged:
            converged = iterate(run, stop).converged or run.assign() == 0
    return converged


def by_falling_weight(weights: Float64Array, centers: Float64Array) -> Int64Array:
    """The order in which clusters are numbered. Coordinates decide between equal weights."""
    # Sums carry rounding errors, which must not decide.
    heaviest = max(listed := weights.tolist())
    shares = [round(weight / heaviest * -1e12) for weight in listed]
    order: list[int] = []
    for _, equals in groupby(
        sorted(range(len(shares)), key=shares.__getitem__), shares.__getitem__
    ):
        tied = list(equals)
        order += sorted(tied, key=lambda at: centers[at].tolist()) if len(tied) > 1 else tied
    return np.array(order)

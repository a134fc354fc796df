"""The end of a fit: final labels, and clusters numbered by falling weight."""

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
    while renumber and (np.diff(order := by_falling_weight(run.weights, run.centers)) < 0).any():
        run.renumber(order)
        # A row midway between two centres may now fall the other way.
        if run.assign() and converged:
            converged = iterate(run, stop).converged or run.assign() == 0
    return converged


def by_falling_weight(weights: Float64Array, centers: Float64Array) -> Int64Array:
    """The order in which clusters are numbered. Coordinates decide between equal weights."""
    # Sums carry rounding errors, which must not decide.
    rounded = (weights / -weights.max()).round(12)
    order = np.argsort(rounded, kind="stable")
    ranked = rounded[order]
    is_tied = ranked[1:] == ranked[:-1]
    for first in np.flatnonzero(is_tied & ~np.append(False, is_tied[:-1])) if is_tied.any() else ():
        tied = order[first : np.searchsorted(ranked, ranked[first], side="right")]
        tied[:] = sorted(tied, key=lambda cluster: centers[cluster].tolist())
    return order

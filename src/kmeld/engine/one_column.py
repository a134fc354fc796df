"""The exact optimum for one column, where clusters are runs of the sorted values.

The least cost is convex in the number of runs, so some price per run makes k the cheapest number.
Dynamic programming at a few prices finds it, in time and memory that do not grow with k.
"""

from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.kernels.line import cut_at_price


class _Cutting(NamedTuple):
    edges: Int64Array  # (runs + 1,) from 0 to n
    cost: float

    @property
    def runs(self) -> int:
        return len(self.edges) - 1


def exact_centers(values: Float64Array, weights: Float64Array, k: int) -> Float64Array:
    """The best k centres (k, 1) of distinct rising values, of which there are more than k."""
    n = len(values)
    sums, links = np.empty((n + 1, 4)), np.empty((4, n + 1), np.int64)
    total = float((weights * (values - np.average(values, weights=weights)) ** 2).sum())
    latest = fewer = _Cutting(np.array([0, n]), total)
    more, guessing = _Cutting(np.arange(n + 1), 0.0), True
    while latest.runs != k:
        price = (fewer.cost - more.cost) / (more.runs - fewer.runs)
        if guessing:  # Smooth data costs about 1 / runs², whose slope at k this is.
            price = 2 * latest.cost * latest.runs**2 / k**3
        runs, cost = cut_at_price(values, weights, price, sums, links)
        if fewer.runs < runs < more.runs:
            latest = _Cutting(np.append(0, np.sort(links[3, :runs])), cost)
            fewer, more = (latest, more) if runs < k else (fewer, latest)
        elif guessing:
            guessing = False
        else:
            latest = _Cutting(_splice(fewer.edges, more.edges, k), np.nan)
    starts = latest.edges[:-1]
    return (np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts))[:, None]


def _splice(fewer: Int64Array, more: Int64Array, k: int) -> Int64Array:
    """Edges for k runs, from two cuttings that tie at one price: cross over at a nested run."""
    extra = k - (len(fewer) - 1)
    at = int(np.argmax(more[extra + 1 : k + 1] <= fewer[1:]))
    return np.concatenate([more[: at + extra + 1], fewer[at + 1 :]])

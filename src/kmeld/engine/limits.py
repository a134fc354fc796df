"""Limits on the clusters' sizes, met by the best assignment at every step.

Each cluster has a price, and a row goes where its cost plus the price is least. The last step's
prices nearly fit the limits, so only a few rows have to be moved along shortest paths.
"""

from dataclasses import replace

import numpy as np

from kmeld.arrays import Float64Array, Int64Array, Labels
from kmeld.engine.distances import measure
from kmeld.engine.intake import NO_FLOATS
from kmeld.engine.market import Market, Sizes
from kmeld.engine.rowset import RowSet
from kmeld.engine.settings import Settings
from kmeld.engine.staged import StagedRun
from kmeld.engine.threads import WORK_PER_THREAD
from kmeld.kernels import steps
from kmeld.kernels.prices import adopt_labels
from kmeld.kernels.rows import FINE

_THINNING = 8
"""Prices that are far off are first corrected on one row in this many."""


class LimitedRun(StagedRun):
    """Sizes count rows, whatever their weights. They must allow k clusters of these rows."""

    def __init__(self, rows: RowSet, start: Float64Array, sizes: Sizes) -> None:
        super().__init__(rows, start)
        self._market = Market(rows, sizes, np.zeros(len(rows), np.int32), stride=1)
        self._prices = np.zeros(len(start) + 1)

    def assign(self) -> int:
        if self._prices_swamp_costs():
            self._prices[:] = 0.0
        self._prices = _settle(self._market, self.centers, self._prices)
        moved = adopt_labels(self.rows.rows, self.state, self._market.labels)
        if moved:
            self.perform(steps.TALLY, until=steps.TALLY + 1)
        return moved

    def renumber(self, order: Int64Array) -> None:
        super().renumber(order)
        self._market = Market(self.rows, self._market.sizes, np.maximum(self.labels, 0), stride=1)
        self._prices[:-1] = self._prices[order]

    def _relabel(self) -> int:
        return self.assign()

    def _prices_swamp_costs(self) -> bool:
        """Those left by a centre that was far off would leave no digits for today's costs."""
        if not (level := np.ptp(self._prices) / 1e3):
            return False
        if self._cost is None and self.rows.pass_work > WORK_PER_THREAD:
            # A few rows nearly always cost more, which spares a pass.
            few = np.arange(0, len(self.rows), 1 + len(self.rows) // 64)
            costs = measure(self.rows.take(few, NO_FLOATS), self.centers, self.labels[few])
            if level <= (costs[:, 0] * self.rows.weights[few]).sum():
                return False
        return bool(level > self.cost())


def allowed_sizes(settings: Settings, n_rows: int) -> Sizes:
    return Sizes(int(settings.size_min or 0), min(int(settings.size_max or n_rows), n_rows))


def for_counted_rows(settings: Settings, n_rows: int, k: int) -> Settings:
    """Where the rows that pull on a centre are too few for `size_min`, others make up the rest."""
    if k * (settings.size_min or 0) <= n_rows:
        return settings
    return replace(settings, size_min=n_rows // k, size_max=settings.size_min)


def fill_up(
    rows: RowSet, points: Float64Array, labels: Labels, counted: Int64Array, settings: Settings
) -> None:
    """Move the rows that were left out of a fit, at least unweighted cost, until the sizes fit."""
    k, (least, most) = len(points), allowed_sizes(settings, len(rows))
    counts, taken = np.bincount(labels, minlength=k), np.bincount(labels[counted], minlength=k)
    if least <= counts.min() and counts.max() <= most:
        return
    others = np.delete(np.arange(len(rows)), counted)
    sizes = Sizes(np.maximum(least - taken, 0), most - taken)
    market = Market(rows.take(others, NO_FLOATS).drawn(FINE), sizes, labels[others], stride=1)
    _settle(market, points, np.zeros(k + 1))
    labels[others] = market.labels


def _settle(market: Market, points: Float64Array, prices: Float64Array) -> Float64Array:
    """Give a market its optimal labels. Returns prices at which its rows choose them."""
    count, k = len(market.labels), len(points)
    market.offer(points, prices)
    # This is about what a sample's prices would leave to be moved.
    if market.excess > np.sqrt(_THINNING * count * k) and count > 32 * _THINNING * k:
        labels = market.labels[::_THINNING].copy()
        sizes = market.sizes.scaled(len(labels), count)
        sample = Market(market.rows, sizes, labels, market.stride * _THINNING)
        market.offer(points, _settle(sample, points, prices))
    return market.clear()

"""Limits on the clusters' sizes, met by the best assignment at every step.

Each cluster has a price, and a row goes where its cost plus the price is least. The last step's
prices nearly fit the limits, so only a few rows have to be moved along shortest paths.
"""

from threading import get_ident
from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int64Array, Labels
from kmeld.engine.layout import lay_out
from kmeld.engine.rowset import RowSet
from kmeld.engine.staged import StagedRun
from kmeld.engine.threads import WORK_PER_CALL, over_spans
from kmeld.kernels import steps
from kmeld.kernels.compiler import LANES
from kmeld.kernels.offers import TO_RIVAL, Offers, adopt_labels, take_offers
from kmeld.kernels.panels import Centers
from kmeld.kernels.prices import Network, repair
from kmeld.kernels.screen import PADDING
from kmeld.kernels.transfers import Lists, Transfers, fill_lists
from kmeld.kernels.vectors import DOUBLE_LANES

_BLOCK = 128
_SPARE = 6
_THINNING = 8
"""Prices that are far off are first corrected on one row in this many."""


class Sizes(NamedTuple):
    smallest: int
    largest: int


class LimitedRun(StagedRun):
    """Sizes count rows, whatever their weights. They must allow k clusters of these rows."""

    def __init__(self, rows: RowSet, start: Float64Array, sizes: Sizes) -> None:
        super().__init__(rows, start)
        self._sizes = sizes
        self._prices = np.zeros(len(start) + 1)  # The last is the pool's.

    def assign(self) -> int:
        centers, guess = lay_out(self.rows, self.centers), np.maximum(self.labels, 0)
        labels, self._prices = _best_labels(self.rows, centers, self._sizes, self._prices, guess, 1)
        moved = adopt_labels(self.rows.rows, self.state, labels)
        if moved:
            self.perform(steps.TALLY, until=steps.TALLY + 1)
        return moved

    def renumber(self, order: Int64Array) -> None:
        super().renumber(order)
        self._prices[:-1] = self._prices[order]

    def _relabel(self) -> int:
        return self.assign()


def _best_labels(
    rows: RowSet, centers: Centers, sizes: Sizes, prices: Float64Array, guess: Labels, stride: int
) -> tuple[Labels, Float64Array]:
    """Optimal labels for every `stride`-th row, and prices at which those rows choose them."""
    count, k = len(guess), len(prices) - 1
    market = _Market(rows, centers, sizes, prices, guess, stride)
    # A sample's prices leave about the square root of its thinning, rows and clusters to move.
    if market.excess**2 > _THINNING * count * k and count > 32 * _THINNING * k:
        sample = guess[::_THINNING].copy()
        smallest, largest = (size * len(sample) / count for size in sizes)
        scaled = Sizes(int(smallest), int(np.ceil(largest)))
        _, prices = _best_labels(rows, centers, scaled, prices, sample, stride * _THINNING)
        market = _Market(rows, centers, sizes, prices, guess, stride)
    return guess, market.clear()


class _Market:
    """Items that have chosen their clusters at some prices. It keeps and changes `labels`."""

    def __init__(
        self,
        rows: RowSet,
        centers: Centers,
        sizes: Sizes,
        prices: Float64Array,
        labels: Labels,
        stride: int,
    ) -> None:
        frame, weights, k = rows.rows.frame, rows.rows.weights, len(prices) - 1
        heaviest = float(weights.max()) if weights.size else 1.0
        self._rows = rows
        self._unit = frame.scale ** (1 if frame.manhattan else 2) / heaviest
        self._offers = Offers(
            centers,
            prices[:k],
            *_screen_prices(prices[:k] * self._unit, centers.norms.size),
            heaviest,
            min(0.1, max(2e-4, 30 * frame.error)),
            stride,
            labels,
            np.empty((len(labels), 3), np.float32),
        )
        self._gaps = self._take_offers()
        self._counts = counts = np.bincount(labels, minlength=k)
        quotas = np.minimum(np.maximum(counts, sizes.smallest), sizes.largest)
        quotas[prices[:k] > prices[k]] = sizes.largest
        quotas[prices[:k] < prices[k]] = sizes.smallest
        excess = np.append(counts - quotas, quotas.sum() - len(labels))
        nodes = (k // DOUBLE_LANES + 1) * DOUBLE_LANES
        padded = np.zeros(nodes)
        padded[: k + 1] = prices
        search, path = np.zeros((4, nodes)), np.zeros((2, nodes), np.int64)
        self._network = Network(padded, quotas, excess, *sizes, search, path)

    @property
    def excess(self) -> int:
        return int(np.abs(self._network.excess).sum()) // 2

    def clear(self) -> Float64Array:
        """Move items until the sizes fit. Returns the prices, with the pool's last."""
        network, k = self._network, len(self._counts)
        if self.excess:
            transfers = self._transfers()
            paths = 1 + int(WORK_PER_CALL / (k * (4 * k + 32 * self._rows.depth)))
            while self.excess:
                if not repair(
                    self._rows.rows, self._offers, self._lists(), transfers, network, paths
                ):
                    raise ValueError("No assignment meets the size limits.")
        prices = network.prices[: k + 1]
        prices -= np.sort(prices)[k // 2]
        # Rounding must not leave a price on the wrong side of the pool's.
        own, pool = prices[:k], prices[k]
        np.minimum(own, pool, out=own, where=network.quotas < network.largest)
        np.maximum(own, pool, out=own, where=network.quotas > network.smallest)
        return prices

    def _take_offers(self) -> Float32Array:
        rows, offers = self._rows, self._offers
        k, slots, count = len(offers.prices), len(offers.least_prices), len(offers.labels)
        by_thread: dict[int, Float32Array] = {}

        def take(first: int, last: int) -> None:
            if get_ident() not in by_thread:
                by_thread[get_ident()] = np.full((k, slots), np.inf, np.float32)
            listed = np.empty(_BLOCK + PADDING, np.int32)
            costs = np.empty((slots // LANES, len(listed), LANES), np.float32)
            take_offers(rows.rows, offers, by_thread[get_ident()], listed, costs, first, last)

        over_spans(take, count, count * (slots + 16) * (rows.depth + 12), rows.n_threads)
        gaps: Float32Array = np.minimum.reduce(list(by_thread.values()))
        return gaps

    def _transfers(self) -> Transfers:
        prices, k, nodes = self._offers.prices, len(self._counts), len(self._network.prices)
        tolls = np.full((nodes, nodes), np.inf)
        np.divide(np.maximum(self._gaps[:, :k], 0), self._unit, out=tolls[:k, :k], dtype=np.float64)
        tolls[:k, :k] += prices[:, None] - prices
        room = 4 * len(self._offers.labels) + 64 * k * min(k, 64)
        return Transfers(
            tolls=tolls,
            heap_starts=np.empty((k, k), np.int64),
            heap_sizes=np.zeros((k, k), np.int32),
            heap_depths=np.zeros((k, k), np.int32),
            heap_limits=np.empty((k, k)),
            keys=np.empty(room),
            items=np.empty(room, np.int32),
            used=np.zeros(1, np.int64),
            first_depth=8 + self.excess // (2 * k),
            first_reach=self._reach(),
            unit=self._unit,
        )

    def _reach(self) -> float:
        """A difference in tolls that takes in several times as many items as must move."""
        slack = self._offers.slack[:, TO_RIVAL]
        sample = np.sort(np.clip(slack[:: 1 + len(slack) // 2048], 0, 1e30))
        share = (_SPARE * self.excess + 8 * len(self._counts)) / len(slack)
        reach = float(sample[min(int(share * len(sample)) + 4, len(sample) - 1)])
        return reach / self._unit or np.inf

    def _lists(self) -> Lists:
        """With room for each cluster to take in about as many items as the average one has."""
        network, labels, k = self._network, self._offers.labels, len(self._counts)
        counts = network.quotas + network.excess[:k]
        starts = np.append(0, (counts + (len(labels) // k + 32)).cumsum())
        items, slack = np.empty(starts[-1], np.int32), np.empty((3, starts[-1] + LANES), np.float32)
        lists = Lists(items, slack, starts, starts[:-1].copy())
        fill_lists(self._offers, lists)
        return lists


def _screen_prices(prices: Float64Array, slots: int) -> tuple[Float32Array, Float64Array]:
    """Bounds on prices, wide enough for float32 to add costs to them."""
    margin, least = np.abs(prices) * 2.0**-21, np.zeros(slots, np.float32)
    least[: len(prices)] = np.where(prices < -1e30, -np.inf, np.clip(prices - margin, -2e30, 1e30))
    return least, np.maximum(prices + margin, -1e30)

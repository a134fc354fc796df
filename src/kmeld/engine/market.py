"""Rows that choose their clusters by cost and price. `kernels.prices` explains the method."""

from threading import get_ident
from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int64Array, Labels
from kmeld.engine.layout import lay_out
from kmeld.engine.rowset import RowSet
from kmeld.engine.threads import WORK_PER_CALL, over_spans
from kmeld.kernels.compiler import LANES
from kmeld.kernels.offers import TO_RIVAL, Changes, Offers, take_offers
from kmeld.kernels.prices import Network, repair
from kmeld.kernels.scan import PADDING
from kmeld.kernels.transfers import Lists, Transfers, fill_lists
from kmeld.kernels.vectors import DOUBLE_LANES

_BLOCK = 128
_ALL_NEW = Changes(np.empty(0), 0.0, np.empty(0), np.empty(0), np.inf)


class Sizes(NamedTuple):
    """For every cluster alike, or for each."""

    smallest: int | Int64Array
    largest: int | Int64Array

    def scaled(self, part: int, whole: int) -> "Sizes":
        """Limits that a part of the rows can meet, if all can meet these."""
        return Sizes(self.smallest * part // whole, -(-self.largest * part // whole))


class Market:
    """Every `stride`-th row is an item. `labels` begin as any guess, and are changed in place.

    Prices come as (k + 1,), with the pool's last.
    """

    _offers: Offers
    _network: Network
    _gaps: Float32Array

    def __init__(self, rows: RowSet, sizes: Sizes, labels: Labels, stride: int) -> None:
        self.rows, self.sizes, self.labels, self.stride = rows, sizes, labels, stride
        frame, weights = rows.rows.frame, rows.rows.weights
        self._heaviest = float(weights.max()) if weights.size else 1.0
        self._unit = frame.scale ** (1 if frame.manhattan else 2) / self._heaviest
        self._tolerance = min(0.1, max(2e-4, 30 * (frame.norm_error + frame.relative_error)))
        self._slack = np.empty((len(labels), 4), np.float32)
        self._reach = np.inf

    @property
    def excess(self) -> int:
        """How many items are in the wrong place."""
        return int(np.abs(self._network.excess).sum()) // 2

    def offer(self, points: Float64Array, prices: Float64Array) -> None:
        """Let each item choose, whatever the limits."""
        centers, own_prices = lay_out(self.rows, points.copy()), prices[:-1].copy()
        changes = self._changes(points, own_prices) if self._reach < np.inf else _ALL_NEW
        self._reach = np.inf  # Until all the slack is up to date.
        self._offers = Offers(
            centers,
            own_prices,
            *_price_bounds(own_prices * self._unit, centers.norms.size),
            self._heaviest,
            self._tolerance,
            self.stride,
            self.labels,
            self._slack,
        )
        self._gaps = self._take_offers(changes)
        self._network = _network(self.labels, self.sizes, prices)
        self._reach = self._likely_reach()

    def clear(self) -> Float64Array:
        """Move items until the sizes fit. Returns the prices that it takes."""
        network, k = self._network, len(self._offers.prices)
        if self.excess:
            rows, transfers = self.rows.rows, self._transfers()
            paths = 1 + int(WORK_PER_CALL / (k * (4 * k + 32 * self.rows.depth)))
            while self.excess:
                if not repair(rows, self._offers, self._lists(), transfers, network, paths):
                    raise ValueError("No assignment meets the size limits.")
        prices = network.prices[: k + 1]
        prices -= np.sort(prices)[k // 2]
        # Rounding must not leave a price on the wrong side of the pool's.
        own, pool = prices[:k], prices[k]
        np.minimum(own, pool, out=own, where=network.quotas < network.largest)
        np.maximum(own, pool, out=own, where=network.quotas > network.smallest)
        return prices

    def _changes(self, points: Float64Array, prices: Float64Array) -> Changes:
        frame, old = self.rows.rows.frame, self._offers
        moves = points - old.centers.points
        moves *= frame.scale
        if frame.manhattan:
            drift = np.abs(moves, out=moves).sum(axis=1)
        else:
            drift = np.sqrt(np.einsum("ij,ij->i", moves, moves))
        premiums, rises = (
            (values - values.min()) * self._unit for values in (old.prices, prices - old.prices)
        )
        return Changes(drift, drift.max(), premiums, rises, 1.5 * self._reach)

    def _take_offers(self, changes: Changes) -> Float32Array:
        rows, offers, count = self.rows, self._offers, len(self.labels)
        k, slots = len(offers.prices), len(offers.least_prices)
        by_thread: dict[int, Float32Array] = {}

        def take(first: int, last: int) -> None:
            if get_ident() not in by_thread:
                by_thread[get_ident()] = np.full((k, slots), np.inf, np.float32)
            gaps, listed = by_thread[get_ident()], np.empty(_BLOCK + PADDING, np.int32)
            costs = np.empty((slots // LANES, len(listed), LANES), np.float32)
            take_offers(rows.rows, offers, changes, gaps, listed, costs, first, last)

        over_spans(take, count, count * (slots + 16) * (rows.depth + 12), rows.n_threads)
        gaps: Float32Array = np.minimum.reduce(list(by_thread.values()))[:, :k]
        return np.minimum(gaps, gaps.diagonal()[:, None], out=gaps)

    def _likely_reach(self) -> float:
        """The slack that takes in somewhat more items than will have to move."""
        slack = self._slack[:, TO_RIVAL]
        sample = np.sort(slack[:: 1 + len(slack) // 2048])
        share = (3 * self.excess + 8 * len(self._offers.prices)) / len(slack)
        return max(float(sample[min(int(share * len(sample)) + 4, len(sample) - 1)]), 0.0)

    def _transfers(self) -> Transfers:
        prices, nodes = self._offers.prices, len(self._network.prices)
        k, tolls = len(prices), np.full((nodes, nodes), np.inf)
        np.divide(np.maximum(self._gaps, 0), self._unit, out=tolls[:k, :k], dtype=np.float64)
        tolls[:k, :k] += prices[:, None] - prices
        room = 4 * len(self.labels) + 64 * k * min(k, 64)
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
            first_reach=self._reach / self._unit or np.inf,
            unit=self._unit,
        )

    def _lists(self) -> Lists:
        """With room for each cluster to take in about as many items as the average one has."""
        counts = self._network.quotas + self._network.excess[:-1]
        starts = np.append(0, (counts + (len(self.labels) // len(counts) + 32)).cumsum())
        items, slack = np.empty(starts[-1], np.int32), np.empty((3, starts[-1] + LANES), np.float32)
        lists = Lists(items, slack, starts, starts[:-1].copy())
        fill_lists(self._offers, lists)
        return lists


def _network(labels: Labels, sizes: Sizes, prices: Float64Array) -> Network:
    k = len(prices) - 1
    counts = np.bincount(labels, minlength=k)
    smallest, largest = (np.full(k, size, np.int64) for size in sizes)
    quotas = np.minimum(np.maximum(counts, smallest), largest)
    np.copyto(quotas, largest, where=prices[:k] > prices[k])
    np.copyto(quotas, smallest, where=prices[:k] < prices[k])
    excess = np.append(counts - quotas, quotas.sum() - len(labels))
    nodes = (k // DOUBLE_LANES + 1) * DOUBLE_LANES
    padded = np.zeros(nodes)
    padded[: k + 1] = prices
    search, path = np.zeros((4, nodes)), np.zeros((2, nodes), np.int64)
    return Network(padded, quotas, excess, smallest, largest, search, path)


def _price_bounds(prices: Float64Array, slots: int) -> tuple[Float32Array, Float64Array]:
    """Wide enough for float32 to add costs to them."""
    margin, least = np.abs(prices) * 2.0**-21, np.zeros(slots, np.float32)
    least[: len(prices)] = np.where(prices < -1e30, -np.inf, np.minimum(prices - margin, 1e30))
    return least, np.maximum(prices + margin, -1e30)

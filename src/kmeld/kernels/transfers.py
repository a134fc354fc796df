"""The cheapest item to move from each cluster to each other one.

A *toll* is what a move adds to the weighted cost, which no price affects. Most pairs of clusters
only ever need a lower bound on it. The others get a heap of their few cheapest items, which is
loaded when a path first uses the pair, and again, deeper, whenever it runs out.
"""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from kmeld.kernels.compiler import LANES, index, inline, routine, typed_once
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.offers import (
    RADIUS,
    RIVAL,
    TO_OTHERS,
    TO_RIVAL,
    Offers,
    rounded_down,
    weighted_cost,
    where_named,
)
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Rows
from kmeld.kernels.vectors import bits_not_above, floats, load


class Lists(NamedTuple):
    """Each cluster's items. Those that have left stay listed."""

    items: Int32Array
    slack: Float32Array  # (3, items + LANES)
    starts: Int64Array  # (k + 1,)
    ends: Int64Array  # (k,) up to the next start


class Transfers(NamedTuple):
    tolls: Float64Array  # (nodes, nodes) no item of a moves to b for less
    heap_starts: Int64Array  # (k, k)
    heap_sizes: Int32Array  # (k, k) 0 where none is loaded
    heap_depths: Int32Array  # (k, k) items asked for when it was loaded: it has room for twice that
    heap_limits: Float64Array  # (k, k) every item with a lower toll is in the heap
    keys: Float64Array  # the heaps' tolls
    items: Int32Array  # and items
    used: Int64Array  # (1,) of keys and items
    first_depth: int
    first_reach: float  # a heap's tolls span no more than this, or more in step with its depth
    unit: float  # what turns a weighted cost into one on the screen


@inline
def _append(offers: Offers, lists: Lists, item: int) -> None:
    cluster = np.uint32(offers.labels[item])
    place = np.uint64(lists.ends[cluster])
    lists.items[place] = item
    for part in range(3):
        lists.slack[part, place] = offers.slack[item, part]
    lists.ends[cluster] += 1


@typed_once
def fill_lists(offers: Offers, lists: Lists) -> None:
    offers, lists = refer(offers), refer(lists)
    for item in range(offers.labels.size):
        _append(offers, lists, item)


@routine
def _sink(keys: Float64Array, items: Int32Array, size: int, at: int, key: float, item: int) -> None:
    """Put an entry in a heap's hole, or as far below it as it belongs."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and keys[child + 1] < keys[child]
        if key <= keys[child]:
            break
        keys[at], items[at] = keys[child], items[child]
        at = child
    keys[at], items[at] = key, item


@inline
def _pop(keys: Float64Array, items: Int32Array, size: int) -> int:
    _sink(keys, items, size - 1, index(0), keys[size - 1], index(items[size - 1]))
    return size - 1


@inline
def _push(keys: Float64Array, items: Int32Array, at: int, key: float, item: int) -> None:
    while at and key < keys[(at - 1) >> 1]:
        parent = (at - 1) >> 1
        keys[at], items[at] = keys[parent], items[parent]
        at = parent
    keys[at], items[at] = key, item


@routine
def _reserve(transfers: Transfers, a: int, b: int, listed: int) -> None:
    """Find room for a pair's heap, dropping all the others if need be."""
    depth = min(max(transfers.first_depth, 2 * transfers.heap_depths[a, b]), listed)
    if transfers.used[0] + 2 * depth > transfers.keys.size:
        transfers.used[0] = 0
        for one in range(transfers.heap_sizes.shape[0]):
            for other in range(transfers.heap_sizes.shape[1]):
                transfers.heap_sizes[one, other] = transfers.heap_depths[one, other] = 0
    transfers.heap_starts[a, b], transfers.heap_depths[a, b] = transfers.used[0], depth
    transfers.used[0] += 2 * depth


@inline
def _on_screen(offers: Offers, transfers: Transfers, a: int, b: int, toll: float) -> Any:
    """A toll as slack: what an item would pay more, at the prices that it was offered."""
    return (toll + (offers.prices[b] - offers.prices[a])) * transfers.unit


@routine
def _load(rows: Rows, offers: Offers, lists: Lists, transfers: Transfers, a: int, b: int) -> None:
    """Fill a pair's heap. While it fills, keys are negated, so that the worst is on top."""
    _reserve(transfers, a, b, lists.ends[a] - lists.starts[a])
    start, depth = transfers.heap_starts[a, b], transfers.heap_depths[a, b]
    keys, items = transfers.keys[start:], transfers.items[start:]
    size, limit, too_slack = index(0), np.inf, np.inf
    reach = transfers.first_reach * max(1.0, depth / transfers.first_depth)
    # Items whose second choice is b come first, since they soon rule out nearly all the others.
    for part in range(TO_RIVAL, TO_OTHERS + 1):
        rivals, slack = lists.slack[RIVAL], lists.slack[part]
        for first in range(lists.starts[a], lists.ends[a], LANES):
            bits = bits_not_above(where_named(load(rivals, first), b, 0.0, 1.0), floats(0.0))
            bits = (bits if part == TO_RIVAL else ~bits) & (
                (1 << min(LANES, lists.ends[a] - first)) - 1
            )
            bits &= bits_not_above(load(slack, first), floats(too_slack))
            while bits:
                place = first + lowest_bit(bits)
                bits &= bits - 1
                item = index(lists.items[place])
                if slack[place] > too_slack or offers.labels[item] != a:
                    continue
                toll = weighted_cost(rows, offers.centers, item * offers.stride, b)
                toll -= weighted_cost(rows, offers.centers, item * offers.stride, a)
                if toll > limit:
                    continue
                limit = min(limit, toll + reach)
                while size and -keys[0] > limit:
                    size = _pop(keys, items, size)
                if size == depth:
                    size = _pop(keys, items, size)
                _push(keys, items, size, -toll, item)
                size += 1
                if size == depth:
                    limit = -keys[0]
                too_slack = _on_screen(offers, transfers, a, b, limit)
    for at in range(size - 1, -1, -1):
        _sink(keys, items, size, at, -keys[at], index(items[at]))
    transfers.heap_sizes[a, b], transfers.heap_limits[a, b] = size, limit


@routine
def cheapest(rows: Rows, offers: Offers, lists: Lists, transfers: Transfers, a: int, b: int) -> Any:
    """The item of a that moves to b for least, or -1. Makes the pair's toll exact."""
    keys, items = transfers.keys, transfers.items
    size = index(transfers.heap_sizes[a, b])
    start = transfers.heap_starts[a, b] if size else 0
    while size and offers.labels[items[start]] != a:
        size = _pop(keys[start:], items[start:], size)
    transfers.heap_sizes[a, b] = size
    if not size:
        _load(rows, offers, lists, transfers, a, b)
        start, size = transfers.heap_starts[a, b], transfers.heap_sizes[a, b]
    transfers.tolls[a, b] = keys[start] if size else np.inf
    return index(items[start]) if size else -1


@routine
def transfer(
    rows: Rows, offers: Offers, lists: Lists, transfers: Transfers, item: int, a: int
) -> None:
    """Put an item in cluster a, whose list must have room."""
    row, rival, nearest, second = item * offers.stride, 0, np.inf, np.inf
    own = weighted_cost(rows, offers.centers, row, a)
    for b in range(offers.prices.size):
        toll, size = weighted_cost(rows, offers.centers, row, b) - own, transfers.heap_sizes[a, b]
        transfers.tolls[a, b] = min(transfers.tolls[a, b], toll)
        gap = _on_screen(offers, transfers, a, b, toll) if b != a else np.inf
        rival = b if gap < nearest else rival
        second = min(second, max(gap, nearest))
        nearest = min(nearest, gap)
        if size and toll < transfers.heap_limits[a, b]:
            if size == 2 * transfers.heap_depths[a, b]:
                transfers.heap_sizes[a, b] = 0
            else:
                start = transfers.heap_starts[a, b]
                _push(transfers.keys[start:], transfers.items[start:], index(size), toll, item)
                transfers.heap_sizes[a, b] += 1
    offers.labels[item] = a
    offers.slack[item, RIVAL], offers.slack[item, RADIUS] = rival, np.inf
    offers.slack[item, TO_RIVAL] = rounded_down(nearest)
    offers.slack[item, TO_OTHERS] = rounded_down(second)
    _append(offers, lists, item)

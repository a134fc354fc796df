"""Bring clusters within their size limits at least cost, along shortest paths between them.

Every item is always in a cluster where its cost plus the price is least, so once the sizes fit,
the assignment is optimal. The nodes are the k clusters and the *pool*, node k, through which
clusters trade their quotas within the limits. A cluster that is dearer than the pool has the
largest quota, and one that is cheaper has the smallest.
"""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int64Array, Labels
from kmeld.kernels.compiler import index, inline, routine, typed_once
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.offers import Offers, least_lane, weighted_cost
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Rows
from kmeld.kernels.state import State, chunk_span
from kmeld.kernels.transfers import Lists, Transfers, cheapest, transfer
from kmeld.kernels.vectors import (
    DOUBLE_LANES,
    bits_not_above,
    doubles,
    load_doubles,
    maximum,
    minimum,
    store,
    where_less,
)


class Network(NamedTuple):
    """`nodes` is k + 1, rounded up to whole vectors."""

    prices: Float64Array  # (nodes,)
    quotas: Int64Array  # (k,)
    excess: Int64Array  # (k + 1,) items over the quota; for the pool, quotas over the items
    smallest: Int64Array  # (k,)
    largest: Int64Array  # (k,)
    search: Float64Array  # (4, nodes) working space
    path: Int64Array  # (2, nodes) from the far end back: each node, and the item that enters it


@inline
def _set_pool_tolls(network: Network, tolls: Float64Array, cluster: int) -> None:
    pool, quota = network.quotas.size, network.quotas[cluster]
    tolls[cluster, pool] = 0.0 if quota < network.largest[cluster] else np.inf
    tolls[pool, cluster] = 0.0 if quota > network.smallest[cluster] else np.inf


@routine
def _reprice(network: Network, reached: Float64Array, distance: float, count: int) -> None:
    """Make the shortest paths free. Most prices change little, so that they keep their digits."""
    level = 0.0 if 2 * count > network.excess.size else distance
    for node in range(network.excess.size):
        network.prices[node] += level - min(reached[node], distance)


@routine
def _shortest_path(network: Network, tolls: Float64Array, source: int) -> Any:
    """Dijkstra's search for the nearest node that is short of items. Returns the path's edges."""
    prices, nodes = network.prices, network.prices.size
    entry, frontier, parents = network.search[0], network.search[1], network.search[2]
    reached = network.search[3]
    for node in range(nodes):
        entry[node], frontier[node], reached[node] = prices[node], np.inf, np.inf
    node, distance, count = source, 0.0, 0
    while network.excess[node] >= 0:
        reached[node], entry[node], frontier[node], count = distance, np.inf, np.inf, count + 1
        nearest, price = doubles(np.inf), prices[node]
        for j in range(0, nodes, DOUBLE_LANES):
            step = load_doubles(tolls, node * nodes + j) + (load_doubles(entry, j) - price)
            through, known = maximum(step, 0.0) + distance, load_doubles(frontier, j)
            store(parents, j, where_less(through, known, node, load_doubles(parents, j)))
            known = minimum(through, known)
            store(frontier, j, known)
            nearest = minimum(known, nearest)
        distance = least_lane(nearest)
        if distance == np.inf:
            return 0
        node = 0
        while not bits_not_above(load_doubles(frontier, node), doubles(distance)):
            node += DOUBLE_LANES
        node += lowest_bit(bits_not_above(load_doubles(frontier, node), doubles(distance)))
    _reprice(network, reached, distance, count)
    edges = 0
    while node != source:
        network.path[0, edges], reached[edges] = node, tolls[index(parents[node]), node]
        node = index(parents[node])
        edges += 1
    network.path[0, edges] = source
    return edges


@routine
def _is_still_free(
    rows: Rows, offers: Offers, lists: Lists, transfers: Transfers, network: Network, edges: int
) -> bool:
    """Choose the items to move along the path. Whether their tolls are those that it assumed."""
    pool, assumed, free = network.quotas.size, network.search[3], True
    for edge in range(edges):
        a, b = network.path[0, edge + 1], network.path[0, edge]
        if max(a, b) < pool:
            network.path[1, edge] = cheapest(rows, offers, lists, transfers, a, b)
        free &= transfers.tolls[a, b] <= assumed[edge]
    return free


@routine
def _move_along(
    rows: Rows, offers: Offers, lists: Lists, transfers: Transfers, network: Network, edges: int
) -> bool:
    """Pass one item's worth of excess down the path. Whether every list still has room."""
    pool, has_room = network.quotas.size, True
    for edge in range(edges):
        a, b = network.path[0, edge + 1], network.path[0, edge]
        if max(a, b) < pool:
            transfer(rows, offers, lists, transfers, network.path[1, edge], b)
            has_room &= lists.ends[b] < lists.starts[b + 1]
        else:
            network.quotas[min(a, b)] += 1 if b == pool else -1
            _set_pool_tolls(network, transfers.tolls, min(a, b))
        network.excess[a] -= 1
        network.excess[b] += 1
    return has_room


@typed_once
def repair(
    rows: Rows, offers: Offers, lists: Lists, transfers: Transfers, network: Network, paths: int
) -> bool:
    """Work off the excess, until some list is full or about `paths` have been searched for.

    Returns False if there is no path, which limits that can be met rule out.
    """
    rows, offers, lists = refer(rows), refer(offers), refer(lists)
    transfers, network = refer(transfers), refer(network)
    excess = network.excess
    for cluster in range(network.quotas.size):
        _set_pool_tolls(network, transfers.tolls, cluster)
    paths_before = paths + 1
    while 0 < paths < paths_before:
        paths_before = paths
        for source in range(excess.size):
            if excess[source] <= 0:
                continue
            edges, paths = index(_shortest_path(network, transfers.tolls, source)), paths - 1
            if not edges:
                return False
            # Equal rows follow one another down the same path.
            while excess[source] > 0 and excess[network.path[0, 0]] < 0:
                if not _is_still_free(rows, offers, lists, transfers, network, edges):
                    break
                if not _move_along(rows, offers, lists, transfers, network, edges):
                    return True
    return True


@typed_once
def adopt_labels(rows: Rows, state: State, labels: Labels) -> int:
    """Give a run new labels and list the moves, unless they cost as much as those that it has.

    So a run never wanders among assignments that are equally good. Returns the rows moved.
    """
    rows, state = refer(rows), refer(state)
    old, moves = state.bounds.labels, state.moves
    gain, magnitude, moved = 0.0, 0.0, 0
    for row in range(labels.size if old[0] >= 0 else 0):
        if labels[row] != old[row]:
            before = weighted_cost(rows, state.centers, row, old[row])
            after = weighted_cost(rows, state.centers, row, labels[row])
            gain, magnitude = gain + (before - after), magnitude + before + after
    if old[0] >= 0 and not gain > 1e-14 * magnitude:
        return 0
    for chunk in range(moves.counts.size):
        first, size = chunk_span(state.bounds, chunk)
        count = 0
        for row in range(first, first + size):
            if labels[row] != old[row]:
                moves.rows[chunk, count], moves.left[chunk, count] = row, old[row]
                old[row] = moves.joined[chunk, count] = labels[row]
                count += 1
        moves.counts[chunk] = count
        moved += count
    return moved

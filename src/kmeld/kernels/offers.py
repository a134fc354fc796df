"""Give each row the cluster for which its weighted cost plus the cluster's price is least.

An *item* is a row of the strided sample that is being assigned: row = item * stride.
"""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array, Labels
from kmeld.kernels.compiler import LANES, index, inline, instruction, kernel
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.panels import Centers
from kmeld.kernels.rows import SCREEN_LIMIT, Rows, exact_cost, weight_of
from kmeld.kernels.screen import PADDING, panel_costs
from kmeld.kernels.state import State, chunk_span
from kmeld.kernels.vectors import (
    Definition,
    absolute,
    bits_not_above,
    floats,
    fma,
    load,
    maximum,
    minimum,
    shuffle,
    store,
    where_less,
)

RIVAL, TO_RIVAL, TO_OTHERS = range(3)
"""An item's slack: its second choice, and the least more that it would pay there and elsewhere."""
_TINY = 1e-30


class Offers(NamedTuple):
    """Prices, and what the items make of them."""

    centers: Centers  # in one group, in their order
    prices: Float64Array  # (k,)
    least_prices: Float32Array  # (slots,) on the screen, rounded down
    most_prices: Float64Array  # (k,) and up
    heaviest: float  # the weight that counts as 1 on the screen
    tolerance: float  # the relative error that is allowed of a screen cost
    stride: int
    labels: Labels  # (items,) an item keeps its label if no other is better
    slack: Float32Array  # (items, 3) see RIVAL


@instruction
def least_lane(_: Any, vector: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        least = values[0]
        while (half := least.type.count // 2) >= 1:
            low = shuffle(builder, least, least, list(range(half)))
            high = shuffle(builder, least, least, list(range(half, 2 * half)))
            least = builder.select(builder.fcmp_ordered("<", low, high), low, high)
        return builder.bitcast(least, least.type.element)

    return vector.dtype(vector), lower


@inline
def where_named(clusters: Any, cluster: Any, then: Any, otherwise: Any) -> Any:
    return where_less(absolute(clusters - cluster), 0.5, then, otherwise)


@inline
def weighted_cost(rows: Rows, centers: Centers, row: int, center: int) -> Any:
    cost = exact_cost(rows, row, centers.points[center], 1.0, centers.point_norms[center])
    return cost * weight_of(rows, row)


@inline
def _most(offers: Offers, costs: Float32Array, place: int, weight: float, center: int) -> Any:
    """No less than what a row pays at a centre, on the screen."""
    at = np.uint64(center)
    cost = costs[at // np.uint64(LANES), place, at % np.uint64(LANES)]
    if not cost < SCREEN_LIMIT / 2:
        return np.inf
    return cost * weight * (1 + 2 * offers.tolerance) + offers.most_prices[at] + _TINY


@kernel
def take_offers(
    rows: Rows,
    offers: Offers,
    gaps: Float32Array,
    listed: Int32Array,
    costs: Float32Array,
    first: int,
    last: int,
) -> None:
    """Label some items. gaps[a, b] falls to below what any item of a would pay more in b.

    `listed` (size,) and `costs` (panels, size, LANES) are working space.
    """
    centers, prices, k = offers.centers, offers.prices, offers.prices.size
    panels, block, slots = costs.shape[0], listed.size - PADDING, gaps.shape[1]
    for lane in range(LANES):
        costs[0, 0, lane] = lane
    numbers = load(costs, 0)
    for start in range(first, last, block):
        size = min(block, last - start)
        for place in range(size):
            listed[place] = (start + place) * offers.stride
        for panel in range(panels):
            panel_costs(rows, centers, panel, listed, size, offers.tolerance, costs[panel])
        for place in range(size):
            row, label = listed[place], index(offers.labels[start + place])
            weight = weight_of(rows, row) / offers.heaviest
            light = weight * (1 - 2 * offers.tolerance) if weight > _TINY else 0.0
            most, paid = _most(offers, costs, place, weight, label), np.nan
            for panel in range(panels):
                at = (panel * costs.shape[1] + place) * LANES
                least = fma(load(costs, at), light, load(offers.least_prices, panel * LANES))
                rivals = bits_not_above(least, floats(most))
                rivals &= (1 << min(LANES, k - panel * LANES)) - 1
                rivals &= ~(index(label // LANES == panel) << (label % LANES))
                while rivals:
                    rival = panel * LANES + lowest_bit(rivals)
                    rivals &= rivals - 1
                    if paid != paid:
                        paid = weighted_cost(rows, centers, row, label)
                    cost = weighted_cost(rows, centers, row, rival)
                    if cost - paid < prices[label] - prices[rival]:
                        label, paid = rival, cost
                        most = _most(offers, costs, place, weight, label)
                        rivals &= bits_not_above(least, floats(most))
            offers.labels[start + place] = label
            first_gaps = second_gaps = floats(np.inf)
            choices = numbers
            for panel in range(panels):
                at, named = (panel * costs.shape[1] + place) * LANES, numbers + panel * LANES
                gap = fma(load(costs, at), light, load(offers.least_prices, panel * LANES)) - most
                gap = where_named(named, label, np.inf, gap)
                choices = where_less(gap, first_gaps, named, choices)
                second_gaps = minimum(maximum(gap, first_gaps), second_gaps)
                first_gaps = minimum(gap, first_gaps)
                at = label * slots + panel * LANES
                store(gaps, at, minimum(gap, load(gaps, at)))
            slack, nearest = offers.slack[start + place], least_lane(first_gaps)
            choice = least_lane(where_less(nearest, first_gaps, np.inf, choices))
            slack[RIVAL], slack[TO_RIVAL] = choice, nearest
            slack[TO_OTHERS] = least_lane(where_named(choices, choice, second_gaps, first_gaps))


@kernel
def adopt_labels(rows: Rows, state: State, labels: Labels) -> int:
    """Give a run new labels and list the moves, unless they cost as much as those that it has.

    So a run never wanders among assignments that are equally good. Returns the rows moved.
    """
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
                moves.rows[chunk, count], moves.others[chunk, count] = row, old[row]
                old[row] = labels[row]
                count += 1
        moves.counts[chunk] = count
        moved += count
    return moved

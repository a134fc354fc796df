"""Give each row the cluster for which its weighted cost plus the cluster's price is least.

An *item* is a row of the strided sample that is being assigned: row = item * stride.
"""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array, Labels
from kmeld.kernels.compiler import LANES, index, inline, instruction, typed_once
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.panels import Centers
from kmeld.kernels.references import refer
from kmeld.kernels.rows import SCREEN_LIMIT, Rows, exact_cost, weight_of
from kmeld.kernels.scan import PADDING
from kmeld.kernels.screen import panel_costs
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

RIVAL, TO_RIVAL, TO_OTHERS, RADIUS = range(4)
"""An item's slack, on the screen: its second choice, the least more that it would pay there and
anywhere else, and the most that its own centre is away."""
_TINY = 1e-30
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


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
    slack: Float32Array  # (items, 4) see RIVAL


class Changes(NamedTuple):
    """What has happened, on the screen, since the items' slack was worked out."""

    drift: Float64Array  # (k,) how far each centre has moved
    most_drift: float
    premiums: Float64Array  # (k,) each old price, less the lowest
    rises: Float64Array  # (k,) each price's rise, less the smallest
    margin: float  # an item with more slack left than this is not looked at; infinite at first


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
def rounded_down(gap: Any) -> Any:
    """So that it is still a lower bound as a float32."""
    return min(gap, SCREEN_LIMIT) * (1 - 1e-6 if gap > 0 else 1 + 1e-6) - _TINY


@inline
def _gap_left(
    changes: Changes, manhattan: bool, label: int, weight: float, radius: float, gap: float
) -> Any:
    """A lower bound on what has become of a gap, by the triangle inequality."""
    drift, most, gap = changes.drift[label], changes.most_drift, min(gap, SCREEN_LIMIT)
    if manhattan:
        loss = weight * (drift + most)
    else:
        # A cost falls faster the farther off its centre, but a wider gap more than makes up for it.
        away = np.sqrt(weight * (weight * radius * radius + gap + changes.premiums[label]))
        loss = weight * drift * (2 * radius + drift) + 2 * most * max(away, weight * most)
    return rounded_down(gap - (loss + changes.rises[label]) * (1 + 1e-6))


@inline
def _stays_put(rows: Rows, offers: Offers, changes: Changes, gaps: Float32Array, item: int) -> bool:
    """Whether an item has slack to spare after the changes. If so, they are taken off it."""
    slack, label, manhattan = offers.slack[item], offers.labels[item], rows.frame.manhattan
    weight, radius = weight_of(rows, item * offers.stride) / offers.heaviest, slack[RADIUS]
    if not (slack[TO_RIVAL] > changes.margin and radius < SCREEN_LIMIT):
        return False
    to_rival = _gap_left(changes, manhattan, label, weight, radius, slack[TO_RIVAL])
    if not to_rival > changes.margin:
        return False
    to_others = _gap_left(changes, manhattan, label, weight, radius, slack[TO_OTHERS])
    slack[TO_RIVAL], slack[TO_OTHERS] = to_rival, to_others
    slack[RADIUS] = (radius + changes.drift[label]) * (1 + 1e-6)
    rival = index(slack[RIVAL])
    gaps[label, rival] = min(gaps[label, rival], slack[TO_RIVAL])
    gaps[label, label] = min(gaps[label, label], slack[TO_OTHERS])
    return True


@inline
def _most_cost(offers: Offers, costs: Float32Array, place: int, center: int) -> Any:
    at = np.uint64(center)
    cost = costs[at // np.uint64(LANES), place, at % np.uint64(LANES)]
    return cost * (1 + 2 * offers.tolerance) + _TINY if cost < SCREEN_LIMIT / 2 else np.inf


@inline
def _most_paid(offers: Offers, costs: Float32Array, place: int, weight: float, center: int) -> Any:
    return _most_cost(offers, costs, place, center) * weight + offers.most_prices[center] + _TINY


@inline
def _least_paid(offers: Offers, costs: Float32Array, place: int, weight: float, panel: int) -> Any:
    light = weight * (1 - 2 * offers.tolerance) if weight > _TINY else 0.0
    lanes = load(costs, (panel * costs.shape[1] + place) * LANES)
    return fma(lanes, light, load(offers.least_prices, panel * LANES))


@inline
def _choose(
    rows: Rows, offers: Offers, costs: Float32Array, place: int, item: int, weight: float
) -> int:
    """An item's best cluster. Those that the screen cannot rule out are measured exactly."""
    row, label, prices = item * offers.stride, index(offers.labels[item]), offers.prices
    most, own = floats(_most_paid(offers, costs, place, weight, label)), -1.0
    for panel in range(costs.shape[0]):
        least = _least_paid(offers, costs, place, weight, panel)
        rivals = bits_not_above(least, most) & ((1 << min(LANES, prices.size - panel * LANES)) - 1)
        rivals &= ~(index(label // LANES == panel) << (label % LANES))
        while rivals:
            rival = panel * LANES + lowest_bit(rivals)
            rivals &= rivals - 1
            if own < 0:
                own = weighted_cost(rows, offers.centers, row, label)
            cost = weighted_cost(rows, offers.centers, row, rival)
            if cost - own < prices[label] - prices[rival]:
                label, own = rival, cost
                most = floats(_most_paid(offers, costs, place, weight, label))
                rivals &= bits_not_above(least, most)
    return label


@inline
def _note_slack(
    offers: Offers, costs: Float32Array, place: int, item: int, weight: float, gaps: Float32Array
) -> None:
    label = index(offers.labels[item])
    most = _most_paid(offers, costs, place, weight, label)
    first_gaps = second_gaps = floats(np.inf)
    choices = load(_LANE_NUMBERS, 0)
    for panel in range(costs.shape[0]):
        named, at = load(_LANE_NUMBERS, 0) + panel * LANES, label * gaps.shape[1] + panel * LANES
        gap = _least_paid(offers, costs, place, weight, panel) - most
        gap = where_named(named, label, np.inf, gap)
        choices = where_less(gap, first_gaps, named, choices)
        second_gaps = minimum(maximum(gap, first_gaps), second_gaps)
        first_gaps = minimum(gap, first_gaps)
        store(gaps, at, minimum(gap, load(gaps, at)))
    slack, nearest = offers.slack[item], least_lane(first_gaps)
    choice = least_lane(where_less(nearest, first_gaps, np.inf, choices))
    slack[RIVAL], slack[TO_RIVAL] = choice, nearest
    slack[TO_OTHERS] = least_lane(where_named(choices, choice, second_gaps, first_gaps))


@typed_once
def take_offers(
    rows: Rows,
    offers: Offers,
    changes: Changes,
    gaps: Float32Array,
    listed: Int32Array,
    costs: Float32Array,
    first: int,
    last: int,
) -> None:
    """Label some items. `listed` (size,) and `costs` (panels, size, LANES) are working space.

    An item of a would pay more in b by at least the lesser of gaps[a, b] and gaps[a, a].
    """
    rows, offers, changes = refer(rows), refer(offers), refer(changes)
    while first < last:
        size = 0
        while first < last and size < listed.size - PADDING:
            listed[size] = first * offers.stride
            size += not (changes.margin < np.inf and _stays_put(rows, offers, changes, gaps, first))
            first += 1
        for panel in range(costs.shape[0] if size else 0):
            panel_costs(rows, offers.centers, panel, listed, size, offers.tolerance, costs[panel])
        for place in range(size):
            item = listed[place] // offers.stride if offers.stride > 1 else index(listed[place])
            weight = weight_of(rows, listed[place]) / offers.heaviest
            label = _choose(rows, offers, costs, place, item, weight)
            offers.labels[item], cost = label, _most_cost(offers, costs, place, label)
            offers.slack[item, RADIUS] = cost if rows.frame.manhattan else np.sqrt(cost)
            _note_slack(offers, costs, place, item, weight, gaps)

"""Ward's method on centres: join the pair that raises the cost least, again and again."""

import numpy as np

from kmeld.arrays import BoolArray, Float64Array, Int64Array
from kmeld.kernels.compiler import kernel
from kmeld.kernels.panels import point_cost


@kernel
def join_cheapest(
    points: Float64Array,
    weights: Float64Array,
    alive: BoolArray,
    joins: int,
    partners: Int64Array,
    losses: Float64Array,
) -> None:
    """One of each joined pair moves to their mean, and the other stops being alive.

    `partners` must start as all -1, and `losses` as infinite.
    """
    k = alive.size
    for _ in range(joins):
        cheapest = -1
        for one in range(k):
            if not alive[one]:
                continue
            # Joining two centres never makes them cheaper for a third, so most partners stand.
            if partners[one] < 0:
                losses[one] = np.inf
                for other in range(k):
                    if alive[other] and other != one:
                        share = weights[one] * weights[other] / (weights[one] + weights[other])
                        loss = share * point_cost(points[one], points[other], 1.0, False)
                        if loss < losses[one] or partners[one] < 0:
                            losses[one], partners[one] = loss, other
            if cheapest < 0 or losses[one] < losses[cheapest]:
                cheapest = one
        kept = partners[cheapest]
        share = weights[cheapest] / (weights[cheapest] + weights[kept])
        for j in range(points.shape[1]):
            points[kept, j] += share * (points[cheapest, j] - points[kept, j])
        weights[kept] += weights[cheapest]
        alive[cheapest] = False
        for one in range(k):
            if one == kept or partners[one] == kept or partners[one] == cheapest:
                partners[one] = -1

"""Find the elbow in a curve of cost against k."""

import math
from collections.abc import Mapping, Sequence

LOOK_AHEAD = 4
PROBES = (6, 9, 13, 18, 25, 36, 50, 70, 100, 140, 200)


def elbow_merits(costs: Mapping[int, float], candidates: Sequence[int]) -> dict[int, float]:
    def drop(k: int) -> float:
        return math.log(max(costs[k - 1], 1e-300) / max(costs[k], 1e-300)) if k in costs else 0

    return {
        k: drop(k) / max(1e-9, *(drop(k + i) for i in range(1, LOOK_AHEAD + 1)))
        for k in candidates
        if k in costs
    }


def probes_beyond(top: int, most: int) -> list[int]:
    return [k for k in PROBES if 1.2 * top < k <= most]


def reach_of_groups(costs: Mapping[int, float], top: int, probes: Sequence[int]) -> int:
    return top

"""Find the elbow in a curve of cost against k."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kmeld.analysis.structure import Dip, each_is_apart, is_separate

LOOK_AHEAD = 4
SHARPEST = 100.0
FINER_SHARPNESS = 1.3
FINER_TRIED = 4
REAL_SHARPNESS = 1.75
CLEAR_LEAD = 1.4
PROBES = (6, 9, 13, 18, 25, 36, 50, 70, 100, 140)
FLATTENING = 1.35


class Ranking(NamedTuple):
    pick: int
    runner_up: int | None
    is_clear: bool
    merits: Mapping[int, float]  # of each candidate


def sharpness(costs: Mapping[int, float], k: int) -> float:
    """The fall in log cost on reaching k, over the largest of the next few falls.

    Looking a fixed distance ahead makes this the same wherever the sweep ends.
    """
    floor = 1e-12 * costs[1] or 1.0

    def fall(k: int) -> float:
        return math.log(max(costs[k - 1], floor) / max(costs[k], floor)) if k in costs else 0.0

    later = max(fall(k + step) for step in range(1, LOOK_AHEAD + 1))
    return min(max(fall(k), 0.0) / max(later, 1e-9), SHARPEST)


def rank_elbows(
    costs: Mapping[int, float], candidates: Iterable[int], dips_at: Callable[[int], list[Dip]]
) -> Ranking:
    """The sharpest elbow, unless a later one has clusters that all stand apart.

    Groups often come in families, and the sharpest elbow is then at the number of families.
    """
    merits = {k: sharpness(costs, k) for k in candidates}
    sharpest, *others = sorted(merits, key=lambda k: -merits[k])
    if not others:
        return Ranking(sharpest, None, True, merits)
    finer = [k for k in others if k > sharpest and merits[k] > FINER_SHARPNESS][:FINER_TRIED]
    for k in sorted(finer, reverse=True):
        if each_is_apart(dips_at(k)):
            return Ranking(k, sharpest, CLEAR_LEAD * merits[k] >= merits[sharpest], merits)
    is_clear = merits[sharpest] >= CLEAR_LEAD * max(merits[others[0]], FINER_SHARPNESS)
    simplest = min(k for k in merits if CLEAR_LEAD * merits[k] >= merits[sharpest])
    if simplest < sharpest and not is_separate(dips_at(sharpest)):
        # Among many k, one is the sharpest by chance alone, and another seed would find another.
        return Ranking(simplest, sharpest, False, merits)
    runner_up = others[0]
    if merits[runner_up] < REAL_SHARPNESS:
        # The other elbows are noise. Take the better neighbour, by Calinski and Harabasz's ratio.
        beside = [k for k in others if abs(k - sharpest) == 1 and costs[k] > 0]
        runner_up = max(
            beside, key=lambda k: (costs[1] / costs[k] - 1) / (k - 1), default=runner_up
        )
    return Ranking(sharpest, runner_up, is_clear, merits)


def probes_beyond(top: int, most: int) -> list[int]:
    return [k for k in PROBES if 1.25 * top < k <= most]


def reach_of_groups(costs: Mapping[int, float], top: int, probes: Sequence[int]) -> int:
    """How far to sweep. On log scales, cost falls steadily until the groups run out."""
    marks = [k for k in (top, *probes) if costs.get(k, 0) > 0]
    slopes = [math.log(costs[a] / costs[b]) / math.log(b / a) for a, b in pairwise(marks)]
    for place in reversed(range(len(slopes) - 1)):
        if slopes[place] > FLATTENING * max(slopes[place + 1 :]):
            return math.ceil(1.15 * marks[place + 1])
    return top

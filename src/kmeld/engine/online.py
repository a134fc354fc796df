"""k-means on a stream with no end, from a weighted sample of all that has gone by."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kmeld.arrays import Float64Array, Matrix
from kmeld.engine.blocks.fit import SAMPLED_PER_CLUSTER, stacked
from kmeld.engine.distances import all_distances
from kmeld.engine.problem import Problem, Solution
from kmeld.engine.sampling import weighted_sample
from kmeld.engine.settings import Settings

KEPT_ROWS = 16_000
_KEPT_CELLS = 4_000_000
_STEPS = 10
_WORSE = 1.05
"""A rise in the mean cost by this factor suggests a new group, which only a search finds."""


@dataclass(frozen=True)
class Digest:
    """Rows that stand for the stream so far, and how things stood at the last search."""

    matrix: Matrix
    weights: Float64Array
    searched_weight: float = 0.0
    searched_cost: float = 0.0  # for each unit of weight


def absorb(
    digest: Digest | None,
    centers: Float64Array | None,
    batch: Digest,
    k: int,
    settings: Settings,
) -> tuple[Digest, Solution]:
    """Take in a batch. Clusters keep their numbers from `centers`."""
    parts = [batch] if digest is None else [digest, batch]
    matrix = stacked([part.matrix for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    width = max(matrix.size // len(weights), 1)
    size = max(min(KEPT_ROWS, _KEPT_CELLS // width), SAMPLED_PER_CLUSTER * k)
    if len(weights) > 2 * size:
        rows, weights = weighted_sample(matrix, size, settings.seed + len(weights), weights)
        matrix = matrix[rows]
    digest, total = replace(parts[0], matrix=matrix, weights=weights), weights.sum()

    followed = None
    if centers is not None:
        onward = replace(settings, init=centers, max_iter=min(settings.max_iter, _STEPS))
        followed = Problem(matrix, onward, weights).solve(k)
        is_due = total >= 2 * digest.searched_weight
        if settings.is_textbook or not (
            is_due or followed.cost > _WORSE * digest.searched_cost * total
        ):
            return digest, followed
    found = Problem(matrix, settings, weights).solve(k)
    if followed is not None:
        found = followed if followed.cost <= found.cost else _numbered_as(followed, found, settings)
    return replace(digest, searched_weight=total, searched_cost=found.cost / total), found


def _numbered_as(old: Solution, new: Solution, settings: Settings) -> Solution:
    from scipy.optimize import linear_sum_assignment

    order = linear_sum_assignment(all_distances(old.centers, new.centers, settings.metric))[1]
    labels = np.argsort(order).astype(np.int32)[new.labels]
    return replace(new, centers=new.centers[order], labels=labels)

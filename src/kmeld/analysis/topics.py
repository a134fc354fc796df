"""Choose k for documents, whose cost curve has no elbow, by which k gives repeatable clusters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from kmeld.analysis.agreement import adjusted_rand_index, cross_table
from kmeld.analysis.elbow import Ranking
from kmeld.analysis.ladder import Ladder
from kmeld.analysis.projection import leading_components
from kmeld.analysis.samples import as_points
from kmeld.arrays import Float64Array, Labels, Matrix
from kmeld.engine.distances import nearest
from kmeld.engine.settings import Settings

DIMENSIONS = 40
HALVES = 8
AS_STABLE = 0.04


def rank_by_stability(
    matrix: Matrix,
    weights: Float64Array | None,
    settings: Settings,
    candidates: Sequence[int],
    progress: Callable[[int, int], None],
) -> tuple[Ranking, dict[int, Labels]]:
    """The largest k that is about as stable as any, and a labelling of all rows for each k.

    Stability is the mean ARI between fits to random halves. Merged topics are stable too, hence
    the largest. The fits are made in the leading principal components, which is far quicker.
    """
    n = matrix.shape[0]
    weights = np.ones(n) if weights is None else weights
    count = min(DIMENSIONS, max(n // 4, 2))
    points = leading_components(as_points(matrix, "cosine"), weights, count, settings.seed)
    points = as_points(points, "cosine")
    settings = replace(settings, metric="euclidean")
    random = np.random.default_rng(settings.seed)
    counted = np.flatnonzero(weights)
    labels: dict[int, list[Labels]] = {k: [] for k in range(2, max(candidates) + 1)}
    for done in range(1, HALVES + 1):
        half = random.choice(counted, (len(counted) + 1) // 2, replace=False)
        ladder = Ladder(points[half], weights[half], settings)
        reachable = ladder.n_distinct
        for k in range(2, min(max(labels), reachable) + 1):
            ladder.climb(k)
        for k, found in labels.items():
            found.append(nearest(points, ladder.fits[min(k, reachable)].centers, "euclidean"))
        progress(done, HALVES)

    agreement = {k: _agreement(found) for k, found in labels.items()}
    # A k that the halves could not reach only repeats a smaller one.
    merits = {
        k: float(agreement[k].mean()) * all(each.max() + 1 == k for each in labels[k])
        for k in candidates
    }
    pick = max(k for k in merits if merits[k] >= max(merits.values()) - AS_STABLE)
    if merits[pick] <= 0:
        pick = min(merits)
    runner_up = max(merits.keys() - {pick}, key=merits.__getitem__, default=None)
    central = {k: found[int(agreement[k].argmax())] for k, found in labels.items()}
    # Never clear: a wide lead in stability was found to be no likelier to give the topic count.
    return Ranking(pick, runner_up, False, merits), central


def _agreement(labellings: Sequence[Labels]) -> Float64Array:
    """Each labelling's mean ARI with the others."""
    totals = np.zeros(len(labellings))
    for a, b in combinations(range(len(labellings)), 2):
        totals[[a, b]] += adjusted_rand_index(cross_table(labellings[a], labellings[b]))
    return totals / (len(labellings) - 1)

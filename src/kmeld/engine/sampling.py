"""Weighted samples that stand in for all the rows, rare far groups included."""

import numpy as np

from kmeld.arrays import Float64Array, Int64Array, Matrix
from kmeld.engine.distances import label, measure
from kmeld.engine.intake import NO_FLOATS
from kmeld.engine.rowset import RowSet
from kmeld.engine.starts import plus_plus_rows

_LANDMARKS = 16
_LANDMARK_SAMPLE = 1024


def weighted_sample(
    matrix: Matrix, size: int, seed: int, weights: Float64Array | None = None
) -> tuple[Int64Array, Float64Array]:
    """About `size` row numbers, rising, with weights that make sums over them unbiased."""
    rows = RowSet.of(matrix, "euclidean")
    rows = rows.weighted(NO_FLOATS if weights is None else np.array(weights, np.float64))
    if len(rows) <= size:
        return np.arange(len(rows)), rows.weights
    random = np.random.default_rng(seed)
    # The input's order may have a rhythm, which evenly spaced draws would fall in with.
    shuffled = random.permutation(len(rows))
    odds = importance(rows, random)[shuffled]
    drawn, sample_weights = draw_evenly(odds, rows.weights[shuffled], size, random)
    order = np.argsort(shuffled[drawn])
    return shuffled[drawn][order], sample_weights[order]


def sample_rows(rows: RowSet, size: int, random: np.random.Generator) -> RowSet:
    """A drawn sample of merged rows; the rows themselves if they are not many more than `size`."""
    if len(rows) <= 1.5 * size:
        return rows
    return rows.take(*draw_evenly(importance(rows, random), rows.weights, size, random)).drawn()


def seeding_sample(rows: RowSet, k: int, random: np.random.Generator) -> RowSet:
    """Enough rows for k-means++ to choose k from."""
    return sample_rows(rows, max(4096, 32 * k), random)


def importance(rows: RowSet, random: np.random.Generator) -> Float64Array:
    """Odds for each row, from its weight and its cost to the nearest of a few landmarks."""
    weights = rows.weights
    few = rows.take(*draw_evenly(weights, weights, _LANDMARK_SAMPLE, random)).drawn()
    landmarks = few.points(plus_plus_rows(few, _LANDMARKS, 1, random)[0])
    labels = label(rows, landmarks)
    costs = measure(rows, landmarks, labels)[:, 0]
    masses = np.bincount(labels, weights)
    evenly = np.divide(1, masses * np.count_nonzero(masses), out=masses, where=masses > 0)
    costs *= 0.3 / ((costs * weights).sum() or 1.0)
    odds: Float64Array = (costs + (0.1 * evenly + 0.6 / weights.sum())[labels]) * weights
    return odds


def draw_evenly(
    odds: Float64Array, weights: Float64Array, size: int, random: np.random.Generator
) -> tuple[Int64Array, Float64Array]:
    """Draw at even spaces along the summed odds. A row whose odds exceed a space is certain."""
    if np.count_nonzero(odds) <= size:
        return np.flatnonzero(odds), weights[odds > 0]
    chances = odds * (size / odds.sum())
    for _ in range(4):  # What certain rows cannot use goes to the others.
        np.minimum(chances, 1.0, out=chances)
        certain = np.count_nonzero(chances == 1)
        if not certain or (used := chances.sum()) > 0.98 * size:
            break
        chances *= (size - certain) / max(used - certain, 1e-300)
    np.minimum(chances, 1.0, out=chances)
    reach = np.cumsum(chances)
    drawn = np.searchsorted(reach, np.arange(random.random(), reach[-1]))
    drawn = drawn[np.diff(drawn, prepend=-1) > 0]
    return drawn, weights[drawn] / chances[drawn]

"""Find places that disagree with their neighbours, and the swaps that would mend them.

The distance between two places is 1 less the correlation of their columns. A place's misfit is
its mean distance to its neighbours. A swap scores the smaller of its two places' falls in misfit.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kmeld.analysis.places.likeness import correlation_distances
from kmeld.arrays import Float32Array, FloatArray, Int64Array, Matrix

MOST_PLACES = 5_000
_MOST_TRIES = 12
_LEAST_SCORE = 0.02
_BLOCKS = 64
_RESAMPLES = 200


class Swap(NamedTuple):
    one: int
    other: int
    score: float
    before: tuple[float, float]  # each place's mean correlation with its neighbours
    after: tuple[float, float]


class Misplaced(NamedTuple):
    swaps: list[Swap]
    misfits: list[int]  # places that no swap mends, the worst first


def find_misplaced(columns: Float32Array, borders: Matrix) -> Misplaced:
    """`columns` come from `unit_columns`; `borders` is a sparse, symmetric 0/1 matrix of places."""
    places = np.flatnonzero(columns.any(axis=1))
    places = places[borders[places][:, places].sum(axis=1) > 0]  # Islands tell us nothing.
    if not 8 <= len(places) <= MOST_PLACES or columns.shape[1] < 10:
        return Misplaced([], [])
    borders = sparse.csr_array(borders[places][:, places], dtype=np.float32)
    distances = correlation_distances(columns[places])
    if not _has_spatial_pattern(distances, borders):
        return Misplaced([], [])

    swaps = []
    scores = swap_scores(distances, borders)
    settled = np.zeros(len(places), bool)
    for _ in range(_MOST_TRIES):
        scores[settled] = scores[:, settled] = -np.inf
        pair = np.array(np.unravel_index(scores.argmax(), scores.shape))
        score = float(scores[*pair])
        if score < _LEAST_SCORE:
            break
        order = np.arange(len(places))
        order[pair] = pair[::-1]
        # The best of many pairs is high by luck alone, so the bar rises with their number.
        bar = np.sqrt(2 * np.log(scores.size))
        scores[*pair] = scores[*pair[::-1]] = -np.inf
        if score < bar * _resampled_spread(columns, places, borders, pair):
            continue
        if score < 1.5 * scores[pair].max():
            settled[pair] = True  # One of the two would do as well with another partner.
            continue
        mended = distances[np.ix_(order, order)]
        rivals = swap_scores(mended, borders)
        if score < 3 * np.quantile(rivals.max(axis=1), 0.8):
            break  # Swaps this good are on offer all over the map.
        before = 1 - _misfits(distances, borders)[pair]
        after = 1 - _misfits(mended, borders)[pair[::-1]]
        one, other = places[pair].tolist()
        swaps.append(Swap(one, other, score, tuple(before.tolist()), tuple(after.tolist())))
        distances, scores, places = mended, rivals, places[order]
        settled[pair] = True
    return Misplaced(swaps, places[_outliers(distances, borders)].tolist())


def swap_scores(distances: FloatArray, borders: Matrix) -> FloatArray:
    """(places, places) the score of every swap."""
    degrees = borders.sum(axis=1)
    # totals[j, i] is place i's distance to the neighbours of j. If i is one of them, it gives
    # way to j in the swap.
    totals = borders @ distances
    ends = borders.nonzero()
    totals[ends] += distances[ends]
    totals /= degrees[:, None]
    gains = np.subtract(_misfits(distances, borders), totals, out=totals)
    scores = np.minimum(gains, gains.T)
    np.fill_diagonal(scores, -np.inf)
    return np.asarray(scores)


def _misfits(distances: FloatArray, borders: Matrix) -> FloatArray:
    return np.asarray(borders.multiply(distances).sum(axis=1) / borders.sum(axis=1))


def _has_spatial_pattern(distances: FloatArray, borders: Matrix) -> bool:
    """Whether neighbours are more alike than other pairs, by five standard errors."""
    # Some places are like every other, wherever they lie. Double centring takes that out.
    n = len(distances)
    means = distances.sum(axis=1) / (n - 2)
    residuals = distances - means - means[:, None] + means.sum() / (n - 1)
    np.fill_diagonal(residuals, 0)
    return bool(
        residuals[borders.nonzero()].mean() < -5 * residuals.std() / np.sqrt(borders.nnz / 2)
    )


def _resampled_spread(
    columns: Float32Array, places: Int64Array, borders: Matrix, pair: Int64Array
) -> float:
    """The standard deviation of a swap's score over bootstrap samples of blocks of rows."""
    near = np.union1d(pair, borders[pair].indices)
    local_borders, (one, other) = borders[near][:, near], np.searchsorted(near, pair)
    blocks = np.array_split(columns[places[near]], min(_BLOCKS, columns.shape[1]), axis=1)
    products = np.array([block @ block.T for block in blocks])
    draws = np.random.default_rng(0).exponential(size=(_RESAMPLES, len(blocks)))
    sums = np.tensordot(draws, products, axes=1)
    lengths = np.sqrt(np.diagonal(sums, axis1=1, axis2=2))
    distances = 1 - sums / lengths[:, None, :] / lengths[:, :, None]
    around = local_borders.toarray()
    gains = []
    for place, target in ((one, other), (other, one)):
        there = around[target].copy()
        there[[place, target]] = there[[target, place]]
        gains.append(
            distances[:, place] @ (around[place] / around[place].sum() - there / there.sum())
        )
    return float(np.minimum(*gains).std())


def _outliers(distances: FloatArray, borders: Matrix) -> Int64Array:
    """Places that are unusually far from their neighbours, and nearer to many other places."""
    misfits = _misfits(distances, borders)
    typical = np.median(misfits)
    spread = 1.48 * np.median(np.abs(misfits - typical))
    odd = np.flatnonzero(misfits > typical + max(4 * spread, 0.1))
    odd = odd[misfits[odd] > np.quantile(distances[odd], 0.25, axis=1)] if len(odd) else odd
    worst_first = odd[np.argsort(-misfits[odd])]
    # A wrong place raises its neighbours' misfits too: name only the worst of each patch.
    nearby = borders[worst_first][:, worst_first].toarray()
    return np.asarray(worst_first[~np.tril(nearby).any(axis=1)])

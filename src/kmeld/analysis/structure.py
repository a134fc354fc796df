"""Whether clusters are separate groups or slices of a continuum.

Between separate groups the rows thin out. So look along the line between each two neighbouring
centres for a dip: a stretch that holds fewer rows than either end.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kmeld.analysis.samples import Sample, as_points, cluster_means, dense, squared_lengths
from kmeld.arrays import BoolArray, Float64Array, Int64Array
from kmeld.engine.settings import MetricName

REACH = 0.22  # of a count, as a part of the distance between the two centres
MIDDLES = (0.4, 0.5, 0.6)
LEAST_EVIDENCE = 2.0  # standard errors
SHALLOWEST = 0.85  # rows in the middles for each row at the ends
LEAST_EVIDENCE_EACH = 1.0
TESTED_ROWS = 5000
MOST_CLUSTERS = 150
MOST_RATINGS = 11
DENSE_COLUMNS = 1000


class Dip(NamedTuple):
    """Smoothed counts of rows on the line between two centres."""

    end: float  # at the emptier centre
    middle: float
    variance: float  # of their difference

    @property
    def evidence(self) -> float:
        return (self.end - self.middle) / math.sqrt(self.variance or 1)


def is_separate(dips: list[Dip]) -> bool:
    if not dips:
        return False
    pooled = Dip(*np.sum(dips, axis=0))
    if not pooled.evidence > LEAST_EVIDENCE:
        return False
    # Among few rows k-means finds chance gaps, so the dips must be deeper than a count's own noise.
    shallowest = min(SHALLOWEST, 1 - math.sqrt(len(dips) / pooled.end))
    return bool(pooled.middle < shallowest * pooled.end)


def each_is_apart(dips: list[Dip]) -> bool:
    """Whether there is some sign of a dip between every two neighbours."""
    return all(dip.evidence > LEAST_EVIDENCE_EACH for dip in dips)


def find_dips(sample: Sample, metric: MetricName, seed: int) -> list[Dip]:
    """A dip for each of the k - 1 shortest lines that join all the centres."""
    matrix = sample.matrix
    if matrix.shape[1] <= DENSE_COLUMNS:
        matrix = _spread_over_steps(dense(matrix), np.random.default_rng(seed))
    points = as_points(matrix, metric)
    if not sparse.issparse(points):
        points = points - points.mean(axis=0)
    present, labels = np.unique(sample.labels, return_inverse=True)
    centers = cluster_means(points, labels.astype(np.int32), sample.weights, len(present))
    weights = sample.weights
    if len(centers) > MOST_CLUSTERS:
        # One neighbourhood stands for all, since the work grows with the square of k.
        kept = np.argsort(squared_lengths(centers - centers[0]))[:MOST_CLUSTERS]
        kept, rows = np.sort(kept), np.flatnonzero(np.isin(labels, kept))
        centers, labels = centers[kept], np.searchsorted(kept, labels[rows])
        points, weights = points[rows], weights[rows]
    cloud = _Cloud(
        squared_lengths(points), points @ centers.T, centers @ centers.T, labels, weights
    )
    lengths = np.diag(cloud.among)
    gaps = lengths + lengths[:, None] - 2 * cloud.among
    return [cloud.dip(a, b) for a, b in spanning_tree(gaps) if gaps[a, b] > 0]


class _Cloud(NamedTuple):
    """Dot products, which are all that the test needs, whether rows are dense or sparse."""

    squares: Float64Array  # (n,) row with itself
    products: Float64Array  # (n, k) row with centre
    among: Float64Array  # (k, k) centre with centre
    labels: Int64Array
    weights: Float64Array

    def dip(self, a: int, b: int) -> Dip:
        inside = self._in_tube(a, b)
        positions = np.where(self.labels == b, 1 - self._positions(b, a), self._positions(a, b))
        positions, weights = positions[inside], self.weights[inside]
        if not len(weights):
            return Dip(0, 0, 0)
        # In units of rows seen: a heavy row is no more evidence than a light one.
        weights = weights * weights.sum() / (weights @ weights)

        def near(position: float) -> Float64Array:
            closeness = np.maximum(1 - np.abs(positions - position) / REACH, 0)
            return np.asarray(weights * closeness)

        end, middle = min(near(0), near(1), key=np.sum), min(map(near, MIDDLES), key=np.sum)
        return Dip(end.sum(), middle.sum(), np.sum((end - middle) ** 2))

    def _in_tube(self, a: int, b: int) -> BoolArray:
        """Rows that, slid along the line to its middle, would be on the border of a and b.

        The two clusters alone would not do: together they have a waist, even in even noise.
        """
        among = self.among
        along = among[b] - among[a]
        to_middle = (among[b, b] - among[a, a]) / 2 - (self.products[:, b] - self.products[:, a])
        slides, lengths = to_middle / (along[b] - along[a]), np.diag(among)

        def gaps_to(center: int | Int64Array) -> Float64Array:
            products = self.products[np.arange(len(slides)), center]
            return np.asarray(lengths[center] - 2 * (products + slides * along[center]))

        # Most rows stay nearer to their own centre, and need be compared with no other.
        inside = (gaps_to(a) <= gaps_to(self.labels)) | (self.labels == b)
        slid = self.products[inside] + np.outer(slides[inside], along)
        inside[inside] = np.isin((lengths - 2 * slid).argmin(axis=1), (a, b))
        return np.asarray(inside)

    def _positions(self, a: int, b: int) -> Float64Array:
        """Each row's place from centre a (0) to b (1).

        A member of a is first taken out of a's mean. With many columns and few rows, its own pull
        on the centre would pass for a gap.
        """
        rest = self.weights @ (self.labels == a) - self.weights
        pull = (self.labels == a) * self.weights / np.where(rest > 0, rest, np.inf)
        xa, xb = self.products[:, a], self.products[:, b]
        aa = (1 + pull) ** 2 * self.among[a, a] - 2 * pull * (1 + pull) * xa
        aa += pull**2 * self.squares
        ab = (1 + pull) * self.among[a, b] - pull * xb
        xa = (1 + pull) * xa - pull * self.squares
        length = aa + self.among[b, b] - 2 * ab
        return np.asarray((xb - xa - ab + aa) / np.where(length > 0, length, np.inf))


def _spread_over_steps(matrix: Float64Array, rng: np.random.Generator) -> Float64Array:
    """Spread each value over its step, so that the gap between ratings 3 and 4 is no dip."""
    spread = matrix.copy()
    for column in spread.T:
        levels, level = np.unique(column, return_inverse=True)
        steps = np.diff(levels)
        if 2 < len(levels) <= MOST_RATINGS and steps.max() < 3 * np.median(steps):
            # People shun some ratings, which is no sign of groups unless the columns agree on it.
            order = np.argsort(level + rng.random(len(level)))
            column[order] = np.sort(rng.normal(column.mean(), column.std(), len(column)))
        elif len(levels) > 1:
            below, above = np.append(steps[0], steps), np.append(steps, steps[-1])
            # A gap much wider than the step on the other side is real, and stays open.
            below, above = np.minimum(below, 2 * above), np.minimum(above, 2 * below)
            column += rng.uniform(-below[level], above[level]) / 2
    return spread


def spanning_tree(gaps: Float64Array) -> list[tuple[int, int]]:
    """The shortest lines that join everything, by Prim's method."""
    nearest, source = gaps[0].copy(), np.zeros(len(gaps), dtype=int)
    outside = np.arange(len(gaps)) > 0
    edges = []
    while outside.any():
        joined = int(np.where(outside, nearest, np.inf).argmin())
        edges.append((int(source[joined]), joined))
        outside[joined] = False
        source[gaps[joined] < nearest] = joined
        nearest = np.minimum(nearest, gaps[joined])
    return edges

"""Draw the map from the data alone, and score it against the true one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from kmeld.analysis.places.likeness import correlation_distances
from kmeld.analysis.structure import spanning_tree
from kmeld.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from kmeld.geo.atlas import Shape

_MOST_PLACES = 400
_NEAREST = 6


class Layout(NamedTuple):
    points: Float64Array  # (places, 2) turned and scaled onto the true map's page
    score: float  # the rank correlation of its distances with the true ones


class Geography(NamedTuple):
    places: Int64Array  # those laid out: all that vary, or a sample of them
    from_data: Layout
    from_centers: Layout


def recover(
    by_data: Float32Array,
    by_centers: Float32Array,
    shapes: Sequence[Shape],
    suspects: Sequence[int],
) -> Geography:
    """The arrays come from `unit_columns`. Suspects are drawn, but their truth is not trusted."""
    places = np.flatnonzero(by_data.any(axis=1))
    if len(places) > _MOST_PLACES:
        places = np.sort(np.random.default_rng(0).choice(places, _MOST_PLACES, replace=False))
    trusted = ~np.isin(places, suspects)
    anchors = np.array([shapes[place].anchor for place in places.tolist()], np.float64)
    positions = np.array([shapes[place].position for place in places.tolist()])

    def lay_out(columns: Float32Array) -> Layout:
        points = _flatten(_along_graph(correlation_distances(columns[places]).astype(float)))
        score = _rank_correlation(_distances(points[trusted]), _distances(positions[trusted]))
        return Layout(_align(points, anchors, trusted), score)

    return Geography(places, lay_out(by_data), lay_out(by_centers))


def _along_graph(distances: Float64Array) -> Float64Array:
    """Far places are all about equally unlike, so measure by hops between like ones (Isomap)."""
    lengths = distances + 1e-3  # so that no two places coincide
    np.fill_diagonal(lengths, 0)
    is_near = lengths <= np.sort(lengths, axis=1)[:, [_NEAREST]]
    is_near[*np.transpose(spanning_tree(lengths))] = True
    paths = np.where(is_near | is_near.T, lengths, np.inf)
    for via in range(len(paths)):  # Floyd's method, done sooner than SciPy's is imported
        np.minimum(paths, paths[:, [via]] + paths[via], out=paths)
    return paths


def _flatten(distances: Float64Array) -> Float64Array:
    """Classical scaling, then stress majorisation that favours short distances."""
    squares = distances**2
    centered = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centered / 2)
    points = vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0))
    weights = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(30):
        pulls = 1 / np.maximum(_distances(points), 1e-9)
        np.fill_diagonal(pulls, 0)
        points = inverse @ (pulls.sum(axis=1)[:, None] * points - pulls @ points)
    return np.asarray(points)


def _align(points: Float64Array, targets: Float64Array, trusted: BoolArray) -> Float64Array:
    """Turn, mirror, scale and shift, which change no ratio of distances."""
    points = points - points[trusted].mean(axis=0)
    middle = targets[trusted].mean(axis=0)
    left, _, right = np.linalg.svd(points[trusted].T @ (targets[trusted] - middle))
    scale = np.linalg.norm(targets[trusted] - middle) / (np.linalg.norm(points[trusted]) + 1e-9)
    return np.asarray(points @ left @ right * scale + middle)


def _distances(points: Float64Array) -> Float64Array:
    return np.asarray(np.sqrt(sum((axis - axis[:, None]) ** 2 for axis in points.T)))


def _rank_correlation(one: Float64Array, other: Float64Array) -> float:
    pairs = np.triu_indices(len(one), 1)
    frame = pl.DataFrame({"one": one[pairs], "other": other[pairs]})
    return float(frame.select(pl.corr("one", "other", method="spearman").fill_nan(0)).item())

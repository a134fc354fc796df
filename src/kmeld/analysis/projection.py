"""Classical multidimensional scaling of the rows to two dimensions, in linear time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kmeld.analysis.samples import as_points, dense, squared_lengths
from kmeld.arrays import Float64Array, Matrix
from kmeld.engine.distances import all_distances
from kmeld.engine.settings import MetricName

LANDMARKS = 300
LANDMARK_CELLS = 10_000_000
SPARE_DIRECTIONS = 14


class Projection(NamedTuple):
    place: Callable[[Matrix], Float64Array]  # prepared rows or centres -> (n, 2)
    points: Float64Array  # (n, 2) the rows that it was fitted to
    kept: Float64Array  # (2,) each axis's share of the spread
    method: str


def project(matrix: Matrix, weights: Float64Array, metric: MetricName, seed: int) -> Projection:
    """Fit to these rows, which are a sample where the data is large."""
    if metric == "manhattan" or (metric == "pearson" and sparse.issparse(matrix)):
        return _by_landmarks(matrix, weights, metric, seed)
    return _by_components(matrix, weights, metric, seed)


def principal_axes(
    points: Matrix, weights: Float64Array, count: int, seed: int, power_steps: int = 10
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """The mean (d,), up to `count` leading axes (d, count) and their shares of the variance."""
    shares = weights / weights.sum()
    mean = points.T @ shares
    # Sparse rows are centred inside each product, which keeps them sparse.
    rows, offset = (points, mean) if sparse.issparse(points) else (points - mean, 0 * mean)

    def covariance_times(basis: Float64Array) -> Float64Array:
        return np.asarray(rows.T @ (shares[:, None] * (rows @ basis - offset @ basis)))

    width = min(len(mean), count + SPARE_DIRECTIONS)
    basis = np.random.default_rng(seed).standard_normal((len(mean), width))
    for left in reversed(range(power_steps if width < len(mean) else 1)):
        basis = covariance_times(basis)
        # For sparse rows this costs more than the product, and their variances are of one size.
        if not sparse.issparse(points) or left % 2 == 0:
            basis = np.linalg.qr(basis)[0]
    variances, turn = np.linalg.eigh(basis.T @ covariance_times(basis))
    total = shares @ squared_lengths(rows) - offset @ offset
    kept = np.clip(variances[::-1][:count] / (total if total > 0 else 1), 0, 1)
    return mean, _signed((basis @ turn)[:, ::-1][:, :count]), kept


def leading_components(
    points: Matrix, weights: Float64Array, count: int, seed: int, power_steps: int = 10
) -> Float64Array:
    """(n, count) the points' places along their principal axes."""
    mean, axes, _ = principal_axes(points, weights, count, seed, power_steps)
    return np.asarray(points @ axes - mean @ axes)


def _by_components(
    matrix: Matrix, weights: Float64Array, metric: MetricName, seed: int
) -> Projection:
    mean, axes, kept = principal_axes(as_points(matrix, metric), weights, 2, seed)
    axes = _two_wide(axes)

    def place(rows: Matrix) -> Float64Array:
        return np.asarray(as_points(rows, metric) @ axes - mean @ axes)

    return Projection(place, place(matrix), _two_wide(kept), "principal components")


def _by_landmarks(
    matrix: Matrix, weights: Float64Array, metric: MetricName, seed: int
) -> Projection:
    """De Silva and Tenenbaum's method: scale a few rows, and place the rest by their distances."""
    n, d = matrix.shape
    count = min(n, LANDMARKS, max(LANDMARK_CELLS // d, 20))
    rng = np.random.default_rng(seed)
    landmarks = dense(matrix[rng.choice(n, count, replace=False, p=weights / weights.sum())])

    def squared(rows: Matrix) -> Float64Array:
        distances = np.asarray(all_distances(rows, landmarks, metric), dtype=np.float64)
        # One minus a correlation is already half a squared chord.
        return distances**2 if metric == "manhattan" else 2 * distances

    among = squared(landmarks)
    mean = among.mean(axis=0)
    values, vectors = np.linalg.eigh(-0.5 * (among - mean - mean[:, None] + mean.mean()))
    values, vectors = np.maximum(values[::-1], 0), _signed(vectors[:, ::-1][:, :2])
    top = values[:2]
    real = top > 1e-10 * values[0]
    axes = _two_wide(vectors * real / np.sqrt(np.where(real, top, 1)))

    def place(rows: Matrix) -> Float64Array:
        return np.asarray(-0.5 * (squared(rows) - mean) @ axes)

    kept = _two_wide(top / (values.sum() or 1))
    return Projection(place, place(matrix), kept, "landmark scaling")


def _signed(axes: Float64Array) -> Float64Array:
    """Eigenvectors have no sign of their own; fix one, so that the picture does not flip."""
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return np.asarray(axes * np.sign(largest))


def _two_wide(array: Float64Array) -> Float64Array:
    return array if array.shape[-1] == 2 else np.concatenate([array, 0 * array], axis=-1)

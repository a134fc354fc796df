"""How alike places are, judged by their columns."""

import numpy as np

from kmeld.analysis.samples import dense
from kmeld.arrays import Float32Array, Float64Array, Int64Array, Matrix

_MOST_ROWS = 50_000
_MOST_CELLS = 20_000_000


def some_rows(n_rows: int, n_columns: int, most: int = _MOST_ROWS) -> Int64Array:
    """The rows in random order: all of them, or as many as are cheap to hold."""
    size = min(n_rows, most, _MOST_CELLS // n_columns)
    return np.random.default_rng(0).choice(n_rows, size, replace=False)


def unit_columns(values: Matrix, weights: Float64Array | None = None) -> Float32Array:
    """(places, rows) such that products are correlations. A constant column gives zeros."""
    rows = some_rows(*values.shape)
    sample = dense(values[rows])
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    centered = sample - np.average(sample, axis=0, weights=shares)
    centered *= np.sqrt(shares)[:, None] * (np.ptp(sample, axis=0) > 0)
    lengths = np.linalg.norm(centered, axis=0)
    centered /= np.where(lengths > 0, lengths, 1)
    return np.ascontiguousarray(centered.T, dtype=np.float32)


def correlation_distances(columns: Float32Array) -> Float32Array:
    distances = np.maximum(1 - columns @ columns.T, 0)
    np.fill_diagonal(distances, 0)
    return np.asarray(distances)

"""Distances from rows to given centres.

A distance is a Euclidean length, 1 - cosine, 1 - correlation or a Manhattan length. A row with no
direction (all zero for cosine, constant for Pearson) is at 1 from every centre, so it gets label 0.
"""

from functools import partial

import numpy as np

from kmeld.arrays import Float64Array, Labels, Matrix
from kmeld.engine.layout import lay_out
from kmeld.engine.rowset import RowSet
from kmeld.engine.screens import choose_screen
from kmeld.engine.settings import MetricName
from kmeld.engine.threads import over_spans
from kmeld.kernels.measure import exact_costs, label_rows
from kmeld.kernels.state import new_scratch

_CHUNK = 512
_FEW = 300_000
"""Less work than this is done sooner exactly than a screen is set up."""
_EVERY_CENTER = np.empty(0, np.int32)


def nearest(
    matrix: Matrix, centers: Float64Array, metric: MetricName, n_threads: int | None = None
) -> Labels:
    """Each row's nearest centre, the lowest of equals."""
    rows = RowSet.of(matrix, metric, n_threads)
    return label(rows, _points(rows, centers))


def own_distances(
    matrix: Matrix,
    centers: Float64Array,
    labels: Labels,
    metric: MetricName,
    n_threads: int | None = None,
) -> Float64Array:
    """Each row's distance (n,) to the centre that its label names."""
    rows = RowSet.of(matrix, metric, n_threads)
    is_known = 0 <= labels.min(initial=0) <= labels.max(initial=0) < len(centers)
    if len(labels) != len(rows) or not is_known:
        raise ValueError("There must be one label for each row, and a centre for each label.")
    costs = measure(rows, _points(rows, centers), np.array(labels, np.int32))[:, 0]
    return np.sqrt(costs, out=costs) if metric == "euclidean" else costs


def all_distances(
    matrix: Matrix, centers: Float64Array, metric: MetricName, n_threads: int | None = None
) -> Float64Array:
    """Each row's distance (n, k) to every centre, from direct float64 differences."""
    rows = RowSet.of(matrix, metric, n_threads)
    costs = measure(rows, _points(rows, centers))
    return np.sqrt(costs, out=costs) if metric == "euclidean" else costs


def label(rows: RowSet, points: Float64Array) -> Labels:
    """As `nearest`. Dense rows pass through a small screen, so nothing is copied."""
    if not rows.is_sparse and len(rows) * len(points) * (rows.width + 16) < _FEW:
        return np.asarray(measure(rows, points).argmin(axis=1), np.int32)
    if rows.is_sparse:
        frame = rows.frame_for(points.reshape(-1, 1)[:: 1 + points.size // 255])
    else:
        frame = rows.frame_for(
            points[:: 1 + len(points) // 32], choose_screen(rows, len(points), 1)
        )
    centers = lay_out(rows.with_rows(rows.rows._replace(frame=frame)), points)
    labels = np.empty(len(rows), np.int32)

    def label_span(first: int, last: int) -> bool:
        screened, target = rows.blank_screen(frame, _CHUNK)
        return label_rows(screened, target, centers, new_scratch(_CHUNK), labels, first, last)

    work = rows.pass_work + len(rows) * centers.norms.size * (rows.depth + 6)
    if not all(over_spans(label_span, len(rows), work, rows.n_threads)):
        rows.refuse_values()
    if (blank := rows.blank()) is not None:
        labels[blank] = 0
    return labels


def measure(rows: RowSet, points: Float64Array, labels: Labels = _EVERY_CENTER) -> Float64Array:
    """Costs in the rows' metric: (n, 1) to the points that labels name, or (n, k) to them all."""
    norms = np.empty(len(points))  # Dense Euclidean and Manhattan costs do not read them.
    if rows.is_sparse or rows.is_spherical:
        norms = (np.abs(points) if rows.metric == "manhattan" else np.square(points)).sum(axis=1)
    costs: Float64Array = np.empty((len(rows), len(points) if labels is _EVERY_CENTER else 1))
    fill = partial(exact_costs, rows.rows, points, norms, labels, costs)
    over_spans(fill, len(rows), rows.pass_work * (1 + costs.shape[1] / 4), rows.n_threads)
    if not costs.max(initial=0.0) < np.inf:
        rows.refuse_values()
    costs = rows.metric_cost(costs)
    if rows.is_spherical:
        if labels is _EVERY_CENTER:
            costs[:, norms == 0] = 1.0
        if (blank := rows.blank()) is not None:
            costs[blank] = 1.0
    return costs


def _points(rows: RowSet, centers: Float64Array) -> Float64Array:
    points: Float64Array = np.array(centers, np.float64, order="C")
    if points.ndim != 2 or not len(points) or points.shape[1] != rows.width:
        raise ValueError(f"Centres of shape {points.shape} do not fit rows of {rows.width} values.")
    # Fitted centres are on the sphere already, and must keep their bits for ties to fall alike.
    if rows.is_spherical and not np.allclose(unit := rows.as_centers(points), points, 0, 1e-14):
        return unit
    return points

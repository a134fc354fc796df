"""A matrix made ready for the kernels, as a metric sees it.

Cosine is Euclidean k-means on rows of length 1, and Pearson on rows of mean 0 and length 1. Dense
rows get there by a shift and a factor that the kernels apply as they read. Sparse rows are only
scaled: against centres of mean 0, the missing shift adds a constant to each row's cost.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from kmeld.arrays import BoolArray, Float64Array, Int64Array, Matrix
from kmeld.engine.settings import MetricName
from kmeld.engine.threads import STREAMING, over_spans
from kmeld.errors import InputError
from kmeld.kernels.prepare import draw_rows, find_unit_maps
from kmeld.kernels.rows import DenseRows, Frame, Rows, SparseRows

LARGEST_VALUE = 1e140
_FRAME_SAMPLE = 31


def _frozen(array: Any) -> Any:
    """Kernels compile once for writable arrays and again for read-only ones, so pick one."""
    view = array.view()
    view.flags.writeable = False
    return view


NO_FLOATS, NO_SINGLES = np.empty(0), np.empty(0, np.float32)
_NO_SOURCE, _NO_AFFINE = np.empty(0, np.int64), np.empty((0, 2))
_FROZEN_FLOATS, _FROZEN_SINGLES = _frozen(NO_FLOATS), _frozen(NO_SINGLES)
_NO_SCREEN = _frozen(np.empty((0, 0), np.float32))


@dataclass(frozen=True)
class RowSet:
    matrix: Matrix  # what `rows` reads, which for dense rows may hold others too
    rows: Rows
    metric: MetricName
    n_threads: int | None
    excess: Float64Array  # (n,) the constant in the cost of each sparse row, or empty

    @staticmethod
    def of(matrix: Matrix, metric: MetricName, n_threads: int | None = None) -> RowSet:
        """Rows that can be measured exactly. `drawn` puts them on the screen."""
        if not hasattr(matrix, "tocsr"):
            return _dense_set(np.asarray(matrix), metric, n_threads)
        return _sparse_set(_canonical(matrix), metric, n_threads)

    def __len__(self) -> int:
        return self.rows.n_rows

    @property
    def width(self) -> int:
        return self.rows.frame.origin.size

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.rows, SparseRows)

    @property
    def is_spherical(self) -> bool:
        return self.metric in ("cosine", "pearson")

    @property
    def depth(self) -> float:
        """The work of comparing a row with a centre, counted in dense columns."""
        if isinstance(self.rows, SparseRows):
            return 6 * self.rows.values.size / max(1, len(self))
        return self.width

    @property
    def pass_work(self) -> float:
        return len(self) * (self.depth + 8) * STREAMING

    @property
    def weights(self) -> Float64Array:
        return self.rows.weights if self.rows.weights.size else np.ones(len(self))

    def blank(self) -> BoolArray | None:
        """The rows that have no direction, where the metric needs one and there are any."""
        if not self.is_spherical:
            return None
        if isinstance(self.rows, SparseRows):
            blank = np.diff(self.rows.starts) == 0
        else:
            blank = self.rows.affine[self._sources(slice(None)), 1] == 0
        return blank if blank.any() else None

    def points(self, which: Any) -> Float64Array:
        """Some rows as dense float64 points, fit to be centres."""
        if isinstance(self.rows, SparseRows):
            return self.as_centers(self.matrix[which].toarray())
        sources = self._sources(which)
        points: Float64Array = self.matrix[sources].astype(np.float64)
        if self.is_spherical:
            points = (points - self.rows.affine[sources, :1]) * self.rows.affine[sources, 1:]
        return points

    def as_centers(self, points: Any) -> Float64Array:
        """A float64 copy of any points, brought to the metric's sphere if it has one."""
        centers: Float64Array = np.array(points, dtype=np.float64, order="C")
        if self.is_spherical:
            return RowSet.of(centers, self.metric, 1).points(slice(None))
        return centers

    def take(self, which: Int64Array, weights: Float64Array) -> RowSet:
        """Some of the rows, with new weights, not yet drawn."""
        if isinstance(self.rows, SparseRows):
            matrix, excess = self.matrix[which], self.excess
            rows = _sparse_rows(matrix, self.metric)._replace(weights=weights)
            return replace(
                self, matrix=matrix, rows=rows, excess=excess[which] if excess.size else excess
            )
        dense = self.rows._replace(source=self._sources(which), weights=weights, n_rows=len(which))
        return self.with_rows(dense)

    def with_rows(self, rows: Rows) -> RowSet:
        return RowSet(self.matrix, rows, self.metric, self.n_threads, self.excess)

    def weighted(self, weights: Float64Array) -> RowSet:
        return self.with_rows(self.rows._replace(weights=weights))

    def drawn(self) -> RowSet:
        """The rows with their float32 image. This is where values that are not finite are found."""
        rows, step = self.rows, max(1, len(self) // _FRAME_SAMPLE)
        if isinstance(rows, SparseRows):
            frame = self.frame_for(rows.values[:: max(1, rows.values.size // 255), None])
        else:
            frame = self.frame_for(self.points(slice(step // 2, None, step)))
        if isinstance(rows, DenseRows) and self._is_own_screen(frame):
            frame = frame._replace(origin=rows.frame.origin, scale=1.0)
            image, target = _frozen(self.matrix), NO_SINGLES
        else:
            image, target = self.new_screen(len(self))
        rows = rows._replace(screen=image, norms=np.empty(len(self), np.float32), frame=frame)
        finite = over_spans(
            partial(draw_rows, rows, target), len(self), self.pass_work, self.n_threads
        )
        if not all(finite):
            self.refuse_values()
        return self.with_rows(rows)

    def new_screen(self, n_rows: int) -> tuple[Any, Any]:
        """Room for an image: as the kernels read it, and flat to be drawn on."""
        if isinstance(self.rows, SparseRows):
            flat = np.empty(self.rows.values.size, np.float32)
            return flat, flat
        image = np.empty((n_rows, self.width), np.float32)
        return _frozen(image), image.reshape(-1)

    def frame_for(self, sample: Float64Array) -> Frame:
        """A frame in which rows like these are near zero and of size 1, whatever their outliers."""
        frame, middle = self.rows.frame, len(sample) // 2
        if not sample.size:
            return frame
        if not np.abs(sample).max() < LARGEST_VALUE:
            self.refuse_values()
        origin = frame.origin if self.is_sparse else np.sort(sample, axis=0)[middle]
        sizes = np.abs(sample if self.is_sparse else sample - origin).max(axis=1)
        sizes.sort()
        exponent = math.frexp(sizes[middle] or sizes[-1] or 1.0)[1]
        return Frame(origin, 2.0 ** -max(exponent, -400), frame.error, frame.manhattan)

    def metric_costs(self, costs: Any, rows: Any = slice(None)) -> Any:
        """Kernel costs, with a row on the first axis, as the metric counts them."""
        if self.excess.size:
            costs = np.maximum((costs.T - self.excess[rows]).T, 0.0)
        return costs / 2 if self.is_spherical else costs

    def metric_total(self, cost: float) -> float:
        if self.excess.size:
            cost = max(0.0, cost - float((self.excess * self.weights).sum()))
        return cost / 2 if self.is_spherical else cost

    def refuse_values(self) -> NoReturn:
        refuse_values(self.matrix)

    def _sources(self, which: Any) -> Any:
        assert isinstance(self.rows, DenseRows)
        return self.rows.source[which] if self.rows.source.size else which

    def _is_own_screen(self, frame: Frame) -> bool:
        """Whether float32 input is near enough to its image to save making one."""
        rows = self.rows
        if not isinstance(rows, DenseRows) or rows.double.size or rows.source.size:
            return False
        offset = np.abs(frame.origin).max() * frame.scale
        return not self.is_spherical and bool(offset < 3) and 2.0**-20 < frame.scale < 2.0**20


def refuse_values(matrix: Matrix) -> NoReturn:
    """Name the first value that cannot be clustered."""
    sparse = hasattr(matrix, "tocsr")
    values = matrix.data if sparse else matrix.reshape(-1)
    limit = np.float64(LARGEST_VALUE)
    unfit = np.flatnonzero(~((values < limit) & (values > -limit)))
    if not unfit.size:
        raise InputError(f"The centres must be finite, and below {LARGEST_VALUE:g} in size.")
    at = int(unfit[0])
    if sparse:
        row, column = np.searchsorted(matrix.indptr, at, side="right") - 1, matrix.indices[at]
    else:
        row, column = divmod(at, matrix.shape[1])
    if np.isfinite(values[at]):
        problem, remedy = f"{values[at]:g}, which is too large to square", "Rescale the data."
    else:
        problem = "NaN" if np.isnan(values[at]) else "infinity"
        remedy = "Fill it in or drop the row."
    raise InputError(f"Row {row}, column {column} (counting from 0) contains {problem}. {remedy}")


def _frame(width: int, terms: int, metric: MetricName) -> Frame:
    """A frame that changes nothing, with the worst rounding error of a float32 sum of products."""
    error = (2 * terms + 16) * 2.0**-24
    return Frame(np.zeros(width), 1.0, error if error < 1 / 8 else np.nan, metric == "manhattan")


def _dense_set(matrix: Any, metric: MetricName, n_threads: int | None) -> RowSet:
    fits_single = np.can_cast(matrix.dtype, np.float32)
    matrix = np.ascontiguousarray(matrix, np.float32 if fits_single else np.float64)
    if not matrix.flags.aligned:
        matrix = matrix.copy()
    flat, (n_rows, width) = _frozen(matrix.reshape(-1)), matrix.shape
    values = (flat, _FROZEN_FLOATS) if fits_single else (_FROZEN_SINGLES, flat)
    undrawn = (_NO_SCREEN, -1, NO_SINGLES, NO_FLOATS, n_rows, _frame(width, width, metric))
    rows = DenseRows(*values, _NO_SOURCE, _NO_AFFINE, *undrawn)
    plain = RowSet(matrix, rows, metric, n_threads, NO_FLOATS)
    if not plain.is_spherical:
        return plain
    affine = np.empty((n_rows, 2))
    find = partial(find_unit_maps, rows, metric == "pearson", affine)
    over_spans(find, n_rows, plain.pass_work, n_threads)
    if not np.isfinite(affine).all():
        refuse_values(matrix)
    return plain.with_rows(rows._replace(affine=affine))


def _canonical(matrix: Matrix) -> Matrix:
    """A float64 CSR copy in which equal rows are stored alike."""
    from scipy.sparse import csr_array

    matrix = csr_array(matrix.astype(np.float64, copy=True))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.nnz and not np.abs(matrix.data).max() < LARGEST_VALUE:
        refuse_values(matrix)
    return matrix


def _sparse_rows(matrix: Matrix, metric: MetricName) -> SparseRows:
    starts, (n_rows, width) = matrix.indptr.astype(np.int64), matrix.shape
    frame = _frame(width, int(np.diff(starts).max(initial=0)), metric)
    columns = matrix.indices.astype(np.int32, copy=False)
    undrawn = (NO_SINGLES, -1, NO_SINGLES, NO_FLOATS, n_rows, frame)
    return SparseRows(matrix.data, columns, starts, *undrawn)


def _sparse_set(matrix: Matrix, metric: MetricName, n_threads: int | None) -> RowSet:
    excess = NO_FLOATS
    if metric in ("cosine", "pearson"):
        (n_rows, width), sizes = matrix.shape, np.diff(matrix.indptr)
        owners = np.repeat(np.arange(n_rows), sizes)
        means = np.zeros(n_rows)
        if metric == "pearson":
            means = np.bincount(owners, matrix.data, n_rows) / width
        gaps = matrix.data - means[owners]
        squares = np.bincount(owners, gaps**2, n_rows) + (width - sizes) * means**2
        varies = squares > width * (1e-12 * means) ** 2
        factors = np.divide(1, np.sqrt(squares), out=np.zeros(n_rows), where=varies)
        matrix.data *= factors[owners]
        matrix.eliminate_zeros()
        if metric == "pearson":
            excess = width * (means * factors) ** 2
    return RowSet(matrix, _sparse_rows(matrix, metric), metric, n_threads, excess)

"""Turn a matrix into the kernels' rows, without changing it.

Cosine is Euclidean k-means on rows of length 1, and Pearson on rows of mean 0 and length 1. Dense
rows get there by a shift and a factor that the kernels apply as they read. Sparse rows are only
scaled: against centres of mean 0, the missing shift just adds a constant to each row's costs.
"""

from functools import partial
from typing import Any, NoReturn

import numpy as np

from kmeld.arrays import LARGEST_VALUE, Float64Array, Matrix
from kmeld.engine.settings import MetricName
from kmeld.engine.threads import STREAMING, over_spans
from kmeld.errors import InputError
from kmeld.kernels.prepare import find_unit_maps
from kmeld.kernels.rows import (
    COARSE,
    COARSE_LENGTH,
    FINE,
    SPARSE,
    SUM_ERROR,
    DenseRows,
    Frame,
    SparseRows,
)


def frozen(array: Any) -> Any:
    """Kernels compile once for writable arrays and again for read-only ones, so pick one."""
    view = array.view()
    view.flags.writeable = False
    return view


NO_FLOATS, NO_SINGLES = np.empty(0), np.empty(0, np.float32)
_NO_SOURCE, _NO_AFFINE = np.empty(0, np.int64), np.empty((0, 2))
_FROZEN_FLOATS, _FROZEN_SINGLES = frozen(NO_FLOATS), frozen(NO_SINGLES)
_NO_SCREEN = frozen(np.empty((0, 0), np.float32))


def dense_rows(matrix: Any, metric: MetricName, n_threads: int | None) -> tuple[Matrix, DenseRows]:
    is_single = np.can_cast(matrix.dtype, np.float32)
    matrix = np.ascontiguousarray(matrix, np.float32 if is_single else np.float64)
    if not matrix.flags.aligned:
        matrix = matrix.copy()
    flat, (n_rows, width) = frozen(matrix.reshape(-1)), matrix.shape
    rows = DenseRows(
        single=flat if is_single else _FROZEN_SINGLES,
        double=_FROZEN_FLOATS if is_single else flat,
        source=_NO_SOURCE,
        affine=_NO_AFFINE,
        screen=_NO_SCREEN,
        lengths=NO_SINGLES,
        weights=NO_FLOATS,
        n_rows=n_rows,
        frame=plain_frame(width, metric, FINE, width),
    )
    if metric not in ("cosine", "pearson"):
        return matrix, rows
    affine = np.empty((n_rows, 2))
    find = partial(find_unit_maps, rows, metric == "pearson", affine)
    over_spans(find, n_rows, flat.size * STREAMING, n_threads)
    if not np.isfinite(affine).all():
        refuse_values(matrix)
    return matrix, rows._replace(affine=affine)


def sparse_rows(matrix: Matrix, metric: MetricName) -> tuple[Matrix, SparseRows]:
    """From a float64 CSR copy, in which equal rows are stored alike."""
    from scipy.sparse import csr_array, vstack

    matrix = csr_array(matrix.astype(np.float64, copy=True))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.nnz and not np.abs(matrix.data).max() < LARGEST_VALUE:
        refuse_values(matrix)
    (n_rows, width), means = matrix.shape, np.zeros(matrix.shape[0])
    if metric == "pearson":
        # A row over half full is centred outright, so that no excess is above 1.
        full = np.diff(matrix.indptr) > width / 2
        centered = matrix[full].toarray()
        centered -= centered[:, :1]  # First, so that a constant row ends as exact zeros.
        centered -= centered.mean(axis=1, keepdims=True)
        places = np.argsort(np.argsort(~full, kind="stable"))
        matrix = vstack([csr_array(centered), matrix[~full]], format="csr")[places]
        means = np.where(full, 0.0, matrix.sum(axis=1) / width)
    if metric in ("cosine", "pearson"):
        squares = matrix.power(2).sum(axis=1) - width * means**2
        factors = np.divide(1, np.sqrt(squares), out=np.zeros(n_rows), where=squares > 0)
        matrix.data *= np.repeat(factors, np.diff(matrix.indptr))
        matrix.eliminate_zeros()
        means *= factors
    return matrix, wrap_sparse(matrix, width * means**2, metric)


def wrap_sparse(matrix: Matrix, excess: Float64Array, metric: MetricName) -> SparseRows:
    starts, (n_rows, width) = matrix.indptr.astype(np.int64), matrix.shape
    terms = int(np.diff(starts).max(initial=0))
    return SparseRows(
        values=matrix.data,
        columns=matrix.indices.astype(np.int32, copy=False),
        starts=starts,
        excess=excess,
        screen=NO_SINGLES,
        lengths=NO_SINGLES,
        weights=NO_FLOATS,
        n_rows=n_rows,
        frame=plain_frame(width, metric, SPARSE, 2 * terms + 4 if metric == "pearson" else terms),
    )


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


def plain_frame(width: int, metric: MetricName, kind: int, terms: int) -> Frame:
    """A frame that changes nothing, with the worst errors of a screen that sums so many terms.

    A centre's length is at most a row's length plus their distance, which takes the centre out of
    every bound. Marking a cost with its lane costs up to 32 roundings.
    """
    rounding = 2.0**-24
    if kind == FINE:
        errors = 0.0, 0.0, (terms + 48) * rounding, 3 * rounding
    elif metric == "manhattan":
        summing = (2 * terms + 32) * rounding
        errors = 3 * summing, 0.0, 2 * summing + 48 * rounding, 0.0
    else:
        product = 2.02 * (terms + 4) * rounding
        if kind == COARSE:  # Each value of the row and of the centre is up to half a unit off.
            product = 2.05 * terms**0.5 / COARSE_LENGTH
        errors = SUM_ERROR + 2.25 * product, product, 80 * rounding, 3 * rounding
    if max(errors) > 1 / 8:  # So many terms that the screen says nothing: measure all exactly.
        errors = np.nan, np.nan, np.nan, np.nan
    return Frame(np.zeros(width), 1.0, metric == "manhattan", kind, *errors)

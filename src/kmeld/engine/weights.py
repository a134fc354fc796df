"""Rows' weights, and which rows pull on a centre."""

from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.rowset import RowSet
from kmeld.errors import InputError


class Counted(NamedTuple):
    """The rows that have weight, and a direction where the metric needs one."""

    rows: RowSet
    numbers: Int64Array | None  # among all the rows, unless they are all
    blank_cost: float  # of the rows with no direction, which are at 1 from every centre

    @staticmethod
    def among(rows: RowSet, weights: Float64Array | None) -> "Counted":
        counts, blank_cost = None, 0.0
        if weights is not None:
            rows, counts = rows.weighted(weights), weights > 0
        if (blank := rows.blank()) is not None:
            counts = ~blank if counts is None else counts & ~blank
            blank_cost = float(rows.weights[blank].sum())
        if counts is None or counts.all():
            return Counted(rows, None, blank_cost)
        numbers = np.flatnonzero(counts)
        kept = rows.rows.weights if weights is None else weights[numbers]
        return Counted(rows.take(numbers, kept), numbers, blank_cost)


def checked_weights(weights: object, n_rows: int) -> Float64Array:
    checked = np.array(weights, dtype=np.float64)
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {checked.shape}, but there are {n_rows} rows.")
    unfit = np.flatnonzero(~((checked >= 0) & (checked < np.inf)))
    if unfit.size:
        raise InputError(
            f"Row {unfit[0]} (counting from 0) has weight {checked[unfit[0]]:g}. "
            "Weights must be finite and not negative."
        )
    if not checked.any():
        raise InputError("All weights are zero. At least one must be above zero.")
    return checked

"""What is done to one block of rows, wherever it is held."""

from operator import add
from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import BoolArray, Float64Array, Int64Array, Matrix
from kmeld.engine.distances import measure
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.screens import choose_screen
from kmeld.engine.settings import Settings
from kmeld.engine.weights import Counted

_CELLS_AT_ONCE = 1 << 20


class Block(NamedTuple):
    rows: RowSet | None  # those that pull on a centre, if any
    blank_cost: float  # of those with no direction, which are at 1 from every centre

    @classmethod
    def of(
        cls, matrix: Matrix, weights: Float64Array | None, k: int, settings: Settings
    ) -> "Block":
        if not matrix.shape[0]:
            return cls(None, 0.0)
        rows = RowSet.of(matrix, settings.metric, settings.n_threads)
        weights = None if weights is None else np.array(weights, np.float64)
        rows, _, blank_cost = Counted.among(rows, weights)
        if not len(rows):
            return cls(None, blank_cost)
        return cls(rows.drawn(choose_screen(rows, k)), blank_cost)


class Sums(NamedTuple):
    """What some rows add to each cluster."""

    sums: Float64Array  # (k, d)
    weights: Float64Array  # (k,)
    counts: Int64Array  # (k,)
    moved: int

    def plus(self, other: "Sums") -> "Sums":
        return Sums._make(map(add, self, other))


class FarRow(NamedTuple):
    cost: float
    cluster: int
    point: Float64Array


def begin(start: Float64Array, block: Block) -> tuple[Run | None, float]:
    return (None if block.rows is None else Run(block.rows, start)), block.blank_cost


def assign(before: Float64Array | None, centers: Float64Array, run: Run | None) -> Sums | None:
    """Relabel the rows. Moves are counted from their labels under the centres `before`."""
    if run is None:
        return None
    if before is not None:
        _catch_up(run, before)
    moved, totals = _move_to(run, centers), run.state.totals
    return Sums(run.sums.copy(), totals.weights.copy(), totals.counts.copy(), moved)


def cost(labelled_by: Float64Array, centers: Float64Array, run: Run | None) -> float:
    if run is None:
        return 0.0
    _catch_up(run, labelled_by)
    return float((measure(run.rows, centers, run.labels)[:, 0] * run.rows.weights).sum())


def far_rows(centers: Float64Array, run: Run | None) -> list[FarRow]:
    """The farthest distinct rows: as many as there are centres, which no refill can use up."""
    if run is None:
        return []
    costs, found = _costs(run, centers), list[FarRow]()
    while len(found) < len(centers) and costs[row := int(costs.argmax())] > 0:
        found.append(FarRow(float(costs[row]), int(run.labels[row]), _values(run.rows, [row])[0]))
        costs[_copies(run.rows, costs, found[-1])] = 0
    return found


def count_copies(centers: Float64Array, wanted: list[FarRow], run: Run | None) -> Float64Array:
    """(wanted, 2) the number and the weight of the rows that equal each."""
    if run is None:
        return np.zeros((len(wanted), 2))
    costs, weights = _costs(run, centers), run.rows.weights
    copies = (_copies(run.rows, costs, each) for each in wanted)
    return np.array([(len(rows), weights[rows].sum()) for rows in copies])


def _catch_up(run: Run, centers: Float64Array) -> None:
    """A block made afresh after a loss, or an old copy of one, is behind."""
    if run.labels[0] < 0 or not np.array_equal(run.centers, centers):
        _move_to(run, centers)


def _move_to(run: Run, centers: Float64Array) -> int:
    which = np.flatnonzero((run.centers != centers).any(axis=1))
    run.place(which, centers[which])
    return run.assign()


def _costs(run: Run, centers: Float64Array) -> Float64Array:
    _catch_up(run, centers)
    run.cost()
    return run.state.costs.copy()


def _values(rows: RowSet, which: Any) -> Float64Array:
    """Rows as the kernels compare them. `points` would bring sparse ones to length 1 again."""
    return np.asarray(rows.matrix[which].toarray()) if rows.is_sparse else rows.points(which)


def _copies(rows: RowSet, costs: Float64Array, wanted: FarRow) -> Int64Array:
    level = np.flatnonzero(costs == wanted.cost)
    same: list[BoolArray] = [np.empty(0, np.bool_)]
    step = 1 + _CELLS_AT_ONCE // rows.width
    for first in range(0, len(level), step):
        same.append((_values(rows, level[first : first + step]) == wanted.point).all(axis=1))
    return level[np.concatenate(same)]

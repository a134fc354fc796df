"""Leave out the empty columns of sparse rows.

Hashed features leave most columns empty, and centres are dense, so those columns are costly.
"""

from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.intake import wrap_sparse
from kmeld.engine.rowset import RowSet
from kmeld.engine.settings import Settings


class Columns(NamedTuple):
    """Those that a fit works on. The last is an empty one, which stands for all that are."""

    kept: Int64Array | None  # None for all
    given: RowSet

    @staticmethod
    def in_use(rows: RowSet, settings: Settings) -> "Columns":
        if not rows.is_sparse or rows.metric == "pearson" or callable(settings.init):
            return Columns(None, rows)
        used = np.zeros(rows.width, np.bool_)
        used[rows.matrix.indices] = True
        start = np.asarray(settings.init)
        if np.count_nonzero(used) < rows.width / 2 and start.shape[1:] == used.shape:
            used |= (start != 0).any(axis=0)  # So that its ties fall as they would have.
        if np.count_nonzero(used) >= rows.width / 2:
            return Columns(None, rows)
        return Columns(np.append(np.flatnonzero(used), used.argmin()), rows)

    def rows(self) -> RowSet:
        given, kept = self.given, self.kept
        if kept is None:
            return given
        narrow = given.matrix[:, kept]
        rows = wrap_sparse(narrow, np.zeros(len(given)), given.metric)
        return RowSet(narrow, rows, given.metric, given.n_threads)

    def narrowed(self, points: Float64Array) -> Float64Array:
        """Points that are as far from every row as these are."""
        if self.kept is None:
            return points
        narrow, rest = points.take(self.kept, axis=1), np.delete(points, self.kept[:-1], axis=1)
        narrow[:, -1] = np.linalg.norm(rest, 1 if self.given.metric == "manhattan" else 2, axis=1)
        return narrow

    def widened(self, points: Float64Array) -> Float64Array:
        if self.kept is None:
            return points
        wide = np.zeros((len(points), self.given.width))
        wide[:, self.kept] = points
        return wide

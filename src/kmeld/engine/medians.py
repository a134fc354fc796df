"""Manhattan's centres: each column's weighted median."""

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.rowset import RowSet
from kmeld.engine.staged import StagedRun
from kmeld.engine.threads import over_spans
from kmeld.kernels.medians import Clusters, Workspace, dense_medians, list_members, sparse_medians
from kmeld.kernels.rows import SparseRows
from kmeld.kernels.vectors import DOUBLE_LANES


class MedianRun(StagedRun):
    def __init__(self, rows: RowSet, start: Float64Array) -> None:
        super().__init__(rows, start)
        self._reach = np.zeros(start.shape)

    def renumber(self, order: Int64Array) -> None:
        super().renumber(order)
        self._reach = self._reach[order]

    def _recenter(self) -> None:
        counts, changed = self.state.totals.counts, self.state.totals.changed
        which = np.flatnonzero(changed & (counts > 0))
        if which.size:
            starts, members = counts.cumsum() - counts, np.empty(len(self.rows), np.int32)
            ends = starts.copy()
            list_members(self.labels, ends, members)
            points, reach = self.centers[which], self._reach[which]
            _find_medians(self.rows, Clusters(members, starts[which], ends[which], points, reach))
            self.place(which, points)
            self._reach[which] = reach
        changed[:] = False


def _find_medians(rows: RowSet, clusters: Clusters) -> None:
    sizes, values = clusters.ends - clusters.starts, rows.rows
    if isinstance(values, SparseRows):
        tasks, room, columns = len(sizes), values.values.size + rows.width, rows.width
    else:
        tasks, room, columns = len(sizes) * -(-rows.width // DOUBLE_LANES), sizes.max() + 256, 0

    def find(first: int, last: int) -> None:
        space = Workspace(
            values=np.empty(room),
            weights=np.empty(room),
            lanes=np.zeros((6, DOUBLE_LANES)),
            counts=np.empty(max(columns, DOUBLE_LANES), np.int64),
            sides=np.empty((columns, 2)),
        )
        if isinstance(values, SparseRows):
            sparse_medians(values, clusters, space, first, last)
        else:
            dense_medians(values, clusters, space, first, last)

    over_spans(find, tasks, rows.pass_work * sizes.sum() / len(rows), rows.n_threads)

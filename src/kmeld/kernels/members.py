"""Rows listed cluster by cluster."""

import numpy as np

from kmeld.arrays import Int32Array, Int64Array, Labels
from kmeld.kernels.compiler import kernel


@kernel
def list_members(labels: Labels, ends: Int64Array, members: Int32Array) -> None:
    """Append each row to its cluster's list. `ends` comes in as where the lists start."""
    for row in range(labels.size):
        cluster = np.uint32(labels[row])
        members[np.uint64(ends[cluster])] = row
        ends[cluster] += 1

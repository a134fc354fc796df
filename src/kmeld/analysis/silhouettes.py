"""A clustering's silhouettes, at a bounded cost."""

import math

import numpy as np
from scipy import sparse

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.samples import Sample, row_width
from kmeld.arrays import Float64Array
from kmeld.engine.silhouette import silhouettes

EXACT_WORK = 2e10  # pairs of rows times columns
SPARSE_WORK = 16  # for a stored value, against a dense one
SAMPLED_ROWS = (1500, 5000)


def sampled_silhouettes(clustering: Clustering) -> tuple[Sample, Float64Array]:
    """Rows and their silhouettes: all rows where that is quick. Zero for a single cluster."""
    data = clustering.dataset
    pair_work = (row_width(data.matrix) + 16) * (SPARSE_WORK if sparse.issparse(data.matrix) else 1)
    affordable = max(int(math.sqrt(EXACT_WORK / pair_work)), SAMPLED_ROWS[0])
    is_exact = data.n_used <= affordable
    rows = clustering.sample(
        data.n_used if is_exact else int(np.clip(affordable / 2, *SAMPLED_ROWS))
    )
    if clustering.k == 1:
        return rows, np.zeros(len(rows.labels))
    # In a sample, a weight above 1 stands for other rows, and not for copies at no distance.
    weights = rows.weights if is_exact else rows.weights / rows.weights.max()
    return rows, silhouettes(rows.matrix, rows.labels, clustering.settings.metric, weights=weights)

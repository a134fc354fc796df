"""How far two groupings of the same rows agree, from their cross-table.

scikit-learn has these scores, but importing it takes longer than a whole small job.
"""

import numpy as np

from kmeld.arrays import Float64Array, Int64Array, Labels


def cross_table(
    first: Labels | Int64Array, second: Labels | Int64Array, weights: Float64Array | None = None
) -> Float64Array:
    """Rows (or their weight) for each pair of labels."""
    shape = int(first.max(initial=0)) + 1, int(second.max(initial=0)) + 1
    cells = first.astype(np.int64) * shape[1] + second
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def adjusted_rand_index(table: Float64Array) -> float:
    def pairs(counts: Float64Array) -> float:
        return float(np.sum(counts * (counts - 1) / 2))

    in_rows, in_columns = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    by_chance = in_rows * in_columns / (pairs(table.sum()) or 1)
    room = (in_rows + in_columns) / 2 - by_chance
    return (pairs(table) - by_chance) / room if room else 1.0


def normalized_mutual_information(table: Float64Array) -> float:
    def entropy(counts: Float64Array) -> float:
        shares = counts[counts > 0] / counts.sum()
        return float(-shares @ np.log(shares))

    apart = entropy(table.sum(axis=1)) + entropy(table.sum(axis=0))
    return max(2 * (apart - entropy(table)) / apart, 0.0) if apart else 1.0


def best_matching(table: Float64Array) -> int:
    """The most rows that agree when each cluster stands for a different class."""
    narrow = table if table.shape[0] <= table.shape[1] else table.T
    if len(set(narrow.argmax(axis=1))) == len(narrow):
        return int(narrow.max(axis=1).sum())
    from scipy.optimize import linear_sum_assignment  # slow to import, and rarely needed

    return int(table[linear_sum_assignment(table, maximize=True)].sum())


def overlaps(table: Float64Array) -> Float64Array:
    """Jaccard's: the rows in both of two groups, as a share of the rows in either."""
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return np.asarray(table / np.where(unions > 0, unions, 1))

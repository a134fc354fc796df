"""What would quietly bend a clustering: a column given twice, or a row far from all others."""

import numpy as np
import polars as pl

from kmeld.arrays import Float64Array, Int64Array, Matrix
from kmeld.tables.encoders import Numbers
from kmeld.tables.preparation import Preparation
from kmeld.tables.table import Table
from kmeld.tables.wording import counted, listed, option, quoted

_SAMPLE_ROWS, _RANKED_ROWS, _MOST_COLUMNS = 20_000, 5000, 300
_NEAR_DUPLICATE = 0.99
_FAR = 3.0  # times the range of the middle 90% of a column, beyond that range
_SENTINELS = (-99, -999, -9999, -99999)


def cautions(
    table: Table, preparation: Preparation, matrix: Matrix, positions: Int64Array
) -> list[str]:
    numbers = preparation.encoders[0]
    if preparation.kind != "table" or not isinstance(numbers, Numbers):
        return []
    if (
        not isinstance(matrix, np.ndarray)
        or len(matrix) < 10
        or len(numbers.columns) > _MOST_COLUMNS
    ):
        return []
    names = list(numbers.columns)
    matrix = matrix[:, : len(names)]
    sample = matrix[:: -(-len(matrix) // _SAMPLE_ROWS)]
    far = _far_rows(table, numbers, matrix, sample, positions)
    return far + _near_duplicates(names, sample)


def _near_duplicates(names: list[str], sample: Float64Array) -> list[str]:
    # Ranks, so that one wild row does not make every pair of columns look alike.
    columns = np.ascontiguousarray(sample[:: -(-len(sample) // _RANKED_ROWS)].T)
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in columns])
    with np.errstate(all="ignore"):
        likeness = np.abs(np.atleast_2d(np.corrcoef(ranks)))
    pairs = np.argwhere(np.triu(likeness > _NEAR_DUPLICATE, k=1))
    if not len(pairs) or len(names) < 3:
        return []
    shown = listed([f'"{names[b]}" of "{names[a]}"' for a, b in pairs], 3)
    remedy = option("--ignore", names[pairs[0][1]])
    return [f"Near-duplicate columns count twice: {shown}. Leave one out with {remedy}."]


def _far_rows(
    table: Table,
    numbers: Numbers,
    matrix: Float64Array,
    sample: Float64Array,
    positions: Int64Array,
) -> list[str]:
    low, high = np.quantile(sample, [0.05, 0.95], axis=0, method="nearest")
    reach = np.where(high > low, _FAR * (high - low), np.inf)
    excess = np.zeros(len(matrix))
    culprit = np.zeros(len(matrix), np.int64)
    names, columns = numbers.columns, table.values[list(numbers.columns)].cast(pl.Float64)
    lowest = columns.min().row(0)
    extremes = numbers.prepared(np.array([lowest, columns.max().row(0)], np.float64))
    for j, (least, most) in enumerate(extremes.T):
        if least < low[j] - reach[j] or most > high[j] + reach[j]:
            beyond = np.maximum(low[j] - matrix[:, j], matrix[:, j] - high[j]) / reach[j]
        elif lowest[j] in _SENTINELS and not columns[:, j].is_between(lowest[j], 0, "none").any():
            beyond = 2.0 * (columns[:, j].to_numpy()[positions] == lowest[j])
        else:
            continue
        culprit[beyond > excess] = j
        np.maximum(excess, beyond, out=excess)
    if not (count := int((excess > 1).sum())):
        return []
    worst = int(excess.argmax())
    row, name = int(positions[worst]), names[culprit[worst]]
    return [
        f"{counted(count, 'row lies', 'rows lie')} far from the rest, and may draw a cluster off: "
        f'{table.place(row)} has {quoted(table.cells[name][row])} in column "{name}". '
        'If that means "missing", empty the cell.'
    ]

"""Starting centres: greedy k-means++, random rows, or uniform in the data's box."""

import math

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.layout import lay_out
from kmeld.engine.rowset import RowSet
from kmeld.engine.settings import StartKind
from kmeld.engine.threads import WORK_PER_CALL
from kmeld.kernels.compiler import LANES
from kmeld.kernels.scan import PADDING
from kmeld.kernels.seeding import SPAN, Seeding, plus_plus
from kmeld.kernels.state import new_scratch
from kmeld.kernels.vectors import TILE


def draw_starts(
    rows: RowSet, k: int, kind: StartKind, count: int, random: np.random.Generator
) -> Float64Array:
    """`count` starts (count, k, d) from drawn rows."""
    if kind == "uniform":
        low, high = _box(rows)
        points = rows.as_centers(random.uniform(low, high, (count * k, rows.width)))
    elif kind == "random":
        # The k least of these are a draw by weight, without replacement.
        keys = random.exponential(size=(count, len(rows))) / rows.weights
        drawn = np.argpartition(keys, min(k, len(rows)) - 1)[:, np.arange(k) % len(rows)]
        points = rows.points(np.sort(drawn).reshape(-1))
    else:
        points = rows.points(plus_plus_rows(rows, k, count, random).reshape(-1))
    return points.reshape(count, k, rows.width)


def plus_plus_rows(rows: RowSet, k: int, count: int, random: np.random.Generator) -> Int64Array:
    """Rows (count, k), each the best of a few drawn with odds of weight times cost so far."""
    n, candidates = len(rows), min(TILE, 2 + int(math.log(k)))
    weights, at_once = rows.weights, min(count, LANES // candidates)
    seeding = Seeding(
        candidates=lay_out(rows, np.zeros((at_once * candidates, rows.width))),
        candidate_rows=np.empty(LANES, np.int64),
        point=np.empty(rows.width),
        weights=(weights / weights.max()).astype(np.float32),
        costs=np.empty((n + PADDING, LANES), np.float32),
        closest=np.empty((at_once, n), np.float32),
        span_costs=np.empty((at_once, -(-n // SPAN), LANES), np.float32),
        best=np.empty(at_once, np.int64),
    )
    scratch = new_scratch(SPAN)
    shares, chosen = random.random((count, k, candidates)), np.empty((count, k), np.int64)
    rounds, in_a_call = k * -(-count // at_once), 1 + int(WORK_PER_CALL / rows.pass_work)
    for first in range(0, rounds, in_a_call):
        last = min(first + in_a_call, rounds)
        plus_plus(rows.rows, seeding, scratch, shares, chosen, first, last)
    return chosen


def _box(rows: RowSet) -> tuple[Float64Array, Float64Array]:
    if rows.is_sparse:
        return rows.matrix.min(axis=0).toarray().ravel(), rows.matrix.max(axis=0).toarray().ravel()
    low, high, step = np.full(rows.width, np.inf), np.full(rows.width, -np.inf), 2**20 // rows.width
    for first in range(0, len(rows), step + 1):
        points = rows.points(slice(first, first + step + 1))
        low, high = np.minimum(low, points.min(axis=0)), np.maximum(high, points.max(axis=0))
    return low, high

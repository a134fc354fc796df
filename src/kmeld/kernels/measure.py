"""Distances that need no run: for new rows, and between rows."""

import numpy as np

from kmeld.arrays import Float32Array, Float64Array, Int32Array, Labels
from kmeld.kernels.compiler import LANES, index, kernel, routine
from kmeld.kernels.lists import list_overlaps
from kmeld.kernels.panels import Centers
from kmeld.kernels.prepare import draw_span
from kmeld.kernels.references import refer
from kmeld.kernels.rows import Rows, exact_cost, rows_from, weight_of
from kmeld.kernels.scan import PADDING
from kmeld.kernels.screen import panel_costs, rank
from kmeld.kernels.settle import nearest_exactly
from kmeld.kernels.state import Scratch
from kmeld.kernels.vectors import floats, fma, load, root, store, total


@routine
def _label_chunk(
    rows: Rows, screen: Float32Array, centers: Centers, scratch: Scratch, labels: Labels
) -> bool:
    rows, listed, found, group = refer(rows), scratch.doubtful, scratch.ranking, index(0)
    if not draw_span(rows, screen, index(0), labels.size):
        return False
    for row in range(labels.size):
        listed[row] = row
    rank(rows, centers, group, listed, labels.size, found)
    for row in range(labels.size):
        labels[row] = found.slot[row]
    others = found.others.reshape(1, -1)
    for place in range(list_overlaps(others, found.most, index(0), labels.size, listed)):
        row = index(listed[place])
        labels[row] = nearest_exactly(rows, centers, group, row, found.most[row])[0]
    return True


@kernel
def label_rows(
    rows: Rows,
    screen: Float32Array,
    centers: Centers,
    scratch: Scratch,
    labels: Labels,
    first: int,
    last: int,
) -> bool:
    """Draw and label rows, by one group of centres. Returns whether all are finite."""
    centers, scratch = refer(centers), refer(scratch)
    chunk = scratch.doubtful.size - PADDING
    for start in range(first, last, chunk):
        some = labels[start : min(start + chunk, last)]
        if not _label_chunk(rows_from(rows, start), screen, centers, scratch, some):
            return False
    return True


@kernel
def exact_costs(
    rows: Rows,
    points: Float64Array,
    norms: Float64Array,
    labels: Labels,
    out: Float64Array,
    first: int,
    last: int,
) -> None:
    """Each row's cost to the point that its label names; with no labels, to every point."""
    rows = refer(rows)
    for row in range(first, last):
        for column in range(out.shape[1]):
            point = labels[row] if labels.size else column
            out[row, column] = exact_cost(rows, row, points[point], 1.0, norms[point])


@kernel
def sum_distances(
    rows: Rows,
    queries: Centers,
    query_weights: Float32Array,
    scratch: Scratch,
    members: Int32Array,
    ends: Int32Array,
    rooted: bool,
    tolerance: float,
    out: Float64Array,
    mirrored: Float64Array,
) -> None:
    """Add to out (slots, clusters) the weighted screen costs, or their roots, from each query.

    `members` lists the rows cluster by cluster, and `ends` says where each cluster ends. As many
    members as `mirrored` has room for also get their weighted sum to all the queries added there.
    """
    rows, queries = refer(rows), refer(queries)
    listed, costs, weights, lanes = (
        scratch.doubtful,
        scratch.costs,
        scratch.leading,
        scratch.ranking.most,
    )
    chunk, start = listed.size - PADDING, 0
    for cluster in range(ends.size):
        while start < ends[cluster]:
            size = min(chunk, ends[cluster] - start)
            for i in range(size):
                listed[i] = members[start + i]
                weights[i] = weight_of(rows, index(members[start + i]))
            for panel in range(queries.norms.size // LANES):
                panel_costs(rows, queries, panel, listed, size, tolerance, costs)
                sums, panel_weights = floats(0.0), load(query_weights, panel * LANES)
                for i in range(size):
                    values = load(costs, i * LANES)
                    values = root(values) if rooted else values
                    sums = fma(values, weights[i], sums)
                    if start + i < mirrored.size:
                        mirrored[np.uint64(start + i)] += total(values * panel_weights)
                store(lanes, 0, sums)
                for lane in range(LANES):
                    out[panel * LANES + lane, cluster] += lanes[lane]
            start += size

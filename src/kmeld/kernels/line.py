"""The best way to cut sorted values into runs, when each run has a price."""

from typing import Any

import numpy as np

from kmeld.arrays import Float64Array, Int64Array
from kmeld.kernels.compiler import inline, kernel, routine


@inline
def _run_cost(sums: Float64Array, first: int, last: int) -> Any:
    """The sum of squares of the values from `first` up to `last`, from running sums."""
    start, end = np.uint64(first), np.uint64(last)
    moment = sums[end, 1] - sums[start, 1]
    return sums[end, 2] - sums[start, 2] - moment * moment / (sums[end, 0] - sums[start, 0])


@inline
def _beats(sums: Float64Array, cut: int, earlier: int, end: int) -> Any:
    """Whether the values up to `end` are better served with their last cut here than earlier."""
    through_cut = sums[np.uint64(cut), 3] + _run_cost(sums, cut, end)
    return through_cut < sums[np.uint64(earlier), 3] + _run_cost(sums, earlier, end)


@routine
def _cut_stretch(
    sums: Float64Array, links: Int64Array, first: int, last: int, price: float
) -> None:
    """Find each prefix's best last cut. A later cut that wins at one end wins at all beyond it."""
    best_cut, queued_cut, queued_from = links[0], links[1], links[2]
    head = tail = first
    queued_cut[tail], queued_from[tail] = first, first + 1
    for end in range(first + 1, last + 1):
        if head < tail and queued_from[head + 1] <= end:
            head += 1
        cut = best_cut[end] = queued_cut[head]
        sums[end, 3] = sums[cut, 3] + _run_cost(sums, cut, end) + price
        if end == last or not _beats(sums, end, queued_cut[tail], last):
            continue
        while tail >= head and _beats(sums, end, queued_cut[tail], max(queued_from[tail], end + 1)):
            tail -= 1
        loses, wins = end, end + 1
        if tail >= head:
            loses, stride = max(queued_from[tail], end + 1), 1
            while loses + stride < last and not _beats(sums, end, queued_cut[tail], loses + stride):
                loses, stride = loses + stride, 2 * stride
            wins = min(loses + stride, last)
        while wins - loses > 1:
            middle = (wins + loses) // 2
            if _beats(sums, end, queued_cut[tail], middle):
                wins = middle
            else:
                loses = middle
        tail += 1
        queued_cut[tail], queued_from[tail] = end, wins


@kernel
def cut_at_price(
    values: Float64Array, weights: Float64Array, price: float, sums: Float64Array, links: Int64Array
) -> tuple[int, float]:
    """Minimise the sum of squares plus `price` for each run. Returns the runs and that first sum.

    Leaves the runs' ends, in no order, in links[3]. Needs `sums` (n + 1, 4) and `links` (4, n + 1).
    """
    runs, cost, first = 0, 0.0, 0
    for last in range(1, values.size + 1):
        # A gap this wide is sure to be cut. Summing afresh after it keeps the digits that matter.
        if last < values.size:
            share = 1 / (1 / weights[last] + 1 / weights[last - 1])
            if share * (values[last] - values[last - 1]) ** 2 <= price:
                continue
        sums[first, 0] = sums[first, 1] = sums[first, 2] = sums[first, 3] = 0.0
        for at in range(first, last):
            offset = values[at] - values[(first + last) // 2]
            sums[at + 1, 0] = sums[at, 0] + weights[at]
            sums[at + 1, 1] = sums[at, 1] + weights[at] * offset
            sums[at + 1, 2] = sums[at, 2] + weights[at] * offset * offset
        _cut_stretch(sums, links, first, last, price)
        end = last
        while end > first:
            links[3, runs] = end
            runs, cost, end = runs + 1, cost + _run_cost(sums, links[0, end], end), links[0, end]
        first = last
    return runs, cost

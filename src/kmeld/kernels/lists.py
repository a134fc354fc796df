"""Listing the places where a condition holds, a word of bits at a time and without branches."""

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, index, inline, routine
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.vectors import absolute, bits_not_above, floats, load

WORD = 64
"""Arrays are read this many values at a time, so they must reach to a multiple of it."""


@inline
def _append(listed: Int32Array, count: int, bits: int, first: int, left: int) -> int:
    if left < WORD:
        bits &= (1 << left) - 1
    while bits:
        listed[np.uint64(count)] = first + lowest_bit(bits)
        count += 1
        bits &= bits - 1
    return count


@routine
def list_overlaps(
    lower: Float32Array, upper: Float32Array, first: int, size: int, listed: Int32Array
) -> int:
    """List first + i wherever some lower bound [:, i] fails to clear upper[i]."""
    count = index(0)
    for start in range(0, size, WORD):
        bits = 0
        for i in range(0, WORD, LANES):
            bits |= bits_not_above(load(lower, start + i), load(upper, start + i)) << i
        for group in range(1, lower.shape[0]):
            at = group * lower.shape[1] + start
            for i in range(0, WORD, LANES):
                bits |= bits_not_above(load(lower, at + i), load(upper, start + i)) << i
        count = _append(listed, count, bits, first + start, size - start)
    return count


@routine
def list_between(values: Int32Array, size: int, low: int, high: int, listed: Int32Array) -> int:
    """List the places of the values from `low` up to `high`."""
    count, middle, reach = index(0), (low + high - 1) / 2, floats((high - low - 0.5) / 2)
    for start in range(0, size, WORD):
        bits = 0
        for i in range(0, WORD, LANES):
            bits |= bits_not_above(absolute(load(values, start + i) - middle), reach) << i
        count = _append(listed, count, bits, start, size - start)
    return count

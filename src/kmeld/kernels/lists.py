"""Listing the places where a condition holds, a word of bits at a time and without branches."""

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import index, inline, routine
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.vectors import WORD, absolute, bits_not_above, load_word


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
        bits, reach = 0, load_word(upper, start)
        for group in range(lower.shape[0]):
            bits |= bits_not_above(load_word(lower, group * lower.shape[1] + start), reach)
        count = _append(listed, count, bits, first + start, size - start)
    return count


@routine
def list_between(values: Int32Array, size: int, low: int, high: int, listed: Int32Array) -> int:
    """List the places of the values from `low` up to `high`."""
    count, middle, reach = index(0), (low + high - 1) / 2, (high - low - 0.5) / 2
    for start in range(0, size, WORD):
        bits = bits_not_above(absolute(load_word(values, start) - middle), reach)
        count = _append(listed, count, bits, start, size - start)
    return count

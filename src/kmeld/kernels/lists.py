"""Listing the places where a condition holds, a word of bits at a time and without branches."""

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import index, inline, routine
from kmeld.kernels.machine import count_bits, store_eight
from kmeld.kernels.vectors import WORD, absolute, bits_not_above, load_word

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS = np.argsort(1 - _BITS, kind="stable").astype(np.uint8)
"""For each byte, the places of its set bits come first."""


@inline
def _append(listed: Int32Array, count: int, bits: int, first: int, left: int) -> int:
    """Spoils up to 8 places past the list's new end."""
    if left < WORD:
        bits &= (1 << left) - 1
    for shift in range(0, WORD if bits else 0, 8):
        byte = (bits >> shift) & 255
        store_eight(listed, count, _SET_BITS, 8 * byte, first + shift)
        count += count_bits(byte)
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
def list_equal(values: Int32Array, size: int, value: int, listed: Int32Array) -> int:
    count = index(0)
    for start in range(0, size, WORD):
        bits = bits_not_above(absolute(load_word(values, start) - value), 0.5)
        count = _append(listed, count, bits, start, size - start)
    return count

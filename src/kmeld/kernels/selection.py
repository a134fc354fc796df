"""The middle of some weighted values, by quickselect."""

from typing import Any

import numpy as np

from kmeld.arrays import Float64Array
from kmeld.kernels.compiler import index, routine

EVEN = 1e-10
"""Halves that differ by this share of the weight are even, so that rounding does not decide."""


@routine
def middle_values(
    values: Float64Array, weights: Float64Array, count: int, below: float, whole: float
) -> tuple[Any, Any]:
    """The two values around half of the `whole` weight, of which `below` lies under all of these.

    The second is infinite if they are not both here. Spoils the arrays.
    """
    wanted, ceiling, draw = whole * (0.5 - EVEN) - below, np.inf, 1
    while count and wanted > 0:
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = values[(draw * count) >> 31], values[count >> 1], values[count - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        less = up_to = 0.0
        for i in range(count):
            less += weights[i] * (values[i] < pivot)
            up_to += weights[i] * (values[i] <= pivot)
        if less < wanted <= up_to:
            if up_to > wanted + 2 * EVEN * whole:
                return pivot, pivot
            for i in range(count):
                ceiling = min(ceiling, values[i] if values[i] > pivot else np.inf)
            return pivot, ceiling
        if wanted <= less:
            side, ceiling = -1.0, pivot
        else:
            side, wanted = 1.0, wanted - up_to
        kept = np.uint64(0)
        for i in range(count):  # Without a branch, which would be unpredictable.
            value = values[i]
            values[kept], weights[kept] = value, weights[i]
            kept += np.uint64(value * side > pivot * side)
        count = index(kept)
    return 0.0, np.inf

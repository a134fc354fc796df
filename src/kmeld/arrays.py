"""Names for the array types that pass between the layers, and the limit on their values."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Float64Array: TypeAlias = NDArray[np.float64]
Float32Array: TypeAlias = NDArray[np.float32]
FloatArray: TypeAlias = NDArray[np.floating[Any]]
Int32Array: TypeAlias = NDArray[np.int32]
Int64Array: TypeAlias = NDArray[np.int64]
BoolArray: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = Int32Array
Matrix: TypeAlias = Any
"""(n, d) real numbers: a NumPy array or a SciPy sparse array, for which there are no types."""

LARGEST_VALUE = 1e140
"""Values must be below this in size, so that sums of squares stay finite."""

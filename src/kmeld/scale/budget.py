"""How a limit on memory is shared out."""

from typing import NamedTuple

from kmeld.options import Options
from kmeld.tables.limits import free_memory

PROGRAM_BYTES = 450_000_000
"""Python, the libraries and the compiled kernels."""
ROW_OVERHEAD = 64
"""The bytes of a row's label, bounds, weight and the like."""
_AMPLE_BYTES, _AMPLE_ROWS = 32_000_000, 50_000
"""A block that has both is no faster for being larger."""
_FEWEST_ROWS = 600
"""In a shorter block, the work for each column outweighs that for its cells."""
_SMALLEST_BLOCK = 30_000


class Budget(NamedTuple):
    total: int
    is_given: bool

    @classmethod
    def of(cls, options: Options) -> "Budget":
        return cls(options.memory or int(0.9 * free_memory()), options.memory is not None)

    @property
    def for_data(self) -> int:
        return max(self.total - PROGRAM_BYTES, self.total // 8)

    def block_rows(self, row_bytes: float) -> int:
        """A block passes through several forms, and allocators hold on to what each one frees."""
        row_bytes += ROW_OVERHEAD
        room = max(self.for_data / 24, _SMALLEST_BLOCK, row_bytes)
        room = max(room, min(_FEWEST_ROWS * row_bytes, self.for_data / 6))
        return int(min(room / row_bytes, max(_AMPLE_BYTES / row_bytes, _AMPLE_ROWS)))

    def sample_rows(self, row_bytes: float) -> int:
        return int(self.for_data / 12 / (row_bytes + ROW_OVERHEAD))

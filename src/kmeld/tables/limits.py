"""What is too large, refused before any time is spent on it."""

from contextlib import suppress
from pathlib import Path

import psutil

from kmeld.errors import InputError

MOST_COLUMNS = 100_000
_TRIFLE = 1_000_000  # bytes that are not worth asking the system about
MEMORY_PER_BYTE = 8
"""A text file's peak cost: its bytes, its cells, their values and the prepared matrix."""


def free_memory() -> int:
    """Bytes, within a container's limit if there is one."""
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def check_memory(name: str, needed: float, remedy: str = "") -> None:
    """Refuse a step that needs more bytes than are free."""
    if needed > _TRIFLE and needed > (free := free_memory()):
        advice = f"Pass {remedy}, or use" if remedy else "Use"
        raise InputError(
            f"{name} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {advice} fewer rows or columns."
        )


def check_columns(name: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. If its rows and "
            "columns are swapped, transpose it; else give the array to kmeld.KMeans."
        )

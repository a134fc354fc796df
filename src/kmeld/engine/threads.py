"""The thread pool. Kernels release the GIL, so plain threads run them in parallel."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Outcome = TypeVar("Outcome")

# Work is counted in multiply-adds of the vector kernel, of which a core does some 30 a nanosecond.
WORK_PER_THREAD = 4e6
"""Less than this does not repay waking a thread."""
WORK_PER_CALL = 4e9
"""A kernel returns after about this much, so that Ctrl-C and progress are prompt."""
STREAMING = 24
"""The work that reading a value from memory, and a little float64 arithmetic, is worth."""


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="kmeld")


@cache
def _cores() -> int:
    """Within this process's affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_cores.cache_clear)


def available_threads() -> int:
    """The cores that this process may use. joblib and Dask set OMP_NUM_THREADS in their workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(_cores(), int(limit)) if limit.isdecimal() and int(limit) else _cores()


def threads_for(work: float, n_threads: int | None) -> int:
    if work < 2 * WORK_PER_THREAD:
        return 1
    return min(n_threads or available_threads(), int(work / WORK_PER_THREAD))


def together(task: Callable[[int], object], threads: int) -> None:
    """Call task(0) here and task(1), task(2)... on other threads.

    The tasks must draw on one supply of work: any that has not begun by the time that the first
    ends is dropped.
    """
    helpers = [_pool().submit(task, thread) for thread in range(1, threads)]
    task(0)
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def over_spans(
    task: Callable[[int, int], Outcome], count: int, work: float, n_threads: int | None
) -> list[Outcome]:
    """Call task(first, last) on spans that cover range(count). Outcomes come in any order."""
    threads = threads_for(work, n_threads)
    spans = min(count, max(1 if threads == 1 else 4 * threads, int(work / WORK_PER_CALL)))
    if spans <= 1:
        return [task(0, count)]
    waiting, outcomes = iter(range(spans)), []

    def take_spans(_: int) -> None:
        try:
            for span in waiting:
                outcomes.append(task(count * span // spans, count * (span + 1) // spans))
        finally:  # After an error or Ctrl-C, leave nothing for the other threads.
            list(waiting)

    together(take_spans, threads)
    return outcomes

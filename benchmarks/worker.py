"""A contender's own process: prepares, warms up, then times calls as the runner asks."""

import sys
import time
from contextlib import AbstractContextManager, nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

STATUS = Path("/proc/self/status")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int | None
    answer: Any


def _resident_bytes(field: str) -> int:
    return 1024 * int(STATUS.read_text().partition(f"{field}:")[2].split()[0])


def _reset_peak() -> int | None:
    """Start a new high-water mark of this process's memory and return it. Linux only."""
    try:
        STATUS.with_name("clear_refs").write_text("5")
    except OSError:
        return None
    return _resident_bytes("VmRSS")


def _noting_compilation(into: list[float]) -> AbstractContextManager[Any]:
    if "numba" not in sys.modules:
        return nullcontext()
    from numba.core.event import install_timer

    return install_timer("numba:compiler_lock", into.append)


def time_call(call: Any, seed: int, is_first: bool) -> Run:
    before = _reset_peak() if is_first else None
    compilations: list[float] = []
    with _noting_compilation(compilations):
        began = time.perf_counter()
        answer = call(seed)
        seconds = time.perf_counter() - began
    if compilations:  # the small warm-up did not reach every kernel
        return time_call(call, seed, is_first)
    is_unseen = before is None or getattr(answer, "in_subprocess", False)
    peak = None if is_unseen else _resident_bytes("VmHWM") - before
    return Run(getattr(answer, "seconds", None) or seconds, peak, answer)


def _kernels() -> str:
    from threadpoolctl import threadpool_info

    pools = (pool for pool in threadpool_info() if pool.get("architecture"))
    names = {f"{p['internal_api']} {p['version']} {p['architecture']}" for p in pools}
    return ", ".join(sorted(names))


def serve(runner: Connection) -> None:
    prepare, inputs = runner.recv()
    if (small := inputs.small()) is not None:
        prepare(small)(0)
    call = prepare(inputs)
    for name in ("rows", "start"):  # read from the cache now, not on the clock
        getattr(inputs, name, None)
    runner.send(_kernels())
    while True:
        seeds, budget, keep_answers = runner.recv()
        runs, began = [], time.perf_counter()
        for seed in seeds:
            run = time_call(call, seed, is_first=seed == 0)
            # Plain tuples, since this module is `__main__` here and not in the runner.
            runs.append(tuple(run if keep_answers else run._replace(answer=None)))
            if time.perf_counter() - began + run.seconds > budget:
                break
        runner.send(runs)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))

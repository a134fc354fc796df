"""Measure a job: screen each contender with one run, then repeat those that matter."""

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from benchmarks import machine
from benchmarks.jobs import Contender, Figure, Job
from benchmarks.worker import Run

REPEAT_SECONDS = 5.0  # a contender is repeated only while its runs fit in this
PATIENCE_SECONDS = 900.0
SETTLE_SECONDS = 0.1  # for the last contender's threads to stop spinning


class Entrant:
    """A contender's process, and the figure that it is building up."""

    def __init__(self, job: Job, contender: Contender, run: str, avx2: bool) -> None:
        self.job = job
        self.figure = Figure(contender.name, contender.is_ours, run)
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.pipe, far_end = Pipe()
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.worker", str(far_end.fileno())],
                cwd=Path(__file__).parent.parent,
                env=machine.environment(dict(contender.environment), avx2),
                pass_fds=[far_end.fileno()],
                stdout=subprocess.DEVNULL,
                stderr=self.output,
            )
        self.pipe.send((contender.prepare, job.inputs))

    @property
    def is_running(self) -> bool:
        return not self.pipe.closed

    def wait_until_ready(self) -> None:
        self.figure.kernels = self._receive(PATIENCE_SECONDS) or ""

    def screen(self, limit: float) -> None:
        self._time(range(1), math.inf, limit, score=True)

    def repeat(self) -> None:
        first, every_seed = self.figure.times[0], self.job.every_seed
        budget = math.inf if every_seed else REPEAT_SECONDS - first
        if self.job.runs > 1 and first < budget:
            self._time(range(1, self.job.runs), budget, PATIENCE_SECONDS, score=every_seed)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.pipe.close()
        self.output.close()

    def _time(self, seeds: range, budget: float, limit: float, score: bool) -> None:
        time.sleep(SETTLE_SECONDS)
        self.pipe.send((seeds, budget, score))
        for run in map(Run._make, self._receive(limit) or ()):
            self.figure.times.append(run.seconds)
            if run.peak_bytes is not None:
                self.figure.peak_bytes = run.peak_bytes
            if score:
                try:
                    self.figure.scores.append(self.job.inputs.score(run.answer))
                except (IndexError, ValueError) as error:
                    self.figure.failure = f"its answer cannot be scored: {error}"
                    return self._withdraw()

    def _withdraw(self) -> None:
        self.figure.times.clear()
        self.stop()

    def _receive(self, limit: float) -> Any:
        try:
            if self.pipe.poll(limit):
                return self.pipe.recv()
            self.figure.slower_than = limit
        except (EOFError, ConnectionError):
            status = self.process.wait()
            self.output.seek(0)
            lines = self.output.read().decode(errors="replace").strip().splitlines()
            self.figure.failure = lines[-1][:200] if lines else f"exit status {status}"
        return self._withdraw()


def measure(
    job: Job, contenders: Sequence[Contender], known: Sequence[Figure], run: str, avx2: bool
) -> Iterator[Figure]:
    """Yield each figure whenever it grows. `known` are peers' figures that also set the pace."""
    with ExitStack() as stack:
        entrants = []
        for contender in contenders:
            entrants.append(Entrant(job, contender, run, avx2))
            stack.callback(entrants[-1].stop)
        for entrant in entrants:
            entrant.wait_until_ready()

        def pace(entrant: Entrant) -> float:
            """The time past which an entrant is out of contention."""
            figures = [*known, *(other.figure for other in entrants)]
            times = [min(f.times) for f in figures if f.times and not f.is_ours]
            is_racing = job.race and times and not entrant.figure.is_ours
            return 1.2 * min(times) + 0.03 if is_racing else PATIENCE_SECONDS

        for entrant in entrants:
            if entrant.is_running:
                entrant.screen(limit=pace(entrant) + 0.3)
            yield entrant.figure
        for entrant in entrants:
            if entrant.is_running and entrant.figure.times[0] <= pace(entrant):
                entrant.repeat()
                yield entrant.figure
            entrant.stop()

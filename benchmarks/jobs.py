"""How to declare a benchmark.

A file in `parts/` defines `PART`, and is found by its presence. A `Part` lists `Job`s. A job
gives the same `Inputs` to each `Contender`, and its judge turns their `Figure`s into `Verdict`s.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Scores = dict[str, float]


@dataclass(frozen=True)
class Answer:
    labels: Any = None
    centers: Any = None
    n_iter: int | None = None
    scores: Scores = field(default_factory=dict)  # what only the contender can report
    seconds: float | None = None  # for a program that has to time itself
    in_subprocess: bool = False  # so its memory was not seen


Call = Callable[[int], Any]  # the timed part: from a random state to what `Inputs.score` takes


class Inputs(Protocol):
    """What every contender of a job is given. It is pickled, so it names data and holds none."""

    def build(self) -> None:
        """Fill the cache. Raises OSError if the data is missing."""

    def small(self) -> Inputs | None:
        """The inputs for the warm-up call, or None for no warm-up."""

    def score(self, answer: Any) -> Scores: ...


@dataclass(frozen=True)
class Contender:
    name: str  # ours begin with "kmeld"
    # Untimed, in the contender's own process. A module's function, or a partial of one.
    prepare: Callable[[Any], Call]
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("kmeld")


@dataclass
class Figure:
    """What one contender did on one job."""

    name: str
    is_ours: bool
    run: str  # when the benchmark that took it began
    times: list[float] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)
    slower_than: float | None = None  # stopped after so many seconds
    failure: str | None = None
    peak_bytes: int | None = None  # above what the process held before the call
    kernels: str = ""

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def mean(self, score: str) -> float:
        return statistics.fmean(scores[score] for scores in self.scores)


@dataclass(frozen=True)
class Verdict:
    """A row of the final table."""

    subject: str
    ours: str
    peer: str
    target: str
    met: bool | None  # None: a figure is missing, or there is no target
    speedup: float | None = None


@dataclass(frozen=True)
class Job:
    name: str
    inputs: Inputs
    contenders: Sequence[Contender]
    # Takes the job's name, our figures (at least one) and the peers'; only those that finished.
    judge: Callable[[str, list[Figure], list[Figure]], list[Verdict]]
    runs: int = 5
    race: bool = True  # only the fastest peer matters, so slower ones are stopped
    every_seed: bool = False  # run and score each of `runs` random states, however long it takes


@dataclass(frozen=True)
class Options:
    """What the command line can change about a part's jobs."""

    avx2: bool = False
    seed: int = 0
    shapes: int = 20


@dataclass(frozen=True)
class Part:
    title: str
    jobs: Callable[[Options], list[Job]]
    # Targets over the whole part, judged only when every job has been measured.
    overall: Callable[[list[Verdict], Options], list[Verdict]] = lambda verdicts, options: []
    by_default: bool = True

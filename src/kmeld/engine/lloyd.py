"""The iteration: assign each row to its nearest centre, move each centre to its rows, repeat."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from kmeld.arrays import Float64Array

Progress = Callable[[int, float], None]
"""Told the number of steps so far and the cost."""


class Stop(NamedTuple):
    """When to stop, short of convergence."""

    max_steps: int = 1000
    min_shift: float = 0.0  # the squared moves of all centres in one step
    min_gain: float = -1.0  # the fall in cost from moving the centres in one step
    polish: bool = False  # go on with Hartigan's moves where Lloyd has none


class Advance(NamedTuple):
    steps: int
    moved: int  # rows, in the last step
    converged: bool
    stalled: bool  # converged, or met min_shift or min_gain


class Stepper(Protocol):
    """Rows, wherever they are, with their centres and whatever speeds up assigning them."""

    @property
    def centers(self) -> Float64Array: ...

    def advance(self, stop: Stop) -> Advance:
        """Take at least one step, and as many more within `stop` as take no noticeable time."""

    def assign(self) -> int:
        """Relabel the rows, leaving the centres. Returns how many moved."""

    def cost(self) -> float:
        """Of the present labels and centres."""


def lloyd(run: Stepper, stop: Stop, stride: int | None = None) -> Iterator[Advance]:
    """Advance a run until it stops, yielding at least every `stride` steps, with steps so far."""
    steps = 0
    while steps < stop.max_steps:
        allowed = min(stop.max_steps - steps, stride or stop.max_steps)
        advance = run.advance(stop._replace(max_steps=allowed))
        steps += advance.steps
        yield advance._replace(steps=steps)
        if advance.stalled:
            return


def iterate(run: Stepper, stop: Stop, progress: Progress | None = None) -> Advance:
    """Run the iteration to its end."""
    for advance in lloyd(run, stop):
        if progress:
            progress(advance.steps, run.cost())
    return advance

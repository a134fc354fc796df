"""Where blocks are held, and who runs a task on each."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

Outcome = TypeVar("Outcome")
Stages = Callable[[str, int, int | None], None]
"""Told what is being done, how many blocks are done, and how many there are if known."""


class Shelf(Protocol):
    """Blocks in a fixed order.

    A task must pickle. It may be given a block as it was when first made, or after any earlier
    task, and must give the same outcome from each.
    """

    n_threads: int | None
    """How many threads a task may use, unless the user has said."""

    def __len__(self) -> int: ...

    def each(self, task: Callable[[Any], Outcome], bulky: bool = False) -> Iterator[Outcome]:
        """Each block's outcome, in order. Only a few `bulky` outcomes exist at a time."""

    def keep(self, task: Callable[[Any], tuple[Any, Outcome]]) -> tuple["Shelf", Iterator[Outcome]]:
        """From each block, `task` makes one to keep and an outcome.

        The new shelf is ready once the outcomes have all been taken.
        """


def watched(
    outcomes: Iterable[Outcome], stage: str, total: int | None, stages: Stages | None
) -> Iterator[Outcome]:
    for done, outcome in enumerate(outcomes, start=1):
        if stages:
            stages(stage, done, total)
        yield outcome

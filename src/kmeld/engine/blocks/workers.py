"""Blocks held by the workers of a Dask cluster."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from kmeld.engine.blocks.shelf import Outcome
from kmeld.engine.blocks.spill import size_of
from kmeld.errors import InputError


def connect(address: str) -> Any:
    """A client of the scheduler at an address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs the extra kmeld[dask]. In a clone of kmeld: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and pass the address that it prints."
        ) from None
    try:
        client.wait_for_workers(1, timeout=30)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
        ) from None
    return client


class _Held:
    """A block that tasks change in place. Dask may copy it, or spill it, only between tasks.

    Where a worker dies, Dask makes its blocks afresh, which the shelf's contract allows.
    """

    def __init__(self, block: Any, outcome: Any, size: int) -> None:
        self.block, self.outcome, self.size = block, outcome, size
        self.lock = threading.Lock()

    def __sizeof__(self) -> int:
        return self.size

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            return _thaw, (pickle.dumps((self.block, self.outcome, self.size), 5),)


def _thaw(frozen: bytes) -> _Held:
    return _Held(*pickle.loads(frozen))


def _visit(task: Callable[[Any], Outcome], source: _Held | Callable[[], Any]) -> Outcome:
    if not isinstance(source, _Held):
        return task(source())
    with source.lock:
        return task(source.block)


def _hold(task: Callable[[Any], tuple[Any, Any]], source: _Held | Callable[[], Any]) -> _Held:
    block, outcome = _visit(task, source)
    return _Held(block, outcome, size_of(block))


def _outcome(held: _Held) -> Any:
    return held.outcome


class WorkerShelf:
    """Each source is a function that makes a block, or the future of such a function or block."""

    n_threads: int | None = 1  # Dask runs a task on every core

    def __init__(self, client: Any, sources: Sequence[Any]) -> None:
        self._client, self._sources = client, sources

    def __len__(self) -> int:
        return len(self._sources)

    def each(self, task: Callable[[Any], Outcome], bulky: bool = False) -> Iterator[Outcome]:
        client, sources = self._client, self._sources
        step = max(sum(client.nthreads().values()), 1) if bulky else len(sources)
        for first in range(0, len(sources), step):
            yield from self._gathered(self._map(_visit, task, sources[first : first + step]))

    def keep(
        self, task: Callable[[Any], tuple[Any, Outcome]]
    ) -> tuple[WorkerShelf, Iterator[Outcome]]:
        held = self._map(_hold, task, self._sources)
        return WorkerShelf(self._client, held), self._gathered(self._client.map(_outcome, held))

    def _map(self, way: Any, task: Any, sources: Sequence[Any]) -> Any:
        return self._client.map(partial(way, task), sources, pure=False)

    def _gathered(self, futures: Sequence[Any]) -> Iterator[Any]:
        """In a few batches, so that progress shows."""
        step = max(len(futures) // 16, 64)
        for first in range(0, len(futures), step):
            yield from self._client.gather(futures[first : first + step])

"""Blocks on this machine's disk, with one in memory at a time."""

from __future__ import annotations

import io
import mmap
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kmeld.engine.blocks.shelf import Outcome
from kmeld.errors import InputError

_ALIGNMENT = 64


class _Stored(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    writeable: bool


class Ticket(NamedTuple):
    outline: _Stored  # the block's pickle, less its arrays
    arrays: list[_Stored]


class Spill:
    """A temporary file of blocks. A fetched block's arrays are the file's own pages, so what is
    written to them lasts, and the parts that a task skips are never read.

    The file has no name, so it goes when it is closed, however the process ends.
    """

    def __init__(self) -> None:
        # /tmp is often held in memory.
        roomy = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
        self.folder = Path("/var/tmp" if roomy else tempfile.gettempdir())
        self._file = tempfile.TemporaryFile(prefix="kmeld-", dir=self.folder)  # noqa: SIM115
        self._size = 0
        self._pages: Any = np.empty(0, np.uint8)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        self._pages = np.empty(0, np.uint8)
        with suppress(OSError, AttributeError):  # a full disk, or a file that never opened
            self._file.close()

    def store(self, block: object) -> Ticket:
        outline = io.BytesIO()
        pickler = _Pickler(outline)
        pickler.dump(block)
        offsets: dict[tuple[int, int], int] = {}
        stored = []
        for array in (np.frombuffer(outline.getvalue(), np.uint8), *pickler.arrays):
            span = array.ctypes.data, array.nbytes
            # What the block shares with the one last fetched, or within itself, is written once.
            offset = span[0] - self._pages.ctypes.data
            if not 0 <= offset < self._pages.size:
                if span not in offsets:
                    offsets[span] = self._append(array)
                offset = offsets[span]
            stored.append(_Stored(offset, array.shape, array.dtype, array.flags.writeable))
        return Ticket(stored[0], stored[1:])

    def fetch(self, ticket: Ticket) -> Any:
        # The pages of the block before go with its map.
        self._pages = np.frombuffer(mmap.mmap(self._file.fileno(), self._size), np.uint8)
        outline = io.BytesIO(self._view(ticket.outline))
        return _Unpickler(outline, [self._view(array) for array in ticket.arrays]).load()

    def _view(self, stored: _Stored) -> Any:
        array = np.ndarray(stored.shape, stored.dtype, self._pages, stored.offset)
        array.flags.writeable = stored.writeable
        return array

    def _append(self, array: Any) -> int:
        offset, padding = self._size, -array.nbytes % _ALIGNMENT
        try:
            self._file.write(array.reshape(-1).view(np.uint8))
            self._file.write(bytes(padding))
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot write temporary data in {self.folder}, after {offset / 1e9:,.1f} GB: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from None
        self._size += array.nbytes + padding
        return offset


class _Pickler(pickle.Pickler):
    """Sets the arrays aside."""

    def __init__(self, outline: io.BytesIO) -> None:
        super().__init__(outline, pickle.HIGHEST_PROTOCOL)
        self.arrays: list[Any] = []

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            return None
        self.arrays.append(np.asarray(value, order="C"))
        return len(self.arrays) - 1


def size_of(block: object) -> int:
    """The bytes that a block takes."""
    pickler = _Pickler(outline := io.BytesIO())
    pickler.dump(block)
    return outline.tell() + sum({a.ctypes.data: int(a.nbytes) for a in pickler.arrays}.values())


class _Unpickler(pickle.Unpickler):
    def __init__(self, outline: io.BytesIO, arrays: list[Any]) -> None:
        super().__init__(outline)
        self.arrays = arrays

    def persistent_load(self, number: int) -> Any:
        return self.arrays[number]


class LocalShelf:
    """Blocks that this process reads in order, or has kept in a spill file."""

    n_threads: int | None = None

    def __init__(self, blocks: Callable[[], Iterable[Any]], count: int, spill: Spill) -> None:
        self._blocks, self._count, self._spill = blocks, count, spill

    def __len__(self) -> int:
        return self._count

    def each(self, task: Callable[[Any], Outcome], bulky: bool = False) -> Iterator[Outcome]:
        return map(task, self._blocks())

    def parted(self, parts: list[Callable[[Any], Any]]) -> LocalShelf:
        """With a block for each part of each of these."""

        def blocks() -> Iterator[Any]:
            return (part(block) for block in self._blocks() for part in parts)

        return LocalShelf(blocks, self._count * len(parts), self._spill)

    def keep(
        self, task: Callable[[Any], tuple[Any, Outcome]]
    ) -> tuple[LocalShelf, Iterator[Outcome]]:
        tickets: list[Ticket] = []
        spill = self._spill
        shelf = LocalShelf(lambda: map(spill.fetch, tickets), 0, spill)

        def store(block: Any) -> Outcome:
            kept, outcome = task(block)
            tickets.append(spill.store(kept))
            shelf._count += 1
            return outcome

        return shelf, self.each(store)

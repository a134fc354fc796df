"""A clustering task: the rows, the start, the reference answer, and the scoring of an answer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import reference
from benchmarks.cache import cached
from benchmarks.datasets import Dataset, Matrix
from benchmarks.jobs import Answer, Scores

WARM_UP_ROWS = 2000


@dataclass(frozen=True)
class Workload:
    data: Dataset
    k: int
    dtype: str = "float64"
    max_iter: int = 300
    metric: str = "euclidean"
    size_limits: tuple[int, int] | None = None
    head: int | None = None  # use only so many rows

    @cached_property
    def rows(self) -> Matrix:
        """What a contender is handed: a writable matrix in memory."""
        rows = self._stored
        return rows.astype(self.dtype) if self.data.sparse else np.array(rows, self.dtype)

    @cached_property
    def start(self) -> np.ndarray:
        """k distinct rows, each nudged so that no row ties. The same values in either type."""
        random = np.random.default_rng(0)
        distinct: dict[bytes, np.ndarray] = {}
        for index in random.permutation(self._stored.shape[0]):
            row = reference.dense(self._stored[index : index + 1])[0]
            distinct[row.tobytes()] = row
            if len(distinct) == self.k:
                break
        start = np.array(list(distinct.values()))
        noise = random.standard_normal(start.shape)
        if self.data.sparse:
            start *= 1 + noise / 100
        else:
            # A hundredth of the way to the nearest other centre leaves no cluster empty.
            norms = (start**2).sum(axis=1)
            gaps = np.abs(norms[:, None] + norms - 2 * start @ start.T)
            np.fill_diagonal(gaps, np.inf)
            start += noise * np.sqrt(gaps.min(axis=1, keepdims=True) / start.shape[1]) / 100
        return start.astype(np.float32).astype(self.dtype)

    @cached_property
    def reference(self) -> reference.Reference:
        """Serves both types, since the data sets that use it hold float32 values."""

        def solve() -> reference.Reference:
            return reference.lloyd(self._stored, self.start, self.max_iter)

        def write(path: Path) -> None:
            np.savez_compressed(path, **solve()._asdict())

        if self.head is not None:
            return solve()
        name = f"data/{self.data.name}-k{self.k}-{self.max_iter}-reference.npz"
        with np.load(cached(name, write)) as saved:
            return reference.Reference(saved["labels"], int(saved["n_iter"]))

    @cached_property
    def _stored(self) -> Matrix:
        return self.data.open()[: self.head]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # A contender's process reads the arrays from the cache, not from a pipe.
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def build(self) -> None:
        self.data.open()

    def small(self) -> Workload:
        limits = self.size_limits and (1, min(WARM_UP_ROWS, self._stored.shape[0]))
        return replace(self, k=min(self.k, 8), max_iter=3, size_limits=limits, head=WARM_UP_ROWS)

    def score(self, answer: Answer) -> Scores:
        """The cost over all rows in float64, whatever the contender reported."""
        labels = np.asarray(answer.labels)
        cost = reference.row_costs(self._stored, answer.centers, labels, self.metric).sum()
        return {"cost": float(cost)} | ({"iterations": answer.n_iter} if answer.n_iter else {})


class SameStart(Workload):
    """A workload whose answers are also compared with the reference's labels."""

    def build(self) -> None:
        _ = self.reference

    def score(self, answer: Answer) -> Scores:
        if answer.labels is None:
            return {"iterations": answer.n_iter}
        differing = int(np.count_nonzero(answer.labels != self.reference.labels))
        return super().score(answer) | {"labels off": differing}

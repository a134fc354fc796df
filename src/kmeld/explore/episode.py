"""A stretch in which clusters keep their identity: a run from a start, or one solution."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from kmeld.analysis.agreement import cross_table, overlaps
from kmeld.analysis.pipeline import check_k
from kmeld.arrays import BoolArray, Float64Array, Int64Array, Labels
from kmeld.charts.choropleth import ColorScale
from kmeld.engine.numbering import by_falling_weight
from kmeld.explore.study import Check, Study
from kmeld.explore.view import Start
from kmeld.explore.walk import Frame, Walk

LOOK_AHEAD_CELLS = 1.5e8
MOST_LOOK_AHEAD = 100
SAME_CLUSTER = 0.5  # of the rows in either


@dataclass(eq=False)
class Episode:
    """Clusters are in the engine's order here; `order` gives the one that users see."""

    study: Study
    outlook: Frame
    """Where it ends, or is heading. Numbers, colours and scales come from this."""
    walk: Walk | None = None
    plain: Frame | None = None  # after Improve: where plain iteration would have ended
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    colors: list[int] = field(default_factory=list)  # places in the palette
    names: dict[int, str] = field(default_factory=dict)
    # What its charts keep from step to step.
    scale: ColorScale | None = None
    profiled: list[int] | None = None
    trails: dict[tuple[str, ...], dict[int, Float64Array]] = field(default_factory=dict)

    @classmethod
    def best(cls, study: Study, k: int, check: Check) -> Episode:
        check_k(study.dataset, k)
        return cls(study, Frame.of(study.dataset.problem.solve(k, check)))

    @classmethod
    def from_start(cls, study: Study, k: int, start: Start, check: Check) -> Episode:
        data = study.dataset
        check_k(data, k)
        walk = Walk(data.problem, data.problem.start(k, *start), data.n_used)
        ahead = int(np.clip(LOOK_AHEAD_CELLS / (data.matrix.size + 1), 1, MOST_LOOK_AHEAD))
        return cls(study, walk.frame(ahead, check), walk)

    def improved(self, position: int, check: Check) -> Episode:
        """The search from this state. It is never worse than where plain iteration leads."""
        problem, plain = self.study.dataset.problem, self.end(check)
        found = problem.improve(self.frame(position, check).centers, check)
        if plain.cost is not None and found.cost > plain.cost:
            found = problem.improve(plain.centers, check)
        is_gain = plain.cost is None or found.cost < plain.cost * (1 - 1e-9)
        return Episode(self.study, Frame.of(found) if is_gain else plain, plain=plain)

    @property
    def k(self) -> int:
        return len(self.outlook.centers)

    def frame(self, position: int, check: Check) -> Frame:
        return self.walk.frame(position, check) if self.walk else self.outlook

    def end(self, check: Check) -> Frame:
        return self.walk.end(check) if self.walk else self.outlook

    def order(self, frame: Frame) -> Int64Array:
        """Which cluster has each number. They end up as `kmeld cluster` would number them."""
        return self._by_weight(frame) if frame.is_last and self.walk else self._usual_order

    def members(self) -> Labels:
        """(n,) each input row's cluster, as far as the run has been worked out; else -1."""
        frame = self.frame(self.walk.furthest if self.walk else 0, lambda: None)
        assert frame.labels is not None
        data = self.study.dataset
        labels = np.full(data.n_rows, -1, np.int32)
        labels[data.positions] = frame.labels
        return labels

    def follow(self, before: Episode | None, named: dict[str, BoolArray]) -> None:
        """Take the colours of the clusters shown before, and the names given to these rows."""
        members = self.members()
        kept: dict[int, int] = {}
        if before is not None:
            shared = np.zeros((self.k + 1, before.k + 1))
            table = cross_table(members + 1, before.members() + 1)
            shared[: table.shape[0], : table.shape[1]] = table
            pairs = linear_sum_assignment(overlaps(shared[1:, 1:]), maximize=True)
            kept = {new: before.colors[old] for new, old in zip(*pairs, strict=True)}
        free = (color for color in count() if color not in kept.values())
        kept |= {cluster: next(free) for cluster in self._usual_order if cluster not in kept}
        self.colors = [kept[cluster] for cluster in range(self.k)]

        self.names = {}
        sizes = np.bincount(members + 1, minlength=self.k + 1)[1:]
        for name, rows in named.items():
            both = np.bincount(members[rows] + 1, minlength=self.k + 1)[1:]
            likeness = both / np.maximum(sizes + rows.sum() - both, 1)
            if likeness.max() > SAME_CLUSTER:
                self.names[int(likeness.argmax())] = name

    @cached_property
    def _usual_order(self) -> Int64Array:
        return self._by_weight(self.outlook)

    def _by_weight(self, frame: Frame) -> Int64Array:
        assert frame.labels is not None
        weights = np.bincount(frame.labels, self.study.dataset.weights, self.k)
        return by_falling_weight(weights.astype(np.float64), frame.centers)

"""One preparation of the data, and all that holds for every k and every step."""

from __future__ import annotations

import math
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kmeld.analysis import choosing
from kmeld.analysis.clustering import Clustering
from kmeld.analysis.dataset import Dataset, load_dataset
from kmeld.analysis.findings import DRAWN_ROWS
from kmeld.analysis.places import Mapped, Places
from kmeld.analysis.projection import Projection, project
from kmeld.analysis.samples import Sample
from kmeld.analysis.sweeps import Sweep
from kmeld.api import Result
from kmeld.engine.problem import Solution
from kmeld.engine.sampling import weighted_sample
from kmeld.errors import InputError
from kmeld.explore.recent import Recent
from kmeld.explore.view import MOST_CLUSTERS, Setup

Check = Callable[..., None]
"""Raises if nobody waits for the work any more. It takes whatever a progress callback is told."""


@dataclass(frozen=True, eq=False, repr=False)
class Shown(Result):
    """A result whose places were found once for the whole study."""

    known_places: Places | None = None

    @cached_property
    def places(self) -> Places | None:
        return self.known_places


class Study:
    def __init__(self, loaded: Dataset, setup: Setup) -> None:
        self.id = secrets.token_hex(6)
        self.setup = setup
        # Always a copy: an engine's problem belongs to one tab.
        self.dataset = replace(loaded)
        if setup != Setup.of(loaded.options):
            self.dataset = load_dataset(loaded.table, setup.applied_to(loaded.options))
        self.as_given = Mapped(self.dataset)
        self._corrected: Recent[tuple[int, ...], Mapped] = Recent(2)
        self._sweeping = threading.Lock()
        self._sweep: Sweep | None = None

    def sweep(self, check: Check) -> Sweep:
        """It has a problem of its own, so it may run beside the steps."""
        with self._sweeping:
            self._sweep = self._sweep or choosing.sweep(self.dataset, self.dataset.settings, check)
            return self._sweep

    def first_k(self, check: Check) -> int:
        k = self.dataset.options.k
        return min(self.sweep(check).pick, MOST_CLUSTERS) if k == "auto" else k

    @cached_property
    def k_range(self) -> tuple[int, int]:
        """The numbers of clusters that the rows and the limits on size allow."""
        data, settings = self.dataset, self.dataset.settings
        most = data.n_used if settings.limits_sizes else data.problem.n_distinct
        most = min(most, data.n_used // (settings.size_min or 1), MOST_CLUSTERS)
        return math.ceil(data.n_used / (settings.size_max or data.n_used)), most

    @cached_property
    def suspects(self) -> list[tuple[str, str]]:
        """Pairs of columns whose places seem to have been swapped."""
        columns = self.as_given.columns
        return [columns.swap_keys(swap) for swap in columns.misplaced.swaps] if columns else []

    def mapped(self, swaps: tuple[int, ...]) -> Mapped:
        if not swaps:
            return self.as_given
        if not set(swaps) <= set(range(len(self.suspects))):
            raise InputError("No such swap of places is suspected.")
        options = self.dataset.options
        pairs = options.swap + tuple(self.suspects[swap] for swap in swaps)
        corrected = replace(self.dataset, options=replace(options, swap=pairs))
        return self._corrected.obtain(swaps, lambda: Mapped(corrected))

    def result(
        self,
        solution: Solution,
        swaps: tuple[int, ...] = (),
        names: tuple[str, ...] = (),
        colors: tuple[str, ...] = (),
    ) -> Shown:
        mapped = self.mapped(swaps)
        clustering = Clustering(mapped.dataset, self.dataset.settings, solution, names, colors)
        return Shown(clustering, self._sweep, known_places=mapped.places(clustering))

    @cached_property
    def drawn(self) -> Sample:
        """The rows that are drawn: the same ones at every step. Their labels are for callers."""
        data = self.dataset
        rows, weights = weighted_sample(data.matrix, DRAWN_ROWS, data.settings.seed, data.weights)
        rows, weights = rows[weights > 0], weights[weights > 0]
        return Sample(rows, data.matrix[rows], np.zeros(len(rows), np.int32), weights)

    @cached_property
    def projection(self) -> Projection:
        settings = self.dataset.settings
        return project(self.drawn.matrix, self.drawn.weights, settings.metric, settings.seed)

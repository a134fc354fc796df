"""Columns that are places: all that depends on the data alone, and so serves for every k."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.places.geography import Geography, recover
from kmeld.analysis.places.likeness import some_rows, unit_columns
from kmeld.analysis.places.location import Location
from kmeld.analysis.places.misplaced import Findings, find_misplaced
from kmeld.arrays import Float32Array, Float64Array, Int64Array, Labels, Matrix

if TYPE_CHECKING:
    from kmeld.engine.problem import Problem

GEOGRAPHY_K = 15
GEOGRAPHY_RUNS = 10


@dataclass(frozen=True, eq=False)
class PlaceColumns:
    dataset: Dataset
    location: Location

    @cached_property
    def keys(self) -> list[str]:
        """Each place's column."""
        return sorted(self.location.place_of, key=self.location.place_of.__getitem__)

    @cached_property
    def features(self) -> Int64Array:
        """(places,) where each is among the data set's features."""
        position = {feature: number for number, feature in enumerate(self.dataset.features)}
        return np.array([position[key] for key in self.keys])

    @cached_property
    def values(self) -> Matrix:
        """(m, places) in the input's units."""
        originals = self.dataset.originals
        if sparse.issparse(originals):
            return originals[:, self.features]
        return originals.take(self.features, axis=1)

    @cached_property
    def are_flags(self) -> bool:
        """Whether each cell says only if the row is present in the place."""
        if self.dataset.kind == "baskets":
            return True
        flags = {
            c.name for c in self.dataset.statistics if c.is_whole and c.low >= 0 and c.high <= 1
        }
        return flags.issuperset(self.keys)

    @cached_property
    def means(self) -> Float64Array:
        """(places,) over all rows."""
        one_cluster = np.zeros(self.values.shape[0], np.int32)
        return np.asarray(_member_means(self.values, self.dataset.weights, one_cluster, 1)[0])

    @cached_property
    def findings(self) -> Findings:
        return find_misplaced(self._unit_columns, self.location.borders)

    @cached_property
    def geography(self) -> Geography | None:
        """None where there are too few places or rows to learn a map from."""
        problem, _ = self.sample
        if self._unit_columns.any(axis=1).sum() < 10 or problem.n_distinct < 2 * GEOGRAPHY_K:
            return None
        runs = []
        for run in range(GEOGRAPHY_RUNS):
            start = problem.start(GEOGRAPHY_K, "k-means++", self.dataset.settings.seed + run)
            for step in problem.steps(start):
                labels = step.labels
            runs.append(self.sample_centers(labels, GEOGRAPHY_K))
        suspects = [place for swap in self.findings.swaps for place in (swap.one, swap.other)]
        centers = np.vstack(runs)
        from_centers = unit_columns(centers[np.isfinite(centers).all(axis=1)])
        return recover(self._unit_columns, from_centers, self.location.shapes, suspects)

    @cached_property
    def sample(self) -> tuple[Problem, Int64Array | slice]:
        """A problem that is quick to solve many times over, and the rows that it holds."""
        from kmeld.engine.problem import Problem

        data = self.dataset
        rows = np.sort(some_rows(*data.matrix.shape))
        if len(rows) == data.matrix.shape[0]:
            return data.problem, slice(None)
        weights = None if data.weights is None else data.weights[rows]
        return Problem(data.matrix[rows], data.settings, weights), rows

    def sample_centers(self, labels: Labels, k: int) -> Float64Array:
        """(k, places) the maps of a clustering of `sample`."""
        weights = self.dataset.weights
        return _member_means(
            self._sample_values, None if weights is None else weights[self.sample[1]], labels, k
        )

    @cached_property
    def _sample_values(self) -> Matrix:
        values = self.values[self.sample[1]]
        return sparse.csr_array(values) if self.are_flags else values

    @cached_property
    def _unit_columns(self) -> Float32Array:
        return unit_columns(self.values, self.dataset.weights)


def _member_means(
    values: Matrix, weights: Float64Array | None, labels: Labels, k: int
) -> Float64Array:
    weights = np.ones(len(labels)) if weights is None else weights
    members = sparse.csr_array((weights, (labels, np.arange(len(labels)))), (k, len(labels)))
    sums, totals = members @ values, members.sum(axis=1)[:, None]
    sums = sums.toarray() if sparse.issparse(sums) else sums
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))

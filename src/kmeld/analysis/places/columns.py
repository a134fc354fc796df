"""Columns that are places: all that depends on the data alone, and so serves for every k."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.places.geography import Geography, recover
from kmeld.analysis.places.likeness import some_rows, unit_columns
from kmeld.analysis.places.location import Location
from kmeld.analysis.places.misplaced import Misplaced, Swap, find_misplaced
from kmeld.analysis.samples import cluster_means
from kmeld.arrays import Float32Array, Float64Array, Int64Array, Labels, Matrix
from kmeld.engine.settings import Settings
from kmeld.tables.preparation import usable_rows

if TYPE_CHECKING:
    from kmeld.engine.problem import Problem

GEOGRAPHY_K = 15
GEOGRAPHY_RUNS = 10
_GEOGRAPHY_ROWS = 6_000


class Sample(NamedTuple):
    """Rows that are quick to cluster many times over."""

    matrix: Matrix  # (rows, d) prepared
    values: Matrix  # (rows, places) in the input's units
    weights: Float64Array | None

    def problem(self, settings: Settings) -> Problem:
        from kmeld.engine.problem import Problem

        return Problem(self.matrix, settings, self.weights)

    def centers(self, labels: Labels, k: int) -> Float64Array:
        """(k, places) the members' means; NaN for a cluster with none."""
        return cluster_means(self.values, labels, self.weights, k, np.nan)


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

    def of_rows(self, rows: Int64Array) -> Float64Array:
        """(rows, places) NaN where a cell is missing."""
        return self.dataset.unscaled.cells(rows, self.features.tolist())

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
        return self.dataset.unscaled.overall[self.features]

    @cached_property
    def misplaced(self) -> Misplaced:
        return find_misplaced(self._unit_columns, self.location.borders)

    def swap_keys(self, swap: Swap) -> tuple[str, str]:
        keys = self.keys[swap.one], self.keys[swap.other]
        return min(keys), max(keys)

    @cached_property
    def geography(self) -> Geography | None:
        """None where there are too few places or rows to learn a map from."""
        sample = self.sample(_GEOGRAPHY_ROWS)
        settings = Settings(self.dataset.settings.metric, n_init=1)
        if (
            self._unit_columns.any(axis=1).sum() < 10
            or sample.problem(settings).n_distinct < 2 * GEOGRAPHY_K
        ):
            return None
        runs = [
            sample.problem(replace(settings, seed=self.dataset.settings.seed + run)).solve(
                GEOGRAPHY_K
            )
            for run in range(GEOGRAPHY_RUNS)
        ]
        centers = np.vstack([sample.centers(run.labels, GEOGRAPHY_K) for run in runs])
        by_centers = unit_columns(centers[np.isfinite(centers).all(axis=1)])
        suspects = [place for swap in self.misplaced.swaps for place in (swap.one, swap.other)]
        return recover(self._unit_columns, by_centers, self.location.shapes, suspects)

    def sample(self, most_rows: int) -> Sample:
        data = self.dataset
        rows = np.sort(some_rows(len(data.positions), len(data.features), most_rows))
        values = usable_rows(self.values, rows)
        return Sample(
            usable_rows(data.matrix, rows),
            sparse.csr_array(values) if self.are_flags else values,
            None if data.weights is None else data.weights[rows],
        )

    @cached_property
    def _unit_columns(self) -> Float32Array:
        return unit_columns(self.values, self.dataset.weights)

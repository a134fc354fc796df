"""Clusters of data whose columns are places. Each centre is then a map."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.places.columns import PlaceColumns
from kmeld.analysis.places.location import Location
from kmeld.analysis.places.misplaced import MOST_PLACES, Swap
from kmeld.arrays import Float64Array, Int64Array
from kmeld.errors import InputError
from kmeld.tables.wording import listed, option, quoted


@dataclass(frozen=True, eq=False)
class ColumnPlaces:
    clustering: Clustering
    columns: PlaceColumns

    @property
    def location(self) -> Location:
        return self.columns.location

    @property
    def column_names(self) -> dict[str, str]:
        return dict(zip(self.columns.keys, self.location.names, strict=True))

    @cached_property
    def centers(self) -> Float64Array:
        """(k, places) in the input's units. Of flags, always shares: a median is just 0 or 1."""
        clustering, values = self.clustering, self.clustering.center_values
        if self.columns.are_flags and clustering.settings.metric == "manhattan":
            values = clustering.dataset.unscaled.means(clustering.solution.labels, clustering.k)
        return values[:, self.columns.features]

    def row(self, name: str) -> tuple[str, Float64Array]:
        """The name as the data spells it, and the row's value in each place."""
        data = self.clustering.dataset
        names = data.row_names.gather(data.positions)
        found = (names == name).arg_true()
        if found.is_empty():
            found = (names.str.to_lowercase() == name.strip().lower()).arg_true()
        if found.is_empty():
            guess = get_close_matches(name, names.head(50_000).to_list(), n=1) or [names[0]]
            raise InputError(f"No clustered row is named {quoted(name)}. Try {quoted(guess[0])}.")
        return names[found[0]], self.columns.of_rows(np.array([found[0]]))[0]

    def describe(self, cluster: int) -> str:
        center, means = self.centers[cluster], self.columns.means
        if self.columns.are_flags:
            return self._describe_presence(center, float(means.mean()))
        # Columns may differ greatly in size, so each is judged against its own spread.
        data, features = self.clustering.dataset, self.columns.features
        spreads = {column.name: column.deviation for column in data.statistics}
        scales = np.array([spreads.get(data.features[feature]) or 1.0 for feature in features])
        lift = (center - means) / scales
        high, low = (np.argsort(-side)[: (side > 0.3).sum()] for side in (lift, -lift))
        if (lift > 0).mean() >= 0.9 and len(high):
            return f"Widespread: high almost everywhere, above all in {self._some(high[:3])}"
        if (lift < 0).mean() >= 0.9 and len(low):
            return f"Low almost everywhere, above all in {self._some(low[:3])}"
        sides = [
            f"{word} in {self._some(p)}" for word, p in (("high", high), ("low", low)) if len(p)
        ]
        line = "; ".join(sides) or "near the average everywhere"
        return line[0].upper() + line[1:]

    def _describe_presence(self, center: Float64Array, overall: float) -> str:
        order, names = np.argsort(-center, kind="stable"), self.location.names
        typical = f"{center.sum():.0f} of {len(center):,} on average"
        if (center > overall).mean() >= 0.85 and center.mean() >= 0.5:
            return f"Widespread: in {center.sum():.0f} of {len(center):,} places on average"
        if center.max() < 0.5:
            top = f"{names[order[0]]} ({center[order[0]]:.0%})"
            if (center > overall).mean() <= 0.15:
                return f"Found in few places, {typical}; most often {top}"
            return f"Scattered over {center.sum():.0f} places on average; most often {top}"
        # Name first the places that set the cluster apart, not those where most rows are found.
        telling = np.argsort(self.columns.means - center, kind="stable")
        return f"Mostly in {self._some(telling[center[telling] >= 0.5])}"

    def _some(self, places: Int64Array) -> str:
        names = [self.location.names[place].replace(",", "") for place in places]  # Erie NY
        if len(names) > 4:
            return listed(names, 3)
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

    def swap_option(self, swap: Swap) -> str:
        return option("--swap", ",".join(self.columns.swap_keys(swap)))

    def swap_witnesses(self, swap: Swap) -> list[int]:
        """The clusters whose maps show a swap best: those that most favour each of its places."""
        contrast = self.centers[:, swap.one] - self.centers[:, swap.other]
        return list(dict.fromkeys([int(contrast.argmax()), int(contrast.argmin())]))

    def label(self, place: int) -> str:
        name, key = self.location.names[place], self.columns.keys[place]
        return name if name.casefold() == key.casefold() else f"{name} ({key})"

    def summary(self) -> dict[str, Any]:
        summary = self.location.summary()
        summary["suspected_swaps"] = [
            list(self.columns.swap_keys(s)) for s in self.columns.misplaced.swaps
        ]
        if geography := self.columns.geography:
            summary["geography"] = {
                "from_data": round(geography.from_data.score, 3),
                "from_centers": round(geography.from_centers.score, 3),
            }
        return summary

    def notes(self, most: int = 8) -> list[str]:
        notes = self.location.notes(most)
        if misfits := self.columns.misplaced.misfits:
            labels = listed([self.label(place) for place in misfits], most)
            notes.append(f"Unlike their neighbours, and no swap explains it: {labels}.")
        if len(self.columns.keys) > MOST_PLACES:
            notes.append(f"With over {MOST_PLACES:,} places, there was no check for swapped ones.")
        return notes

    def warnings(self) -> list[str]:
        return [
            f"{self.label(swap.one)} and {self.label(swap.other)} look swapped: each fits the "
            f"other's neighbours. Nothing was changed; {self.swap_option(swap)} corrects it."
            for swap in self.columns.misplaced.swaps
        ]

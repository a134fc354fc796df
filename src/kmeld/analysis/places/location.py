"""Where a data set's places lie. Places are numbered in the order in which they are drawn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
from scipy import sparse

from kmeld.arrays import Matrix
from kmeld.geo.atlas import Drawing, Shape
from kmeld.geo.matching import Matching
from kmeld.geo.names import NameList
from kmeld.tables.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Location:
    matching: Matching
    row_keys: pl.Series | None  # (n,) named for their column; None where the columns are places
    name_list: NameList | None = None
    swapped: tuple[tuple[str, str], ...] = ()

    @cached_property
    def drawing(self) -> Drawing:
        return self.matching.atlas.draw(set(self.matching.regions.values()))

    @cached_property
    def regions(self) -> list[int]:
        """The atlas's number for each place. Large ones come first, so that they hide nothing."""
        shapes = self.drawing.shapes
        return sorted(set(self.matching.regions.values()), key=lambda r: (-shapes[r].area, r))

    @cached_property
    def names(self) -> list[str]:
        return [self.matching.atlas.regions[region] for region in self.regions]

    @cached_property
    def shapes(self) -> list[Shape]:
        return [self.drawing.shapes[region] for region in self.regions]

    @cached_property
    def place_of(self) -> dict[str, int]:
        """Each matched key's place."""
        places = {region: place for place, region in enumerate(self.regions)}
        return {key: places[region] for key, region in self.matching.regions.items()}

    @cached_property
    def borders(self) -> Matrix:
        """(places, places) sparse: 1 where two share a land border."""
        places = {region: place for place, region in enumerate(self.regions)}
        pairs = [
            (place, places[other])
            for place, shape in enumerate(self.shapes)
            for other in shape.neighbours
            if other in places
        ]
        ends = ([one for one, _ in pairs], [other for _, other in pairs])
        return sparse.csr_array(([1.0] * len(pairs), ends), shape=(len(places), len(places)))

    def summary(self) -> dict[str, Any]:
        return {
            "map": self.matching.atlas.name,
            "matched": self.matching.n_regions,
            "unmatched": list(self.matching.unmatched),
            "suspected_swaps": [],
            "geography": None,
        }

    def notes(self, most: int) -> list[str]:
        """What was matched and what was not, naming at most so many of the latter."""
        atlas = self.matching.atlas
        source = "the columns" if self.row_keys is None else f'column "{self.row_keys.name}"'
        places = counted(self.matching.n_regions, "place")
        notes = [f"Matched {source} to {places} on the {atlas.name} map."]
        if unmatched := self.matching.unmatched:
            keys = [f"{key} ({reason})" if reason else key for key, reason in unmatched.items()]
            notes.append(f"Clustered, but not on the map: {listed(keys, most)}.")
        if self.name_list is not None:
            for number, line in self.name_list.lines_without_code(atlas)[:most]:
                region = atlas.find(line)
                keys = [key for key, found in self.matching.regions.items() if found == region]
                remedy = f" Matched {keys[0]} to it from the map's own keys." if keys else ""
                notes.append(f'{self.name_list.file}, line {number}: "{line}" has no code.{remedy}')
        for one, other in self.swapped:
            notes.append(f"Swapped {one} and {other}, as --swap asks.")
        return notes

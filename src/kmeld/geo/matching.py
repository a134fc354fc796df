"""Match keys to an atlas's regions, and judge whether they are places at all."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeld.errors import InputError
from kmeld.geo.atlas import Atlas
from kmeld.geo.keys import fold
from kmeld.geo.names import NameList

# Words in a column's name that announce the keys of an atlas.
_HEADINGS = {
    "us-states": r"state|usps|postal|fips",
    "north-america": r"state|prov|territor",
    "world": r"countr|nation|iso|m49|economy|pays|pais|^land$",
    "us-counties": r"county|counties|fips|geoid",
}
_COUNTY = re.compile(r"(0500000US)?\d{4,5}(\.0)?|.+, .+")
_NUMBERED = re.compile(r"fips|geoid|statefp|iso|m49|numeric")


@dataclass(frozen=True, eq=False)
class Matching:
    atlas: Atlas
    regions: dict[str, int]  # by key, as the data spells it
    unmatched: dict[str, str]  # key to the reason, or to "" for a key that is simply unknown

    @property
    def n_regions(self) -> int:
        return len(set(self.regions.values()))

    def name(self, key: str) -> str:
        return self.atlas.regions[self.regions[key]]

    def swapped(self, one: str, other: str) -> Matching:
        """The matching with the regions of two keys exchanged."""
        one, other = self._spelling(one), self._spelling(other)
        if one == other:
            raise InputError(f'--swap names "{one}" twice. Give two places, as in --swap ab,al.')
        exchanged = {one: self.regions[other], other: self.regions[one]}
        return replace(self, regions=self.regions | exchanged)

    def _spelling(self, wanted: str) -> str:
        spellings = {fold(self.name(key)): key for key in self.regions}
        spellings |= {fold(key): key for key in self.regions}
        if fold(wanted) not in spellings:
            raise InputError(
                f'--swap names "{wanted}", which is not a place on the map. '
                f"Give two of the data's own keys, such as {', '.join(list(self.regions)[:3])}."
            )
        return spellings[fold(wanted)]


def match(
    keys: Sequence[str], atlas: Atlas, names: NameList | None = None, exclusive: bool = False
) -> Matching:
    """Listed keys go first, and keep their regions. With `exclusive`, every key keeps its own."""
    listed = names.names_of(keys) if names else {}
    wanted = {key: _best_name(listed.get(fold(key), ()), atlas) if listed else None for key in keys}
    regions, unmatched = {}, {}
    owners: dict[int, str] = {}
    for key in sorted(keys, key=lambda key: wanted[key] is None):
        name = wanted[key]
        region = atlas.find(name or key)
        if region is None:
            several = bool(atlas.ambiguous) and fold(name or key) in atlas.ambiguous
            unknown = f"the map has no {name}" if name else ""
            unmatched[key] = "several areas have that key" if several else unknown
            continue
        owner = owners.setdefault(region, key)
        if owner != key and (exclusive or (wanted[owner] and not name)):
            unmatched[key] = f"{atlas.regions[region]} is already {owner}"
        else:
            regions[key] = region
    return Matching(atlas, {key: regions[key] for key in keys if key in regions}, unmatched)


def _best_name(names: Sequence[str], atlas: Atlas) -> str | None:
    on_map = [name for name in names if atlas.find(name) is not None]
    return next(iter(on_map or names), None)


def announces(heading: str, atlas: str) -> bool:
    return atlas in _HEADINGS and re.search(_HEADINGS[atlas], heading.lower()) is not None


def may_be_counties(heading: str, keys: Sequence[str]) -> bool:
    """Whether the long list of counties is worth reading."""
    likely = sum(_COUNTY.fullmatch(key) is not None for key in keys)
    return announces(heading, "us-counties") or 2 * likely > len(keys)


def is_convincing(matching: Matching, heading: str = "") -> bool:
    """Whether keys that nobody called places match too well for an accident.

    Over a third of all pairs of letters are country codes, so chemical elements and
    sports statistics match many. Such keys must beat the odds, or stand under a telling heading.
    """
    keys = list(matching.regions)
    total = len(keys) + len(matching.unmatched)
    announced = announces(heading, matching.atlas.name)
    if matching.n_regions < 3 or len(keys) < 0.6 * total:
        return False
    folded = [fold(key) for key in keys]
    names = sum(len(key) > 3 and not key.isdigit() for key in folded)
    if names >= len(keys) / 2:
        return announced or names >= max(5, 0.6 * total)
    if all(key.isdigit() for key in folded):
        if matching.atlas.name != "us-counties":  # Any small numbers would match.
            return announced and _NUMBERED.search(heading.lower()) is not None
        possible, known = 56_000, len(matching.atlas.regions)
    else:
        letters = "".join(keys)
        if not (announced or letters.isupper() or letters.islower()):  # Al, Ca, Mg
            return False
        length = min(map(len, folded))
        possible = 26**length
        known = sum(len(key) == length and key.isalpha() for key in matching.atlas.index)
    log_odds = (
        math.lgamma(total + 1)
        - math.lgamma(len(keys) + 1)
        - math.lgamma(total - len(keys) + 1)
        + len(keys) * math.log(max(known, 1) / possible)
    )
    return announced or (len(keys) >= 0.85 * total and log_odds < math.log(1e-7))

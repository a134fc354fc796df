"""Find a data set's places: which keys, and on which map."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import polars as pl

from kmeld.analysis.dataset import Dataset
from kmeld.analysis.places.location import Location
from kmeld.errors import InputError
from kmeld.geo.atlas import SHIPPED, Atlas, shipped
from kmeld.geo.matching import announces, is_convincing, match, may_be_counties
from kmeld.geo.names import NameList
from kmeld.tables.files import read_text
from kmeld.tables.wording import listed

_PROBED_KEYS = 24
_MOST_KEYS = 100_000


class Candidate(NamedTuple):
    heading: str
    probe: Sequence[str]  # a few keys, enough to dismiss most candidates
    column: str | None = None  # None for the columns' own names
    state_column: str | None = None  # names of counties need their states


def locate(dataset: Dataset) -> Location | None:
    options = dataset.options
    names = None
    if options.names is not None:
        names = NameList(Path(options.names).name, read_text(Path(options.names)))
    chosen = None if options.map is None else _atlases(options.map)
    is_asked_for = bool(names or chosen or options.place or options.swap)

    found = []
    for candidate in _candidates(dataset):
        atlases = chosen or _shipped_atlases(candidate, names)
        if not (is_asked_for and candidate.column == dataset.named.place):
            least = 1 if is_asked_for else len(candidate.probe) // 4 + 1
            atlases = [a for a in atlases if len(match(candidate.probe, a, names).regions) >= least]
        if not atlases:
            continue  # Tables without places end here, having tried only a few keys.
        row_keys = _row_keys(dataset, candidate)
        keys = dataset.features if row_keys is None else _distinct(row_keys)
        for atlas in atlases:
            matching = match(keys, atlas, names, exclusive=row_keys is None)
            is_sure = is_convincing(matching, candidate.heading)
            if is_sure or (is_asked_for and matching.regions):
                is_most = is_sure or len(matching.regions) > len(matching.unmatched)
                merit = (is_most, matching.n_regions, announces(candidate.heading, atlas.name))
                found.append((merit, matching, row_keys))
        if row_keys is None and any(is_most for (is_most, *_), _, _ in found):
            break  # Columns that are places outrank rows.
    if not found:
        if is_asked_for:
            raise InputError(_nothing_matched(dataset))
        return None
    _, matching, row_keys = max(found, key=lambda entry: entry[0])  # Ties go to the smaller map.
    if names and not names.names_of([*matching.regions, *matching.unmatched]):
        raise InputError(
            f"{names.file} names none of the data's codes ({listed(list(matching.regions), 3)}). "
            'Write each line as a code, then its name: "tx Texas".'
        )
    for one, other in options.swap:
        matching = matching.swapped(one, other)
    return Location(matching, row_keys, names, options.swap)


def _atlases(given: str | PathLike[str]) -> list[Atlas]:
    if str(given) in SHIPPED:
        return [shipped(str(given))]
    if not Path(given).exists():
        raise InputError(
            f'There is no map "{given}". Give --map a GeoJSON file, or one of {listed(SHIPPED)}.'
        )
    from kmeld.geo.geojson import geojson_atlases

    return geojson_atlases(read_text(Path(given)), Path(given).name)


def _shipped_atlases(candidate: Candidate, names: NameList | None) -> list[Atlas]:
    with_counties = names or may_be_counties(candidate.heading, candidate.probe)
    return [shipped(name) for name in SHIPPED if with_counties or name != "us-counties"]


def _candidates(dataset: Dataset) -> Iterator[Candidate]:
    options, place = dataset.options, dataset.named.place
    if place is None and dataset.kind != "text":
        features = dataset.features
        yield Candidate("", features[:: max(1, len(features) // _PROBED_KEYS)])
    pandas = dataset.table.pandas
    if place is None and pandas is not None and pandas.index.dtype.kind not in "iuMm":
        yield Candidate(str(pandas.index.name or ""), _probe(dataset.row_names), "")

    texts = [c.name for c in dataset.statistics if c.content == "text" and c.length < 60]
    states = [name for name in texts if announces(name, "us-states")]
    for column, treatment in zip(dataset.statistics, dataset.preparation.treatments, strict=True):
        name = column.name
        is_code = column.is_whole and (
            treatment.role == "identifier"
            or (not treatment.used and bool(options.names or options.map))
            or announces(name, "us-counties")
            or (not treatment.used and any(announces(name, atlas) for atlas in SHIPPED))
        )
        is_possible = (name in texts or is_code) and (column.distinct or 0) <= _MOST_KEYS
        if name == place or (place is None and is_possible):
            first_rows = dataset.table.take(slice(5_000))
            yield Candidate(name, _probe(first_rows.labels(name)), name)
            if name in texts and states and name != states[0] and announces(name, "us-counties"):
                both = first_rows.labels(name) + ", " + first_rows.labels(states[0])
                yield Candidate(name, _probe(both), name, states[0])


def _probe(keys: pl.Series) -> list[str]:
    return _distinct(keys.head(5_000))[:_PROBED_KEYS]


def _distinct(keys: pl.Series) -> list[str]:
    return keys.drop_nulls().unique(maintain_order=True).to_list()


def _row_keys(dataset: Dataset, candidate: Candidate) -> pl.Series | None:
    if candidate.column is None:
        return None
    if not candidate.column:
        return dataset.row_names.alias(candidate.heading or "index")
    table = dataset.table
    keys = table.labels(candidate.column)
    if candidate.state_column is not None:
        return keys + ", " + table.labels(candidate.state_column)
    if table.cells[candidate.column].dtype != pl.String:
        return keys
    # Among two-letter codes NA is Namibia. Among names it is a missing value.
    are_codes = all(len(key) == 2 and key.isalpha() for key in candidate.probe)
    is_na = (table.cells[candidate.column].str.strip_chars() == "NA").fill_null(False)
    return keys.set(is_na, "NA" if are_codes and _has_countries(candidate) else None)


def _has_countries(candidate: Candidate) -> bool:
    return any(shipped("north-america").find(key) is None for key in candidate.probe)


def _nothing_matched(dataset: Dataset) -> str:
    place, given = dataset.named.place, dataset.options.map
    where = "any map that kmeld has" if given is None else f"the map {Path(given).name}"
    if place is None:
        return (
            f"{dataset.name}: neither the columns' names nor any column's values are places on "
            f"{where}. Name the key column with --place, or give a code list with --names."
        )
    examples = listed(_probe(dataset.table.labels(place))[:3])
    return (
        f'{dataset.name}: nothing in column "{place}" ({examples}) is on {where}. '
        "Give a GeoJSON file with --map, or a code list with --names."
    )

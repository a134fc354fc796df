"""A closer look at one cluster or one row."""

from typing import Any

import numpy as np
import polars as pl

from kmeld.analysis.descriptions import figure
from kmeld.analysis.members import row_names
from kmeld.analysis.places import ColumnPlaces, RowPlaces
from kmeld.arrays import Int64Array
from kmeld.charts import map_scales
from kmeld.errors import InputError
from kmeld.explore.scene import Scene
from kmeld.report.maps import packed
from kmeld.report.page import LONGEST_BAR, Bar, cluster_bars

MOST_MATCHES = 8
MOST_MEMBERS = 2000
MOST_BARS = 20
LONGEST_TEXT = 1200


def cluster_details(scene: Scene, cluster: int, count: int) -> dict[str, Any]:
    """Its description and its first `count` members, the most typical first."""
    scene.check_cluster(cluster)
    result = scene.clustered()
    clustering = result.clustering
    members = np.flatnonzero(clustering.solution.labels == cluster)
    distances = clustering.distances[clustering.dataset.positions[members]]
    first = members[np.argsort(distances, kind="stable")[: min(max(count, 1), MOST_MEMBERS)]]
    return {
        "description": result.descriptions[cluster],
        "bars": [bar._asdict() for bar in cluster_bars(result, cluster, 8)],
        "members": _listed(scene, first),
        "hasMore": len(first) < min(len(members), MOST_MEMBERS),
    }


def search(scene: Scene, text: str) -> list[dict[str, Any]]:
    """Rows by name: whole names first, then beginnings, then any part, then contents."""
    data, text = scene.study.dataset, text.strip().lower()
    names = data.row_names.gather(data.positions).str.to_lowercase()
    tests = [names == text, names.str.starts_with(text), names.str.contains(text, literal=True)]
    contents = data.documents
    if data.kind == "baskets" and data.name_column is None:
        contents = data.table.values[data.preparation.columns[0]].list.join(", ")
    if contents is not None:
        contents = contents.gather(data.positions).str.to_lowercase()
        tests.append(contents.str.contains(text, literal=True))
    found = pl.concat([test.arg_true().head(MOST_MATCHES) for test in tests])
    return _listed(scene, found.unique(maintain_order=True).head(MOST_MATCHES).to_numpy())


def row_details(scene: Scene, row: int) -> dict[str, Any]:
    """`row` counts the input's rows. It gets its own map, or else its profile."""
    result, data = scene.result, scene.study.dataset
    found = np.flatnonzero(data.positions == row)
    if not len(found):
        raise InputError("That row has nothing to cluster on.")
    places = result.places
    details = _listed(scene, found)[0]
    details["cluster"] = None if scene.is_start else int(result.labels[row])
    if data.documents is not None:
        details["text"] = (data.documents[row] or "")[:LONGEST_TEXT]
    if isinstance(places, RowPlaces):
        details["place"] = int(places.places[row])
    if isinstance(places, ColumnPlaces):
        details["map"] = packed(places.columns.of_rows(found))
        details["scale"] = map_scales.for_rows(places)._asdict()
        details["areFlags"] = places.columns.are_flags
    elif data.words is None:
        details["bars"] = [bar._asdict() for bar in _row_bars(scene, found)]
    return details


def _row_bars(scene: Scene, found: Int64Array) -> list[Bar]:
    traits, data = scene.result.traits, scene.study.dataset
    values = np.full(len(traits.names), np.nan)
    own = values[: len(data.features)]
    own[:] = data.unscaled.cells(found, slice(None))[0]
    scores = traits._replace(values=values[None]).scores[0]
    shown = np.flatnonzero(own) if data.kind == "baskets" else np.arange(len(own))
    if len(shown) > MOST_BARS:
        shown = shown[np.argsort(-np.abs(scores[shown]), kind="stable")[:MOST_BARS]]

    def written(trait: int) -> str:
        if traits.kinds[trait] == "number" or values[trait] not in (0, 1):
            return figure(traits, trait, values[trait])
        return "yes" if values[trait] else "no"

    return [
        Bar(
            traits.names[trait],
            written(trait),
            figure(traits, trait, traits.overall[trait]),
            float(np.clip(scores[trait] / LONGEST_BAR, -1, 1)),
        )
        for trait in shown.tolist()
    ]


def _listed(scene: Scene, rows: Int64Array) -> list[dict[str, Any]]:
    if not len(rows):
        return []
    clustering = scene.result.clustering
    pairs = zip(clustering.dataset.positions[rows], row_names(clustering, rows), strict=True)
    return [{"row": int(row), "name": name} for row, name in pairs]

"""What a page needs to know about a study to lay itself out and fill in its controls."""

from typing import Any

from kmeld.analysis import verdict
from kmeld.analysis.dataset import Dataset
from kmeld.analysis.places import ColumnPlaces
from kmeld.charts.choropleth import blank_map
from kmeld.explore.scene import Scene
from kmeld.tables.roles import has_few
from kmeld.tables.statistics import ColumnStatistics

SLIDER_K = 30
MOST_LISTED = 500
_CHOOSABLE = ("number", "category", "text", "vector")


def outline(scene: Scene) -> dict[str, Any]:
    study, data = scene.study, scene.study.dataset
    places = study.as_given.places(scene.result.clustering)
    named, treatments = data.named, data.preparation.treatments
    described = list(zip(treatments, data.statistics, strict=True))
    aside = (named.truth, named.weight, named.place)
    has_choice = data.kind in ("table", "text") and len(treatments) <= MOST_LISTED
    swaps = []
    if isinstance(places, ColumnPlaces):
        swaps = [
            {"places": swap[:2], "labels": [places.label(place) for place in swap[:2]]}
            for swap in places.columns.misplaced.swaps
        ]
    return {
        "id": study.id,
        "name": data.name,
        "rows": data.n_used,
        "noun": verdict.row_noun(scene.result),
        "kind": data.kind,
        "metric": data.settings.metric,
        "truth": named.truth,
        "init": data.options.init,
        "seed": data.settings.seed,
        "ks": study.k_range,
        "usualMostK": max(SLIDER_K, 2 * scene.episode.k),
        "columns": [
            {
                "name": each.column,
                "used": each.used,
                "note": each.action,
                "fixed": each.column in aside
                or not (each.used or each.role in _CHOOSABLE or column.content == "number"),
            }
            for each, column in described
            if has_choice
        ],
        "classes": [
            each.column
            for each, column in described[:MOST_LISTED]
            if each.role == "category" or each.column == named.truth or _could_be_classes(column)
        ],
        "axes": data.features[:MOST_LISTED] if data.kind in ("table", "baskets") else [],
        "searchHint": _search_hint(data),
        "notes": [*data.notes, *data.preparation.account(), *(places.notes() if places else ())],
        "map": places and blank_map(places.location),
        "isByColumn": isinstance(places, ColumnPlaces),
        "swaps": swaps,
    }


def _could_be_classes(column: ColumnStatistics) -> bool:
    return column.is_whole and has_few(column, 30)


def _search_hint(data: Dataset) -> str:
    if data.documents is not None:
        return "Find a document by its words"
    if data.kind == "baskets" and data.name_column is None:
        return "Find a row by an item in it"
    example: str = data.row_names[int(data.positions[data.n_used // 2])]
    if example.isdecimal():
        return f"Find a row by {data.name_column}"
    return f"Find a row, such as {example}"

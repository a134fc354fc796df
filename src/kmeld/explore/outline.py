"""What a page needs to know about a study to lay itself out and fill in its controls."""

from typing import Any

from kmeld.analysis import verdict
from kmeld.analysis.places import ColumnPlaces
from kmeld.charts.choropleth import blank_map
from kmeld.charts.theme import to_spec
from kmeld.explore.scene import Scene

SLIDER_K = 30
MOST_LISTED = 500
_CHOOSABLE = ("number", "category", "text", "vector")


def outline(scene: Scene) -> dict[str, Any]:
    study, data = scene.study, scene.study.dataset
    places = study.as_given.places(scene.result.clustering)
    named, treatments = data.named, data.preparation.treatments
    aside = (named.truth, named.weight, named.place)
    has_choice = data.kind in ("table", "text") and len(treatments) <= MOST_LISTED
    swaps = []
    if isinstance(places, ColumnPlaces):
        swaps = [
            {"places": swap[:2], "labels": [places.label(place) for place in swap[:2]]}
            for swap in places.columns.findings.swaps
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
                "fixed": each.column in aside or each.role not in _CHOOSABLE,
            }
            for each in treatments
            if has_choice
        ],
        "classes": [
            each.column
            for each in treatments[:MOST_LISTED]
            if each.role == "category" or each.column == named.truth
        ],
        "axes": data.features[:MOST_LISTED] if data.kind in ("table", "baskets") else [],
        "example": data.row_names[int(data.positions[data.n_used // 2])],
        "notes": [*data.notes, *data.preparation.account(), *(places.notes() if places else ())],
        "map": places and to_spec(blank_map(places.location)),
        "isByColumn": isinstance(places, ColumnPlaces),
        "swaps": swaps,
    }

"""The true map, beside the maps that the data and the centres draw by themselves."""

import colorsys

import numpy as np
import polars as pl

from kmeld.analysis.places import ColumnPlaces
from kmeld.analysis.places.columns import GEOGRAPHY_K, GEOGRAPHY_RUNS
from kmeld.analysis.places.geography import Geography
from kmeld.arrays import Float64Array
from kmeld.charts.choropleth import PLACE_NAME, Panel, layers, map_size, paneled
from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import BY_COLOR, INK
from kmeld.geo.atlas import WIDTH

_PADDING = 80


def geography_chart(places: ColumnPlaces, geography: Geography, width: int = 330) -> Spec:
    location, shown = places.location, geography.places
    anchors = np.array([location.shapes[place].anchor for place in shown], float)
    page = np.array([WIDTH, location.drawing.height])
    keys = [places.columns.keys[place] for place in shown]
    has_labels = len(keys) <= 100 and np.median([len(key) for key in keys]) <= 3
    labels = [key.upper() if has_labels and len(key) <= 3 else "" for key in keys]
    layouts = [anchors, *(_filling(each.points, page) for each in geography[1:])]
    table = pl.concat(
        pl.DataFrame(points * width / WIDTH, schema=["x", "y"], orient="row").with_columns(
            panel=panel,
            place=shown,
            color=pl.Series(_position_colors(anchors)),
            label=pl.Series(labels),
        )
        for panel, points in enumerate(layouts)
    )

    (land, regions, _), tables = layers(location, width, BY_COLOR)
    recovered = [{"filter": "datum.panel > 0"}]
    once = {"filter": f"datum.place == {shown[0]}"}
    at: Spec = {"x": field("x:Q", scale=None), "y": field("y:Q", scale=None), "tooltip": PLACE_NAME}
    backdrop = mark("rect", fill="#f5f7f9", cornerRadius=8, x=0, y=0, x2="width", y2="height")
    dot = mark(
        "point", size=210 if has_labels else 45, stroke="white", strokeWidth=0.6, opacity=0.9
    )
    layered = [
        land,
        layer(None, backdrop, [*recovered, once]),
        {**regions, "transform": [{"filter": "datum.panel == 0"}]},
        layer(None, dot, recovered, **at, fill=BY_COLOR),
        layer(None, mark("text", fontSize=7.5, color=INK), recovered, **at, text=field("label:N")),
    ]
    runs = f"{GEOGRAPHY_RUNS} runs at k = {GEOGRAPHY_K}"
    panels = [
        Panel("The true map", "Each place has the colour of its position"),
        Panel("From the data", f"Rank correlation {geography.from_data.score:.2f}"),
        Panel(
            "From cluster centres",
            f"Rank correlation {geography.from_centers.score:.2f}, from {runs}",
        ),
    ]
    return paneled(layered, panels, map_size(location, width), 3, values=table, **tables)


def _filling(points: Float64Array, page: Float64Array) -> Float64Array:
    scale = ((page - 2 * _PADDING) / np.maximum(np.ptp(points, axis=0), 1)).min()
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray((points - middle) * scale + page / 2)


def _position_colors(anchors: Float64Array) -> list[str]:
    """A colour wheel over the map: hue by direction from the middle, strength by distance."""
    x, y = (anchors - np.median(anchors, axis=0)).T
    reach = np.hypot(x, y)
    strengths = np.minimum(reach / max(np.quantile(reach, 0.7), 1), 1)
    hues = np.arctan2(y, x) / (2 * np.pi) % 1
    colors = (
        colorsys.hls_to_rgb(hue, 0.88 - 0.2 * strength, 0.3 + 0.35 * strength)
        for hue, strength in zip(hues, strengths, strict=True)
    )
    return ["#" + bytes(round(255 * part) for part in color).hex() for color in colors]

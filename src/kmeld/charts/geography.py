"""The true map, beside the maps that the data and the centres draw by themselves."""

import colorsys

import altair as alt
import numpy as np
import polars as pl

from kmeld.analysis.places import ColumnPlaces
from kmeld.analysis.places.columns import GEOGRAPHY_K, GEOGRAPHY_RUNS
from kmeld.analysis.places.geography import Geography
from kmeld.arrays import Float64Array
from kmeld.charts.choropleth import Panel, layers, map_size, paneled, with_shapes
from kmeld.charts.theme import INK
from kmeld.geo.atlas import WIDTH

_PADDING = 60


def geography_chart(places: ColumnPlaces, geography: Geography, width: int = 330) -> alt.FacetChart:
    location, shown = places.location, geography.places
    anchors = np.array([location.shapes[place].anchor for place in shown], float)
    page = np.array([WIDTH, location.drawing.height])
    keys = [places.columns.keys[place] for place in shown]
    has_labels = len(keys) <= 100 and np.median([len(key) for key in keys]) <= 3
    labels = [key.upper() if has_labels and len(key) <= 3 else "" for key in keys]
    layouts = [anchors, *(_inside(each.points, page) for each in geography[1:])]
    table = pl.concat(
        pl.DataFrame(points * width / WIDTH, schema=["x", "y"], orient="row").with_columns(
            panel=panel,
            place=shown,
            color=pl.Series(_position_colors(anchors)),
            label=pl.Series(labels),
        )
        for panel, points in enumerate(layouts)
    )

    fill = alt.Fill("color:N", scale=None)
    parts, tables = layers(location, width, fill, [])
    land, regions, _ = parts
    at = {"x": alt.X("x:Q", scale=None), "y": alt.Y("y:Q", scale=None)}
    placed = with_shapes(alt.Chart().transform_filter("datum.panel > 0"))
    dots = placed.mark_point(
        size=210 if has_labels else 45, stroke="white", strokeWidth=0.6, opacity=0.9
    )
    layered = [
        regions.transform_filter("datum.panel > 0").encode(
            fill=alt.value("#f1f3f5"), stroke=alt.value("white"), tooltip=alt.value(None)
        ),
        regions.transform_filter("datum.panel == 0"),
        dots.encode(**at, fill=fill, tooltip=alt.Tooltip("name:N", title="place")),
        placed.mark_text(fontSize=7.5, color=INK).encode(
            **at, text="label:N", tooltip=alt.Tooltip("name:N", title="place")
        ),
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
    return paneled([land, *layered], panels, map_size(location, width), 3, values=table, **tables)


def _inside(points: Float64Array, page: Float64Array) -> Float64Array:
    """Shrink and shift a layout no more than it takes to lie on the page."""
    middle = points.mean(axis=0)
    shrink = min(1.0, *((page - 2 * _PADDING) / np.maximum(np.ptp(points, axis=0), 1)))
    points = middle + (points - middle) * shrink
    points += np.maximum(_PADDING - points.min(axis=0), 0)
    return np.asarray(points - np.maximum(points.max(axis=0) + _PADDING - page, 0))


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

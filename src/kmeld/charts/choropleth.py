"""The one map chart: a panel for each row of values, over shapes that are already projected.

Each region is a Vega symbol whose shape is its outline. Nothing is projected while drawing, the
spec stays small, and the direction of a ring cannot matter.
"""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kmeld.analysis.places.location import Location
from kmeld.arrays import Float64Array
from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import INK, MUTED, finish
from kmeld.geo.atlas import WIDTH

NO_DATA = "#e4e7eb"
BORDER = "#66707d"
PLACE_NAME = field("name:N", title="Place")


class ColorScale(NamedTuple):
    """Piecewise linear, in Lab space. Pages build the same scale from these fields."""

    title: str
    domain: Sequence[float]
    range: Sequence[str]
    format: str  # for d3-format
    words: Sequence[str] = ()  # what each stop of the domain is

    def encoding(self, length: int) -> Spec:
        domain, colors = list(self.domain), list(self.range)
        scale = {"domain": domain, "range": colors, "interpolate": "lab", "clamp": True}
        legend = {
            "title": self.title,
            "orient": "bottom",
            "direction": "horizontal",
            "values": domain,
            "format": self.format,
            "gradientLength": length,
            "gradientThickness": 10,
            "gradientStrokeColor": BORDER,
            "gradientStrokeWidth": 0.4,
            "titleLimit": 0,
            "labelOverlap": "greedy",
            "labelSeparation": 6,
        }
        return field("value:Q", scale=scale, legend=legend)


class Panel(NamedTuple):
    title: str
    subtitle: str = ""


def _outlines(table: str | None, width: int, style: Spec, **channels: Any) -> Spec:
    """Draw each row's `path` on a map so many pixels wide."""
    style = {"stroke": BORDER, "strokeWidth": 0.4, "strokeJoin": "round", **style}
    marks = mark("point", x=0, y=0, size=(2 * width / WIDTH) ** 2, opacity=1, **style)
    return layer(table, marks, shape=field("path:N", scale=None), **channels)


def map_size(location: Location, width: int) -> dict[str, Any]:
    return {"width": width, "height": round(width * location.drawing.height / WIDTH)}


def _lookup(table: str, key: str, fields: Sequence[str]) -> Spec:
    return {"lookup": key, "from": {"data": {"name": table}, "key": key, "fields": list(fields)}}


_SHAPES = _lookup("shapes", "place", ["name", "path"])


def layers(
    location: Location,
    width: int,
    fill: Spec,
    tooltip: Sequence[Spec] = (),
    border: str = BORDER,
) -> tuple[list[Spec], dict[str, Any]]:
    """Land, places and lines; and their tables, but for `values`, with `place` and the fill."""
    drawing = location.drawing
    is_fine = len(location.regions) > 500
    thin = {"strokeWidth": 0.15} if is_fine else {}
    land = _outlines("land", width, {"fill": NO_DATA, "stroke": "white", **thin})
    places = _outlines(
        None, width, {"stroke": border, **thin}, fill=fill, tooltip=[PLACE_NAME, *tooltip]
    )
    ink = "#39424e" if is_fine else "#98a2ae"
    lines = _outlines("lines", width, {"fill": "none", "stroke": ink, "strokeWidth": 0.6})

    covered = {region for region in location.regions if not drawing.shapes[region].marker}
    paths = drawing.lines + "".join(shape.leader for shape in location.shapes)
    tables = {
        "shapes": [
            {"place": place, "name": location.names[place], "path": shape.marker or shape.outline}
            for place, shape in enumerate(location.shapes)
        ],
        "land": [
            {"path": shape.outline}
            for region, shape in enumerate(drawing.shapes)
            if shape.outline and region not in covered
        ],
        "lines": [{"path": paths}] if paths else [],
    }
    return [land, places, lines], tables


def single_map(
    location: Location,
    values: pl.DataFrame,
    width: int,
    fill: Spec,
    tooltip: Sequence[Spec] = (),
    border: str = BORDER,
) -> Spec:
    parts, tables = layers(location, width, fill, tooltip, border)
    chart = {"data": {"name": "values"}, "transform": [_SHAPES], "layer": parts}
    return finish(chart | map_size(location, width), values=values, **tables)


def blank_map(location: Location, width: int = 400) -> Spec:
    """Every place in white, for report/static/mapgrid.js to copy and paint."""
    values = pl.DataFrame({"place": range(len(location.regions))}).with_columns(value=0)
    # With four stops Vega makes a plain linear scale, which a page can copy and give any stops.
    fill = ColorScale("", range(4), ["white"] * 4, "").encoding(0) | {"legend": None}
    return single_map(location, values, width, fill)


def choropleths(
    location: Location,
    values: Float64Array,
    panels: Sequence[Panel],
    scale: ColorScale,
    *,
    width: int,
    columns: int,
    outlined: Collection[int] = (),
) -> Spec:
    """`values` is (panels, places), with NaN for no value. All panels share the scale."""
    count, size = values.shape
    table = pl.DataFrame(
        {
            "panel": np.repeat(np.arange(count), size),
            "place": np.tile(np.arange(size), count),
            "value": values.ravel(),
        }
    )
    fill = scale.encoding(min(420, width * min(count, columns) - 40))
    tooltip = field("value:Q", title="Value", format=scale.format)
    parts, tables = layers(location, width, fill, [tooltip])
    if outlined:
        rings = _outlines(None, width, {"fill": "none", "stroke": INK, "strokeWidth": 1.8})
        chosen = {"filter": {"field": "place", "oneOf": list(outlined)}}
        parts.append({**rings, "transform": [chosen]})
    return paneled(parts, panels, map_size(location, width), columns, values=table, **tables)


def paneled(
    parts: Sequence[Spec],
    panels: Sequence[Panel],
    size: dict[str, Any],
    columns: int,
    **tables: Any,
) -> Spec:
    """Repeat layers for each `panel` of the table `values`, under that panel's heading."""
    lines = [textwrap.wrap(panel.subtitle, int(size["width"] / 6.2)) for panel in panels]
    top = -8 - 15 * max(map(len, lines))
    headings = [
        {"panel": number, **panel._asdict(), "subtitle": wrapped}
        for number, (panel, wrapped) in enumerate(zip(panels, lines, strict=True))
    ]
    once = [{"filter": f"datum.place == {tables['values']['place'][0]}"}]
    place: Spec = {"x": 0, "y": top, "align": "left"}
    title = mark("text", **place, baseline="bottom", dy=-3, fontSize=14, fontWeight=600)
    subtitle = mark("text", **place, baseline="top", fontSize=12, lineHeight=15, color=MUTED)
    texts = [
        layer(None, title, once, text=field("title:N")),
        layer(None, subtitle, once, text=field("subtitle:N")),
    ]
    chart = {
        "data": {"name": "values"},
        "transform": [_SHAPES, _lookup("panels", "panel", Panel._fields)],
        "facet": field("panel:O", title=None, header={"labelExpr": "''", "labelFontSize": 0}),
        "spec": {"layer": [*parts, *texts], **size},
        "columns": columns,
        "spacing": 20,
    }
    return finish(chart, panels=headings, **tables)

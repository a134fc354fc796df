"""The one map chart: a panel for each row of values, over shapes that are already projected.

Each region is a Vega symbol whose shape is its outline. Nothing is projected while drawing, the
spec stays small, and the direction of a ring cannot matter.
"""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from kmeld.analysis.places.location import Location
from kmeld.arrays import Float64Array
from kmeld.charts.theme import INK, MUTED, finish, named
from kmeld.geo.atlas import WIDTH

NO_DATA = "#e4e7eb"
BORDER = "#66707d"


class ColorScale(NamedTuple):
    """Piecewise linear, in Lab space. Pages build the same scale from these fields."""

    title: str
    domain: Sequence[float]
    range: Sequence[str]
    format: str  # for d3-format
    words: Sequence[str] = ()  # what each stop of the domain is

    def encoding(self, length: int) -> alt.Fill:
        scale = alt.Scale(
            domain=list(self.domain), range=list(self.range), interpolate="lab", clamp=True
        )
        legend = alt.Legend(
            title=self.title,
            orient="bottom",
            direction="horizontal",
            values=list(self.domain),
            format=self.format,
            gradientLength=length,
            gradientThickness=10,
            gradientStrokeColor=BORDER,
            gradientStrokeWidth=0.4,
            titleLimit=0,
            labelOverlap="greedy",
            labelSeparation=6,
        )
        return alt.Fill("value:Q", scale=scale, legend=legend)


class Panel(NamedTuple):
    title: str
    subtitle: str = ""


def _outlines(chart: alt.Chart, width: int, **style: Any) -> alt.Chart:
    """Draw each row's `path` on a map so many pixels wide."""
    style = {"stroke": BORDER, "strokeWidth": 0.4, "strokeJoin": "round", **style}
    marks = chart.mark_point(x=0, y=0, size=(2 * width / WIDTH) ** 2, opacity=1, **style)
    return marks.encode(shape=alt.Shape("path:N", scale=None))  # type: ignore[no-any-return]


def map_size(location: Location, width: int) -> dict[str, Any]:
    return {"width": width, "height": round(width * location.drawing.height / WIDTH)}


def _lookup(table: str, key: str, fields: Sequence[str]) -> alt.LookupTransform:
    source = alt.LookupData(alt.NamedData(table), key, list(fields))
    return alt.LookupTransform(lookup=key, **{"from": source})


def layers(
    location: Location,
    width: int,
    fill: alt.Fill,
    tooltip: Sequence[alt.Tooltip] = (),
    border: str = BORDER,
) -> tuple[list[alt.Chart], dict[str, Any]]:
    """Land, places and lines; and their tables, but for `values`, with `place` and the fill."""
    drawing = location.drawing
    is_fine = len(location.regions) > 500
    thin = {"strokeWidth": 0.15} if is_fine else {}
    land = _outlines(named("land"), width, fill=NO_DATA, stroke="white", **thin)
    places = _outlines(alt.Chart(), width, stroke=border, **thin).encode(
        fill=fill, tooltip=[alt.Tooltip("name:N", title="place"), *tooltip]
    )
    ink = "#39424e" if is_fine else "#98a2ae"
    lines = _outlines(named("lines"), width, fill="none", stroke=ink, strokeWidth=0.6)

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
    fill: alt.Fill,
    tooltip: Sequence[alt.Tooltip] = (),
    border: str = BORDER,
) -> alt.LayerChart:
    parts, tables = layers(location, width, fill, tooltip, border)
    chart = alt.LayerChart(layer=parts, data=alt.NamedData("values"), **map_size(location, width))
    chart.transform = [_lookup("shapes", "place", ["name", "path"])]
    return finish(chart, values=values, **tables)


def blank_map(location: Location, width: int = 400) -> alt.LayerChart:
    """Every place in white, for report/static/mapgrid.js to copy and paint."""
    values = pl.DataFrame({"place": range(len(location.regions))}).with_columns(value=0)
    # With four stops Vega makes a plain linear scale, which a page can copy and give any stops.
    fill = ColorScale("", range(4), ["white"] * 4, "").encoding(0).legend(None)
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
) -> alt.FacetChart:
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
    tooltip = alt.Tooltip("value:Q", title="value", format=scale.format)
    parts, tables = layers(location, width, fill, [tooltip])
    if outlined:
        chosen = alt.Chart().transform_filter(alt.FieldOneOfPredicate("place", list(outlined)))
        parts.append(_outlines(chosen, width, fill="none", stroke=INK, strokeWidth=1.8))
    return paneled(parts, panels, map_size(location, width), columns, values=table, **tables)


def paneled(
    parts: Sequence[alt.Chart],
    panels: Sequence[Panel],
    size: dict[str, Any],
    columns: int,
    **tables: Any,
) -> alt.FacetChart:
    """Repeat layers for each `panel` of the table `values`, under that panel's heading."""
    lines = [textwrap.wrap(panel.subtitle, int(size["width"] / 6.2)) for panel in panels]
    top = -8 - 15 * max(map(len, lines))
    headings = [
        {"panel": number, **panel._asdict(), "subtitle": wrapped}
        for number, (panel, wrapped) in enumerate(zip(panels, lines, strict=True))
    ]
    heading = alt.Chart().transform_filter(f"datum.place == {tables['values']['place'][0]}")
    place: dict[str, Any] = {"x": 0, "y": top, "align": "left"}
    title = heading.mark_text(**place, baseline="bottom", dy=-3, fontSize=14, fontWeight=600)
    subtitle = heading.mark_text(**place, baseline="top", fontSize=12, lineHeight=15, color=MUTED)
    texts = [
        title.encode(text="title:N"),
        subtitle.encode(text="subtitle:N"),
    ]
    chart = alt.FacetChart(
        data=alt.NamedData("values"),
        facet=alt.Facet("panel:O", title=None, header=alt.Header(labelExpr="''", labelFontSize=0)),
        spec=alt.LayerChart(layer=[*parts, *texts], **size),
        transform=[
            _lookup("shapes", "place", ["name", "path"]),
            _lookup("panels", "panel", Panel._fields),
        ],
        columns=columns,
        spacing=20,
    )
    return finish(chart, panels=headings, **tables)

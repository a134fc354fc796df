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
        )
        return alt.Fill("value:Q", scale=scale, legend=legend)


class Panel(NamedTuple):
    title: str
    subtitle: str = ""
    color: str = INK


def outline_marks(chart: alt.Chart, width: int, **style: Any) -> alt.Chart:
    """Draw each row's `path` on a map so many pixels wide."""
    style = {"stroke": BORDER, "strokeWidth": 0.4, "strokeJoin": "round", **style}
    marks = chart.mark_point(x=0, y=0, size=(2 * width / WIDTH) ** 2, opacity=1, **style)
    return marks.encode(shape=alt.Shape("path:N", scale=None))  # type: ignore[no-any-return]


def map_size(location: Location, width: int) -> dict[str, Any]:
    return {"width": width, "height": round(width * location.drawing.height / WIDTH)}


def shapes_table(location: Location) -> list[dict[str, Any]]:
    return [
        {"place": place, "name": name, "path": shape.marker or shape.outline}
        for place, (name, shape) in enumerate(zip(location.names, location.shapes, strict=True))
    ]


def with_shapes(chart: alt.Chart) -> alt.Chart:
    lookup = alt.LookupData(alt.NamedData("shapes"), "place", ["name", "path"])
    return chart.transform_lookup("place", lookup)


def layers(
    location: Location, width: int, fill: alt.Fill, tooltip: Sequence[alt.Tooltip]
) -> tuple[list[alt.Chart], dict[str, Any]]:
    """Land, places and lines; and their tables, but for `values`, with `place` and the fill."""
    is_fine = len(location.regions) > 500
    border = {"strokeWidth": 0.15} if is_fine else {}
    land = outline_marks(named("land"), width, fill=NO_DATA, stroke="white", **border)
    places = outline_marks(with_shapes(alt.Chart()), width, **border)
    lines = outline_marks(
        named("lines"),
        width,
        fill=None,
        stroke="#39424e" if is_fine else "#aab3bf",
        strokeWidth=0.6,
    )
    shown = {region for region in location.regions if not location.drawing.shapes[region].marker}
    rest = [
        {"path": shape.outline}
        for region, shape in enumerate(location.drawing.shapes)
        if shape.outline and region not in shown
    ]
    tables = {
        "shapes": shapes_table(location),
        "land": rest,
        "lines": [{"path": location.drawing.lines}] if location.drawing.lines else [],
    }
    places = places.encode(fill=fill, tooltip=[alt.Tooltip("name:N", title="place"), *tooltip])
    return [land, places, lines], tables


def single_map(
    location: Location,
    values: pl.DataFrame,
    fill: alt.Fill,
    tooltip: Sequence[alt.Tooltip],
    width: int,
) -> alt.LayerChart:
    parts, tables = layers(location, width, fill, tooltip)
    chart = alt.LayerChart(layer=parts, data=alt.NamedData("values"), **map_size(location, width))
    return finish(chart, values=values, **tables)


def blank_map(location: Location, width: int = 400) -> alt.LayerChart:
    """Every place in white, for report/static/mapgrid.js to copy and paint."""
    values = pl.DataFrame({"place": range(len(location.regions))})
    return single_map(
        location,
        values.with_columns(color=pl.lit("white")),
        alt.Fill("color:N", scale=None),
        [],
        width,
    )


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
        parts.append(
            outline_marks(with_shapes(chosen), width, fill=None, stroke=INK, strokeWidth=1.8)
        )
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
    lookup = alt.LookupData(alt.NamedData("panels"), "panel", list(Panel._fields))
    heading = (
        alt.Chart()
        .transform_aggregate(
            groupby=["panel"], aggregate=[alt.AggregatedFieldDef("count", **{"as": "count"})]
        )
        .transform_lookup("panel", lookup)
    )
    place: dict[str, Any] = {"x": 0, "y": top, "align": "left"}
    title = heading.mark_text(**place, baseline="bottom", dy=-3, fontSize=14, fontWeight=600)
    subtitle = heading.mark_text(**place, baseline="top", fontSize=12, lineHeight=15, color=MUTED)
    texts = [
        title.encode(text="title:N", color=alt.Color("color:N", scale=None)),
        subtitle.encode(text="subtitle:N"),
    ]
    chart = alt.FacetChart(
        data=alt.NamedData("values"),
        facet=alt.Facet("panel:O", title=None, header=alt.Header(labels=False)),
        spec=alt.LayerChart(layer=[*parts, *texts], **size),
        columns=columns,
        spacing=20,
    )
    return finish(chart, panels=headings, **tables)

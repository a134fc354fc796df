"""Rows as points, with their clusters' centres: a projection, or any two columns."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from kmeld.analysis.views import Scatter
from kmeld.charts.theme import MUTED, WIDTH, by_color, colored, finish, named, note

HEIGHT = 380


def scatter_tables(
    view: Scatter, colors: Sequence[str] | None, trails: pl.DataFrame | None
) -> dict[str, pl.DataFrame]:
    tables = {"points": view.points, "centers": view.centers, "trails": trails}
    return {name: colored(table, colors) for name, table in tables.items() if table is not None}


def scatter(
    view: Scatter, colors: Sequence[str] | None = None, trails: pl.DataFrame | None = None
) -> alt.LayerChart:
    """With more than two columns in the view, menus choose which two are shown.

    `trails` has step, cluster and values: where the centres have been.
    """
    positions = list(range(len(view.columns)))
    menus = [
        alt.param(
            name=f"{axis}_column",
            value=min(first, positions[-1]),
            bind=alt.binding_select(options=positions, labels=view.columns, name=label)
            if len(positions) > 2
            else alt.Undefined,
        )
        for first, (axis, label) in enumerate((("x", "Across"), ("y", "Up")))
    ]

    def placed(name: str) -> alt.Chart:
        scale = alt.Scale(zero=False, nice=False, padding=14)
        axis = alt.Axis(tickCount=6, labelOverlap=True, labelSeparation=8)
        chart: alt.Chart = (
            named(name)
            .transform_calculate(x="datum.values[x_column]", y="datum.values[y_column]")
            .transform_filter("isValid(datum.x) && isValid(datum.y)")
            .encode(
                x=alt.X("x:Q", title=None, scale=scale, axis=axis),
                y=alt.Y("y:Q", title=None, scale=scale, axis=axis),
            )
        )
        return chart

    is_crowded = len(view.points) > 600
    points = (
        placed("points")
        .mark_circle(size=16 if is_crowded else 42, opacity=0.55 if is_crowded else 0.75)
        .encode(
            color=by_color(),
            tooltip=[
                alt.Tooltip("name:N", title="Row"),
                alt.Tooltip("cluster:N", title="Cluster"),
                alt.Tooltip("distance:Q", title="Distance to its centre", format=",.3~r"),
                alt.Tooltip("next_cluster:N", title="Next cluster"),
                alt.Tooltip("next_distance:Q", title="Distance to that centre", format=",.3~r"),
            ],
        )
    )
    # Numbered, so that no reader has to go by colour alone.
    size = 380 if len(view.centers) <= 40 else 40
    rings = placed("centers").mark_point(size=size, fill="white", opacity=1, strokeWidth=3)
    rings = rings.encode(stroke=alt.Stroke("color:N", scale=None))
    numbers = placed("centers").mark_text(fontWeight=700, dy=0.5, opacity=int(size > 40))
    numbers = numbers.encode(text="cluster:N")
    # Axis titles cannot follow a menu, so these are marks.
    titles = named("columns").encode(text="name:N")
    across = titles.transform_filter("datum.position == x_column").mark_text(
        x=alt.expr("width / 2"), y=HEIGHT + 32, limit=280, color=MUTED, fontSize=12
    )
    up = titles.transform_filter("datum.position == y_column").mark_text(
        x=0, y=-10, align="left", limit=260, color=MUTED, fontSize=12
    )
    layers = [points, rings, numbers, across, up]
    if trails is not None:
        paths = placed("trails").encode(detail="cluster:N", order="step:Q")
        halo = paths.mark_line(color="white", strokeWidth=5, strokeJoin="round", opacity=0.8)
        line = paths.mark_line(strokeWidth=2.5, strokeJoin="round").encode(color=by_color())
        layers[1:1] = [halo, line]
    chart = alt.LayerChart(layer=layers, width=WIDTH, height=HEIGHT).add_params(*menus)
    if view.note:
        chart.title = note(view.note)
    return finish(
        chart,
        **scatter_tables(view, colors, trails),
        columns=[{"position": at, "name": name} for at, name in enumerate(view.columns)],
    )

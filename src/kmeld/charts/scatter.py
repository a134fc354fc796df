"""Rows as points, with their clusters' centres: a projection, or any two columns."""

from collections.abc import Sequence

import altair as alt

from kmeld.analysis.views import Scatter
from kmeld.charts.theme import MUTED, WIDTH, by_color, colored, finish, named, note

HEIGHT = 380


def scatter(view: Scatter, colors: Sequence[str] | None = None) -> alt.LayerChart:
    """With more than two columns in the view, menus choose which two are shown."""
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
    chart = alt.LayerChart(
        layer=[points, rings, numbers, across, up], width=WIDTH, height=HEIGHT
    ).add_params(*menus)
    if view.note:
        chart.title = note(view.note)
    return finish(
        chart,
        points=colored(view.points, colors),
        centers=colored(view.centers, colors),
        columns=[{"position": at, "name": name} for at, name in enumerate(view.columns)],
    )

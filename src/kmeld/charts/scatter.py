"""Rows as points, with their clusters' centres: a projection, or any two columns."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from kmeld.analysis.views import Scatter
from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import BY_COLOR, MUTED, WIDTH, colored, finish, note

HEIGHT = 380


def scatter(
    view: Scatter, colors: Sequence[str] | None = None, trails: pl.DataFrame | None = None
) -> Spec:
    """With more than two columns in the view, menus choose which two are shown.

    `trails` has step, cluster and values: where the centres have been.
    """
    is_crowded = len(view.points) > 600
    points = _placed(
        "points",
        mark("circle", size=16 if is_crowded else 42, opacity=0.55 if is_crowded else 0.75),
        color=BY_COLOR,
        tooltip=[
            field("name:N", title="Row"),
            field("cluster:N", title="Cluster"),
            field("distance:Q", title="Distance to its centre", format=",.3~r"),
            field("next_cluster:N", title="Next cluster"),
            field("next_distance:Q", title="Distance to that centre", format=",.3~r"),
        ],
    )
    paths = [] if trails is None else _trails()
    chart = {
        "layer": [points, *paths, *_centers(len(view.centers)), *_axis_titles()],
        "params": [_menu("x", "Across", 0, view.columns), _menu("y", "Up", 1, view.columns)],
        "width": WIDTH,
        "height": HEIGHT,
        **({"title": note(view.note)} if view.note else {}),
    }
    return finish(
        chart,
        points=colored(view.points, colors),
        centers=colored(view.centers, colors),
        **({} if trails is None else {"trails": colored(trails, colors)}),
        columns=[{"position": at, "name": name} for at, name in enumerate(view.columns)],
    )


def _menu(axis: str, label: str, first: int, columns: list[str]) -> Spec:
    choice: Spec = {"name": f"{axis}_column", "value": min(first, len(columns) - 1)}
    if len(columns) > 2:
        options = list(range(len(columns)))
        choice["bind"] = {"input": "select", "options": options, "labels": columns, "name": label}
    return choice


def _placed(table: str, marks: Spec, **channels: Any) -> Spec:
    look = {
        "title": None,
        "scale": {"zero": False, "nice": False, "padding": 14},
        "axis": {"tickCount": 6, "labelOverlap": True, "labelSeparation": 8},
    }
    chosen = [
        {"calculate": "datum.values[x_column]", "as": "x"},
        {"calculate": "datum.values[y_column]", "as": "y"},
        {"filter": "isValid(datum.x) && isValid(datum.y)"},
    ]
    return layer(table, marks, chosen, x=field("x:Q", **look), y=field("y:Q", **look), **channels)


def _centers(k: int) -> list[Spec]:
    """Numbered, so that no reader has to go by colour alone."""
    has_room = k <= 40
    ring = mark("point", size=380 if has_room else 40, fill="white", opacity=1, strokeWidth=3)
    number = mark("text", fontWeight=700, dy=0.5, opacity=int(has_room))
    return [
        _placed("centers", ring, stroke=BY_COLOR),
        _placed("centers", number, text=field("cluster:N")),
    ]


def _trails() -> list[Spec]:
    path = {"detail": field("cluster:N"), "order": field("step:Q")}
    halo = mark("line", color="white", strokeWidth=5, strokeJoin="round", opacity=0.8)
    line = mark("line", strokeWidth=2.5, strokeJoin="round")
    return [_placed("trails", halo, **path), _placed("trails", line, **path, color=BY_COLOR)]


def _axis_titles() -> list[Spec]:
    """An axis's own title cannot follow a menu, so these are marks."""
    places: dict[str, Spec] = {
        "x": {"x": {"expr": "width / 2"}, "y": HEIGHT + 32, "limit": 280},
        "y": {"x": 0, "y": -10, "align": "left", "limit": 260},
    }
    return [
        layer(
            "columns",
            mark("text", **place, color=MUTED, fontSize=12),
            [{"filter": f"datum.position == {axis}_column"}],
            text=field("name:N"),
        )
        for axis, place in places.items()
    ]

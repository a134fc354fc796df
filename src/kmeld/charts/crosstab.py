"""Clusters against known classes."""

from collections.abc import Sequence

import polars as pl

from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import BY_COLOR, colored, finish


def crosstab(table: pl.DataFrame, column: str, colors: Sequence[str] | None = None) -> Spec:
    """`table` has cluster, class, rows and share of the class, with the classes in order."""
    k, classes = table["cluster"].n_unique(), table["class"].n_unique()
    cells: Spec = {
        "x": field(
            "cluster:O",
            title="Cluster",
            axis={"orient": "top", "labelAngle": 0, "labelOverlap": True},
        ),
        "y": field(
            "class:N", title=column, sort=None, axis={"labelLimit": 110, "labelFontSize": 12}
        ),
        "tooltip": [
            field("class:N", title="Class"),
            field("cluster:O", title="Cluster"),
            field("rows:Q", title="Rows", format=","),
            field("share:Q", title="Share of the class", format=".0%"),
        ],
    }
    shading = field("share:Q", legend=None, scale={"domain": [0, 1], "range": [0.05, 0.65]})
    tiles = mark("rect", stroke="white", strokeWidth=2)
    if_room = {"expr": f"width > {18 * k} ? 1 : 0"}
    counts = mark("text", fontSize=12 if k <= 10 else 9, opacity=if_room)
    some = [{"filter": "datum.rows > 0"}]
    chart = {
        "layer": [
            layer("crosstab", tiles, **cells, color=BY_COLOR, opacity=shading),
            layer("crosstab", counts, some, **cells, text=field("rows:Q", format=",")),
        ],
        "width": min(70 * k, 800),
        "height": classes * (36 if classes <= 10 else 22),
    }
    return finish(chart, crosstab=colored(table, colors))

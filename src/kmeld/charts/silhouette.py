"""Rousseeuw's silhouette plot."""

from collections.abc import Sequence

import polars as pl

from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import BY_COLOR, INK, WIDTH, colored, finish


def silhouette(outline: pl.DataFrame, mean: float, colors: Sequence[str] | None = None) -> Spec:
    """`outline` has cluster, position (down the chart), silhouette and the cluster's mean."""
    k = outline["cluster"].n_unique()
    title = f"Silhouette (mean {mean:z.2g}, dashed)"
    x = field("silhouette:Q", title=title, stack=None, axis={"tickCount": 6})
    y = field("position:Q", axis=None, scale={"reverse": True, "nice": False})
    bands = layer(
        "silhouettes",
        mark("area", orient="horizontal"),
        x=x,
        y=y,
        color=BY_COLOR,
        detail=field("cluster:N"),
        tooltip=[
            field("cluster:N", title="Cluster"),
            field("mean:Q", title="Mean silhouette", format=".2f"),
        ],
    )
    middle = {"op": "mean", "field": "position", "as": "position"}
    numbers = layer(
        "silhouettes",
        mark("text", x=-6, align="right", fontWeight=600),
        [{"aggregate": [middle], "groupby": ["cluster"]}],
        y=y,
        text=field("cluster:N"),
    )
    rule = layer("mean", mark("rule", color=INK, strokeDash=[4, 3]), x=x)
    chart = {
        "layer": [bands, numbers, rule] if k <= 50 else [bands, rule],
        "width": WIDTH,
        "height": min(max(400, 16 * k), 800),
    }
    return finish(chart, silhouettes=colored(outline, colors), mean=[{"silhouette": mean}])

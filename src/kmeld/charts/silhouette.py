"""Rousseeuw's silhouette plot."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from kmeld.charts.theme import INK, WIDTH, by_color, colored, finish, named


def silhouette(
    outline: pl.DataFrame, mean: float, colors: Sequence[str] | None = None
) -> alt.LayerChart:
    """`outline` has cluster, position (down the chart), silhouette and the cluster's mean."""
    k = outline["cluster"].n_unique()
    x = alt.X("silhouette:Q", title=f"Silhouette (mean {mean:z.2g}, dashed)", stack=None)
    x = x.axis(tickCount=6)
    y = alt.Y("position:Q", axis=None).scale(reverse=True, nice=False)
    bands = (
        named("silhouettes")
        .mark_area(orient="horizontal")
        .encode(
            x=x,
            y=y,
            color=by_color(),
            detail="cluster:N",
            tooltip=[
                alt.Tooltip("cluster:N", title="Cluster"),
                alt.Tooltip("mean:Q", title="Mean silhouette", format=".2f"),
            ],
        )
    )
    numbers = (
        named("silhouettes")
        .transform_aggregate(position="mean(position)", groupby=["cluster"])
        .mark_text(x=-6, align="right", fontWeight=600)
        .encode(y=y, text="cluster:N")
    )
    rule = named("mean").mark_rule(color=INK, strokeDash=[4, 3]).encode(x=x)
    chart = alt.LayerChart(
        layer=[bands, numbers, rule] if k <= 50 else [bands, rule],
        width=WIDTH,
        height=min(max(400, 16 * k), 800),
    )
    return finish(chart, silhouettes=colored(outline, colors), mean=[{"silhouette": mean}])

"""Clusters against known classes."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from kmeld.charts.theme import by_color, colored, finish, named


def crosstab(
    table: pl.DataFrame, column: str, colors: Sequence[str] | None = None
) -> alt.LayerChart:
    """`table` has cluster, class, rows and share of the class, with the classes in order."""
    k, classes = table["cluster"].n_unique(), table["class"].n_unique()
    cells = named("crosstab").encode(
        x=alt.X("cluster:O", title="Cluster").axis(orient="top", labelAngle=0, labelOverlap=True),
        y=alt.Y("class:N", title=column, sort=None).axis(labelLimit=110, labelFontSize=12),
        tooltip=[
            alt.Tooltip("class:N", title="Class"),
            alt.Tooltip("cluster:O", title="Cluster"),
            alt.Tooltip("rows:Q", title="Rows", format=","),
            alt.Tooltip("share:Q", title="Share of the class", format=".0%"),
        ],
    )
    shading = alt.Opacity("share:Q", legend=None).scale(domain=[0, 1], range=[0.05, 0.65])
    chart = alt.LayerChart(
        layer=[
            cells.mark_rect(stroke="white", strokeWidth=2).encode(
                color=by_color(), opacity=shading
            ),
            cells.transform_filter("datum.rows > 0")
            .mark_text(fontSize=12 if k <= 10 else 9, opacity=alt.expr(f"width > {18 * k} ? 1 : 0"))
            .encode(text=alt.Text("rows:Q", format=",")),
        ],
        width=min(70 * k, 800),
        height=classes * (36 if classes <= 10 else 22),
    )
    return finish(chart, crosstab=colored(table, colors))

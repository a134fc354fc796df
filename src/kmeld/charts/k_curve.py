"""A score against the number of clusters."""

from typing import Any

import altair as alt
import polars as pl

from kmeld.charts.theme import FAINT, INK, MUTED, finish, named

TITLES = {
    "within_ss": ("Within-cluster sum of squares", "Look for the elbow"),
    "calinski_harabasz": ("Calinski-Harabasz index", "Higher is better"),
    "silhouette": ("Mean silhouette", "Higher is better"),
    "elbow": ("Sharpness of the elbow", "Peaks are candidates"),
    "stability": ("Stability", "The last high value is the pick"),
}


def k_curve(
    scores: pl.DataFrame, score: str, k: int, other: int | None = None, title: str | None = None
) -> alt.LayerChart:
    """`scores` has `k` and the score. The k in use gets a dot, and another k a ring."""
    usual_title, hint = TITLES[score]
    title = title or usual_title
    flags = {"used": pl.col("k") == k, "other": pl.col("k") == (other or 0)}
    table = scores.select("k", value=score, **flags).cast({pl.Boolean: pl.Int8})
    values = table["value"].drop_nulls().to_list()
    # On a linear scale, a late elbow is lost under the first steep falls.
    is_steep = score == "within_ss" and 0 < 20 * min(values) < max(values)
    is_large = max(values, default=0) >= 10_000
    scale: dict[str, Any] = {"type": "log", "nice": False} if is_steep else {"zero": False}
    curve = (
        named("k_scores")
        .transform_filter("isValid(datum.value)")
        .encode(
            x=alt.X("k:Q", title="Number of clusters, k")
            .scale(zero=False, nice=False, padding=8)
            .axis(grid=False, tickMinStep=1, tickCount=6, format="d"),
            y=alt.Y("value:Q", title=None)
            .scale(padding=12, **scale)
            .axis(tickCount=5, format="~s" if is_large else "~r"),
            tooltip=[alt.Tooltip("k:Q"), alt.Tooltip("value:Q", title=title, format=",.4~r")],
        )
    )
    used, ringed = (
        curve.encode(opacity=alt.Opacity(f"{flag}:Q", scale=None)) for flag in ("used", "other")
    )
    number = used.mark_text(align="left", dx=8, dy=-8, fontWeight=600, fontSize=12)
    chart = alt.LayerChart(
        layer=[
            curve.mark_line(color=FAINT, strokeWidth=1.5),
            curve.mark_circle(color=MUTED, size=22, opacity=1),
            ringed.mark_point(color=INK, fill="white", size=70),
            used.mark_circle(color=INK, size=110),
            number.encode(text="k:Q"),
        ],
        width=300,
        height=170,
        title=alt.Title(title, subtitle=hint + " (log scale)" * is_steep),
    )
    return finish(chart, k_scores=table)

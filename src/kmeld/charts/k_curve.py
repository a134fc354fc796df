"""A score against the number of clusters."""

import polars as pl

from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import FAINT, INK, MUTED, finish

TITLES = {
    "within_ss": ("Within-cluster sum of squares", "Look for the elbow"),
    "calinski_harabasz": ("Calinski-Harabasz index", "Higher is better"),
    "silhouette": ("Mean silhouette", "Higher is better"),
    "elbow": ("Sharpness of the elbow", "Peaks are candidates"),
    "stability": ("Stability", "The last high value is the pick"),
}


def k_curve(
    scores: pl.DataFrame, score: str, k: int, other: int | None = None, title: str | None = None
) -> Spec:
    """`scores` has `k` and the score. The k in use gets a dot, and another k a ring."""
    usual_title, hint = TITLES[score]
    title = title or usual_title
    flags = {"used": pl.col("k") == k, "other": pl.col("k") == (other or 0)}
    table = scores.select("k", value=score, **flags).cast({pl.Boolean: pl.Int8})
    values = table["value"].drop_nulls().to_list()
    # On a linear scale, a late elbow is lost under the first steep falls.
    is_steep = score == "within_ss" and 0 < 20 * min(values) < max(values)
    is_large = max(values, default=0) >= 10_000
    scale: Spec = {"type": "log", "nice": False} if is_steep else {"zero": False}
    x = field(
        "k:Q",
        title="Number of clusters, k",
        scale={"zero": False, "nice": False, "padding": 8},
        axis={"grid": False, "tickMinStep": 1, "tickCount": 6, "format": "d"},
    )
    y = field(
        "value:Q",
        title=None,
        scale={"padding": 12, **scale},
        axis={"tickCount": 5, "format": "~s" if is_large else "~r"},
    )
    tooltip = [field("k:Q"), field("value:Q", title=title, format=",.4~r")]

    def on_curve(marks: Spec, **channels: Spec) -> Spec:
        known = [{"filter": "isValid(datum.value)"}]
        return layer("k_scores", marks, known, x=x, y=y, tooltip=tooltip, **channels)

    used, ringed = field("used:Q", scale=None), field("other:Q", scale=None)
    number = mark("text", align="left", dx=8, dy=-8, fontWeight=600, fontSize=12)
    chart = {
        "layer": [
            on_curve(mark("line", color=FAINT, strokeWidth=1.5)),
            on_curve(mark("circle", color=MUTED, size=22, opacity=1)),
            on_curve(mark("point", color=INK, fill="white", size=70), opacity=ringed),
            on_curve(mark("circle", color=INK, size=110), opacity=used),
            on_curve(number, opacity=used, text=field("k:Q")),
        ],
        "width": 300,
        "height": 170,
        "title": {"text": title, "subtitle": hint + " (log scale)" * is_steep},
    }
    return finish(chart, k_scores=table)

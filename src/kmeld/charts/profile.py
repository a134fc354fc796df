"""Each cluster's centre, column by column, against the whole."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from kmeld.charts.theme import FAINT, WIDTH, by_color, colored, finish, named, note

ROW_HEIGHT = 24
LONGEST = 0.47  # of the distance between two clusters' lines
MOST_DEVIATIONS = 3.0


def profile_tables(
    table: pl.DataFrame, colors: Sequence[str] | None, reach: float
) -> dict[str, pl.DataFrame]:
    end = pl.col("cluster") + LONGEST * (pl.col("score") / reach).clip(-1, 1)
    return {"profiles": colored(table.with_columns(end=end), colors)}


def profile(
    table: pl.DataFrame, colors: Sequence[str] | None = None, reach: float | None = None
) -> alt.LayerChart:
    """`table` has column, cluster, score, value and overall, with the columns in order.

    `reach` is the score at which bars stop growing.
    """
    k = table["cluster"].n_unique()
    # A few outliers would otherwise shrink every other bar to nothing.
    longest = reach or min(max(table["score"].abs()) or 1.0, MOST_DEVIATIONS)
    is_cut = reach is not None or longest == MOST_DEVIATIONS
    x = (
        alt.X("cluster:Q", title="Cluster")
        .scale(domain=[-0.5, k - 0.5], nice=False, zero=False)
        .axis(orient="top", values=list(range(k)), format="d", labelOverlap=True, labelFontSize=12)
    )
    bars = (
        named("profiles")
        .mark_bar(height=ROW_HEIGHT - 10)
        .encode(
            x=x,
            x2="end:Q",
            y=alt.Y("column:N", title=None, sort=None).axis(labelLimit=130, labelFontSize=12),
            color=by_color(),
            tooltip=[
                alt.Tooltip("column:N", title="Column"),
                alt.Tooltip("cluster:N", title="Cluster"),
                alt.Tooltip("value:N", title="In the cluster"),
                alt.Tooltip("overall:N", title="Overall"),
                alt.Tooltip("score:Q", title="Standard deviations", format="+.2f"),
            ],
        )
    )
    lines = named("profiles").transform_aggregate(rows="count()", groupby=["cluster"])
    chart = alt.LayerChart(
        layer=[bars, lines.mark_rule(color=FAINT).encode(x=x)],
        width=WIDTH,
        height=ROW_HEIGHT * table["column"].n_unique(),
        title=note(
            "Bars to the right are above the overall value.",
            f"A full bar is {longest:.1f}{'+' * is_cut} standard deviations.",
        ),
    )
    return finish(chart, **profile_tables(table, colors, longest))

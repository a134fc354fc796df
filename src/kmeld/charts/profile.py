"""Each cluster's centre, column by column, against the whole."""

from collections.abc import Sequence

import polars as pl

from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import BY_COLOR, FAINT, WIDTH, colored, finish, note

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
) -> Spec:
    """`table` has column, cluster, score, value and overall, with the columns in order.

    `reach` is the score at which bars stop growing.
    """
    k = table["cluster"].n_unique()
    # A few outliers would otherwise shrink every other bar to nothing.
    longest = reach or min(max(table["score"].abs()) or 1.0, MOST_DEVIATIONS)
    is_cut = reach is not None or longest == MOST_DEVIATIONS
    axis = {"orient": "top", "format": "d", "labelOverlap": True, "labelFontSize": 12}
    x = field(
        "cluster:Q",
        title="Cluster",
        scale={"domain": [-0.5, k - 0.5], "nice": False, "zero": False},
        axis={**axis, "values": list(range(k))},
    )
    bars = layer(
        "profiles",
        mark("bar", height=ROW_HEIGHT - 10),
        x=x,
        x2={"field": "end"},
        y=field("column:N", title=None, sort=None, axis={"labelLimit": 130, "labelFontSize": 12}),
        color=BY_COLOR,
        tooltip=[
            field("column:N", title="Column"),
            field("cluster:N", title="Cluster"),
            field("value:N", title="In the cluster"),
            field("overall:N", title="Overall"),
            field("score:Q", title="Standard deviations", format="+.2f"),
        ],
    )
    once_each = [{"aggregate": [{"op": "count", "as": "rows"}], "groupby": ["cluster"]}]
    chart = {
        "layer": [bars, layer("profiles", mark("rule", color=FAINT), once_each, x=x)],
        "width": WIDTH,
        "height": ROW_HEIGHT * table["column"].n_unique(),
        "title": note(
            "Bars to the right are above the overall value.",
            f"A full bar is {longest:.1f}{'+' * is_cut} standard deviations.",
        ),
    }
    return finish(chart, **profile_tables(table, colors, longest))

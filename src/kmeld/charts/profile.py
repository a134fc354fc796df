"""Each cluster's centre, column by column, against the whole."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from kmeld.charts.theme import MUTED, RULE, WIDTH, center_marks, colored, finish, named

ROW_HEIGHT = 26


def profile(table: pl.DataFrame, colors: Sequence[str] | None = None) -> alt.LayerChart:
    """`table` has column, cluster, score, value and overall, with the columns in order."""
    rows = named("profiles").encode(
        y=alt.Y("column:N", title=None, sort=None).axis(
            labelLimit=130, labelFontSize=12, grid=True, gridColor=RULE
        )
    )
    marks = rows.encode(
        x=alt.X("score:Q", title="Standard deviations from overall")
        .scale(padding=14, nice=False)
        .axis(grid=False, tickCount=6, format="+~r"),
        tooltip=[
            alt.Tooltip("column:N", title="Column"),
            alt.Tooltip("cluster:N", title="Cluster"),
            alt.Tooltip("value:N", title="In the cluster"),
            alt.Tooltip("overall:N", title="Overall"),
        ],
    )
    zero = alt.Chart(alt.InlineData([{}], name="zero")).mark_rule(color=MUTED)
    chart = alt.LayerChart(
        layer=[zero.encode(x=alt.datum(0)), *center_marks(marks, size=260)],
        width=WIDTH,
        height=ROW_HEIGHT * table["column"].n_unique(),
    )
    return finish(chart, profiles=colored(table, colors))

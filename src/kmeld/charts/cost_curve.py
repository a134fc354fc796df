"""The cost after each step of a run, small enough to stand beside a line of text."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from kmeld.charts.theme import INK, MUTED, finish, named

GAIN = "#009e73"
FEWEST_STEPS = 10


def cost_tables(costs: Sequence[float], improved: float | None) -> dict[str, pl.DataFrame]:
    """`improved` is what the search reached. Marks with nothing to show are there, but clear."""
    known = list(costs) or [0.0]
    return {
        "costs": pl.DataFrame({"cost": known}).with_row_index("iteration", 1),
        "latest": pl.DataFrame(
            {
                "iteration": [len(known), FEWEST_STEPS],
                "cost": known[-1],
                "shown": [int(bool(costs)), 0],
            }
        ),
        "improved": pl.DataFrame(
            {"cost": [improved or known[-1]], "shown": int(improved is not None)}
        ),
    }


def cost_curve(costs: Sequence[float], improved: float | None = None) -> alt.LayerChart:
    x = (
        alt.X("iteration:Q", title=None)
        .scale(nice=False, zero=False)
        .axis(grid=False, tickMinStep=1, tickCount=4, format="d", labelPadding=4)
    )
    y = alt.Y("cost:Q", title="Cost").scale(zero=False, nice=False, padding=5)
    y, shown = y.axis(labels=False, grid=False), alt.Opacity("shown:Q", scale=None)
    level = named("improved").mark_rule(color=GAIN, strokeWidth=2, strokeDash=[4, 3])
    chart = alt.LayerChart(
        layer=[
            named("costs").mark_line(color=MUTED, strokeWidth=1.5).encode(x=x, y=y),
            named("latest").mark_circle(color=INK, size=45).encode(x=x, y=y, opacity=shown),
            level.encode(y=y, opacity=shown),
        ],
        width=240,
        height=46,
    )
    return finish(chart, **cost_tables(costs, improved))

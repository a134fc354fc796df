"""The cost after each step of a run, small enough to stand beside a line of text."""

from collections.abc import Sequence

import polars as pl

from kmeld.charts.spec import Spec, field, layer, mark
from kmeld.charts.theme import INK, MUTED, finish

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


def cost_curve(costs: Sequence[float], improved: float | None = None) -> Spec:
    x = field(
        "iteration:Q",
        title=None,
        scale={"nice": False, "zero": False},
        axis={"grid": False, "tickMinStep": 1, "tickCount": 4, "format": "d", "labelPadding": 4},
    )
    y = field(
        "cost:Q",
        title="Cost",
        scale={"zero": False, "nice": False, "padding": 5},
        axis={"labels": False, "grid": False},
    )
    shown = field("shown:Q", scale=None)
    level = mark("rule", color=GAIN, strokeWidth=2, strokeDash=[4, 3])
    layers = [
        layer("costs", mark("line", color=MUTED, strokeWidth=1.5), x=x, y=y),
        layer("latest", mark("circle", color=INK, size=45), x=x, y=y, opacity=shown),
        layer("improved", level, y=y, opacity=shown),
    ]
    return finish({"layer": layers, "width": 240, "height": 46}, **cost_tables(costs, improved))

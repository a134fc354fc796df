"""What all charts share: their look, and data held by name so that a page can replace it."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from kmeld.charts.spec import Spec, field
from kmeld.palette import cluster_colors

INK = "#1c2430"
MUTED = "#5b6675"
FAINT = "#aab3bf"
FONT = "system-ui, 'Segoe UI', Roboto, Helvetica, Arial, 'Liberation Sans', sans-serif"
WIDTH = 560

_LABELS = {"labelColor": MUTED, "labelFontSize": 11, "titleColor": MUTED, "titleFontSize": 12}
CONFIG: Spec = {
    "font": FONT,
    "background": "white",
    "view": {"stroke": None},
    # A label for each of thousands of marks is of no use to a screen reader; pages label the chart.
    "mark": {"aria": False},
    "text": {"color": INK, "fontSize": 11},
    "axis": {
        **_LABELS,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "domain": False,
        "ticks": False,
        "labelPadding": 6,
        "gridColor": "#edf0f3",
    },
    "legend": {**_LABELS, "titleFontWeight": "normal"},
    "header": {"labelColor": INK, "labelFontSize": 12, "labelFontWeight": 600},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 13,
        "fontWeight": 600,
        "subtitleColor": MUTED,
        "subtitleFontSize": 11,
        "offset": 10,
    },
}


def finish(chart: Spec, **tables: pl.DataFrame | list[dict[str, Any]]) -> Spec:
    """Give a chart the shared look and its named tables."""
    datasets = {
        name: records(table) if isinstance(table, pl.DataFrame) else table
        for name, table in tables.items()
    }
    return {**chart, "config": CONFIG, "datasets": datasets}


def colored(table: pl.DataFrame, colors: Sequence[str] | None = None) -> pl.DataFrame:
    """Add each row's cluster colour, for `BY_COLOR`. Being data, it can change with the data."""
    if colors is None:
        colors = cluster_colors(max(table["cluster"], default=0) + 1)
    return table.with_columns(color=pl.Series(colors).gather(table["cluster"]).fill_null(FAINT))


BY_COLOR = field("color:N", scale=None)


def note(*lines: str) -> Spec:
    """Small print above a chart, which stays with it when it is saved as a picture."""
    return {"text": list(lines), "fontSize": 11, "fontWeight": "normal", "color": MUTED}


def records(table: pl.DataFrame) -> list[dict[str, Any]]:
    # JSON has no NaN, and seven figures are more than a screen can show.
    floats = pl.col(pl.Float32, pl.Float64).cast(pl.Float64)
    return table.with_columns(floats.fill_nan(None).round_sig_figs(7)).to_dicts()

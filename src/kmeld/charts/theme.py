"""What all charts share: their look, and data held by name so that a page can replace it."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import altair as alt
import polars as pl

from kmeld.palette import cluster_colors

AnyChart: TypeAlias = (
    alt.Chart
    | alt.LayerChart
    | alt.FacetChart
    | alt.ConcatChart
    | alt.HConcatChart
    | alt.VConcatChart
)
ChartT = TypeVar("ChartT", bound=AnyChart)

INK = "#1c2430"
MUTED = "#5b6675"
FAINT = "#aab3bf"
FONT = "system-ui, 'Segoe UI', Roboto, Helvetica, Arial, 'Liberation Sans', sans-serif"
WIDTH = 560

_LABELS = {"labelColor": MUTED, "labelFontSize": 11, "titleColor": MUTED, "titleFontSize": 12}
CONFIG: dict[str, Any] = {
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


def named(name: str) -> alt.Chart:
    """A chart over the table that `finish` is given under this name."""
    return alt.Chart(alt.NamedData(name))


def finish(chart: ChartT, **tables: pl.DataFrame | list[dict[str, Any]]) -> ChartT:
    """Give a chart the shared look and its named tables."""
    chart.config = CONFIG
    chart.datasets = {
        name: records(table) if isinstance(table, pl.DataFrame) else table
        for name, table in tables.items()
    }
    return chart


def to_spec(chart: AnyChart) -> dict[str, Any]:
    """The Vega-Lite spec, without the schema check and the walk over the data, which are slow."""
    bare = chart.copy(deep=False)
    bare.datasets = alt.Undefined
    spec = bare.to_dict(validate=False)
    if chart.datasets is not alt.Undefined:
        spec["datasets"] = {**spec.get("datasets", {}), **chart.datasets}
    return spec


def colored(table: pl.DataFrame, colors: Sequence[str] | None = None) -> pl.DataFrame:
    """Add each row's cluster colour, for `by_color`. Being data, it can change with the data."""
    if colors is None:
        colors = cluster_colors(max(table["cluster"], default=0) + 1)
    return table.with_columns(color=pl.Series(colors).gather(table["cluster"]).fill_null(FAINT))


def by_color() -> alt.Color:
    return alt.Color("color:N", scale=None)


def note(*lines: str) -> alt.TitleParams:
    """Small print above a chart, which stays with it when it is saved as a picture."""
    return alt.Title(list(lines), fontSize=11, fontWeight="normal", color=MUTED)


def records(table: pl.DataFrame) -> list[dict[str, Any]]:
    # JSON has no NaN, and seven figures are more than a screen can show.
    floats = pl.col(pl.Float32, pl.Float64).cast(pl.Float64)
    return table.with_columns(floats.fill_nan(None).round_sig_figs(7)).to_dicts()

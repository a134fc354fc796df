"""The colour scales of maps."""

import numpy as np

from kmeld.analysis.places import ColumnPlaces
from kmeld.arrays import Float64Array
from kmeld.charts.choropleth import ColorScale

Colors = tuple[str, str]
DIVERGING: Colors = ("#e283b9", "#137a13")
"""Below and above. Readers who confuse red with green can still tell magenta from it."""
SEQUENTIAL = ("#fffde4", "#dcf1b4", "#6fc6bc", "#2467ab", "#0d1f5c")


def against_overall(places: ColumnPlaces, colors: Colors = DIVERGING) -> ColorScale:
    are_flags = places.columns.are_flags
    title = "Share of the cluster found in each place" if are_flags else "The cluster's centre"
    domain = _around(float(places.columns.means.mean()), places.centers)
    words = ("lowest", "overall mean", "highest")
    return ColorScale(
        title, domain, (colors[0], "white", colors[1]), _format(places, domain), words
    )


def against_place(places: ColumnPlaces, colors: Colors = DIVERGING) -> ColorScale:
    domain = _around(0.0, places.centers - places.columns.means)
    return ColorScale(
        "Difference from each place's own mean",
        domain,
        (colors[0], "white", colors[1]),
        "+" + _format(places, domain),
        ("lowest", "as usual", "highest"),
    )


def for_rows(places: ColumnPlaces, colors: Colors = DIVERGING) -> ColorScale:
    if places.columns.are_flags:
        return ColorScale("Absent (0) or present (1)", (0, 1), ("white", colors[1]), "d")
    values = places.columns.values
    domain = _around(float(places.columns.means.mean()), np.array([values.min(), values.max()]))
    scale = against_overall(places, colors)
    return scale._replace(title="The row's value", domain=domain, format=_number_format(domain))


def sequential(title: str, values: Float64Array) -> ColorScale:
    """The stops are quantiles, so that a few giants do not wash out the rest."""
    known = values[np.isfinite(values)]
    stops = np.quantile(known if len(known) else [0], [0, 0.1, 0.5, 0.9, 1])
    domain = (stops + np.arange(5) * 1e-9 * (np.ptp(stops) or 1)).tolist()  # The stops must rise.
    words = ("lowest", "bottom tenth", "median", "top tenth", "highest")
    return ColorScale(title, domain, SEQUENTIAL, _number_format(domain), words)


def _around(middle: float, values: Float64Array) -> list[float]:
    low, high = float(np.nanmin(values, initial=middle)), float(np.nanmax(values, initial=middle))
    least = 1e-6 * (high - low or abs(middle) or 1)  # The stops must rise.
    return [min(low, middle - least), middle, max(high, middle + least)]


def _format(places: ColumnPlaces, domain: list[float]) -> str:
    if not places.columns.are_flags:
        return _number_format(domain)
    return ".0%" if places.columns.means.mean() >= 0.03 else ".1%"


def _number_format(domain: list[float]) -> str:
    """Enough decimals to tell the stops apart."""
    sides = np.diff(domain)
    step = max(sides.min(), sides.max() / 1000)
    decimals = int(np.clip(1 - np.floor(np.log10(step)), 0, 12))
    return f",.{decimals}~f"

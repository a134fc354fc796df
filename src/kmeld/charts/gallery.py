"""The charts of one result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from kmeld.analysis import views
from kmeld.charts.crosstab import crosstab
from kmeld.charts.k_curve import TITLES, k_curve
from kmeld.charts.maps import Chart, MapGallery
from kmeld.charts.profile import profile
from kmeld.charts.scatter import scatter
from kmeld.charts.silhouette import silhouette
from kmeld.charts.spec import Spec
from kmeld.errors import InputError

if TYPE_CHECKING:
    import altair as alt

    from kmeld.analysis.places import Places
    from kmeld.analysis.result import Analysis


class Gallery(MapGallery[Chart]):
    MOST_CLASSES = 30

    def __init__(self, result: Analysis) -> None:
        self._result = result
        self._colors = result.clustering.colors

    @property
    def _places(self) -> Places | None:
        return self._result.places

    def elbow(self) -> Chart:
        """The within-cluster sum of squares for each k."""
        return self.k_curve("within_ss")

    def k_curve(self, score: str = "within_ss") -> Chart:
        """Any column of `k_scores` against k."""
        result, sweep = self._result, self._result.sweep
        if score not in TITLES or score not in sweep.scores:
            raise InputError(f"score must be one of {', '.join(sweep.scores.columns[1:])}.")
        # Far probes would squeeze the part of the curve where the choice was made.
        table = sweep.scores.filter(
            (pl.col("k") == pl.int_range(1, pl.len() + 1)) | (pl.col("k") <= 1.5 * result.k)
        )
        is_squares = sweep.settings.metric == "euclidean"
        title = "Sum of distances to centres" if score == "within_ss" and not is_squares else None
        other = sweep.runner_up if sweep.pick == result.k else sweep.pick
        return self._chart(k_curve(table, score, result.k, other, title))

    def projection(self) -> Chart:
        """The rows in two dimensions, placed to keep their distances as well as can be."""
        result = self._result
        view = views.projected(result.clustering, result.drawn, result.projection)
        return self._chart(scatter(view, self._colors))

    def scatter(self, x: str | None = None, y: str | None = None) -> Chart:
        """Two columns, with the centres. By default, menus offer the most telling columns."""
        result = self._result
        given = [self._numeric_column(str(name)) for name in (x, y) if name is not None]
        if len(given) < 2:
            best = views.columns_to_draw(result.clustering, result.traits, result.drawn)
            others = [name for name in best if name not in given]
            given = [*given, *others] if y is None else [*others[:1], *given, *others[1:]]
        return self._chart(
            scatter(views.by_columns(result.clustering, result.drawn, given), self._colors)
        )

    def profile(self, most: int = 20) -> Chart:
        """The centres on the columns that separate them most, the most telling first."""
        traits = self._result.traits
        return self._chart(profile(views.profiles(traits, traits.most_telling(most)), self._colors))

    def silhouette(self) -> Chart:
        """How much nearer each row is to its own cluster than to the next."""
        result = self._result
        outline = views.silhouette_outline(*result.silhouette_sample, result.k)
        return self._chart(silhouette(outline, result.silhouette, self._colors))

    def crosstab(self, column: str | None = None) -> Chart:
        """The clusters against any column; by default the known classes."""
        comparison = self._result.compared_with(column)
        return self._chart(
            crosstab(comparison.tidy(self.MOST_CLASSES), comparison.column, self._colors)
        )

    def _numeric_column(self, name: str) -> str:
        data = self._result.clustering.dataset
        if name in data.features:
            return name
        name = data.table.column(name, "scatter")
        if name not in data.features and not data.table.values[name].dtype.is_numeric():
            raise InputError(f'Column "{name}" does not hold numbers, so it cannot be an axis.')
        return name


class Specs(Gallery[Spec]):
    """Each method gives plain Vega-Lite, for a page to draw."""

    def _chart(self, spec: Spec) -> Spec:
        return spec


class Charts(Gallery["alt.LayerChart | alt.FacetChart"]):
    """Each method gives an Altair chart."""

    def _chart(self, spec: Spec) -> alt.LayerChart | alt.FacetChart:
        import altair as alt

        datasets = spec.pop("datasets")  # Altair would check each row against its schema.
        kind = alt.FacetChart if "facet" in spec else alt.LayerChart
        chart: alt.LayerChart | alt.FacetChart = kind.from_dict(spec, validate=False)
        chart.datasets = datasets
        return chart

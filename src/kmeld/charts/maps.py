"""The maps of a result."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, Literal, TypeVar

import numpy as np
import polars as pl

from kmeld.analysis.places import ColumnPlaces, Places, RowPlaces
from kmeld.analysis.places.misplaced import Swap
from kmeld.arrays import Float64Array
from kmeld.charts import map_scales
from kmeld.charts.choropleth import Panel, choropleths, single_map
from kmeld.charts.geography import geography_chart
from kmeld.charts.map_scales import DIVERGING, Colors
from kmeld.charts.spec import Spec, field
from kmeld.errors import InputError
from kmeld.tables.wording import counted

SMALL, LARGE = 300, 760
Chart = TypeVar("Chart")


class MapGallery(ABC, Generic[Chart]):
    @abstractmethod
    def _chart(self, spec: Spec) -> Chart: ...

    @property
    @abstractmethod
    def _places(self) -> Places | None: ...

    def maps(
        self,
        against: Literal["overall", "place"] = "overall",
        *,
        colors: Colors = DIVERGING,
        columns: int = 3,
        width: int | None = None,
    ) -> Chart:
        """A map of each centre if the columns are places, or one of the clusters if the rows are.

        White is the `"overall"` mean, or each `"place"`'s own. `colors` are for below and above.
        """
        places = self._any_places()
        if isinstance(places, RowPlaces):
            return self._chart(_cluster_map(places, width or LARGE))
        if against == "overall":
            values, scale = places.centers, map_scales.against_overall(places, colors)
        elif against == "place":
            values = places.centers - places.columns.means
            scale = map_scales.against_place(places, colors)
        else:
            raise InputError(f'against must be "overall" or "place", not {against!r}.')
        panels = [
            Panel(
                f"{places.clustering.title(cluster)} · {counted(size, 'row')}",
                places.describe(cluster),
            )
            for cluster, size in enumerate(places.clustering.sizes.tolist())
        ]
        spec = choropleths(
            places.location, values, panels, scale, width=width or SMALL, columns=columns
        )
        return self._chart(spec)

    def row_map(self, name: str, *, width: int = 480) -> Chart:
        """One row as a map, where the columns are places."""
        places = self._column_places("row_map")
        title, values = places.row(name)
        scale = map_scales.for_rows(places)
        spec = choropleths(
            places.location, values[None], [Panel(title)], scale, width=width, columns=1
        )
        return self._chart(spec)

    def column_map(self, column: str, *, width: int = LARGE) -> Chart:
        """One column as a map, where the rows are places."""
        places = self._any_places()
        if not isinstance(places, RowPlaces):
            raise InputError("column_map needs rows that are places. Here, use row_map.")
        values = places.column(column)
        scale = map_scales.sequential(column, values)
        spec = choropleths(
            places.location, values[None], [Panel(column)], scale, width=width, columns=1
        )
        return self._chart(spec)

    def swap_maps(self, number: int = 0, *, width: int = SMALL) -> Chart:
        """The maps that best show a suspected swap, as given and as corrected."""
        places = self._column_places("swap_maps")
        swaps = places.columns.misplaced.swaps
        if not 0 <= number < len(swaps):
            raise InputError(f"There is no swap {number}: {counted(len(swaps), 'swap')} suspected.")
        swap = swaps[number]
        panels, values = before_and_after(places, swap)
        scale = map_scales.against_overall(places)
        spec = choropleths(
            places.location, values, panels, scale, width=width, columns=2, outlined=swap[:2]
        )
        return self._chart(spec)

    def geography(self) -> Chart:
        """The places as the data alone would lay them out, beside the true map."""
        places = self._column_places("geography")
        if places.columns.geography is None:
            raise InputError("Recovering a map takes at least 10 places and 30 distinct rows.")
        return self._chart(geography_chart(places, places.columns.geography))

    def _any_places(self) -> Places:
        if self._places is None:
            raise InputError(
                "No places were found in this data. Pass place= to name their column, "
                "names= for a code list, or map= for a GeoJSON file."
            )
        return self._places

    def _column_places(self, chart: str) -> ColumnPlaces:
        places = self._any_places()
        if not isinstance(places, ColumnPlaces):
            raise InputError(f"{chart} needs columns that are places. Here, the rows are.")
        return places


def before_and_after(places: ColumnPlaces, swap: Swap) -> tuple[list[Panel], Float64Array]:
    order = np.arange(len(places.location.regions))
    order[[swap.one, swap.other]] = swap.other, swap.one
    panels, values = [], []
    for cluster in places.swap_witnesses(swap):
        name = places.clustering.title(cluster)
        panels += [Panel(f"{name}, as given"), Panel(f"{name}, corrected")]
        values += [places.centers[cluster], places.centers[cluster, order]]
    return panels, np.array(values)


def _cluster_map(places: RowPlaces, width: int) -> Spec:
    names = [places.clustering.title(cluster) for cluster in range(places.clustering.k)]
    shown = np.flatnonzero(places.clusters >= 0)
    counts = places.counts[shown]
    table = pl.DataFrame(
        {
            "place": shown,
            "cluster": pl.Series(names).gather(places.clusters[shown]),
            "rows": [f"{row.max():,} of {row.sum():,}" for row in counts],
        }
    )
    legend = {"title": None, "orient": "bottom", "columns": 7, "symbolType": "circle"}
    fill = field(
        "cluster:N",
        scale={"domain": names, "range": places.clustering.colors},
        legend={**legend, "symbolSize": 110},
    )
    tooltip = [field("cluster:N", title="Cluster"), field("rows:N", title="Rows")]
    return single_map(places.location, table, width, fill, tooltip, border="white")

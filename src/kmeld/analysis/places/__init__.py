"""Data about places: whether its columns or its rows are places, and what their maps show."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from kmeld.analysis.places.by_column import ColumnPlaces
from kmeld.analysis.places.by_row import RowPlaces
from kmeld.analysis.places.columns import PlaceColumns
from kmeld.analysis.places.locating import locate

if TYPE_CHECKING:
    from kmeld.analysis.clustering import Clustering

__all__ = ["ColumnPlaces", "Places", "RowPlaces", "find_places"]

Places: TypeAlias = ColumnPlaces | RowPlaces


def find_places(clustering: Clustering) -> Places | None:
    location = locate(clustering.dataset)
    if location is None:
        return None
    if location.row_keys is None:
        return ColumnPlaces(clustering, PlaceColumns(clustering.dataset, location))
    return RowPlaces(clustering, location, location.row_keys)

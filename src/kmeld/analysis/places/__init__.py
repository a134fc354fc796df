"""Data about places: whether its columns or its rows are places, and what their maps show."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from kmeld.analysis.places.by_column import ColumnPlaces
from kmeld.analysis.places.by_row import RowPlaces
from kmeld.analysis.places.columns import PlaceColumns
from kmeld.analysis.places.locating import locate

if TYPE_CHECKING:
    from kmeld.analysis.clustering import Clustering
    from kmeld.analysis.dataset import Dataset

__all__ = ["ColumnPlaces", "Mapped", "Places", "RowPlaces"]

Places: TypeAlias = ColumnPlaces | RowPlaces


class Mapped:
    """The data with its places, where it has any. It serves for every clustering of the data."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.location = locate(dataset)
        self.columns: PlaceColumns | None = None
        if self.location and self.location.row_keys is None:
            self.columns = PlaceColumns(dataset, self.location)

    def places(self, clustering: Clustering) -> Places | None:
        if self.columns:
            return ColumnPlaces(clustering, self.columns)
        if self.location and self.location.row_keys is not None:
            return RowPlaces(clustering, self.location, self.location.row_keys)
        return None

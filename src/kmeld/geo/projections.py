"""Equal-area projections of the sphere. Each takes (n, 2) degrees and gives (n, 2), y up."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kmeld.arrays import Float64Array

Projection: TypeAlias = Callable[[Float64Array], Float64Array]


def azimuthal(center_lon: float, center_lat: float) -> Projection:
    """Lambert's projection, for anything up to a continent or two."""
    sin_center, cos_center = np.sin(np.radians(center_lat)), np.cos(np.radians(center_lat))

    def project(degrees: Float64Array) -> Float64Array:
        lon, lat = np.radians(degrees - (center_lon, 0)).T
        across, along, up = np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), np.sin(lat)
        stretch = np.sqrt(2 / np.maximum(1 + sin_center * up + cos_center * along, 1e-9))
        return np.column_stack([stretch * across, stretch * (cos_center * up - sin_center * along)])

    return project


def equal_earth(center_lon: float) -> Projection:
    """The projection of Šavrič, Patterson and Jenny (2018), for the whole world."""
    height = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
    factor = np.sqrt(3) / 2

    def project(degrees: Float64Array) -> Float64Array:
        lon, lat = np.radians(degrees - (center_lon, 0)).T
        angle = np.arcsin(factor * np.sin(lat))
        x = lon * np.cos(angle) / (factor * height.deriv()(angle))
        return np.column_stack([x, height(angle)])

    return project


def on_globe(degrees: Float64Array) -> Float64Array:
    """(n, 3) unit vectors. Straight distances between them rank as great circles do."""
    lon, lat = np.radians(degrees).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

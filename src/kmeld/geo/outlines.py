"""From polygons in degrees to outlines on the page. The only module that needs shapely."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import shapely
from shapely import affinity

from kmeld.arrays import Float64Array
from kmeld.geo.atlas import WIDTH, Shape

Geometry: TypeAlias = Any
Rings: TypeAlias = Sequence[Float64Array]
"""A polygon as GeoJSON has it: the shell and then the holes, each (n, 2), in either direction."""

MARGIN = 16
_POLYGON = 3  # shapely's number for the type


def flat_area(polygons: Sequence[Rings]) -> Geometry:
    """The valid union of polygons that lie in a plane."""
    return shapely.union_all([_fill(shell, holes) for shell, *holes in polygons])


def globe_area(polygons: Sequence[Rings], center_lon: float) -> Geometry:
    """The same for polygons that may cross 180°, cut only on the far side from `center_lon`."""
    west, east = center_lon - 180, center_lon + 180
    pieces = []
    for rings in polygons:
        shell, *holes = (_unwrap(ring) for ring in rings)
        polygon = _fill(_turn_to(shell, center_lon), [_turn_to(hole, center_lon) for hole in holes])
        if west <= polygon.bounds[0] and polygon.bounds[2] <= east:
            pieces.append(polygon)
        else:
            turned = [affinity.translate(polygon, turn) for turn in (-360, 0, 360)]
            pieces.extend(parts(shapely.intersection(turned, shapely.box(west, -90, east, 90))))
    # Long straight edges must bend with the projection.
    return shapely.segmentize(shapely.union_all(pieces), 1.0)


def _fill(shell: Float64Array, holes: Sequence[Float64Array]) -> Geometry:
    polygon = shapely.Polygon(shell, holes)
    return shapely.make_valid(polygon, method="structure", keep_collapsed=False)


def _unwrap(ring: Float64Array) -> Float64Array:
    lon, lat = np.unwrap(ring[:, 0], period=360), ring[:, 1]
    if np.ptp(lon) == 0:  # A band with no points between -180° and 180° goes all the way round.
        return ring
    if abs(lon[-1] - lon[0]) > 180:  # The ring goes round a pole, so close it there.
        pole = np.copysign(90, lat.mean())
        lon, lat = np.append(lon, [lon[-1], lon[0]]), np.append(lat, [pole, pole])
    return np.column_stack([lon, lat])


def _turn_to(ring: Float64Array, center_lon: float) -> Float64Array:
    turns = round((center_lon - ring[:, 0].mean()) / 360)
    return np.add(ring, (360 * turns, 0), dtype=np.float64)


def parts(geometry: Geometry) -> list[Geometry]:
    """The polygons in a geometry, or in several."""
    if isinstance(geometry, shapely.Polygon) and not geometry.is_empty:
        return [geometry]
    found = shapely.get_parts(shapely.get_parts(geometry))
    return list(found[(shapely.get_type_id(found) == _POLYGON) & ~shapely.is_empty(found)])


def heart(geometry: Geometry) -> Float64Array:
    """The middle of the largest part: Alaska does not pull the United States northwards."""
    largest = max(parts(geometry), key=lambda part: part.area)
    return np.array(largest.centroid.coords[0])


def neighbours(areas: Sequence[Geometry], tolerance: float) -> list[list[int]]:
    """For each area, the others that touch it, give or take a sloppy border."""
    shapely.prepare(areas)
    pairs = shapely.STRtree(areas).query(areas, predicate="dwithin", distance=tolerance)
    found: list[list[int]] = [[] for _ in areas]
    for one, other in sorted(pairs.T.tolist()):
        if one != other:
            found[one].append(other)
    return found


def onto_page(areas: Sequence[Geometry], bounds: Sequence[float]) -> tuple[list[Geometry], int]:
    """Scale projected areas so that `bounds` fill the page. Gives them and the page's height."""
    west, south, east, north = bounds
    inner = WIDTH - 2 * MARGIN
    scale = inner / max(east - west, (north - south) / 1.2)  # Chile must not make a tower.
    height = round((north - south) * scale) + 2 * MARGIN
    middle = np.array([west + east, south + north]) / 2
    moved = shapely.transform(
        areas, lambda xy: (xy - middle) * (scale, -scale) + (WIDTH / 2, height / 2)
    )
    return list(moved), height


def simplify(areas: Sequence[Geometry], tolerance: float) -> list[Geometry]:
    """Drop specks and needless points, keeping shared borders shared."""
    kept = []
    for area in areas:
        pieces = parts(area)
        least = min(2 * tolerance**2, max(piece.area for piece in pieces))
        kept.append(shapely.MultiPolygon([piece for piece in pieces if piece.area >= least]))
    return list(shapely.coverage_simplify(kept, tolerance))


def shape(
    area: Geometry,
    position: Float64Array,
    touching: Sequence[int],
    marker_radius: int,
    callout: tuple[int, int] | None = None,
) -> Shape:
    """An area on the page. A tiny one gets a marker, which `callout` moves aside on a line."""
    x, y = np.rint(heart(area)).astype(int).tolist()
    rings = shapely.get_rings(shapely.orient_polygons(parts(area)))
    outline = "".join(path(ring, closed=True) for ring in rings)
    marker = leader = ""
    if callout is not None:
        dx, dy = np.rint(np.array(callout) * (1 - marker_radius / np.hypot(*callout))).astype(int)
        circle = _circle(x + callout[0], y + callout[1], marker_radius)
        marker, leader = outline + circle, f"M{x} {y}l{dx} {dy}"
    elif max(part.area for part in parts(area)) < 2 * marker_radius**2:
        marker = _circle(x, y, marker_radius)
    size = 0 if marker else max(round(area.area), 1)
    return Shape(outline, marker, size, [x, y], np.round(position, 5).tolist(), touching, leader)


def _circle(x: int, y: int, r: int) -> str:
    return f"M{x - r} {y}a{r} {r} 0 1 0 {2 * r} 0a{r} {r} 0 1 0 {-2 * r} 0z"


def path(line: Geometry, closed: bool = False) -> str:
    """An SVG path in whole units, or "" for a line that rounds to a point."""
    points = np.rint(shapely.get_coordinates(line)).astype(int)
    moves = np.diff(points[:-1] if closed else points, axis=0)
    moves = moves[moves.any(axis=1)]
    if not len(moves):
        return ""
    steps = " ".join(map(str, moves.ravel().tolist())).replace(" -", "-")
    return f"M{points[0, 0]} {points[0, 1]}l{steps}{'z' if closed else ''}"

"""A user's GeoJSON file as atlases: one for each property that could be the key."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import shapely

from kmeld.errors import InputError
from kmeld.geo import outlines, projections
from kmeld.geo.atlas import WIDTH, Atlas, Drawing, Shape
from kmeld.geo.keys import fold
from kmeld.geo.outlines import Rings

MAX_FEATURES = 20_000
_OUT_OF_VIEW = Shape("", "", 0, (0, 0), (0, 0, 0), ())


class Feature(NamedTuple):
    properties: dict[str, str]
    polygons: list[Rings]


def geojson_atlases(text: str, file: str) -> list[Atlas]:
    features = _features(text, file)
    titles = _titles(features)
    fields = dict.fromkeys(field for feature in features for field in feature.properties)
    return [_atlas(features, titles, field, file) for field in fields]


def _features(text: str, file: str) -> list[Feature]:
    try:
        document = json.loads(text)
        listed = [document] if document["type"] == "Feature" else document["features"]
        _check_count(len(listed), file)
        features = [
            Feature(_properties(feature), list(_polygons(feature["geometry"])))
            for feature in listed
        ]
    except InputError:
        raise
    except FloatingPointError:
        raise InputError(
            f"{file} has a coordinate that is not a number. Export it again."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        where = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{file}{where}: this is not a GeoJSON FeatureCollection. Export the map as GeoJSON."
        ) from error
    features = [feature for feature in features if feature.polygons and feature.properties]
    if not features:
        raise InputError(f"{file} has no named polygons. --map needs areas, not points or lines.")
    return features


def _check_count(count: int, file: str) -> None:
    if count > MAX_FEATURES:
        raise InputError(
            f"{file} has {count:,} areas, and the limit is {MAX_FEATURES:,}. "
            "Export only the part of the map that the data covers."
        )


def _properties(feature: dict[str, Any]) -> dict[str, str]:
    values = {"feature id": feature.get("id"), **(feature.get("properties") or {})}
    return {
        field: str(value)
        for field, value in values.items()
        if isinstance(value, str | int | float) and str(value).strip()
    }


def _polygons(geometry: dict[str, Any] | None) -> Iterator[Rings]:
    kind = geometry and geometry["type"]
    if geometry and kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _polygons(member)
    elif geometry and kind in ("Polygon", "MultiPolygon"):
        coordinates = geometry["coordinates"]
        for polygon in [coordinates] if kind == "Polygon" else coordinates:
            rings = [np.array(ring, dtype=float)[:, :2] for ring in polygon if len(ring) >= 3]
            if not all(np.isfinite(ring).all() for ring in rings):
                raise FloatingPointError
            if rings and outlines.flat_area([rings[:1]]).area > 0:
                yield [np.vstack([ring, ring[:1]]) for ring in rings]


def _titles(features: Sequence[Feature]) -> list[str | None]:
    """What people call each feature: its most telling property with "name" in its own name."""
    values = defaultdict(set)
    for feature in features:
        for field, value in feature.properties.items():
            if "name" in field.lower():
                values[field].add(value)
    best = max(values, key=lambda field: (field.lower() == "name", len(values[field])), default="")
    return [feature.properties.get(best) for feature in features]


def _atlas(features: list[Feature], titles: list[str | None], field: str, file: str) -> Atlas:
    sharing = defaultdict(list)
    for number, feature in enumerate(features):
        sharing[fold(feature.properties.get(field, ""))].append(number)
    unnamed = sharing.pop("", [])
    # Where most values are shared, the property names larger units, such as the countries of
    # provinces. Where few are, it is an accident, like WA for Washington and Western Australia.
    names_groups = len(sharing) <= (len(features) - len(unnamed)) / 2
    regions: list[str] = []
    members, index, ambiguous = [], {}, set()
    for key, numbers in sharing.items():
        own_titles = {titles[number] for number in numbers}
        if len(own_titles) > 1 and not names_groups:
            ambiguous.add(key)
            unnamed.extend(numbers)
            continue
        index[key] = len(regions)
        title = titles[numbers[0]] if len(own_titles) == 1 else None
        regions.append(title or features[numbers[0]].properties[field])
        members.append(numbers)
    regions.extend(titles[number] or "" for number in unnamed)
    members.extend([number] for number in unnamed)
    return Atlas(file, regions, index, partial(_draw, features, members), ambiguous)


def _draw(features: list[Feature], members: list[list[int]], in_view: Collection[int]) -> Drawing:
    regions = [[p for number in numbers for p in features[number].polygons] for numbers in members]
    wanted = sorted(in_view)
    points = np.vstack([polygon[0] for region in wanted for polygon in regions[region]])
    if (np.abs(points) > (361, 90.5)).any():  # Not degrees: the file is projected already.
        areas = [outlines.flat_area(polygons) for polygons in regions]
        positions = np.array([[*outlines.heart(area), 0] for area in areas])
    else:
        center_lon, project = _projection(points)
        areas = [outlines.globe_area(polygons, center_lon) for polygons in regions]
        positions = projections.on_globe(np.array([outlines.heart(area) for area in areas]))
        areas = list(shapely.transform(areas, project))

    areas, height = outlines.onto_page(areas, shapely.total_bounds([areas[r] for r in wanted]))
    clipped = shapely.clip_by_rect(areas, 0, 0, WIDTH, height)
    shown = np.flatnonzero(shapely.area(clipped) > 0)
    touching = outlines.neighbours(clipped[shown], tolerance=0.5)
    radius = 14 if len(wanted) <= 300 else 3
    shapes = [_OUT_OF_VIEW] * len(regions)
    simplified = outlines.simplify(clipped[shown], tolerance=2.5)
    for region, area, others in zip(shown, simplified, touching, strict=True):
        shapes[region] = outlines.shape(area, positions[region], shown[others].tolist(), radius)
    return Drawing(height, shapes, "")


def _projection(points: Any) -> tuple[float, projections.Projection]:
    """The central meridian and the projection that suit these (n, 2) points."""
    lons = np.unique(points[:, 0] % 360)
    gaps = np.diff(lons, append=lons[0] + 360)
    span = 360 - gaps.max()
    if span > 300:
        return 0.0, projections.equal_earth(0.0)
    center_lon = float((lons[gaps.argmax()] - span / 2 + 180) % 360 - 180)
    south, north = points[:, 1].min(), points[:, 1].max()
    if span > 180 or north - south > 110:
        return center_lon, projections.equal_earth(center_lon)
    return center_lon, projections.azimuthal(center_lon, (south + north) / 2)

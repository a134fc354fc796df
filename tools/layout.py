"""Lay regions out on the page, with insets and markers, and write them as an atlas."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely

from kmeld.geo import outlines, projections
from kmeld.geo.atlas import FOLDER, Drawing
from kmeld.geo.keys import fold


@dataclass
class Region:
    name: str
    area: shapely.Geometry | None  # in degrees; None where it is only the regions that it covers
    keys: list[str] = field(default_factory=list)
    weak_keys: list[str] = field(default_factory=list)  # these yield to another region's keys
    group: str = ""  # the state or country that it lies in; insets and borders go by group
    covers: list[str] = field(default_factory=list)  # regions that it includes, by name


class Inset(NamedTuple):
    groups: tuple[str, ...]
    box: tuple[int, int, int, int]  # left, top, right, bottom on the page
    framed: bool = False
    optional: bool = False  # drawn only where there is data


def lay_out(
    regions: list[Region],
    project: projections.Projection,
    *,
    tolerance: float,
    marker_radius: int,
    insets: tuple[Inset, ...] = (),
    callouts: dict[str, tuple[int, int]] | None = None,
    group_borders: bool = False,
) -> Drawing:
    """`callouts` move the markers of small, crowded regions out to sea, by so many units."""
    wholes = _with_covered(regions, [region.area for region in regions])
    hearts = np.array([outlines.heart(area) for area in wholes])
    areas = list(shapely.transform([region.area for region in regions], project))
    moved = {group for inset in insets for group in inset.groups}
    optional = {group for inset in insets if inset.optional for group in inset.groups}
    main = [area for area, region in zip(areas, regions, strict=True) if region.group not in moved]
    areas, height = outlines.onto_page(areas, shapely.total_bounds(main))

    lines = []
    for inset in insets:
        members = [n for n, region in enumerate(regions) if region.group in inset.groups]
        for n, area in zip(members, _inset([regions[n] for n in members], inset), strict=True):
            areas[n] = area
        if inset.framed:
            lines.append(shapely.box(*inset.box).buffer(22, quad_segs=4).exterior)
    own = [n for n, area in enumerate(areas) if area is not None]
    for n, area in zip(own, outlines.simplify([areas[n] for n in own], tolerance), strict=True):
        areas[n] = area
    areas = _with_covered(regions, areas)
    if group_borders:
        lines.extend(_borders(regions, areas, optional))

    touching = outlines.neighbours(wholes, tolerance=0.02)
    shapes = []
    for region, area, position, others in zip(
        regions, areas, projections.on_globe(hearts), touching, strict=True
    ):
        callout = (callouts or {}).get(region.name)
        shape = outlines.shape(area, position, others, marker_radius, callout)
        if region.group in optional:
            shape = shape._replace(outline="", marker=shape.marker or shape.outline)
        shapes.append(shape)
    bottom = max([height, *(inset.box[3] + 30 for inset in insets)])
    return Drawing(bottom, shapes, "".join(map(outlines.path, lines)))


def _with_covered(regions: list[Region], areas: list) -> list[shapely.Geometry]:
    by_name = {region.name: area for region, area in zip(regions, areas, strict=True)}
    return [
        shapely.union_all([area, *map(by_name.get, region.covers)]) if region.covers else area
        for region, area in zip(regions, areas, strict=True)
    ]


def _inset(regions: list[Region], inset: Inset) -> list[shapely.Geometry]:
    areas = [region.area for region in regions]
    middle = shapely.box(*shapely.total_bounds(areas)).centroid
    areas = shapely.transform(areas, projections.azimuthal(middle.x, middle.y))
    west, south, east, north = shapely.total_bounds(areas)
    left, top, right, bottom = inset.box
    scale = min((right - left) / (east - west), (bottom - top) / (north - south))
    source = np.array([west + east, south + north]) / 2
    target = np.array([left + right, top + bottom]) / 2
    return list(shapely.transform(areas, lambda xy: (xy - source) * (scale, -scale) + target))


def _borders(regions: list[Region], areas: list, skipped: set[str]) -> list[shapely.Geometry]:
    groups = defaultdict(list)
    for region, area in zip(regions, areas, strict=True):
        if region.group not in skipped:
            groups[region.group].append(shapely.make_valid(area))
    shells = [
        part.exterior
        for members in groups.values()
        for part in outlines.parts(shapely.union_all(members))
        if part.area > 60
    ]
    return list(shapely.get_parts(shapely.line_merge(shapely.union_all(shells))))


def write(name: str, regions: list[Region], drawing: Drawing) -> None:
    """Write the keys apart from the shapes: looking for places then reads only the small file."""
    owners: dict[str, set[int]] = {}
    for strength in (lambda r: [r.name, *r.keys], lambda r: r.weak_keys):
        claims = defaultdict(set)
        for number, region in enumerate(regions):
            for key in strength(region):
                claims[fold(key)].add(number)
        owners = claims | owners
    rows = [[region.name] for region in regions]
    for key, numbers in sorted(owners.items()):
        if len(numbers) == 1:
            rows[numbers.pop()].append(key)
    (FOLDER / f"{name}.keys.json").write_text(_json_lines(rows) + "\n", "utf-8")
    text = f'[{drawing.height},\n{_json_lines(drawing.shapes)},\n"{drawing.lines}"]\n'
    (FOLDER / f"{name}.shapes.json").write_text(text, "utf-8")


def _json_lines(rows) -> str:
    lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows)
    return "[" + ",\n".join(lines) + "]"

"""What an atlas is, and the four that ship with kmeld."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kmeld.geo.keys import fold, without_remark

FOLDER = Path(__file__).parent / "atlases"
SHIPPED = ("us-states", "north-america", "world", "us-counties")
WIDTH = 2000
"""Every map is this many units wide, so whole numbers are fine enough for its outlines."""


class Shape(NamedTuple):
    """A region, already projected. On the page, y points down."""

    outline: str  # an SVG path
    marker: str  # the path to draw where the region has data, if the outline is too small, or ""
    area: int  # on the page; larger shapes are drawn first
    anchor: Sequence[float]  # (x, y) on the page
    position: Sequence[float]  # (x, y, z) in the world, for true distances
    neighbours: Sequence[int]  # the regions that share a land border
    leader: str = ""  # a path from the region to a marker that stands aside


class Drawing(NamedTuple):
    height: int
    shapes: Sequence[Shape]  # one for each region
    lines: str  # an SVG path drawn over the shapes: borders of larger units, frames of insets


@dataclass(frozen=True, eq=False)
class Atlas:
    """Regions and the keys that name them. Shapes are costly, and come only when asked for."""

    name: str
    regions: Sequence[str]
    index: Mapping[str, int]  # folded key to region
    draw: Callable[[Collection[int]], Drawing]  # takes the regions that must be in view
    ambiguous: Collection[str] = ()  # folded keys that name several regions

    def find(self, key: str) -> int | None:
        region = self.index.get(fold(key))
        if region is None and key.rstrip().endswith((")", "]")):
            return self.index.get(fold(without_remark(key)))
        return region


@cache
def shipped(name: str) -> Atlas:
    keys = _read(f"{name}.keys.json")
    index = {key: region for region, (_, *folded) in enumerate(keys) for key in folded}
    return Atlas(name, [title for title, *_ in keys], index, lambda _: _drawing(name))


@cache
def _drawing(name: str) -> Drawing:
    height, shapes, lines = _read(f"{name}.shapes.json")
    return Drawing(height, [Shape(*shape) for shape in shapes], lines)


def _read(file: str) -> Any:
    return json.loads((FOLDER / file).read_bytes())

"""The maps section of the report."""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from kmeld.analysis.places import ColumnPlaces, Places, RowPlaces
from kmeld.analysis.places.likeness import some_rows
from kmeld.analysis.places.replay import replay
from kmeld.arrays import FloatArray
from kmeld.charts import map_scales
from kmeld.charts.choropleth import blank_map
from kmeld.charts.geography import geography_chart
from kmeld.charts.maps import SMALL, before_and_after
from kmeld.report.templating import render

# What keeps a report small, however large its data.
_CENTER_VALUES = 100_000
_REPLAY_VALUES = 100_000
_COLUMN_VALUES = 120_000
_ROW_BYTES = 1_300_000


def maps_section(places: Places, descriptions: Sequence[str]) -> Markup:
    location, clustering = places.location, places.clustering
    clusters = [
        {"name": clustering.title(n), "size": size, "color": color, "description": line}
        for n, (size, color, line) in enumerate(
            zip(clustering.sizes.tolist(), clustering.colors, descriptions, strict=True)
        )
    ]
    data = {"map": blank_map(location), "clusters": clusters}
    common = {"clusters": clusters, "notes": places.notes(most=500)}
    common["is_wide"] = location.drawing.height < 1500
    if isinstance(places, RowPlaces):
        data["byRow"] = _by_row(places)
        return render("maps_by_row.html", data=data, **common)

    columns = places.columns
    swaps = [(swap, *before_and_after(places, swap)) for swap in columns.misplaced.swaps]
    shown = max(1, _CENTER_VALUES // len(columns.keys))
    frames = _REPLAY_VALUES // places.centers.size
    data["byColumn"] = {
        "centers": packed(places.centers[:shown]),
        "means": packed(columns.means),
        "scales": {
            "overall": map_scales.against_overall(places)._asdict(),
            "place": map_scales.against_place(places)._asdict(),
            "row": map_scales.for_rows(places)._asdict(),
        },
        "swaps": [{"places": swap[:2], "maps": packed(maps)} for swap, _, maps in swaps],
        "frames": _frames(places, frames) if frames >= 3 else [],
        "rows": _rows(places),
    }
    geography = columns.geography
    return render(
        "maps_by_column.html",
        data=data,
        places=places,
        shown=shown,
        swaps=[(swap, panels) for swap, panels, _ in swaps],
        geography=geography and geography_chart(places, geography, SMALL),
        **common,
    )


def _by_row(places: RowPlaces) -> dict[str, Any]:
    names = places.number_columns[: min(200, _COLUMN_VALUES // len(places.clusters))]
    columns = {name: places.column(name) for name in names}
    return {
        "clusters": places.clusters.tolist(),
        "inCluster": places.counts.max(axis=1).tolist(),
        "rows": places.counts.sum(axis=1).tolist(),
        "columns": [
            {"values": packed(values), "scale": map_scales.sequential(name, values)._asdict()}
            for name, values in columns.items()
        ],
    }


def _frames(places: ColumnPlaces, most: int) -> list[dict[str, Any]]:
    frames = replay(places.columns, places.clustering.k, most)
    return [{**frame._asdict(), "centers": packed(frame.centers)} for frame in frames]


def _rows(places: ColumnPlaces) -> dict[str, Any]:
    """The rows that a reader can look up: all of them if they fit, else a random sample."""
    data, columns = places.clustering.dataset, places.columns
    count, size = columns.values.shape
    names = data.row_names.gather(data.positions)
    name_bytes = names.str.len_bytes().cast(int).sum() / count
    most = int(_ROW_BYTES / (name_bytes + 3 + size * (0.125 if columns.are_flags else 4)))
    rows = np.sort(some_rows(count, size, most))
    values = columns.of_rows(rows)
    cells = np.packbits(values > 0.5, axis=1) if columns.are_flags else values.astype("<f4")
    labels = places.clustering.solution.labels[rows]
    listing = {"names": names.gather(rows).to_list(), "clusters": labels.tolist()}
    # Open on a row that shows something: the most typical of the most distinctive cluster.
    distances = places.clustering.distances[data.positions[rows]]
    is_telling = labels == np.argsort(places.centers.std(axis=1))[-1]
    return {
        "count": len(rows),
        "of": count,
        "first": int(np.where(is_telling, distances, np.inf).argmin()),
        "areFlags": columns.are_flags,
        "listing": _deflated(json.dumps(listing, separators=(",", ":")).encode()),
        "cells": _deflated(cells.tobytes()),
    }


def packed(values: FloatArray) -> str:
    """Base 64 of float32: shorter and quicker than JSON, and NaN survives."""
    return b64encode(values.astype("<f4").tobytes()).decode()


def _deflated(content: bytes) -> str:
    return b64encode(zlib.compress(content, 3)).decode()

"""A scene as the page draws it: the report's charts, and new data for them at each step."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from kmeld.analysis import views
from kmeld.analysis.places import ColumnPlaces, RowPlaces
from kmeld.analysis.places.replay import in_input_units
from kmeld.analysis.samples import dense
from kmeld.analysis.traits import Traits, find_traits
from kmeld.arrays import Float64Array
from kmeld.charts import map_scales
from kmeld.charts.cost_curve import cost_curve, cost_tables
from kmeld.charts.profile import profile, profile_tables
from kmeld.charts.scatter import scatter, scatter_tables
from kmeld.charts.theme import records
from kmeld.explore.scene import Scene
from kmeld.explore.study import Check
from kmeld.report.maps import packed

PROFILED = 15
PROFILE_REACH = 2.0  # standard deviations; fixed, so that bars compare from step to step
EARLY_STEPS = 6
START_ROWS = 50_000


def draw(scene: Scene, with_specs: bool, check: Check) -> dict[str, Any]:
    """`charts` has whole specs, or only the tables of the specs that the page has already."""
    result, places = scene.result, scene.result.places
    sizes = [None] * result.k if scene.is_start else result.clustering.sizes.tolist()
    drawn: dict[str, Any] = {
        "clusters": [
            {"name": name, "color": color, "size": size}
            for name, color, size in zip(scene.names, scene.colors, sizes, strict=True)
        ]
    }
    charts: dict[str, tuple[Any, ...]] = {"cost": (cost_curve, cost_tables, *_costs(scene))}
    if isinstance(places, ColumnPlaces):
        drawn["maps"] = _center_maps(scene, places)
    else:
        charts["scatter"] = (scatter, scatter_tables, *_scatter(scene, check))
        charts["profile"] = (profile, profile_tables, *_profile(scene))
    if isinstance(places, RowPlaces):
        drawn["placeClusters"] = [] if scene.is_start else places.clusters.tolist()
    drawn["charts"] = {
        name: {"spec": chart(*given)}
        if with_specs
        else {"tables": {key: records(table) for key, table in tables(*given).items()}}
        for name, (chart, tables, *given) in charts.items()
    }
    return drawn


def _costs(scene: Scene) -> tuple[list[float], float | None]:
    walk, plain = scene.origin.walk, scene.episode.plain
    if walk is None:
        return [], None
    if plain is None:
        return walk.costs(scene.view.position), None
    return walk.costs(plain.iteration), scene.frame.cost


def _center_maps(scene: Scene, places: ColumnPlaces) -> dict[str, Any]:
    columns = places.columns
    if scene.is_start:
        start = scene.result.clustering.solution.centers
        centers = in_input_units(columns, columns.sample(START_ROWS), start)
    else:
        centers = places.centers
    # A scale that followed each step would hide how the centres change.
    episode = scene.episode
    if episode.scale is None or scene.frame.is_last:
        steady = scene if scene.frame.is_last else scene.at(episode.outlook)
        episode.scale = map_scales.against_overall(ColumnPlaces(steady.result.clustering, columns))
    return {"centers": packed(centers), "scale": episode.scale._asdict()}


def _scatter(scene: Scene, check: Check) -> tuple[views.Scatter, list[str], pl.DataFrame]:
    view, episode, colors = _points(scene), scene.episode, list(scene.colors)
    if scene.is_start:
        blank = pl.lit(None, pl.Float64)
        points = view.points.with_columns(
            cluster=pl.lit(None, pl.Int32), distance=blank, next_cluster=blank, next_distance=blank
        )
        view = view._replace(points=points)

    # Trails join the steps that were drawn, and the first few, in which centres move most.
    trail = episode.trails.setdefault(scene.axes, {})
    position = scene.view.position if episode.walk else 0
    trail[position] = _places_of(view, scene)
    for step in set(range(min(position, EARLY_STEPS))) - trail.keys():
        earlier = scene.at(episode.frame(step, check))
        trail[step] = _places_of(_points(earlier), earlier)
    steps = sorted(step for step in trail if step <= position)
    spots = np.concatenate([trail[step][scene.order] for step in steps])
    trails = pl.DataFrame(
        {
            "step": np.repeat(steps, episode.k),
            "cluster": np.tile(np.arange(episode.k), len(steps)),
            "values": views.as_lists(spots),
        }
    )
    return view, colors, trails


def _points(scene: Scene) -> views.Scatter:
    clustering, axes = scene.result.clustering, list(scene.axes)
    if not axes:
        return views.projected(clustering, scene.drawn, scene.study.projection)
    view = views.by_columns(clustering, scene.drawn, axes)
    if scene.is_start and clustering.settings.metric in ("euclidean", "manhattan"):
        spots = np.stack([_start_in_input_units(scene, name) for name in axes], axis=1)
        view = view._replace(centers=view.centers.with_columns(values=views.as_lists(spots)))
    return view


def _start_in_input_units(scene: Scene, name: str) -> Float64Array:
    """Preparing a column keeps its order, so the rows themselves show the way back."""
    data, rows = scene.study.dataset, scene.drawn
    feature = data.features.index(name)
    prepared = dense(rows.matrix[:, [feature]]).ravel()
    given = dense(data.originals[rows.rows][:, [feature]]).ravel()
    start = scene.result.clustering.solution.centers[:, feature]
    return np.asarray(np.interp(start, np.sort(prepared), np.sort(given)))


def _places_of(view: views.Scatter, scene: Scene) -> Float64Array:
    """(k, 2) in the engine's order."""
    return np.array(view.centers["values"].to_list(), np.float64)[np.argsort(scene.order)]


def _profile(scene: Scene) -> tuple[pl.DataFrame, list[str], float]:
    episode = scene.episode
    if episode.profiled is None:
        outlook = _traits(scene.at(episode.outlook))
        episode.profiled = outlook.ranked[outlook.used[outlook.ranked]][:PROFILED].tolist()
    table = views.profiles(_traits(scene), episode.profiled)
    if scene.is_start:
        table = table.with_columns(score=0.0, value=pl.lit("no rows yet"))
    return table, list(scene.colors), PROFILE_REACH


def _traits(scene: Scene) -> Traits:
    return find_traits(scene.result.clustering, scene.drawn, {})

"""A scene as the page draws it: the report's charts, and new data for them at each step."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from kmeld.analysis import views
from kmeld.analysis.places import ColumnPlaces, RowPlaces
from kmeld.analysis.traits import fitted_traits
from kmeld.arrays import Float64Array
from kmeld.charts import map_scales
from kmeld.charts.cost_curve import cost_curve, cost_tables
from kmeld.charts.profile import profile, profile_tables
from kmeld.charts.scatter import scatter
from kmeld.charts.theme import colored, records
from kmeld.explore.scene import Scene
from kmeld.explore.study import Check
from kmeld.report.maps import packed

PROFILED = 15
PROFILE_REACH = 2.0  # standard deviations; fixed, so that bars compare from step to step
EARLY_STEPS = 6
TRAIL_STEPS = 8  # besides the early ones


def draw(scene: Scene, with_specs: bool, check: Check) -> dict[str, Any]:
    """`charts` has whole specs, or only what has changed in those that the page has already."""
    result, places = scene.result, scene.result.places
    sizes = [None] * result.k if scene.is_start else result.clustering.sizes.tolist()
    drawn: dict[str, Any] = {
        "clusters": [
            {"name": name, "color": color, "size": size}
            for name, color, size in zip(scene.names, scene.colors, sizes, strict=True)
        ]
    }
    costs = _costs(scene)
    charts = {"cost": {"spec": cost_curve(*costs)} if with_specs else _tables(cost_tables(*costs))}
    if isinstance(places, ColumnPlaces):
        drawn["maps"] = _center_maps(scene, places)
    else:
        charts["scatter"] = _scatter(scene, with_specs, check)
        charts["profile"] = _profile(scene, with_specs)
    if isinstance(places, RowPlaces):
        drawn["placeClusters"] = [] if scene.is_start else places.clusters.tolist()
    return drawn | {"charts": charts}


def standings(scene: Scene) -> dict[str, list[Any]] | None:
    """The distances in the points' tooltips, which wait until the steps come to rest."""
    if isinstance(scene.result.places, ColumnPlaces):
        return None
    table = views.standings(scene.result.clustering, scene.drawn)
    return table.to_dict(as_series=False)


def _tables(tables: dict[str, pl.DataFrame]) -> dict[str, Any]:
    return {"tables": {name: records(table) for name, table in tables.items()}}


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
        centers = scene.sketch.center_values[:, columns.features]
    else:
        centers = ColumnPlaces(scene.sketch, columns).centers
    # A scale that followed each step would hide how the centres change.
    episode = scene.episode
    if episode.scale is None or scene.frame.is_last:
        steady = scene if scene.frame.is_last else scene.at(episode.outlook)
        episode.scale = map_scales.against_overall(ColumnPlaces(steady.sketch, columns))
    return {"centers": packed(centers), "scale": episode.scale._asdict()}


def _scatter(scene: Scene, with_spec: bool, check: Check) -> dict[str, Any]:
    trails = _trails(scene, check)
    labels = pl.Series(scene.drawn.labels)
    blank = pl.lit(None, pl.Float64)
    joined = pl.DataFrame({"cluster": labels.clear(len(labels)) if scene.is_start else labels})
    joined = joined.with_columns(distance=blank, next_cluster=blank, next_distance=blank)
    if not with_spec:
        moved = {"centers": views.center_marks(_centers(scene)), "trails": trails}
        points = colored(joined, scene.colors).to_dict(as_series=False)
        tables = {name: colored(table, scene.colors) for name, table in moved.items()}
        return _tables(tables) | {"columns": {"points": points}}
    if scene.axes:
        view = views.by_columns(scene.sketch, scene.drawn, list(scene.axes))
    else:
        view = views.projected(scene.sketch, scene.drawn, scene.study.projection)
    view = view._replace(points=view.points.with_columns(joined))
    return {"spec": scatter(view, scene.colors, trails)}


def _centers(scene: Scene) -> Float64Array:
    """(k, 2) on the scatter plot."""
    if not scene.axes:
        return views.projected_centers(scene.sketch, scene.drawn, scene.study.projection)
    features = scene.study.dataset.features
    return scene.sketch.center_values[:, [features.index(name) for name in scene.axes]]


def _trails(scene: Scene, check: Check) -> pl.DataFrame:
    """Trails join the first few steps, in which centres move most, and some that were drawn."""
    episode = scene.episode
    trail = episode.trails.setdefault(scene.axes, {})  # in the engine's order of clusters
    position = scene.view.position if episode.walk else 0
    early = range(min(position, EARLY_STEPS))
    for step in {*early, position} - trail.keys():
        then = scene if step == position else scene.at(episode.frame(step, check))
        trail[step] = _centers(then)[np.argsort(then.order)]
    later = sorted(step for step in trail if len(early) <= step < position)
    steps = [*early, *later[:: 2 ** (len(later) // TRAIL_STEPS).bit_length()], position]
    return pl.DataFrame(
        {
            "step": np.repeat(steps, episode.k),
            "cluster": np.tile(np.arange(episode.k), len(steps)),
            "values": views.as_lists(np.concatenate([trail[step][scene.order] for step in steps])),
        }
    )


def _profile(scene: Scene, with_spec: bool) -> dict[str, Any]:
    episode = scene.episode
    if episode.profiled is None:
        outlook = scene.at(episode.outlook)
        episode.profiled = fitted_traits(outlook.sketch, outlook.drawn, {}).most_telling(PROFILED)
    traits = fitted_traits(scene.sketch, scene.drawn, {}, episode.profiled)
    table = views.profiles(traits, list(range(len(traits.names))))
    if scene.is_start:
        table = table.with_columns(score=0.0, value=pl.lit("no rows yet"))
    given = table, scene.colors, PROFILE_REACH
    return {"spec": profile(*given)} if with_spec else _tables(profile_tables(*given))

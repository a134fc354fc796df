"""Tidy tables for the charts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.descriptions import figure, percent
from kmeld.analysis.members import margins, row_names
from kmeld.analysis.projection import Projection
from kmeld.analysis.samples import Sample, cluster_means, dense, members_of, squared_lengths
from kmeld.analysis.traits import Traits
from kmeld.arrays import Float64Array

OUTLINE_STEPS = 60
MENU_COLUMNS = 16


class Scatter(NamedTuple):
    points: pl.DataFrame  # name, cluster, distance, next_cluster, next_distance, values
    centers: pl.DataFrame  # cluster, values
    columns: list[str]  # a name for each of `values`
    note: str


def projected(clustering: Clustering, sample: Sample, projection: Projection) -> Scatter:
    """`projection` was fitted to the sample."""
    centers = projected_centers(clustering, sample, projection)
    axes = [f"Axis {axis} ({percent(part)})" for axis, part in enumerate(projection.kept, 1)]
    kept = f"Keeps {percent(projection.kept.sum())} of the variation."
    return _scatter(clustering, sample, projection.points, centers, axes, kept)


def projected_centers(
    clustering: Clustering, sample: Sample, projection: Projection
) -> Float64Array:
    if clustering.settings.metric in ("cosine", "pearson"):
        # A centre is a direction, which would be drawn far outside its members.
        return cluster_means(projection.points, sample.labels, sample.weights, clustering.k, np.nan)
    return projection.place(clustering.solution.centers)


def columns_to_draw(clustering: Clustering, traits: Traits, sample: Sample) -> list[str]:
    """The most telling features, led by a pair that spreads the points out: not columns of few
    values, whose points hide each other, and not two that say the same."""
    data = clustering.dataset
    if data.words:
        return list(data.features[:MENU_COLUMNS])
    best = traits.most_telling(MENU_COLUMNS)
    values = dense(data.originals[sample.rows][:, best])
    tied = np.array([np.unique_counts(column).counts.max() for column in values.T]) / len(values)
    merits = traits.separation[best] * (1 - tied) ** 2
    first = int(merits.argmax())
    values = values - values.mean(axis=0)
    values /= np.maximum(np.sqrt(squared_lengths(values.T)), 1e-300)
    merits *= 1 - (values[:, first] @ values) ** 2
    merits[first] = -1
    order = dict.fromkeys([first, int(merits.argmax()), *range(len(best))])
    return [data.features[best[each]] for each in order]


def by_columns(clustering: Clustering, sample: Sample, names: list[str]) -> Scatter:
    """Features, or columns of numbers left out of the fit, in the input's units."""
    data = clustering.dataset
    values, centers = [], []
    for name in names:
        if name in data.features:
            feature = data.features.index(name)
            column, center = (
                data.unscaled.cells(sample.rows, [feature]),
                clustering.center_values[:, [feature]],
            )
        else:
            whole = data.table.values[name].cast(pl.Float64).to_numpy()[data.positions, None]
            weights = np.isfinite(whole[:, 0]) * (1.0 if data.weights is None else data.weights)
            labels = clustering.solution.labels
            center = cluster_means(np.nan_to_num(whole), labels, weights, clustering.k, np.nan)
            column = whole[sample.rows]
        values.append(column)
        centers.append(center)
    return _scatter(clustering, sample, np.hstack(values), np.hstack(centers), names, "")


def profiles(traits: Traits, shown: list[int]) -> pl.DataFrame:
    """A row per cluster and trait: column, cluster, score, value, overall."""
    scores = traits.scores
    return pl.DataFrame(
        {
            "column": traits.names[trait],
            "cluster": cluster,
            "score": scores[cluster, trait],
            "value": figure(traits, trait, traits.values[cluster, trait]),
            "overall": figure(traits, trait, traits.overall[trait]),
        }
        for trait in shown
        for cluster in range(len(scores))
    )


def silhouette_outline(sample: Sample, values: Float64Array, k: int) -> pl.DataFrame:
    """Each cluster's silhouettes, best first, in a band as tall as its share of the rows."""
    bands, top = [], 0.0
    steps = np.linspace(0, 1, int(np.clip(3000 // k, 2, OUTLINE_STEPS)))
    for cluster, members in enumerate(members_of(sample.labels, k)):
        if len(members):
            weights = sample.weights[members]
            height = max(weights.sum() / sample.weights.sum(), 0.3 / k, min(0.05, 1 / k))
            band = {
                "cluster": cluster,
                "position": top + height * steps,
                "silhouette": np.quantile(
                    values[members], 1 - steps, weights=weights, method="inverted_cdf"
                ),
                "mean": np.average(values[members], weights=weights),
            }
            bands.append(pl.DataFrame(band))
            top += height + 0.08 / k
    return pl.concat(bands)


def _scatter(
    clustering: Clustering,
    sample: Sample,
    values: Float64Array,
    centers: Float64Array,
    columns: list[str],
    note: str,
) -> Scatter:
    points = pl.DataFrame({"name": row_names(clustering, sample.rows), "values": as_lists(values)})
    points = points.hstack(standings(clustering, sample))
    if len(sample.rows) < (n := clustering.dataset.n_used):
        note = f"{note} A sample: {len(sample.rows):,} of {n:,} rows.".strip()
    return Scatter(points, center_marks(centers), columns, note)


def center_marks(centers: Float64Array) -> pl.DataFrame:
    return pl.DataFrame({"cluster": np.arange(len(centers)), "values": as_lists(centers)})


def standings(clustering: Clustering, sample: Sample) -> pl.DataFrame:
    """Each row's cluster and the next nearest, with its distances to them."""
    own, following, next_cluster = margins(clustering, sample)
    return pl.DataFrame(
        {
            "cluster": sample.labels,
            "distance": own,
            "next_cluster": next_cluster if clustering.k > 1 else None,
            "next_distance": following if clustering.k > 1 else None,
        }
    )


def as_lists(values: Float64Array) -> pl.Series:
    """Rows as lists, rounded to keep a page small, but by each column's range: 47.6101 stays."""
    columns = []
    for position, column in enumerate(values.T):
        seen = column[np.isfinite(column)]
        if len(seen) and (reach := np.ptp(seen)) > 0:
            column = column.round(int(np.clip(5 - np.log10(reach), 0, 300)))
        columns.append(pl.Series(str(position), column, nan_to_null=True))
    return pl.DataFrame(columns).select(pl.concat_list(pl.all())).to_series()

"""Single rows: which are typical of their cluster, and which lie on its border."""

from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.samples import Sample, members_of
from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.distances import all_distances

SHOWN = 3
BLOCK_CELLS = 2_000_000


class Members(NamedTuple):
    typical: list[str]
    borderline: list[str]


class Margins(NamedTuple):
    """For each row of a sample. With one cluster, the next centre is infinitely far."""

    own: Float64Array
    next: Float64Array
    next_cluster: Int64Array


def margins(clustering: Clustering, sample: Sample) -> Margins:
    parts = []
    step = max(BLOCK_CELLS // clustering.k, 1)
    for start in range(0, len(sample.rows), step):
        block, labels = sample.matrix[start : start + step], sample.labels[start : start + step]
        distances = all_distances(block, clustering.solution.centers, clustering.settings.metric)
        own = distances[np.arange(len(labels)), labels]
        distances[np.arange(len(labels)), labels] = np.inf
        parts.append((own, distances.min(axis=1), distances.argmin(axis=1)))
    return Margins(*map(np.concatenate, zip(*parts, strict=True)))


def notable_members(clustering: Clustering, sample: Sample) -> list[Members]:
    """The rows nearest each centre, and the sampled rows that are most nearly another's."""
    data = clustering.dataset
    distances = clustering.distances[data.positions]
    own, following, _ = margins(clustering, sample)
    security = -own / np.where(following > 0, following, np.inf)
    chosen = []
    for members, sampled in zip(
        members_of(clustering.solution.labels, clustering.k),
        members_of(sample.labels, clustering.k),
        strict=True,
    ):
        typical = _lowest(members, distances[members])
        sampled = sampled[~np.isin(sample.rows[sampled], typical) & (security[sampled] < 0)]
        chosen += [typical, _lowest(sample.rows[sampled], security[sampled])]
    names = iter(row_names(clustering, np.concatenate(chosen)))
    lists = [list(dict.fromkeys(islice(names, len(rows)))) for rows in chosen]
    return list(map(Members, lists[::2], lists[1::2]))


def row_names(clustering: Clustering, rows: Int64Array) -> pl.Series:
    """Short names for these clustered rows. What a row holds says more than its number."""
    data = clustering.dataset
    positions = data.positions[rows]
    names = data.row_names.gather(positions)
    if data.documents is not None:
        opening = data.documents.gather(positions).str.head(300).str.replace_all(r"\s+", " ")
        opening = opening.str.strip_chars().str.replace(r"^(.{80}\S{0,15}).+", "${1}…")
        names = opening.zip_with(opening.is_not_null(), names)
    elif data.kind == "baskets" and data.name_column is None:
        items = data.table.values[data.preparation.columns[0]].gather(positions)
        more = (items.list.len() > 5).replace_strict({True: ", …", False: ""})
        names = items.list.head(5).list.join(", ") + more
    elif names.str.contains(r"^\d+$").all() and data.name_column is not None:
        names = f"{data.name_column} " + names
    elif data.qualifier is not None:
        names = (names + ", " + data.table.labels(data.qualifier).gather(positions)).fill_null(
            names
        )
    return names.str.head(100).alias("name")


def _lowest(rows: Int64Array, values: Float64Array) -> Int64Array:
    if len(rows) > SHOWN:
        near = values <= np.partition(values, SHOWN)[SHOWN]
        rows, values = rows[near], values[near]
    return rows[np.argsort(values, kind="stable")[:SHOWN]]

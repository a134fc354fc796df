"""How each cluster differs from the whole, column by column, in the input's units."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.samples import Sample, cluster_means
from kmeld.arrays import BoolArray, Float64Array, Int64Array, Matrix
from kmeld.tables.encoders import Category

Kind = Literal["number", "flag", "level", "item", "term"]
MOST_LEVELS = 100
MOST_LEFT_OUT = 200


class Traits(NamedTuple):
    """t traits: numbers, or the share of rows that have a flag, level, item or term."""

    names: Sequence[str]
    columns: Sequence[str]  # the levels of a category share a column
    kinds: Sequence[Kind]
    used: BoolArray  # (t,) whether the fit saw it
    values: Float64Array  # (k, t), NaN where a cluster has no cell
    overall: Float64Array  # (t,)
    deviation: Float64Array  # (t,)
    separation: Float64Array  # (t,) the share of its variance that lies between clusters
    strength: Float64Array  # (k, t) how well it marks out a cluster; the sign is the direction

    def most_telling(self, most: int) -> list[int]:
        """Of the traits that the fit saw."""
        return self.ranked[self.used[self.ranked]][:most].tolist()  # type: ignore[no-any-return]

    def listed(self, most: int) -> list[int]:
        """The most telling of all. Of a column with two levels, the rarer says all there is."""
        levels: dict[str, list[int]] = {}
        for trait in np.flatnonzero(np.array(self.kinds) == "level").tolist():
            levels.setdefault(self.columns[trait], []).append(trait)
        implied = [max(two, key=self.overall.item) for two in levels.values() if len(two) == 2]
        return self.ranked[~np.isin(self.ranked, implied)][:most].tolist()  # type: ignore[no-any-return]

    @property
    def scores(self) -> Float64Array:
        """(k, t) standard deviations from the overall value."""
        return _scores(self.values, self.overall, self.deviation)

    @property
    def ranked(self) -> Int64Array:
        return np.argsort(-self.separation, kind="stable")

    def strongest(self, cluster: int, most: int, used: bool | None = None) -> list[int]:
        """The traits that best mark out a cluster, one to a column."""
        strength = self.strength[cluster]
        # What members have says more than what they lack.
        order = np.argsort(-np.maximum(strength, -0.8 * strength), kind="stable")
        found: dict[str, int] = {}
        for trait in order[strength[order] != 0]:
            if used in (None, self.used[trait]):
                found.setdefault(self.columns[trait], int(trait))
            if len(found) == most:
                break
        return list(found.values())


def find_traits(clustering: Clustering, sample: Sample, renamed: Mapping[str, str]) -> Traits:
    """Centres are exact. Deviations, terms and left-out columns come from the sample."""
    fitted = fitted_traits(clustering, sample, renamed)
    names, columns, kinds, *arrays = zip(fitted, *_left_out(clustering, sample), strict=True)
    return Traits(
        [name for part in names for name in part],
        [column for part in columns for column in part],
        [kind for part in kinds for kind in part],
        *(np.concatenate(parts, axis=-1) for parts in arrays),
    )


def fitted_traits(
    clustering: Clustering,
    sample: Sample,
    renamed: Mapping[str, str],
    only: list[int] | None = None,
) -> Traits:
    """The features or the terms: all of them, or only some."""
    data, some = clustering.dataset, slice(None) if only is None else only
    every = data.features if data.words is None else data.words.terms
    names = every if only is None else [every[each] for each in only]
    if data.words is None:
        return _features(clustering, sample, renamed, names, some)
    return _terms(names, data.words.matrix[sample.rows][:, some], sample, clustering.k)


def _features(
    clustering: Clustering,
    sample: Sample,
    renamed: Mapping[str, str],
    features: Sequence[str],
    some: list[int] | slice,
) -> Traits:
    data = clustering.dataset
    names = [renamed.get(name, name) for name in features]
    levels = {
        feature: encoder.column
        for encoder in data.preparation.encoders
        if isinstance(encoder, Category)
        for feature in encoder.features
    }
    flags = {column.name for column in data.statistics if column.is_flag}

    def kind_of(name: str) -> Kind:
        if data.kind == "baskets":
            return "item"
        return "level" if name in levels else "flag" if name in flags else "number"

    kinds = [kind_of(name) for name in features]
    columns = [levels.get(name, name) for name in features]
    held = data.originals[sample.rows][:, some]
    traits = _measure(names, columns, kinds, True, held, sample, clustering.k)
    values, overall = traits.values.copy(), traits.overall.copy()
    if clustering.settings.metric != "manhattan":
        values, overall = clustering.center_values[:, some], data.unscaled.overall[some]
    elif (numbers := np.array(kinds) == "number").any():
        chosen = np.arange(len(data.features))[some][numbers]
        values[:, numbers] = clustering.center_values[:, chosen]
        overall[numbers] = data.unscaled.overall_medians(sample, chosen)
    # Cells that were filled with the mean would make a column seem to vary less than it does.
    deviation = traits.deviation / np.sqrt(np.maximum(data.unscaled.present[some], 1e-9))
    strength = _strength(kinds, values, overall, deviation)
    return traits._replace(values=values, overall=overall, deviation=deviation, strength=strength)


def _terms(terms: Sequence[str], matrix: Matrix, sample: Sample, k: int) -> Traits:
    """Shown as the share of documents that use a term, but ranked by its weight in them."""
    kinds: list[Kind] = ["term"] * len(terms)
    traits = _measure(terms, terms, kinds, True, matrix.sign(), sample, k)
    overall = matrix.T @ sample.weights / sample.weights.sum()
    excess = cluster_means(matrix, sample.labels, sample.weights, k) - overall
    excess = np.maximum(excess, 0) * (traits.values > traits.overall)
    top = excess.max(axis=1, keepdims=True)
    return traits._replace(strength=excess / np.where(top > 0, top, 1))


def _left_out(clustering: Clustering, sample: Sample) -> Iterator[Traits]:
    data, k = clustering.dataset, clustering.k
    rows = data.positions[sample.rows]
    aside = [
        each
        for each in data.preparation.treatments
        if not each.used
        and each.role in ("number", "category")
        and each.column not in (data.named.weight, data.named.place, *data.table.faults)
    ]
    for name, role, *_ in aside[:MOST_LEFT_OUT]:
        is_number = role == "number" and name != data.named.truth
        column = (data.table.values[name] if is_number else data.table.labels(name)).gather(rows)
        seen = column.is_not_null().to_numpy()
        if not seen.any():
            continue
        part = sample._replace(labels=sample.labels[seen], weights=sample.weights[seen])
        column = column.drop_nulls()
        if is_number:
            values = column.cast(pl.Float64).to_numpy()[:, None]
            yield _measure([name], [name], ["number"], False, values, part, k)
        elif len(levels := column.unique().sort()) <= MOST_LEVELS:
            codes = column.rank("dense").to_numpy() - 1
            indicators = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
            names = [f"{name}={level}" for level in levels]
            kinds: list[Kind] = ["level"] * len(names)
            yield _measure(names, [name] * len(names), kinds, False, indicators, part, k)


def _measure(
    names: Sequence[str],
    columns: Sequence[str],
    kinds: Sequence[Kind],
    used: bool,
    values: Matrix,
    sample: Sample,
    k: int,
) -> Traits:
    values = values.astype(np.float64)
    shares = sample.weights / sample.weights.sum()
    overall = values.T @ shares
    if sparse.issparse(values):
        variance = np.maximum(values.multiply(values).T @ shares - overall**2, 0)
    else:
        variance = shares @ (values - overall) ** 2 * (np.ptp(values, axis=0) > 0)
    cluster_shares = np.bincount(sample.labels, shares, k)
    means = cluster_means(values, sample.labels, sample.weights, k)
    between = cluster_shares @ (means - overall) ** 2
    separation = np.minimum(between / np.where(variance > 0, variance, np.inf), 1)
    means[cluster_shares == 0] = np.nan
    deviation = np.sqrt(variance)
    strength = _strength(kinds, means, overall, deviation)
    is_used = np.full(len(names), used)
    return Traits(names, columns, kinds, is_used, means, overall, deviation, separation, strength)


def _scores(values: Float64Array, overall: Float64Array, deviation: Float64Array) -> Float64Array:
    return np.nan_to_num((values - overall) / np.where(deviation > 0, deviation, np.inf))


def _strength(
    kinds: Sequence[Kind], values: Float64Array, overall: Float64Array, deviation: Float64Array
) -> Float64Array:
    """Scores, but shares count by their plain difference, lest a rare item in a few rows win."""
    scores = _scores(values, overall, np.where(np.array(kinds) == "number", deviation, 0.5))
    scores[np.abs(scores) < 1e-9] = 0
    return scores

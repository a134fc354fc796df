"""A line for each cluster that says what it is."""

import math

import numpy as np

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.traits import Traits
from kmeld.arrays import BoolArray, Float64Array

NOTABLE = 0.25  # standard deviations
NOTABLE_LEFT_OUT = 0.5
TERMS = 7
COMMON_ITEM = 0.25
RARE_ITEM = 0.05


def describe(clustering: Clustering, traits: Traits, spreads: Float64Array) -> list[str]:
    """`spreads` is each cluster's typical distance from its centre."""
    if clustering.k == 1:
        return ["All the rows"]
    is_basket = clustering.dataset.kind == "baskets"
    leftovers = _share_no_item(clustering, traits) if is_basket else _are_loose(clustering, spreads)
    outliers = clustering.sizes <= min(3, clustering.sizes.mean() / 20)
    prefixes = np.select(
        [leftovers, outliers], ["Leftovers, with little in common; ", "Outliers; "], ""
    )
    return [prefix + _line(traits, cluster) for cluster, prefix in enumerate(prefixes.tolist())]


def figure(traits: Traits, trait: int, value: float) -> str:
    """A trait's value, with enough digits to tell the clusters apart."""
    if math.isnan(value):
        return "no data"
    if traits.kinds[trait] != "number":
        return percent(value)
    deviation, overall = traits.deviation[trait] or 1.0, abs(traits.overall[trait])
    decimals = 1 - math.floor(math.log10(deviation))
    decimals = max(decimals, 2 - math.floor(math.log10(max(overall, deviation))), 0)
    return f"{value:z,.{decimals}f}" if decimals < 8 and abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    if 1e-9 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return ">99.9%"
    is_near_an_end = 1e-9 < min(share, 1 - share) < 0.01
    return f"{share:z.{int(is_near_an_end)}%}"


def _line(traits: Traits, cluster: int) -> str:
    def notable(most: int, used: bool, least: float) -> list[int]:
        strongest = traits.strongest(cluster, most, used)
        return [trait for trait in strongest if abs(traits.strength[cluster, trait]) >= least]

    if traits.kinds[0] == "term":
        terms = ", ".join(traits.names[trait] for trait in traits.strongest(cluster, TERMS, True))
        parts = [terms or "No distinctive terms"]
    else:
        least = RARE_ITEM if traits.kinds[0] == "item" else NOTABLE
        parts = [_phrase(traits, cluster, trait) for trait in notable(2, True, least)]
        parts = [parts[0] + " overall", *parts[1:]] if parts else ["Close to average throughout"]
    parts += [_phrase(traits, cluster, trait) for trait in notable(1, False, NOTABLE_LEFT_OUT)]
    return "; ".join(parts)


def _phrase(traits: Traits, cluster: int, trait: int) -> str:
    name, kind = traits.names[trait], traits.kinds[trait]
    value, overall = traits.values[cluster, trait], traits.overall[trait]
    if kind == "number":
        name += " high" if value > overall else " low"
    elif kind == "level":
        column = traits.columns[trait]
        verb = "is" if value > overall else "is less often"
        name = f"{column} {verb} {name.removeprefix(f'{column}=')}"
    else:
        above = " common" if value >= COMMON_ITEM else " more common"
        name += above if value > overall else " rare" if value < overall / 2 else " less common"
    return f"{name}: {figure(traits, trait, value)} against {figure(traits, trait, overall)}"


def _share_no_item(clustering: Clustering, traits: Traits) -> BoolArray:
    """Clusters of baskets that are together only because they fit nowhere else."""
    inside, part = traits.values, clustering.sizes[:, None] / clustering.dataset.n_used
    is_own = (inside >= RARE_ITEM) & (inside * (1 - part) > 4 * (traits.overall - part * inside))
    marks_out = traits.used & (traits.strength > 0) & ((inside >= COMMON_ITEM) | is_own)
    return np.asarray(~marks_out.any(axis=1))


def _are_loose(clustering: Clustering, spreads: Float64Array) -> BoolArray:
    """Clusters far looser than the others, and wider than their centres are far from the middle."""
    metric, counted = clustering.settings.metric, np.flatnonzero(clustering.sizes > 1)
    others = (spreads[counted[counted != cluster]] for cluster in range(clustering.k))
    usual = np.array([np.median(each) if len(each) else 0.0 for each in others])
    if metric in ("cosine", "pearson"):
        return np.asarray((usual > 0) & (1 - spreads < 0.6 * (1 - usual)))
    centers, order = clustering.solution.centers, 1 if metric == "manhattan" else 2
    offsets = np.linalg.norm(centers - np.average(centers, 0, clustering.sizes), order, axis=1)
    return np.asarray((usual > 0) & (spreads > np.maximum(1.75 * usual, offsets)))

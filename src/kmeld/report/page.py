"""Assemble the report, and the short view that a notebook shows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from kmeld import __version__
from kmeld.analysis import verdict
from kmeld.analysis.descriptions import figure, percent
from kmeld.charts.gallery import Specs
from kmeld.report.assets import import_map, static_text, vega_bundle
from kmeld.report.templating import render

if TYPE_CHECKING:
    from kmeld.analysis.result import Analysis

MOST_CARDS = 12
MOST_LISTED = 200
MOST_DRAWN = 60  # clusters, in charts and tables that give each a row or column
MOST_COLUMNS = 60
RANKED_TRAITS = 20
CARD_TRAITS = 5
LONGEST_BAR = 2.0  # standard deviations


class Bar(NamedTuple):
    name: str
    value: str
    overall: str
    length: float  # -1 to 1


def report_page(result: Analysis) -> str:
    data = result.clustering.dataset
    styles, modules, maps = ["base.css", "report.css"], ["chart.js"], Markup()
    if result.places:
        from kmeld.report.maps import maps_section

        maps = maps_section(result.places, result.descriptions)
        styles.append("maps.css")
        modules.append("maps.js")
    return render(
        "report.html",
        **_shared(result, MOST_LISTED),
        data=data,
        charts=Specs(result),
        maps=maps,
        has_cards=result.k <= MOST_CARDS,
        is_drawn=1 < result.k <= MOST_DRAWN,
        has_columns=data.kind in ("table", "baskets"),
        bars=[cluster_bars(result, cluster) for cluster in range(min(result.k, MOST_CARDS))],
        ranked=_ranked(result),
        most_ranked=RANKED_TRAITS,
        most_columns=MOST_COLUMNS,
        version=__version__,
        styles=Markup("\n".join(map(static_text, styles))),
        vega=Markup(vega_bundle()),
        modules=modules,
        import_map=import_map(modules),
    )


def notebook_view(result: Analysis) -> str:
    """Plain HTML, which shows wherever a notebook does, trusted or not."""
    return str(render("notebook.html", **_shared(result, 30)))


def _shared(result: Analysis, most: int) -> dict[str, Any]:
    clusters = result.cluster_table.head(most).to_dicts()
    for cluster, color in zip(clusters, result.clustering.colors, strict=False):
        cluster["color"] = color
        cluster["title"] = result.clustering.title(cluster["cluster"])
    return {"result": result, "verdict": verdict, "clusters": clusters, "percent": percent}


def cluster_bars(result: Analysis, cluster: int, most: int = CARD_TRAITS) -> list[Bar]:
    traits = result.traits
    longest = LONGEST_BAR if traits.kinds[0] != "term" else 1.0
    return [
        Bar(
            traits.names[trait],
            figure(traits, trait, traits.values[cluster, trait]),
            figure(traits, trait, traits.overall[trait]),
            max(-1, min(1, traits.strength[cluster, trait] / longest)),
        )
        for trait in traits.strongest(cluster, most, used=True)
    ]


def _ranked(result: Analysis) -> list[dict[str, Any]]:
    """The most telling traits, with a cell per cluster: its figure, and a shade from -1 to 1."""
    traits = result.traits
    shades = (traits.strength[:MOST_DRAWN] / LONGEST_BAR).clip(-1, 1)
    return [
        {
            "name": traits.names[trait],
            "used": traits.used[trait],
            "separation": traits.separation[trait],
            "overall": figure(traits, trait, traits.overall[trait]),
            "cells": [
                (figure(traits, trait, traits.values[cluster, trait]), shade)
                for cluster, shade in enumerate(shades[:, trait])
            ],
        }
        for trait in sorted(traits.listed(RANKED_TRAITS), key=lambda each: not traits.used[each])
    ]

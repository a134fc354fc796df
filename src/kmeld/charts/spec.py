"""Short ways to write Vega-Lite.

Charts are plain dictionaries. Importing Altair and building its objects would take a quarter of a
small job's time, so that is done only for callers who ask for a chart.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

Spec: TypeAlias = dict[str, Any]
"""A Vega-Lite specification, or a part of one."""

_TYPES = {"Q": "quantitative", "O": "ordinal", "N": "nominal"}


def field(name: str, **properties: Any) -> Spec:
    """An encoding channel. `name` ends in its type, as in "cost:Q"."""
    column, _, kind = name.partition(":")
    return {"field": column, "type": _TYPES[kind], **properties}


def mark(kind: str, **style: Any) -> Spec:
    return {"type": kind, **style}


def layer(table: str | None, marks: Spec, transforms: Sequence[Spec] = (), **channels: Any) -> Spec:
    """Marks for the table of this name, or for the whole chart's table."""
    data = table and {"name": table}
    parts = {"data": data, "transform": list(transforms), "mark": marks, "encoding": channels}
    return {key: part for key, part in parts.items() if part}

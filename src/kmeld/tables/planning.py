"""Choose the columns to cluster on, and fit an encoder to each."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options, Scale
from kmeld.tables.documents import Terms
from kmeld.tables.encoders import Category, Encoder, Items, Numbers, Vectors
from kmeld.tables.preparation import Kind, Preparation, Treatment
from kmeld.tables.roles import Named, Role, are_coordinates, has_few, roles_of
from kmeld.tables.spellings import distinct_things, respelled
from kmeld.tables.statistics import ColumnStatistics
from kmeld.tables.table import Table
from kmeld.tables.wording import listed, option

_REASONS: Mapping[Role, str] = {
    "number": "a number",
    "category": "a category",
    "vector": "a list of numbers",
    "items": "a list of items",
    "text": "free text",
    "identifier": "an identifier",
    "date": "a date",
    "constant": "constant",
    "empty": "mostly empty",
    "other": "neither numbers nor text",
}


def plan(
    table: Table,
    statistics: Sequence[ColumnStatistics],
    named: Named,
    options: Options,
    count: Callable[[str], pl.DataFrame] | None = None,
) -> Preparation:
    """Decide what to do with each column.

    `table` may be a sample of the rows, if `count` gives the `level_counts` of them all.
    """
    count = count or partial(level_counts, table)
    aside = named.set_aside
    roles = roles_of(statistics, table, named)
    free = [c for c in statistics if c.name not in aside]
    chosen = _choose(table, free, roles, named)

    numbers = [c for c in chosen if c.content == "number" and roles[c.name] != "text"]
    is_embedding = options.scale == "auto" and are_coordinates(numbers)
    encoders: list[Encoder] = []
    done: dict[str, Treatment] = {}
    if numbers:
        encoder, treatments = _fit_numbers(numbers, "none" if is_embedding else options.scale)
        encoders.append(encoder)
        done |= {each.column: each for each in treatments}
    if texts := [c for c in chosen if roles[c.name] == "text"]:
        encoders.append(Terms.fit(table, [c.name for c in texts], options.weighting))
        action = f"terms, weighted by {options.weighting}"
        done |= {
            c.name: Treatment(c.name, "text", True, action, "--weighting", c.missing) for c in texts
        }
    for column in chosen:
        if column.name not in done:
            other, done[column.name] = _fit_other(table, column, count)
            encoders.append(other)
    for each in encoders:
        if not each.features:
            raise InputError(
                f'{table.name}: the rows of column "{each.columns[0]}" have no words or items in '
                "common, so there is nothing to group them by. "
                "Check the column, or give more rows."
            )
    is_embedding |= isinstance(encoders[0], Vectors) and len(encoders) == 1
    for column in statistics:
        if column.name not in done:
            done[column.name] = _leave_out(column, roles[column.name], named, is_embedding)

    kinds: dict[type, Kind] = {Items: "baskets", Terms: "text"}
    kind = kinds.get(type(encoders[0]), "table") if len(encoders) == 1 else "table"
    in_order = tuple(done[column.name] for column in statistics)
    return Preparation("embeddings" if is_embedding else kind, tuple(encoders), in_order)


def _choose(
    table: Table, free: Sequence[ColumnStatistics], roles: Mapping[str, Role], named: Named
) -> Sequence[ColumnStatistics]:
    if named.columns:
        wanted = set(named.columns)
        chosen = [c for c in free if c.name in wanted]
        for column in chosen:
            if column.name in table.faults:
                raise InputError(table.faults[column.name])
            if column.content in ("date", "other") or not column.present:
                raise InputError(
                    f'{table.name}: column "{column.name}" is {_REASONS[roles[column.name]]}, '
                    "which cannot be clustered. Take it out of --columns."
                )
        if not chosen:
            raise InputError("Every column in --columns is set aside by another option.")
        return chosen

    def having(role: Role) -> list[ColumnStatistics]:
        return [c for c in free if roles[c.name] == role]

    if vectors := having("vector"):
        return vectors[:1]
    if named.text:
        if are_coordinates(having("number")):
            return having("number")
        return [c for c in free if c.name in named.text] or _nothing(table, roles, named)
    for column in free:
        if column.name in table.faults and roles[column.name] not in ("identifier", "empty"):
            raise InputError(table.faults[column.name])
    contents = having("items")[:1] or having("text")
    # A lone class or star rating beside documents is a label, and the documents are the data.
    if contents and len(having("number")) == 1 and has_few(having("number")[0], 10):
        return contents
    return (
        having("number")
        or contents
        or having("category")
        # Numbers with nothing beside them are the data, even if they look like row counts.
        or (free if all(c.content == "number" and c.present for c in free) else [])
        or _nothing(table, roles, named)
    )


def _nothing(table: Table, roles: Mapping[str, Role], named: Named) -> list[ColumnStatistics]:
    aside = named.set_aside
    reasons = [
        f"{name} ({aside[name][0] if name in aside else _REASONS[role]})"
        for name, role in roles.items()
    ]
    raise InputError(
        f"{table.name} has no column to cluster on: {listed(reasons, 6)}. "
        "Name some with --columns, or pass --text COLUMN for documents."
    )


def _fit_numbers(
    columns: Sequence[ColumnStatistics], scale: Scale
) -> tuple[Numbers, list[Treatment]]:
    parameters, treatments = [], []
    for c in columns:
        if scale == "none" or (scale == "auto" and c.is_flag):
            fitted = (False, c.mean, 0.0, 1.0)
            action, change = "as it is", "--scale standard"
        elif scale == "auto" and c.is_skewed:
            fitted = (True, c.roots.mean, c.roots.mean, c.roots.deviation or 1.0)
            action, change = "square root, then standardised", "--scale standard"
        else:
            fitted = (False, c.mean, c.mean, (c.low < c.high and c.deviation) or 1.0)
            action, change = "standardised", "--scale none"
        parameters.append((c.name, *fitted))
        treatments.append(Treatment(c.name, "number", True, action, change, c.missing))
    return Numbers(*map(list, zip(*parameters, strict=True))), treatments


def level_counts(table: Table, name: str) -> pl.DataFrame:
    """Each `level` of a category, or item of a basket, with its `count`."""
    values = table.values[name]
    levels = values.explode() if values.dtype.is_nested() else table.labels(name)
    return levels.drop_nulls().alias("level").value_counts().cast({"count": pl.Int64})


def _fit_other(
    table: Table, column: ColumnStatistics, count: Callable[[str], pl.DataFrame]
) -> tuple[Encoder, Treatment]:
    name, values = column.name, table.values[column.name]
    change = option("--ignore", name)
    encoder: Encoder
    role: Role
    if column.content == "vector":
        lengths = values.arr.len() if isinstance(values.dtype, pl.Array) else values.list.len()
        encoder = Vectors(name, lengths.filter(lengths > 0).mode().max() or 1)  # type: ignore[arg-type]
        role, action = "vector", "an embedding, as it is"
    elif column.content == "items":
        encoder = Items(name, distinct_things(count(name), values))
        role, action, change = "items", "a 0/1 column for each item", "--format table"
    else:
        counts = count(name)
        levels = distinct_things(counts)
        positions = respelled(counts["level"], levels, "value", name)[0]
        totals = np.bincount(positions, counts["count"])
        encoder = Category(name, levels, (totals / totals.sum()).tolist())
        role, action = "category", "an indicator for each category"
    return encoder, Treatment(name, role, True, action, change, column.missing)


def _leave_out(column: ColumnStatistics, role: Role, named: Named, is_embedding: bool) -> Treatment:
    name = column.name
    if name in named.set_aside:
        reason, change = named.set_aside[name]
    elif named.columns:
        reason, change = "not in --columns", "--columns"
    elif role == "text" and not is_embedding:
        reason, change = _REASONS[role], option("--text", name)
    else:
        is_code = role == "category" and column.content == "number"
        reason = "class codes" if is_code else _REASONS[role]
        is_usable = role not in ("date", "other", "constant")
        change = "--columns" if is_usable else ""
    return Treatment(name, role, False, reason, change, column.missing)

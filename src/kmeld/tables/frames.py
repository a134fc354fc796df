"""Tables from data that already has types: frames, arrays, lists and records."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.limits import check_columns, check_memory
from kmeld.tables.parsing import parse
from kmeld.tables.table import NOTHING, Expected, Table, column_names, literal_name

_BYTES_PER_CELL = 32


def from_object(source: Any, name: str, options: Options, expected: Expected = NOTHING) -> Table:
    if type(source).__module__.partition(".")[0] == "pandas":
        return _from_pandas(source, name, options, expected)
    if isinstance(source, pl.Series):
        source = source.to_frame(source.name or "column_1")
    if sparse.issparse(source):
        raise InputError("A sparse matrix is already prepared. Give it to kmeld.KMeans.")
    if isinstance(source, np.ndarray) and source.dtype.kind in "OUS":
        source = (source.astype(str) if source.dtype.kind == "S" else source).tolist()
    if isinstance(source, np.ndarray):
        frame = frame_of_array(source, name)
    elif isinstance(source, Mapping):
        frame = _from_columns(source, name)
    elif isinstance(source, list | tuple):
        frame = _from_rows(source, name)
        if source and all(isinstance(row, str | None) for row in source):
            return replace(from_frame(frame, name, options, expected), documents="text")
    else:
        frame = _from_other_frame(source, name)
    return from_frame(frame, name, options, expected)


def from_frame(
    frame: pl.DataFrame,
    name: str,
    options: Options,
    expected: Expected = NOTHING,
    rows_before: int = 0,
) -> Table:
    if frame.is_empty():
        raise InputError(f"{name} has no rows. Give some data.")
    check_columns(name, frame.width)
    frame = frame.clone()
    frame.columns = list(map(literal_name, frame.columns))
    lines = pl.int_range(1, len(frame) + 1, eager=True) + rows_before if rows_before else None
    return parse(Table(name, frame, frame, lines=lines, is_typed=True), options, expected)


def _from_pandas(source: Any, name: str, options: Options, expected: Expected) -> Table:
    source = source.to_frame() if source.ndim == 1 else source
    if not hasattr(source, "columns"):
        return from_object(list(source), name, options, expected)
    has_header = list(source.columns) != list(range(source.shape[1]))
    header = ["" if not has_header else str(label) for label in source.columns]
    names = header if len(set(header)) == len(header) and all(header) else column_names(header)
    columns = []
    # Column by column, so that one of mixed types is no obstacle.
    for label, (_, column) in zip(names, source.items(), strict=True):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
            columns.append(frame_of_array(column.to_numpy(), name).to_series().alias(label))
        else:
            columns.append(
                _series(label, column.astype(object).where(column.notna(), None).tolist())
            )
    return replace(from_frame(pl.DataFrame(columns), name, options, expected), pandas=source)


def _from_other_frame(source: Any, name: str) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source)
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        return frame.to_polars()
    if hasattr(source, "__array__"):
        return frame_of_array(np.asarray(source), name)
    raise InputError(
        f"Cannot read {name}, of type {type(source).__name__}. Give a path, a data frame, an array "
        "or a list of texts."
    )


def frame_of_array(array: Any, name: str) -> pl.DataFrame:
    if array.dtype.names:
        return _from_columns({field: array[field].tolist() for field in array.dtype.names}, name)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufMm":
        raise InputError(
            f"{name} is an array of {array.dtype} with shape {array.shape}. Give real numbers, "
            "a row for each thing to cluster."
        )
    if np.ma.is_masked(array):
        array = array.astype(np.float64).filled(np.nan)
    array = np.asarray(array[:, None] if array.ndim == 1 else array)
    check_columns(name, array.shape[1])
    if array.dtype.kind in "Mm":
        array = array.astype(f"{array.dtype.kind}8[us]")
    elif array.dtype.kind == "f":
        array = array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return pl.DataFrame(array, schema=column_names([None] * array.shape[1]), orient="row")


def _from_rows(rows: Sequence[Any], name: str) -> pl.DataFrame:
    if all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        return _from_columns(_columns_of(rows, name), name)
    if not all(isinstance(row, list | tuple | set | frozenset | np.ndarray) for row in rows):
        is_text = all(isinstance(row, str | None) for row in rows)
        return _series("text" if is_text else "column_1", rows).to_frame()
    if all(isinstance(cell, str) for row in rows for cell in row):
        baskets = [sorted(row) if isinstance(row, set | frozenset) else list(row) for row in rows]
        return _lists("items", baskets, "string").to_frame()
    for number, row in enumerate(rows, start=1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{name}, row {number}: {len(row)} values, where row 1 has {len(rows[0])}. "
                "Give rows of one length."
            )
    names = column_names([None] * len(rows[0]))
    return _from_columns(dict(zip(names, zip(*rows, strict=True), strict=True)), name)


def _from_columns(columns: Mapping[Any, Any], name: str) -> pl.DataFrame:
    if not all(isinstance(c, Iterable) and not isinstance(c, str) for c in columns.values()):
        return _from_rows([columns], name)
    series = [
        _series(label, values.values() if isinstance(values, Mapping) else values)
        for label, values in zip(column_names(columns), columns.values(), strict=True)
    ]
    if len({len(column) for column in series}) > 1:
        raise InputError(
            f"The columns of {name} differ in length. Give each a value for every row."
        )
    return pl.DataFrame(series)


def _columns_of(records: Sequence[Mapping[Any, Any]], name: str) -> dict[str, list[Any]]:
    kinds = set(map(type, chain.from_iterable(record.values() for record in records)))
    if any(issubclass(kind, Mapping) for kind in kinds):
        records = [_flattened(record) for record in records]
    keys = dict.fromkeys(chain.from_iterable(records))
    check_columns(name, len(keys))
    check_memory(name, _BYTES_PER_CELL * len(keys) * len(records))  # however few each one has
    return {key: [record.get(key) for record in records] for key in keys}


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if type(value) not in (str, int, float) and isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _series(name: str, cells: Iterable[Any]) -> pl.Series:
    """A column from Python values. A mixture of types becomes text, to be parsed like a file's."""
    values, numpy_types = list(cells), (np.ndarray, np.generic)
    if any(issubclass(kind, numpy_types) for kind in set(map(type, values))):
        values = [cell.tolist() if isinstance(cell, numpy_types) else cell for cell in values]
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds == {int, float}:
            return pl.Series(name, values, pl.Float64)
        inner = {type(v[0]) for v in values if v} if kinds == {list} else set()
        if inner & {int, float} or inner == {str}:
            return _lists(name, values, "string" if inner == {str} else "float64")
        if len(kinds) <= 1 and (series := pl.Series(name, values)).dtype != pl.Object:
            return series
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    return pl.Series(name, [None if v is None else _as_text(v) for v in values], pl.String)


def _lists(name: str, lists: Sequence[Any], kind: str) -> pl.Series:
    """Through Arrow, since Polars would make a series of each list."""
    import pyarrow as pa

    return pl.Series(name, pa.array(lists, pa.large_list(pa.type_for_alias(kind))))


def _as_text(value: object) -> str:
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)

"""From whatever a user gives to a table."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kmeld.options import Options
from kmeld.tables.table import Table, column_names


def read(source: Any, options: Options) -> Table:
    if isinstance(source, str | PathLike):
        path = Path(source)
        lines = path.read_text(encoding="latin-1").splitlines()
        if len({line.count(",") for line in lines[:50]}) > 5:
            split = pl.Series(lines).str.split(",")
            values = pl.DataFrame({"name": split.list.first(), "items": split.list.slice(1)})
            return Table(path.name, values.with_columns(pl.col("items").list.join(",")), values)
        values = pl.read_csv(path, null_values="NA", infer_schema_length=None)
        values.columns = column_names(values.columns)
        cells = pl.read_csv(path, infer_schema=False, new_columns=values.columns)
        return Table(path.name, cells, values, path=path)
    frame = pl.DataFrame(source)
    if isinstance(source, np.ndarray):
        frame.columns = column_names([None] * frame.width)
    return Table("the data", frame, frame)

"""The column that says how much each row counts."""

import polars as pl

from kmeld.arrays import Float64Array
from kmeld.errors import InputError
from kmeld.tables.table import Table
from kmeld.tables.wording import quoted


def row_weights(table: Table, name: str | None) -> Float64Array | None:
    if name is None:
        return None
    if name in table.faults:
        raise InputError(table.faults[name])
    column = table.values[name]
    if column.count() and not column.dtype.is_numeric():
        raise InputError(f'{table.name}: column "{name}" (given to --weight) must hold numbers.')
    column = column.cast(pl.Float64)
    if len(bad := (column < 0).fill_null(True).arg_true()):
        cell = table.cells[name][bad[0]]
        raise InputError(
            f"{table.name}, {table.place(bad[0])}: the weight {quoted(cell or '')} in column "
            f'"{name}" must be a number, 0 or more. Correct it.'
        )
    return column.to_numpy()


def check_some_weight(file: str, name: str | None, total: float) -> None:
    if not total:
        raise InputError(f'{file}: every weight in column "{name}" is 0.')

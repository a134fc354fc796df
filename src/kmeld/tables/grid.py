"""From the cells under a header to a table."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.layout import Layout, Record
from kmeld.tables.numbers import looks_like_number
from kmeld.tables.parsing import parse
from kmeld.tables.table import Expected, Table, column_names

_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean)\s*:?")


class Piece(NamedTuple):
    """What a stretch of a long file cannot tell by itself."""

    unused: frozenset[int]  # the positions of columns with no heading and no cells
    is_last: bool


def tabulate(
    grid: Table, layout: Layout, options: Options, expected: Expected, piece: Piece | None = None
) -> Table:
    """The grid less its empty rows and columns and any total, named and parsed."""
    cells, header = grid.cells, layout.header or [""] * grid.cells.width
    assert grid.lines is not None
    lines, notes = grid.lines, layout.notes
    if len(blank := _blank_rows(cells)):
        keep = pl.repeat(True, len(cells), eager=True).scatter(blank, False)
        cells, lines = cells.filter(keep), lines.filter(keep)
    while len(cells) > 1 and (not piece or piece.is_last) and (what := _footer(cells, lines)):
        notes += (f"Took {grid.line_word} {lines[-1]} for {what}, not data.",)
        cells, lines = cells.head(-1), lines.head(-1)
    if cells.is_empty() and not piece:
        raise InputError(
            f"{grid.name} has a header but no rows. If that {grid.line_word} is data, pass "
            "--header no."
        )
    kept = []
    for position, (heading, column) in enumerate(zip(header, cells, strict=True)):
        is_filled = heading.strip() or column.count()
        if (position not in piece.unused) if piece else is_filled:
            kept.append((heading, column))
        elif is_filled:
            raise InputError(
                f"{grid.name}, line {lines.filter(column.is_not_null())[0]}: column "
                f"{position + 1} has a value here, but no heading. Give it one."
            )
    names = column_names(name for name, _ in kept)
    cells = pl.DataFrame(
        [column.alias(name) for name, (_, column) in zip(names, kept, strict=True)]
    )
    table = replace(grid, cells=cells, lines=lines, notes=grid.notes + notes)
    return parse(table, options, expected)


def _blank_rows(cells: pl.DataFrame) -> pl.Series:
    """Narrowed down a column at a time, since the first one or two mostly rule out every row."""
    rows = pl.int_range(len(cells), eager=True)
    for column in cells:
        if not len(rows):
            break
        if (held := column if len(rows) == len(cells) else column.gather(rows)).count():
            rows = rows.filter(~held.str.contains(r"\S").fill_null(False))
    return rows


def _footer(cells: pl.DataFrame, lines: pl.Series) -> str | None:
    last, before = (Record(lines[i], [cell or "" for cell in cells.row(i)]) for i in (-1, -2))
    label = last.filled[0]
    if _TOTAL.fullmatch(label) and len(last.filled) > 1:
        column = cells.to_series([cell.strip() for cell in last.cells].index(label))
        return "a total" if (column.str.strip_chars() == label).sum() == 1 else None
    is_apart = last.line > before.line + 1 or last.is_remark
    is_lone = len(last.filled) == 1 and cells.width > 1 and not looks_like_number(label)
    return "a remark" if is_lone and is_apart else None

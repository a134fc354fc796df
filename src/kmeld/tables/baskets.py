"""Basket files: a line for each basket, perhaps its name, then its items."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.layout import Record
from kmeld.tables.numbers import looks_like_number
from kmeld.tables.table import Expected, Style, Table
from kmeld.tables.wording import counted

_LONGEST_PREAMBLE = 12
_HEADING = re.compile(
    r"(?i)(\w+[ _])?(item|product|article|sku|tag|basket|place|state|region|code|col|column|v)"
    r"(s|\(s\))?([ _]?(\d{1,4}|id|name|list|description)s?)?"
)
_NUMBERED = re.compile(r"(?i)(?:item|product)[ _]?(\d{1,4})")
_DETAIL = re.compile(r"(?i)#|[^:]+:(\s|$)|.*\b(export|exported|generated|report|created)\b")


def are_baskets(sample: Sequence[Record]) -> bool:
    """Whether rows vary in length, and share items that keep to no column and never repeat."""
    records = [record for record in sample if record.filled]
    rows = [record.filled for record in records]
    if len(rows) < 3:
        return False
    is_padded = len({len(record.cells) for record in records}) == 1
    commonest = Counter(map(len, rows)).most_common(1)[0][1] / len(rows)
    has_gaps = sum(not all(r.cells[: len(row)]) for r, row in zip(records, rows, strict=True))
    repeats = sum(len(set(row)) < len(row) for row in rows)
    if commonest > 0.9 or has_gaps > 0.05 * len(rows) or repeats > 0.25 * len(rows):
        return False
    items = [item for row in rows for item in row[1:]]
    numbers = [item for item in items if looks_like_number(item)]
    if 4 * len(numbers) > len(items):  # numbered items, or a table with broken rows
        are_whole = len(numbers) == len(items) and all(item.isdigit() for item in numbers)
        if not are_whole or is_padded or commonest > 0.6 or len(set(map(len, rows))) < 3:
            return False
    positions = defaultdict(set)
    for row in rows:
        for position, item in enumerate(row):
            positions[item].add(position)
    wandering = sum(len(positions[item]) > 1 for item in items)
    return wandering > (0.5 if is_padded else 0.1) * len(items)


def basket_table(
    records: Sequence[Record],
    name: str,
    style: Style,
    word: str,
    options: Options,
    expected: Expected,
) -> Table:
    records = [r for r in records if any(map(str.strip, r.cells)) and r.cells[0][:3] != "```"]
    records, notes = _without_preamble(records, word, options)
    if not records:
        raise InputError(f"{name} has no baskets. Give a line of items for each.")
    # Joined and split again, since Polars takes strings from Python far faster than lists.
    typed = pl.Series(["\x1f".join(record.cells) for record in records]).str.split("\x1f")
    item = pl.element().str.strip_chars().str.normalize("NFKC")
    first = typed.list.first().str.strip_chars().str.normalize("NFC")
    is_named = _is_named(first, typed.list.slice(1).list.eval(item), options, expected)
    items = typed.list.slice(int(is_named)).alias("items")
    cells = [items.list.join(style.separator).str.strip_chars_end(style.separator)]
    values = [items.list.eval(item.filter(item != ""))]
    if is_named:
        cells.insert(0, typed.list.first().alias("name"))
        values.insert(0, first.alias("name"))
    if options.format in (None, "baskets"):
        shape = "a name, then its items" if is_named else "a list of items, with no name"
        notes.append(f"Read as baskets: each {word} is {shape} (see --format).")
    return Table(
        name,
        pl.DataFrame(cells),
        pl.DataFrame(values),
        lines=pl.Series([record.line for record in records]),
        line_word=word,
        style=style,
        notes=tuple(notes),
    )


def _without_preamble(
    records: Sequence[Record], word: str, options: Options
) -> tuple[Sequence[Record], list[str]]:
    """The baskets below any title, export details and header, and notes on what was left out."""
    if options.header is False or not records:
        return records, []
    if options.header is not None and options.header is not True:
        kept = [record for record in records if record.line > options.header]
        return kept, [f"Took {word} {options.header} for a header (see --header)."]
    # How many of the first few records share no cell with those further down.
    first = range(min(len(records), _LONGEST_PREAMBLE))
    strangers = next((i for i in first if _recur(records[i].filled, records[i + 1 :])), 0)
    gaps = [b.line > a.line + 1 for a, b in pairwise(records[:1000])]
    has_few_gaps = sum(gaps[strangers:]) <= len(gaps) // 10
    ends = [
        (gaps[i] and has_few_gaps) or _DETAIL.match(records[i].filled[0]) for i in range(strangers)
    ]
    title = max((i for i, is_end in enumerate(ends, start=1) if is_end), default=0)
    notes = [f"Passed over {counted(title, word)} above the baskets."] if title else []
    top, rest = records[title], records[title + 1 :]
    if options.header or _is_header(top, rest):
        return rest, [*notes, f"Took {word} {top.line} for a header (see --header)."]
    if title < strangers:
        notes.append(
            f"Took {word} {top.line} for a basket, though no other has its items. If it is a "
            f"heading, pass --header {records[strangers - 1].line}."
        )
    return records[title:], notes


def _recur(cells: Sequence[str], records: Sequence[Record]) -> bool:
    wanted = set(cells)
    return any(not wanted.isdisjoint(record.filled) for record in records)


def _is_header(top: Record, rest: Sequence[Record]) -> bool:
    headings = top.filled[1:] or top.filled
    if rest and all(map(_HEADING.fullmatch, headings)) and not _recur(headings, rest):
        return True
    # Items may themselves be called item1 and item2, but then the first row's are not all in order.
    numbered = [_NUMBERED.fullmatch(cell) for cell in top.filled[1:]]
    numbers = [int(match[1]) for match in numbered if match]
    is_in_order = bool(numbers) and numbers == list(range(numbers[0], numbers[0] + len(numbered)))
    return is_in_order and (len(numbers) >= 8 or top.filled[0].lower() in ("item(s)", "name", "id"))


def _is_named(first: pl.Series, rest: pl.Series, options: Options, expected: Expected) -> bool:
    """Whether the first cells are names: each its own, and not items of other baskets."""
    if options.format in ("named-baskets", "unnamed-baskets"):
        return options.format == "named-baskets"
    is_item = first.is_in(rest.explode().drop_nulls().unique().implode())
    distinct = first.n_unique() / len(first)
    looks_named = (distinct > 0.5 and 5 * is_item.sum() < len(first)) or (
        distinct == 1 and len(first) >= 50
    )
    if not expected.items:
        return looks_named
    are_known = 2 * first.is_in(list(expected.items)).sum() > len(first)
    if "name" in expected.left_out:
        return not are_known or (looks_named and len(first) >= 50)
    return looks_named and not are_known and len(first) >= 5

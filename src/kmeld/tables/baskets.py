"""Basket files: a line for each basket, perhaps its name, then its items."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

import polars as pl

from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.tables.layout import Record, passed_over
from kmeld.tables.numbers import looks_like_number
from kmeld.tables.series import normalized
from kmeld.tables.table import Expected, Style, Table

_LONGEST_PREAMBLE = 12
_JOINT = "\x1f"  # which counts as white space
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
    records: Iterable[Record],
    name: str,
    style: Style,
    word: str,
    options: Options,
    expected: Expected,
) -> Table:
    # Joined and split again, since Polars takes strings from Python far faster than lists.
    numbers, joined = [], []
    for record in records:
        if (text := _JOINT.join(record.cells)).strip() and not text.startswith("```"):
            numbers.append(record.line)
            joined.append(text)
    lines, texts = pl.Series(numbers, dtype=pl.Int64), pl.Series(joined, dtype=pl.String)
    item = pl.element().str.strip_chars()
    tidy = normalized(texts, "NFKC").str.split(_JOINT).list.eval(item)
    start, notes = _preamble(numbers, joined, tidy, word, options)
    lines, typed, tidy = lines[start:], texts[start:].str.split(_JOINT), tidy[start:]
    if lines.is_empty():
        raise InputError(f"{name} has no baskets. Give a line of items for each.")
    first = normalized(typed.list.first().str.strip_chars(), "NFC")
    is_named = _is_named(first, tidy.list.slice(1), options, expected)
    items = typed.list.slice(int(is_named)).alias("items")
    cells = [items.list.join(style.separator).str.strip_chars_end(style.separator)]
    values = [tidy.list.slice(int(is_named)).list.filter(pl.element() != "").alias("items")]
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
        lines=lines,
        line_word=word,
        style=style,
        notes=tuple(notes),
    )


def _preamble(
    lines: list[int], texts: list[str], baskets: pl.Series, word: str, options: Options
) -> tuple[int, list[str]]:
    """How many records are a title, export details or a header; and notes on them."""
    if options.header is False or not lines:
        return 0, []
    if options.header is not None and options.header is not True:
        note = f"Took {word} {options.header} for a header (see --header)."
        return bisect_right(lines, options.header), [note]
    head = [Record(n, text.split(_JOINT)) for n, text in zip(lines[:1000], texts, strict=False)]

    @cache
    def recurs(row: int, skipped: int = 0) -> bool:
        """Whether any of a record's cells, past the first few, comes again further down."""
        cells = [cell for cell in baskets[row] if cell][skipped:]
        below = baskets[row + 1 :]
        return any(part.explode().is_in(cells).any() for part in (below[:1000], below))

    def is_header(row: int) -> bool:
        top = head[row]
        skipped = int(len(top.filled) > 1)
        are_headings = all(map(_HEADING.fullmatch, top.filled[skipped:])) and row + 1 < len(lines)
        return (are_headings and not recurs(row, skipped)) or _counts_items(top)

    strangers = next((i for i in range(min(len(head), _LONGEST_PREAMBLE)) if recurs(i)), 0)
    gaps = [b.line > a.line + 1 for a, b in pairwise(head)]
    has_few_gaps = sum(gaps[strangers:]) <= len(gaps) // 10
    # A heading that spans columns leaves empty cells after it.
    spans = [len(r.cells) > 2 and not "".join(r.cells[-2:]).strip() for r in head]
    has_few_spans = sum(spans[strangers:]) <= len(spans) // 20
    ends = [
        (gaps[i] and has_few_gaps)
        or (spans[i] and has_few_spans)
        or _DETAIL.match(head[i].filled[0])
        or is_header(i + 1)
        for i in range(strangers)
    ]
    title = max((i for i, is_end in enumerate(ends, start=1) if is_end), default=0)
    notes = list(passed_over(head[:title], word, "baskets"))
    if options.header or is_header(title):
        return title + 1, [*notes, f"Took {word} {lines[title]} for a header (see --header)."]
    if title < strangers:
        notes.append(
            f"Took {word} {lines[title]} for a basket, though no other has its items. If it is a "
            f"heading, pass --header {lines[strangers - 1]}."
        )
    return title, notes


def _counts_items(top: Record) -> bool:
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

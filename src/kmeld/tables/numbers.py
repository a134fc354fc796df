"""Numbers as people write them: 1,234.5 and 1.234,5, 12%, $40, (40), 3 kg."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from kmeld.options import DecimalMark
from kmeld.tables.series import blanked, markers_in, normalized, positions_in

MISSING = frozenset(
    {
        "", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n", "?",
        "-", "--", "\u2013", "\u2014", ".", "..", "'-",
        "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
    }
)  # fmt: skip
# These can be real answers in a column of text.
MISSING_NUMBER = MISSING | {"none", "nil", "missing"}

_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9.])?(?:[eE][+-]?[0-9]+)?"
_FORM = (  # a cell with 0 for its digits
    r"^(?<open>\()?(?<sign>[+-])?\s?(?<currency>[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY)?\s?"
    r"(?<inner_sign>-)?(?<zero>0)\s?(?<unit>[%\p{Sc}]|[\p{L}°][\p{L}/]{0,5})?(?<close>[-)])?$"
)
_TYPOGRAPHIC = {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u00a0": " ", "\u202f": " "}
_LOOKS_LIKE = re.compile(
    r"\(?[+\-\u2212]?\s?(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY)?\s?-?[.,]?\d[\d.,'\u2019\s]*"
    r"(?:[eE][+-]?\d+)?(?:[%$€£¥₹]| [^\W\d]{1,4}|(?<= )[^\W\d]{1,4})?[-)]?"
)
_TWO_WAYS = r"^[+-]?(?:[0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})$"


def looks_like_number(cell: str) -> bool:
    """A quick guess about one cell, for telling a header from a row."""
    return _LOOKS_LIKE.fullmatch(cell.strip()) is not None


def _spelling(decimal: str) -> str:
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    # Indian numbers are grouped as 12,34,567.
    whole = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*(?:[{group}' ][0-9]{{3}})+)"
    return rf"^{whole}(?:{mark}[0-9]*)?(?:[eE][+-]?[0-9]+)?$"


@dataclass(frozen=True, eq=False)
class Spelled:
    """A column of text that may be numbers, and how it reads under each decimal mark."""

    text: pl.Series  # null where a value is missing
    plain: dict[DecimalMark, pl.Series]
    """The reading under a mark, if that took no more than a cast."""
    is_percent: bool = False  # and `text` has lost the sign

    @classmethod
    def of(cls, text: pl.Series) -> Spelled | None:
        """None if the column is mostly words."""
        cast = _floats(text)
        if cast.null_count() == text.null_count():
            return cls(text, {".": cast})
        if 2 * cast.null_count() < len(text):
            odd = [cell for cell in text.filter(cast.is_null()).unique() if cell is not None]
            if all(cell.strip().lower() in MISSING_NUMBER for cell in odd):
                return cls(blanked(text, odd), {".": cast})
        text = text.str.strip_chars()
        text = blanked(text, markers_in(text, MISSING_NUMBER))
        short = text.filter(text.str.len_bytes() <= 40)
        if 2 * short.str.contains(r"\d").sum() < max(text.count(), 1):
            return None
        is_percent = bool(text.str.ends_with("%").all())
        bare = text.str.strip_suffix("%") if is_percent else text
        if (plain := _all_floats(bare, lambda cells: cells)) is not None:
            return cls(bare, {".": plain}, is_percent)
        if not text.str.contains(".", literal=True).any():
            plain = _all_floats(bare, lambda cells: cells.str.replace(",", ".", literal=True))
        return cls(text, {}) if plain is None else cls(bare, {",": plain}, is_percent)

    @cached_property
    def witness(self) -> DecimalMark | None:
        """The decimal mark that the column's own cells show, if they show one."""
        for mark in self.plain:
            first = (cell for cell in self.text.head(50).to_list() if cell and mark in cell)
            if not all(re.match(_TWO_WAYS, cell) for cell in first):
                return mark
            if self._has_no_marks:
                return None
            marked = self.text.filter(self.text.str.contains(mark, literal=True))
            return None if marked.str.contains(_TWO_WAYS).all() else mark
        points, commas = (self._digits.str.contains(_spelling(mark)).sum() for mark in ".,")
        if points == commas and self._forms["currency"].is_in(["$", "£"]).any():
            return "."
        return None if points == commas else "." if points > commas else ","

    @cached_property
    def two_ways(self) -> int | None:
        """With no witness, the first row whose value depends on the mark."""
        if self._has_no_marks:
            return None
        digits = self.text if self.plain else self._digits
        rows = digits.str.contains(r"^[+-]?[0-9]+[.,][0-9]{3}$").arg_true()
        return rows[0] if len(rows) else None

    def read(self, decimal: DecimalMark) -> pl.Series:
        """The numbers, null where a cell is missing or is not one."""
        if decimal in self.plain:
            return self.plain[decimal]
        if "." in self.plain and not self.text.str.contains(".", literal=True).any():
            return self.plain["."]
        changes = {"'": "", " ": "", **({".": "", ",": "."} if decimal == "," else {",": ""})}
        size = _floats(self._digits.str.replace_many(changes))
        is_number = self._digits.str.contains(_spelling(decimal))
        return (size * self._signs()).set(~is_number, None).alias(self.text.name)

    @cached_property
    def _has_no_marks(self) -> bool:
        whole = self.text.cast(pl.Int64, strict=False) if self.plain else None
        return whole is not None and whole.null_count() == self.text.null_count()

    def _signs(self) -> pl.Series:
        """1 or -1 for each cell; null where what stands round its digits makes it no number."""
        unit = pl.coalesce("currency", "unit", pl.lit(""))
        units = self._forms.group_by(unit.alias("unit")).agg(pl.sum("count"))
        ranked = units.sort("count", "unit", descending=[True, False])["unit"]
        usual = ranked.first() or ""
        money = ranked.filter(ranked.str.contains(r"\p{Sc}")).to_list()
        # 12% beside 0.3, or 3 kg beside 5 lb, cannot be taken at face value. $12 beside 3 can.
        accepted = [usual, *([""] if usual in money else money[:1] if usual == "" else [])]
        is_single = pl.col("currency").is_null() | pl.col("unit").is_null()
        is_paired = pl.col("open").is_not_null() == pl.col("close").eq_missing(")")
        is_negative = pl.any_horizontal(
            pl.col("sign", "inner_sign").eq_missing("-"), pl.col("close").is_not_null()
        )
        forms = self._forms.filter(is_single, is_paired).select(
            "form",
            sign=pl.when(is_negative).then(-1.0).otherwise(1.0),
            is_usual=unit.is_in(accepted),
            is_bare=unit == "",
        )
        cells = forms[positions_in(self._form, forms["form"].to_list())]
        is_sound = cells["is_usual"] | (cells["is_bare"] & (self._digits == "0"))
        return cells["sign"].set(~is_sound, None)

    @cached_property
    def _form(self) -> pl.Series:
        """What stands round each cell's digits, such as -$0."""
        return self._regular.str.replace(_DIGITS, "0").alias("form")

    @cached_property
    def _forms(self) -> pl.DataFrame:
        """The forms of numbers, taken apart and counted. That is slow, but a column has few."""
        parts = pl.col("form").str.extract_groups(_FORM).struct.unnest()
        return self._form.value_counts().with_columns(parts).drop_nulls("zero")

    @cached_property
    def _digits(self) -> pl.Series:
        """Null where the form is not a number's."""
        is_known = self._form.is_in(self._forms["form"].implode())
        return self._regular.set(~is_known, None).str.extract(_DIGITS, 0)

    @cached_property
    def _regular(self) -> pl.Series:
        if not self.text.str.contains(r"[^\x00-\x7f€£]").any():
            return self.text
        return normalized(self.text.str.replace_many(_TYPOGRAPHIC), "NFKC")


def _floats(text: pl.Series) -> pl.Series:
    return text.cast(pl.Float64, strict=False)


def _all_floats(text: pl.Series, respell: Callable[[pl.Series], pl.Series]) -> pl.Series | None:
    """None unless every cell is a number once respelled. The first few mostly settle it."""
    for cells in (text.head(50), text):
        if (cast := _floats(respell(cells))).null_count() > cells.null_count():
            return None
    return cast

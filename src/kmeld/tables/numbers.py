"""Numbers as people write them: 1,234.5 and 1.234,5, 12%, $40, (40), 3 kg."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from kmeld.options import DecimalMark

MISSING = frozenset(
    {
        "", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n", "?",
        "-", "--", "\u2013", "\u2014", ".", "..", "'-",
        "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
    }
)  # fmt: skip
# These can be real answers in a column of text.
MISSING_NUMBER = MISSING | {"none", "nil", "missing"}

_PARTS = (
    r"^(?<open>\()?(?<sign>[+-])?\s?(?<currency>[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY)?\s?"
    r"(?<inner_sign>-)?(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9.])?(?:[eE][+-]?[0-9]+)?)"
    r"\s?(?<unit>[%\p{Sc}]|[\p{L}°][\p{L}/]{0,5})?(?<close>[-)])?$"
)
_LOOKS_LIKE = re.compile(
    r"\(?[+\-\u2212]?\s?(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY)?\s?-?[.,]?\d[\d.,'\u2019\s]*"
    r"(?:[eE][+-]?\d+)?(?:[%$€£¥₹]| [^\W\d]{1,4}|(?<= )[^\W\d]{1,4})?[-)]?"
)
_TWO_WAYS = r"^[+-]?(?:[0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})$"


def looks_like_number(cell: str) -> bool:
    """A quick guess about one cell, for telling a header from a row."""
    return _LOOKS_LIKE.fullmatch(cell.strip()) is not None


def _spelling(decimal: DecimalMark) -> str:
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    # Indian numbers are grouped as 12,34,567.
    whole = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*(?:[{group}' ][0-9]{{3}})+)"
    return rf"^{whole}(?:{mark}[0-9]*)?(?:[eE][+-]?[0-9]+)?$"


@dataclass(frozen=True, eq=False)
class Spelled:
    """A column of text that may be numbers, and how it reads under each decimal mark."""

    text: pl.Series
    plain: dict[DecimalMark, pl.Series]
    """The reading under a mark, if that took no more than a cast."""

    @classmethod
    def of(cls, text: pl.Series, cast: pl.Series) -> Spelled | None:
        """None if the column is mostly words. `cast` is `text` as floats, null where that fails."""
        if cast.null_count() == text.null_count():
            return cls(text, {".": cast})
        text = text.str.strip_chars()
        odd = text.filter(cast.is_null()).drop_nulls().unique()
        markers = odd.filter(odd.str.to_lowercase().is_in(sorted(MISSING_NUMBER)))
        text = text.set(text.is_in(markers.implode()).fill_null(False), None)
        short = text.str.len_bytes() <= 40
        if 2 * text.filter(short).str.contains(r"\d").sum() < max(text.count(), 1):
            return None
        if (cast := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
            return cls(text, {".": cast})
        if not text.str.contains(".", literal=True).any():
            cast = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if cast.null_count() == text.null_count():
                return cls(text, {",": cast})
        return cls(text, {})

    @cached_property
    def witness(self) -> DecimalMark | None:
        """The decimal mark that the column's own cells show, if they show one."""
        for mark in self.plain:
            first = [cell for cell in self.text.head(50).to_list() if cell and mark in cell]
            if not all(re.match(_TWO_WAYS, cell) for cell in first):
                return mark
            marked = self.text.filter(self.text.str.contains(mark, literal=True))
            return None if marked.str.contains(_TWO_WAYS).all() else mark
        points, commas = (
            self._parts["digits"].str.contains(_spelling(m)).sum() for m in (".", ",")
        )
        if points == commas and self._parts["currency"].is_in(["$", "£"]).any():
            return "."
        return None if points == commas else "." if points > commas else ","

    @cached_property
    def two_ways(self) -> int | None:
        """With no witness, the first row whose value depends on the mark."""
        digits = self.text if self.plain else self._parts["digits"]
        rows = digits.str.contains(r"^[+-]?[0-9]+[.,][0-9]{3}$").arg_true()
        return rows[0] if len(rows) else None

    def read(self, decimal: DecimalMark) -> pl.Series:
        """The numbers, null where a cell is missing or is not one."""
        if decimal in self.plain:
            return self.plain[decimal]
        if "." in self.plain and not self.text.str.contains(".", literal=True).any():
            return self.plain["."]
        digits = pl.col("digits")
        bare = digits.str.replace_all(f"[' {'.' if decimal == ',' else ','}]", "")
        size = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        is_negative = pl.any_horizontal(
            pl.col("sign", "inner_sign").eq_missing("-"), pl.col("close").is_not_null()
        )
        is_paired = pl.col("open").is_not_null() == pl.col("close").eq_missing(")")
        number = pl.when(is_negative).then(-size).otherwise(size)
        is_number = digits.str.contains(_spelling(decimal)) & is_paired & self._has_usual_unit()
        return self._parts.select(pl.when(is_number).then(number).alias(self.text.name)).to_series()

    def _has_usual_unit(self) -> pl.Expr:
        """12% beside 0.3, or 3 kg beside 5 lb, cannot be taken at face value."""
        unit = pl.coalesce("currency", "unit", pl.lit(""))
        is_money = unit.str.contains(r"\p{Sc}")
        usual = unit.filter(pl.col("digits").is_not_null()).mode().sort().first()
        money = unit.filter(is_money).mode().sort().first()
        is_bare = (unit == "") & (usual.str.contains(r"\p{Sc}") | (pl.col("digits") == "0"))
        is_single = pl.col("currency").is_null() | pl.col("unit").is_null()
        return is_single & ((unit == usual) | is_bare | ((usual == "") & unit.eq_missing(money)))

    @cached_property
    def _parts(self) -> pl.DataFrame:
        text = self.text.str.normalize("NFKC").str.replace_many(
            ["\u2212", "\u2013", "\u2019"], ["-", "-", "'"]
        )
        return text.str.extract_groups(_PARTS).struct.unnest()

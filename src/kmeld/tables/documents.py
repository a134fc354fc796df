"""Documents as rows of weighted terms."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kmeld.arrays import Matrix
from kmeld.options import Weighting
from kmeld.tables.encoders import Encoded, count_matrix, entries
from kmeld.tables.series import in_threads, normalized, positions_in
from kmeld.tables.table import Table

MOST_TERMS = 100_000
_PIECE_BYTES = 1 << 20

_MARKUP = r"(?is)<script\b.*?</script>|<style\b.*?</style>|<!--.*?-->|</?[a-z][^<>]*>"
# Feeds often lose an entity's ampersand: "it #39;s".
_BROKEN_ENTITY = r"#\d+;|\b(?:quot|amp|nbsp|lt|gt);"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}--[{_UNSPACED}]]{{2,}}"


@dataclass(frozen=True)
class Terms:
    """A document's terms, weighted, in a row of unit length."""

    columns: Sequence[str]
    weighting: Weighting
    terms: Sequence[str]
    idf: Sequence[float]

    @classmethod
    def fit(
        cls, table: Table, columns: Sequence[str], weighting: Weighting, keep_common: bool = False
    ) -> Terms:
        """Choose the terms. Those in over half of the documents go, unless `keep_common`."""
        documents = joined(table, columns)
        n, term, count = documents.count(), pl.col("term"), pl.col("count")
        rows, words = entries(tokens(documents))
        every = words.unique().alias("term")
        uses = count_matrix(rows, positions_in(words, every), (len(documents), len(every)))
        counts = every.to_frame().with_row_index()
        counts = counts.with_columns(count=np.bincount(uses.indices, minlength=len(every)))
        is_word = term.str.contains(r"\p{L}") & ~term.is_in(stop_words())
        kept = counts.filter(is_word, count.is_between(2, max(n - 1, 2)))
        rarer = kept.filter(count <= n // 2)

        def reach(terms: pl.DataFrame) -> int:
            """The documents that have any of these terms."""
            return int(
                np.count_nonzero(
                    uses @ np.bincount(terms["index"].to_numpy(), minlength=len(every))
                )
            )

        # In a few documents, or short ones on one large topic, the common terms are the topic.
        if not keep_common and n >= 20 and len(kept) and reach(rarer) >= 0.9 * reach(kept):
            kept = rarer
        kept = kept.sort(count, term, descending=[True, False]).head(MOST_TERMS).sort(term)
        # Without the 1 that scikit-learn adds, which lets common words blur the topics.
        idf = np.log((1 + n) / kept["count"].to_numpy())
        return cls(list(columns), weighting, kept["term"].to_list(), idf.tolist())

    @property
    def features(self) -> Sequence[str]:
        return self.terms

    def encode(self, table: Table) -> Encoded:
        owners, words = entries(tokens(joined(table, self.columns)))
        matrix = count_matrix(
            owners, positions_in(words, self.terms), (len(table), len(self.terms))
        )
        weights = matrix.data.astype(np.float64)
        if self.weighting == "binary":
            weights[:] = 1
        elif self.weighting == "tfidf":
            weights = (1 + np.log(weights)) * np.asarray(self.idf)[matrix.indices]
        terms_in_row = np.diff(matrix.indptr)
        rows = np.repeat(np.arange(len(table)), terms_in_row)
        matrix.data = weights / np.sqrt(np.bincount(rows, weights**2))[rows]
        return Encoded(matrix, terms_in_row > 0)

    def originals(self, table: Table) -> Matrix:
        return self.encode(table).matrix


def stop_words() -> list[str]:
    """A copy of scikit-learn's list, since importing that takes a second."""
    lines = Path(__file__).with_name("stop_words.txt").read_text("ascii").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def joined(table: Table, columns: Sequence[str]) -> pl.Series:
    """Each row's document: its cells in these columns, such as a title and a body."""
    parts = pl.DataFrame([table.labels(name) for name in columns])
    whole = pl.concat_str(pl.all(), separator="\n", ignore_nulls=True).replace("", None)
    return parts.select(whole).to_series()


def plain(documents: pl.Series) -> pl.Series:
    """The text without its HTML."""
    if len(escaped := documents.str.contains(r"&#?\w+;").arg_true()):
        documents = documents.clone().scatter(escaped, list(map(html.unescape, documents[escaped])))
    return documents.str.replace_all(f"{_MARKUP}|{_BROKEN_ENTITY}", " ")


def tokens(documents: pl.Series) -> pl.Series:
    """Each document's words; for scripts with no spaces, each pair of neighbouring characters."""
    size = int(documents.str.len_bytes().sum())
    step = max(1, len(documents) * _PIECE_BYTES // max(size, 1))
    pieces = [documents.slice(first, step) for first in range(0, len(documents) or 1, step)]
    return pl.concat(in_threads(_tokens, pieces, size // 10))


def _tokens(documents: pl.Series) -> pl.Series:
    text = normalized(plain(documents), "NFKC").str.to_lowercase()
    words = text.str.extract_all(_WORD)
    if not text.str.contains(f"[{_UNSPACED}]").any():
        return words
    pair = f"[{_UNSPACED}]{{2}}"
    shifted = text.str.replace_all(f"[{_UNSPACED}]([{_UNSPACED}]*)", "$1")
    return words.list.concat([text.str.extract_all(pair), shifted.str.extract_all(pair)])

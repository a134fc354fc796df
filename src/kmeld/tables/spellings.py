"""Items and categories typed in several ways: milk, Milk, MILK and milk. are one thing."""

import re
from collections.abc import Sequence

import polars as pl

from kmeld.tables.notes import CountingNote
from kmeld.tables.series import positions_in
from kmeld.tables.wording import quoted

_NAMED_IN_NOTE = 1000
_LAST_STOP = re.compile(r"(?<=\w)\.$")


def distinct_things(counts: pl.DataFrame, baskets: pl.Series | None = None) -> list[str]:
    """The commonest spelling of each `level`, in order, save where the spellings differ on purpose.

    They do in codes such as xQ7b, in categories such as AA and Aa, and when they share a basket.
    """
    names = counts["level"]
    if (keys := _key(names)).n_unique() == len(names):
        return names.sort().to_list()
    levels = counts.with_columns(key=keys).sort("count", "level", descending=[True, False])
    twins = levels.filter(pl.col("key").is_duplicated())
    are_codes = 10 * names.str.contains(r"\p{Ll}\d*\p{Lu}").sum() > len(names)
    are_letters = baskets is None and (twins["level"].str.len_chars() <= 2).all()
    if are_codes or are_letters:
        return names.sort().to_list()
    is_kept = pl.col("key").is_first_distinct()
    if baskets is not None:
        held = baskets.to_frame("level").with_row_index().explode("level").join(twins, on="level")
        together = held.unique(["index", "level"]).filter(pl.len().over("index", "key") > 1)
        is_kept |= pl.col("key").is_in(together["key"].implode())
    return levels.filter(is_kept)["level"].sort().to_list()


def respelled(
    names: pl.Series, known: Sequence[str], noun: str, column: str
) -> tuple[pl.Series, tuple[str, ...]]:
    """Each name's position among `known`, as it is or else in another spelling; and notes."""
    positions = positions_in(names, known)
    if positions.null_count() == names.null_count():
        return positions, ()
    others = names.filter(positions.is_null()).drop_nulls().alias("name").to_frame()
    spelled = pl.DataFrame({"known": known}, {"known": pl.String})
    spelled = spelled.with_columns(key=_key(spelled["known"])).unique("key", keep="none")
    others = others.group_by("name", maintain_order=True).len()
    others = others.with_columns(key=_key(others["name"]))
    others = others.join(spelled, on="key", how="left", maintain_order="left")
    matched, unseen = others.drop_nulls("known"), others.filter(pl.col("known").is_null())
    notes, start = [], f'Column "{column}": '
    if len(matched):
        positions = positions_in(names.replace(matched["name"], matched["known"]), known)
        pairs = matched.select("name", "known").head(_NAMED_IN_NOTE).rows()
        shown = [f"{quoted(name)} as {quoted(usual)}" for name, usual in pairs]
        wording = f"{start}counted ", " under the usual spelling (", ")."
        notes.append(CountingNote(wording, int(matched["len"].sum()), noun, shown))
    if len(unseen):
        wording = f"{start}passed over ", " that the model has not seen (", ")."
        notes.append(
            CountingNote(wording, int(unseen["len"].sum()), noun, unseen["name"].to_list())
        )
    return positions, tuple(notes)


def _key(names: pl.Series) -> pl.Series:
    keys = (_LAST_STOP.sub("", " ".join(name.lower().split())) for name in names.to_list())
    return pl.Series(list(keys), dtype=pl.String)

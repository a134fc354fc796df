"""Notes for the user, and how those from many blocks of rows become one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from kmeld.tables.wording import counted, listed

_MOST_NAMES = 1000


class CountingNote(str):
    """Three pieces of wording, with a count and then some names between them."""

    wording: tuple[str, str, str]
    number: int
    noun: str
    names: Sequence[str]

    def __new__(
        cls, wording: tuple[str, str, str], number: int, noun: str, names: Sequence[str] = ()
    ) -> CountingNote:
        before, between, after = wording
        text = before + counted(number, noun) + between + (listed(names) if names else "") + after
        note = super().__new__(cls, text)
        note.wording, note.number, note.noun, note.names = wording, number, noun, names
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return CountingNote, (self.wording, self.number, self.noun, self.names)


def merged(notes: Iterable[str]) -> tuple[str, ...]:
    """Counts add up. Of like notes about cells of one column, the first stands."""
    kept: dict[object, str] = {}
    for note in notes:
        if not isinstance(note, CountingNote):
            kept.setdefault(note.partition(' in column "')[2] or note, note)
        elif isinstance(first := kept.get(key := note.wording[:2]), CountingNote):
            names = list(dict.fromkeys([*first.names, *note.names]))[:_MOST_NAMES]
            kept[key] = CountingNote(first.wording, first.number + note.number, note.noun, names)
        else:
            kept[key] = note
    return tuple(kept.values())

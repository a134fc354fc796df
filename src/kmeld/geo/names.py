"""A user's list of codes and the names that they stand for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kmeld.errors import InputError
from kmeld.geo.atlas import Atlas
from kmeld.geo.keys import fold

_SEPARATORS = (re.compile(r"\s*[\t,;=:|]\s*"), re.compile(r"\s+"))


@dataclass(frozen=True)
class NameList:
    """Lines of a code, then a name, among headings and blank lines.

    `Prince Edward Island` has the form of a code and a name too. So a line counts only where it
    starts with a code that the data uses.
    """

    file: str
    text: str

    def names_of(self, keys: Iterable[str]) -> dict[str, str]:
        """The name that the list gives to each key it has, by folded key."""
        wanted = {fold(key) for key in keys}
        names: dict[str, str] = {}
        for number, line in self._lines():
            for separator in _SEPARATORS:
                code, *rest = (part.strip('" ') for part in separator.split(line, maxsplit=1))
                if rest and rest[0] and fold(code) in wanted:
                    name = names.setdefault(fold(code), rest[0])
                    if fold(name) != fold(rest[0]):
                        raise InputError(
                            f'{self.file}, line {number}: "{code}" is "{rest[0]}" here, but '
                            f'"{name}" earlier. Remove one of the two lines.'
                        )
                    break
        return names

    def lines_without_code(self, atlas: Atlas) -> list[tuple[int, str]]:
        return [(number, line) for number, line in self._lines() if atlas.find(line) is not None]

    def _lines(self) -> Iterator[tuple[int, str]]:
        for number, padded in enumerate(self.text.splitlines(), start=1):
            line = padded.strip(" \t,;\xa0")
            if line and not line.endswith(":") and not line.startswith("#"):
                yield number, line

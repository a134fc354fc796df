"""A user's list of codes and the names that they stand for."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from kmeld.errors import InputError
from kmeld.geo.atlas import Atlas
from kmeld.geo.keys import fold

_SEPARATORS = "\t;|=:,"
_HEADER_WORDS = {"name", "label", "place", "region", "state", "country"}


@dataclass(frozen=True)
class NameList:
    """Lines with a code and a name, among headings and blank lines.

    `Prince Edward Island` has the form of a code and a name too. So a line counts only where it
    has a code that the data uses.
    """

    file: str
    text: str

    def names_of(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """By folded key, the cells that may be its name, the likeliest first."""
        wanted = {fold(key) for key in keys}
        entries = [
            (number, position, cells)
            for number, cells in self._readings
            for position, cell in enumerate(cells)
            if fold(cell) in wanted
        ]
        positions = Counter(position for _, position, _ in entries)
        column = min(positions, key=lambda position: (-positions[position], position), default=0)
        names: dict[str, list[str]] = {}
        lines: dict[str, int] = {}
        for number, position, cells in entries:
            code, others = cells[position], _other_cells(cells, position)
            if position != column or not others or _HEADER_WORDS & {*map(str.lower, others)}:
                continue  # In the header `id,name`, id is not Idaho.
            known = names.setdefault(fold(code), others)
            if lines.setdefault(fold(code), number) != number and fold(known[0]) != fold(others[0]):
                raise InputError(
                    f'{self.file}, line {number}: "{code}" is "{others[0]}" here, but '
                    f'"{known[0]}" earlier. Remove one of the two lines.'
                )
        return names

    def lines_without_code(self, atlas: Atlas) -> list[tuple[int, str]]:
        bare = ((number, line.strip(_SEPARATORS + ' "')) for number, line in self._lines)
        return [(number, line) for number, line in bare if atlas.find(line) is not None]

    @cached_property
    def _readings(self) -> list[tuple[int, list[str]]]:
        """Each line as cells of a table, and as a word and the rest: `kr Korea, Rep.`"""
        readings = []
        for number, line in self._lines:
            if separator := next((mark for mark in _SEPARATORS if mark in line), None):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                readings.append((number, [cell.strip() for cell in cells]))
            words = line.split(maxsplit=1)
            if separator is None or (separator not in words[0] and words[-1][0] != separator):
                readings.append((number, words))
        return readings

    @cached_property
    def _lines(self) -> list[tuple[int, str]]:
        lines = enumerate((line.strip()[:1000] for line in self.text.splitlines()), start=1)
        return [(n, line) for n, line in lines if line and line[-1] != ":" and line[0] != "#"]


def _other_cells(cells: list[str], position: int) -> list[str]:
    """Those after the code, together for an unquoted comma and then singly; then those before."""
    after, before = list(filter(None, cells[position + 1 :])), list(filter(None, cells[:position]))
    others = [", ".join(after)] * (len(after) > 1) + after + before[::-1]
    return [cell for cell in others if not cell.isdigit()] or others

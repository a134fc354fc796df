"""Pieces of the sentences in notes and errors."""

import shlex
from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(cell: object, most: int = 40) -> str:
    """A cell, short and on one line."""
    text = " ".join(str(cell).split())
    return f'"{text[:most]}..."' if len(text) > most else f'"{text}"'


def option(flag: str, column: str) -> str:
    """An option that is safe to paste into a shell."""
    return f"{flag} {shlex.quote(column)}"

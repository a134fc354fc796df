"""Everything a user can say about an analysis. Cheap to import."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Literal, get_args

from kmeld.engine.settings import (
    Algorithm,
    Effort,
    MetricName,
    Settings,
    StartKind,
    check_count,
)
from kmeld.errors import InputError

Scale = Literal["auto", "standard", "none"]
Format = Literal["table", "baskets", "named-baskets", "unnamed-baskets"]
Weighting = Literal["tfidf", "tf", "binary"]
DecimalMark = Literal[".", ","]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_HEADER_WORDS = {
    "auto": None,
    "yes": True,
    "true": True,
    "no": False,
    "false": False,
    "none": False,
}


@dataclass(frozen=True)
class Options:
    """The options of `kmeld cluster`, under their Python names. None means "work it out"."""

    k: int | Literal["auto"] = "auto"
    k_max: int | None = None

    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    truth: str | None = None
    weight: str | None = None
    scale: Scale = "auto"
    text: tuple[str, ...] = ()
    weighting: Weighting = "tfidf"

    format: Format | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    header: bool | int | None = None
    """Whether there is a header, or the number of its line."""

    metric: MetricName | None = None
    """Cosine for documents and Euclidean for all else, unless given."""
    effort: Effort = "balanced"
    algorithm: Algorithm = "auto"
    init: StartKind = "k-means++"
    n_init: int | Literal["auto"] = "auto"
    max_iter: int = 1000
    size_min: int | None = None
    size_max: int | None = None
    seed: int = 0

    place: str | None = None
    names: str | PathLike[str] | None = None
    map: str | PathLike[str] | None = None
    swap: tuple[tuple[str, str], ...] = ()

    memory: int | None = None
    """The most bytes that the process may take."""
    scheduler: str | None = None

    @classmethod
    def of(cls, **given: Any) -> Options:
        """Options from keywords as users type them: "A,B" for a list, "3" for a number."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - set(known):
            raise InputError(f"There is no option {name!r}. The options are: {', '.join(known)}.")
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & {"k", "n_init", "header"}:
            if isinstance(given[name], str) and given[name].isdecimal():
                given[name] = int(given[name])
        for name in given.keys() & {"columns", "ignore", "text"}:
            given[name] = _names(given[name])
        for name in given.keys() & {"truth", "weight", "place"}:
            given[name] = str(given[name])
        if isinstance(given.get("header"), str):
            given["header"] = _HEADER_WORDS.get(given["header"].lower(), given["header"])
        if "separator" in given:
            given["separator"] = _SEPARATOR_NAMES.get(given["separator"], given["separator"])
        if "swap" in given:
            given["swap"] = _pairs(given["swap"])
        if "memory" in given:
            given["memory"] = _bytes(given["memory"])
        return cls(**given)

    def __post_init__(self) -> None:
        if self.k != "auto":
            check_count("k", self.k)
        if self.k_max is not None:
            check_count("k_max", self.k_max, least=2)
        choices = {"scale": Scale, "weighting": Weighting, "format": Format, "decimal": DecimalMark}
        for name, kind in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                allowed = " or ".join(map(repr, get_args(kind)))
                raise InputError(f"{name} must be {allowed}, not {value!r}.")
        if not isinstance(self.header, int | None) or (self.header or 0) < 0:
            raise InputError(f"header must be yes, no or a line number, not {self.header!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(
                f"separator must be one ASCII character, tab or space, not {self.separator!r}."
            )
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except LookupError:
                raise InputError(
                    f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16."
                ) from None
        self.settings()  # fails now, not after a long read

    def settings(self, default_metric: MetricName = "euclidean") -> Settings:
        """What these options ask of the engine."""
        return Settings.read_from(self, metric=self.metric or default_metric)


def _bytes(size: object) -> int:
    """From "500MB", "1.5 GiB" or a number of bytes."""
    parts = re.fullmatch(r"(\d+\.?\d*)\s*(?:([kmgt])(i)?)?b?", str(size).strip().lower())
    if parts is not None:
        unit = (1024 if parts[3] else 1000) ** " kmgt".index(parts[2] or " ")
        if (count := int(float(parts[1]) * unit)) >= 1000:
            return count
    raise InputError(f"memory must be a size with its unit, such as 500MB or 2GB, not {size!r}.")


def _names(given: str | Iterable[object]) -> tuple[str, ...]:
    # "A,B" is split only when the columns are known, since a name may itself hold a comma.
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _pairs(given: str | Iterable[Any]) -> tuple[tuple[str, str], ...]:
    """Pairs from "a,b", ("a", "b"), or a list of either."""
    entries: list[Any] = [given] if isinstance(given, str) else list(given)
    if len(entries) == 2 and all(isinstance(e, str) and "," not in e for e in entries):
        entries = [entries]
    pairs = []
    for entry in entries:
        parts = entry.split(",") if isinstance(entry, str) else entry
        if len(parts) != 2:
            raise InputError(f"swap takes two places, as in ab,al, not {entry!r}.")
        pairs.append((str(parts[0]).strip(), str(parts[1]).strip()))
    return tuple(pairs)

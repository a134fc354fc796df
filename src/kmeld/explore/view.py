"""What a page asks to see. Each request says all of it, so their order does not matter."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from kmeld.engine.settings import MetricName, Settings, StartKind, check_count
from kmeld.errors import InputError
from kmeld.options import Options

MOST_CLUSTERS = 100


class Setup(NamedTuple):
    """The options that a page can change and that need the data prepared anew."""

    metric: MetricName | None
    columns: tuple[str, ...]
    truth: str | None
    size_min: int | None
    size_max: int | None

    @classmethod
    def of(cls, options: Options) -> Setup:
        return cls(*(getattr(options, name) for name in cls._fields))

    def applied_to(self, options: Options) -> Options:
        ignore = options.ignore if self.columns == options.columns else ()
        return replace(options, ignore=ignore, **self._asdict())


class Start(NamedTuple):
    kind: StartKind
    seed: int


@dataclass(frozen=True)
class View:
    source: str
    setup: Setup | None = None  # None: as the command line said
    k: int | None = None  # None: as the command line said, or chosen
    start: Start | None = None  # None: the best clustering, not a run from a start
    position: int = 0  # steps taken from the start
    improved: bool = False
    swaps: tuple[int, ...] = ()  # which of the suspected swaps to correct
    axes: tuple[str, ...] | None = None  # two features, or () for the projection; None: either

    @classmethod
    def parse(cls, given: Any) -> View:
        try:
            setup, start, axes = given.get("setup"), given.get("start"), given.get("axes")
            return cls(
                str(given["source"]),
                setup and Setup(**setup | {"columns": tuple(map(str, setup["columns"]))}),
                given.get("k"),
                start and Start(**start),
                given.get("position", 0),
                bool(given.get("improved")),
                tuple(given.get("swaps", ())),
                None if axes is None else tuple(map(str, axes)),
            )
        except (AttributeError, KeyError, TypeError):
            raise InputError("The request does not say what to show. Reload the page.") from None

    def __post_init__(self) -> None:
        check_count("position", self.position, least=0)
        if self.k is not None:
            check_drawable(self.k)
        if self.start is not None:
            Settings(init=str(self.start.kind), seed=self.start.seed)  # type: ignore[arg-type]


def check_drawable(k: int) -> None:
    check_count("k", k)
    if k > MOST_CLUSTERS:
        raise InputError(
            f"The explorer draws up to {MOST_CLUSTERS} clusters, not {k:,}. "
            "Ask for fewer, or use `kmeld cluster`."
        )

"""What a caller can ask of the engine. Cheap to import."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, get_args

from kmeld.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable

    from kmeld.arrays import Float64Array

MetricName = Literal["euclidean", "cosine", "pearson", "manhattan"]
Effort = Literal["fast", "balanced", "best"]
StartKind = Literal["k-means++", "random", "uniform"]
Algorithm = Literal["auto", "lloyd", "elkan"]


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, less the number of clusters."""

    metric: MetricName = "euclidean"
    effort: Effort = "balanced"
    init: StartKind | Float64Array | Callable[[], Float64Array] = "k-means++"
    n_init: int | Literal["auto"] = "auto"
    algorithm: Algorithm = "auto"
    max_iter: int = 1000
    tol: float = 0.0
    size_min: int | None = None
    size_max: int | None = None
    n_threads: int | None = None
    seed: int = 0

    @classmethod
    def read_from(cls, source: object, **instead: Any) -> Settings:
        """From the attributes that have these names. Any that are missing keep their defaults."""
        names = cls.__dataclass_fields__
        found = {name: getattr(source, name) for name in names if hasattr(source, name)}
        return cls(**found | instead)

    def __post_init__(self) -> None:
        _check_choice("metric", self.metric, get_args(MetricName))
        _check_choice("effort", self.effort, get_args(Effort))
        _check_choice("algorithm", self.algorithm, get_args(Algorithm))
        if isinstance(self.init, str):
            _check_choice("init", self.init, get_args(StartKind))
        if self.n_init != "auto":
            check_count("n_init", self.n_init)
        check_count("max_iter", self.max_iter)
        check_count("seed", self.seed, least=0)
        for name, least in (("size_min", 0), ("size_max", 1), ("n_threads", 1)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if not isinstance(self.tol, (float, Real)) or not float(self.tol) >= 0:
            raise InputError(f"tol must be a number, 0 or more, not {self.tol!r}.")

    @property
    def has_given_start(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    @property
    def is_textbook(self) -> bool:
        """Whether Lloyd's iteration from each start is all that is asked for, with no search."""
        return self.has_given_start or self.n_init != "auto" or self.algorithm != "auto"

    @property
    def limits_sizes(self) -> bool:
        return self.size_min is not None or self.size_max is not None

    def without_limits(self) -> Settings:
        return replace(self, size_min=None, size_max=None)


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

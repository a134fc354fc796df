"""k-means that shows you what it found."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kmeld.errors import InputError

if TYPE_CHECKING:
    from kmeld.api import Result, cluster, load
    from kmeld.estimator import KMeans

__version__ = "0.3.0"
__all__ = ["InputError", "KMeans", "Result", "cluster", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `kmeld --help` waits for neither scikit-learn nor Numba.
    if name not in __all__:
        raise AttributeError(f"module 'kmeld' has no attribute {name!r}")
    return getattr(import_module("kmeld.estimator" if name == "KMeans" else "kmeld.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

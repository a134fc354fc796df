"""Every file here defines `PART`, and is known on the command line by its name."""

from importlib import import_module
from pkgutil import iter_modules

from benchmarks.jobs import Part

_NAMES = sorted((module.name for module in iter_modules(__path__)), key=lambda n: (len(n) > 1, n))
PARTS: dict[str, Part] = {name: import_module(f"{__name__}.{name}").PART for name in _NAMES}

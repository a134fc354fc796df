"""The styles and scripts of a page, in forms that can sit inside one file."""

import os
import re
from base64 import b64encode
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

STATIC = Path(__file__).parent / "static"
_SIBLING_IMPORT = re.compile(r'((?:from|import) ")\./([\w-]+\.js)"')


def static_text(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


@cache
def vega_bundle() -> str:
    """A script that defines `vegaEmbed`. Bundling takes seconds, so it is kept on disk."""
    kept = user_cache_path("kmeld") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")

    import vl_convert

    bundle: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_text(bundle, encoding="utf-8")
        partial.replace(kept)
    return bundle


def import_map(entries: list[str]) -> dict[str, dict[str, str]]:
    """These modules and all they import, as `kmeld/NAME`, each held in a data: address."""
    imports: dict[str, str] = {}
    waiting = list(entries)
    while waiting:
        name = waiting.pop()
        if f"kmeld/{name}" not in imports:
            source = static_text(name)
            waiting += [sibling for _, sibling in _SIBLING_IMPORT.findall(source)]
            # A data: address has no folder for "./" to start from.
            source = _SIBLING_IMPORT.sub(r'\1kmeld/\2"', source)
            encoded = b64encode(source.encode()).decode()
            imports[f"kmeld/{name}"] = f"data:text/javascript;base64,{encoded}"
    return {"imports": imports}

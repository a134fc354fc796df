"""The folder that keeps workloads, reference answers and figures between runs."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

FOLDER = Path(os.environ.get("KMELD_BENCH_CACHE") or platformdirs.user_cache_dir("kmeld-bench"))


def store(name: str, write: Callable[[Path], object]) -> Path:
    """Write a file whole or not at all, so that an interrupted run leaves nothing broken."""
    path = FOLDER / name
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_stem(f"{path.stem}-draft{os.getpid()}")
    write(draft)
    return draft.replace(path)


def cached(name: str, write: Callable[[Path], object]) -> Path:
    path = FOLDER / name
    return path if path.exists() else store(name, write)

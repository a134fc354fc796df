"""Every Numba option, in one place."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import platformdirs
from numba.core import event
from numba.extending import intrinsic, overload

from kmeld.kernels.pipeline import KernelCompiler, PartCompiler, QuickCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def target_has(feature: str) -> bool:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    return f"+{feature}" in features.split(",")


# The variable lets tests run either width on any processor.
LANES = {"8": 8, "16": 16}.get(os.getenv("KMELD_LANES", ""), 16 if target_has("avx512bw") else 8)
"""float32 values in a vector. LLVM splits a vector where registers are narrower."""


@cache
def _fingerprint(module: str) -> str:
    """Of a file of kernels and those that it imports: Numba alone misses edits to the latter."""
    source = Path(__file__).with_name(f"{module}.py").read_bytes()
    imported = re.findall(rb"^from kmeld\.kernels\.(\w+) import", source, re.MULTILINE)
    fingerprints = "".join(_fingerprint(name.decode()) for name in imported)
    return hashlib.sha256(source + fingerprints.encode()).hexdigest()[:16]


@cache
def _cache_folder(module: str) -> str | None:
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("kmeld"))
    folder = root / "kernels" / f"{module}-{_fingerprint(module)}-{LANES}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"Fails on a full disk.")
    except OSError:
        return None
    return str(folder)


def keeps_compiled() -> bool:
    """Whether there is a folder in which compiled kernels can be kept for later runs."""
    return _cache_folder("compiler") is not None


def kernel(function: Function) -> Function:
    """Compile on first call from Python, and keep the result on disk where that is possible."""
    dispatcher = numba.njit(**_OPTIONS, pipeline_class=KernelCompiler)(function)
    if folder := _cache_folder(function.__module__.rpartition(".")[2]):
        configured, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            dispatcher._cache = QuickCache(function)
        finally:
            numba.config.CACHE_DIR = configured
    return cast(Function, dispatcher)


def typed_once(function: Function) -> Function:
    """A kernel whose arguments' types all follow from the class of the first.

    Working out the types of a run's state takes longer than a step on a small table.
    """
    dispatcher: Any = kernel(function)
    compiled: dict[type, Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if (kind := type(arguments[0])) not in compiled:
            compiled[kind] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return compiled[kind](*arguments)

    return cast(Function, call)


def routine(function: Function) -> Function:
    """A part of a kernel, which Python cannot call."""
    return _chosen_by_types(function, lambda *_: function)


def inline(function: Function) -> Function:
    """A part of a kernel that is called for each row, and so must cost no call."""
    return _chosen_by_types(function, lambda *_: function, forceinline=True)


def by_layout(dense: Function, sparse: Callable[..., Any]) -> Function:
    """An inline part that has a form for each kind of rows, its first argument."""

    def either(*arguments: Any) -> Any:
        raise NotImplementedError("Only kernels can call this.")

    def choose(rows: Any, *_: Any) -> Callable[..., Any]:
        return sparse if "columns" in rows.fields else dense

    return _chosen_by_types(cast(Function, either), choose, forceinline=True)


def _chosen_by_types(name: Function, choose: Callable[..., Any], **options: bool) -> Function:
    part = {"pipeline_class": PartCompiler, "no_cpython_wrapper": True}
    overload(name, jit_options=_OPTIONS | part | options, strict=False)(choose)
    return name


index: Callable[[Any], int] = numba.int64
"""Widens a constant or an int32, so that the routine which takes it is compiled only once."""


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A few lines of LLVM. `definition` maps argument types to a signature and an emitter."""
    return cast(Callable[..., Any], intrinsic(definition))


def on_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once if a kernel has to be compiled, which takes some seconds."""
    announce_once = cache(announce)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            announce_once()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())

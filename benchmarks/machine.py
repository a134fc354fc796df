"""The host, and the environment that shows each contender at its best on it."""

import os
import platform
from pathlib import Path

import psutil
from numpy._core._multiarray_umath import __cpu_features__ as FEATURES

AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt,+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "AVX2",
    "FAISS_SIMD_LEVEL": "AVX2",
}
HANDICAPS = {
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "PYTHONDONTWRITEBYTECODE",
}


def vector_set() -> str | None:
    return "AVX-512" if FEATURES.get("AVX512_SKX") else "AVX2" if FEATURES.get("AVX2") else None


def best_blas_kernel() -> dict[str, str]:
    """For an OpenBLAS too old to know this chip, which would fall back to a slow kernel."""
    kernel = {"AVX-512": "SkylakeX", "AVX2": "Haswell"}.get(vector_set() or "")
    return {"OPENBLAS_CORETYPE": kernel} if kernel else {}


def environment(own: dict[str, str], avx2: bool) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    return inherited | own | (AVX2_ONLY if avx2 else {})


def describe() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return (
        f"{next(names, platform.processor())}, {os.cpu_count()} logical cores, "
        f"{vector_set() or platform.machine()}, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"Python {platform.python_version()}"
    )

"""Part A on shapes that nobody tuned for, drawn afresh unless --seed repeats a draw."""

import math
import shutil
from functools import partial
from typing import get_args

import numpy as np

from benchmarks import cache, datasets
from benchmarks.contenders import same_start
from benchmarks.jobs import Job, Options, Part, Verdict
from benchmarks.judging import faster_and_same, geometric_mean
from benchmarks.workload import SameStart

MAX_ITER = 20
SPARSE_SHARE = 0.25
# So that a shape's slowest step, the NumPy reference, takes seconds and not minutes.
MOST_CELLS = 8e7
MOST_DISTANCES = 1e8
MOST_PRODUCTS = 5e9


def _log_uniform(random: np.random.Generator, low: int, high: int) -> int:
    return round(math.exp(random.uniform(math.log(low), math.log(high))))


def draw(seed: int, index: int) -> tuple[str, SameStart]:
    random = np.random.default_rng([seed, index])
    is_sparse = random.random() < SPARSE_SHARE
    while True:
        n = _log_uniform(random, 100, 5_000_000)
        d = _log_uniform(random, 50 if is_sparse else 1, 1536)
        k = _log_uniform(random, 2, 4096)
        if k <= n / 4 and n * d <= MOST_CELLS and n * k <= min(MOST_DISTANCES, MOST_PRODUCTS / d):
            break
    structure = str(random.choice(get_args(datasets.Structure)))
    dtype = str(random.choice(["float32", "float64"]))
    groups = _log_uniform(random, max(1, k // 2), 2 * k)
    rows = datasets.sparse_rows if is_sparse else datasets.dense_rows
    build = partial(rows, structure, n, d, groups, int(random.integers(2**32)))
    data = datasets.Dataset(f"sweep/{seed}/{index}", build, is_sparse)
    kind = f"{'sparse ' if is_sparse else ''}{structure}"
    name = f"Seed {seed} #{index}: {n:,} x {d:,}, k={k}, {kind}, {dtype}"
    return name, SameStart(data, k, dtype, MAX_ITER)


def jobs(options: Options) -> list[Job]:
    for earlier in cache.FOLDER.glob("data/sweep/*"):
        if earlier.name != str(options.seed):
            shutil.rmtree(earlier)
    shapes = (draw(options.seed, index) for index in range(options.shapes))
    return [Job(name, work, same_start(work), partial(faster_and_same, 1)) for name, work in shapes]


def overall(verdicts: list[Verdict], options: Options) -> list[Verdict]:
    return [geometric_mean(1, "Geometric mean", verdicts)]


PART = Part("Sweep over fresh shapes", jobs, overall, by_default=False)

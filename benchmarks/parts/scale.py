"""Data larger than memory: 4 GB of Parquet within 1 GB, and a Dask cluster beside dask-ml."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import cache
from benchmarks.jobs import Answer, Call, Contender, Figure, Job, Options, Part, Scores, Verdict
from benchmarks.judging import duration

K, WIDTH = 32, 16
FILES, FILE_ROWS = 40, 800_000  # 4.1 GB of float64
BUDGET = 10**9
MOST_GROWTH, MOST_EXCESS = 11, 0.005
PARTITIONS, PARTITION_ROWS, DASK_FACTOR = 8, 250_000, 5


def overlapping_groups(part: int, n_rows: int) -> np.ndarray:
    centers = np.random.default_rng(0).normal(size=(K, WIDTH))
    random = np.random.default_rng([1, part])
    return centers[random.integers(K, size=n_rows)] + random.standard_normal((n_rows, WIDTH))


@dataclass(frozen=True)
class Generated:
    """The first so many files or partitions."""

    parts: int
    rows: int
    is_on_disk: bool = False

    @property
    def folder(self) -> Path:
        return cache.FOLDER / f"scale-{self.parts}x{self.rows}"

    def build(self) -> None:
        import polars as pl

        def write(part: int, path: Path) -> None:
            frame = pl.DataFrame(overlapping_groups(part, self.rows), orient="row")
            frame.write_parquet(path, compression="uncompressed")

        for part in range(self.parts if self.is_on_disk else 0):
            cache.cached(f"{self.folder.name}/{part}.parquet", partial(write, part))

    def small(self) -> "Generated":
        small = Generated(2, min(self.rows, 200_000) // 4, self.is_on_disk)
        small.build()
        return small

    def score(self, answer: Answer) -> Scores:
        return answer.scores


def streamed(share: float, data: Generated) -> Call:
    """The whole command: k is given, and it writes every row and the report."""
    data = Generated(max(round(share * data.parts), 1), data.rows, is_on_disk=True)
    data.build()
    budget = min(BUDGET, 100 * WIDTH * data.parts * data.rows)  # so that the warm-up streams too
    words = f"-m kmeld cluster -k {K} --memory {budget} --json --out-format parquet".split()

    def call(seed: int) -> Answer:
        with tempfile.TemporaryDirectory(dir=cache.FOLDER) as out:
            arguments = [sys.executable, *words, "--out", out, str(data.folder)]
            with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
                summary = process.stdout.read()
                usage = os.wait4(process.pid, 0)[2]
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        scores = {"cost": json.loads(summary)["within_ss"], "peak": peak}
        return Answer(scores=scores, in_subprocess=True)

    return call


def in_memory(data: Generated) -> Call:
    """The estimator, on the rows as the command prepares them."""
    import polars as pl

    from kmeld import KMeans

    def call(seed: int) -> Answer:
        rows = np.empty((data.parts, data.rows, WIDTH))
        for part in range(data.parts):
            rows[part] = pl.read_parquet(data.folder / f"{part}.parquet").to_numpy()
        rows = rows.reshape(-1, WIDTH)
        rows -= rows.mean(axis=0)
        rows /= np.sqrt(np.einsum("ij,ij->j", rows, rows) / (len(rows) - 1))
        return Answer(scores={"cost": KMeans(K, random_state=seed).fit(rows).inertia_})

    return call


def judge_streaming(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    figures = {figure.name: figure for figure in ours}
    whole, tenth, held = (figures.get(f"kmeld {name}") for name in ("all", "tenth", "in memory"))
    if not (whole and tenth and held):
        return [Verdict(subject, "a figure is missing", "", "", None)]
    peak, growth = whole.mean("peak"), whole.seconds / tenth.seconds
    excess = whole.mean("cost") / held.mean("cost") - 1
    return [
        Verdict(f"{subject}: peak memory", f"{peak / 1e6:.0f} MB", "", "1000 MB", peak < BUDGET),
        Verdict(
            f"{subject}: time",
            f"{duration(whole.seconds)} ({growth:.1f}x)",
            f"a tenth {duration(tenth.seconds)}",
            f"linear (at most {MOST_GROWTH}x)",
            growth <= MOST_GROWTH,
        ),
        Verdict(
            f"{subject}: cost",
            f"{whole.mean('cost'):,.0f} ({excess:+.4%})",
            f"in memory {held.mean('cost'):,.0f}",
            f"within {MOST_EXCESS:.1%}",
            excess <= MOST_EXCESS,
        ),
    ]


def _cost(centers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(rows, centers, "sqeuclidean").min(axis=1)


def on_one_cluster(data: Generated) -> Call:
    """Each at its defaults, from an array in the workers' memory to labels there."""
    import dask
    import dask.array as da
    from distributed import Client, get_client, wait

    import kmeld

    try:
        get_client()
    except ValueError:
        Client(threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    parts = (dask.delayed(overlapping_groups)(part, data.rows) for part in range(data.parts))
    rows = da.concatenate([da.from_delayed(p, (data.rows, WIDTH), float) for p in parts]).persist()
    wait(rows)
    estimators = {"kmeld": kmeld.KMeans}
    if find_spec("dask_ml"):
        from dask_ml.cluster import KMeans

        estimators["dask-ml"] = KMeans

    def call(seed: int) -> Answer:
        scores = {}
        for name, estimator in estimators.items():
            began = time.perf_counter()
            model = estimator(n_clusters=K, random_state=seed).fit(rows)
            wait(model.labels_.persist())
            scores[f"{name} seconds"] = time.perf_counter() - began
            costs = rows.map_blocks(
                partial(_cost, model.cluster_centers_), drop_axis=1, dtype=float
            )
            scores[f"{name} cost"] = float(costs.sum())
        return Answer(scores=scores, seconds=scores["kmeld seconds"], in_subprocess=True)

    return call


def judge_dask(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    scores, target = ours[0].scores[0], f"{DASK_FACTOR}x, cost no higher"

    def figure(name: str) -> str:
        return f"{duration(scores[f'{name} seconds'])}, cost {scores[f'{name} cost']:,.0f}"

    if "dask-ml cost" not in scores:
        return [Verdict(subject, figure("kmeld"), "no figure", target, None)]
    speedup = scores["dask-ml seconds"] / scores["kmeld seconds"]
    is_met = speedup >= DASK_FACTOR and scores["kmeld cost"] <= scores["dask-ml cost"]
    return [
        Verdict(subject, figure("kmeld"), f"dask-ml {figure('dask-ml')}", target, is_met, speedup)
    ]


def jobs(options: Options) -> list[Job]:
    streams = [
        Contender("kmeld tenth", partial(streamed, 0.1)),
        Contender("kmeld all", partial(streamed, 1)),
        Contender("kmeld in memory", in_memory),
    ]
    files = Generated(FILES, FILE_ROWS, is_on_disk=True)
    array, both = Generated(PARTITIONS, PARTITION_ROWS), [Contender("kmeld", on_one_cluster)]
    return [
        Job(f"4.1 GB of Parquet, --memory 1GB, k={K}", files, streams, judge_streaming, runs=1),
        Job(f"Dask, 2,000,000 x {WIDTH}, k={K}", array, both, judge_dask, runs=1),
    ]


PART = Part("Larger than memory, and than one machine", jobs, by_default=False)

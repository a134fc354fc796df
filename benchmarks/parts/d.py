"""Everything else that users wait for: tiny fits, predict, silhouette, whole commands, memory."""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from benchmarks import datasets, reference
from benchmarks.cache import cached
from benchmarks.commands import Files, command, run
from benchmarks.contenders import KMELD, SKLEARN, estimator, fitting
from benchmarks.jobs import Answer, Call, Contender, Figure, Job, Options, Part, Scores, Verdict
from benchmarks.judging import duration, faster, no_costlier
from benchmarks.workload import Workload

MILLION = datasets.gaussians(1_000_000, 16, 32)

R_SCRIPT = """
rows <- as.matrix(read.table("rows.txt"))
fit <- function() kmeans(rows, {k}, nstart = 25)
times <- replicate(101, {{ began <- Sys.time(); fit(); as.numeric(Sys.time() - began, "secs") }})
model <- fit()
write(c(median(times), model$cluster - 1, t(model$centers)), "fit.txt", 1)
"""
PANDAS_SCRIPT = """
import sys
import pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
table = pandas.read_csv(sys.argv[1])
table["cluster"] = KMeans(8, random_state=0).fit_predict(StandardScaler().fit_transform(table))
table.to_csv("clustered.csv", index=False)
"""
FIRST_FIT_SCRIPT = """
import kmeld, numpy
kmeld.KMeans(8, random_state=0).fit(numpy.random.default_rng(0).random((20000, 16)))
"""


class Unscored(Workload):
    def score(self, answer: Answer) -> Scores:
        return answer.scores


def constrained(work: Workload) -> Call:
    from joblib import parallel_config

    parallel_config(max_nbytes=None)  # It cannot read the memory maps that joblib would pass.
    return estimator("k_means_constrained:KMeansConstrained", work, n_jobs=-1)


def r_kmeans(work: Workload) -> Call:
    """R times itself, as the median of 101 fits, so that its start-up does not count."""

    def fit(seed: int) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "rows.txt"), work.rows)
            Path(folder, "fit.R").write_text(R_SCRIPT.format(k=work.k))
            run(["Rscript", "fit.R"], folder)
            output = np.loadtxt(Path(folder, "fit.txt"))
        seconds, labels, centers = np.split(output, [1, 1 + len(work.rows)])
        fitted = labels.astype(int), centers.reshape(work.k, -1)
        return Answer(*fitted, seconds=float(seconds[0]), in_subprocess=True)

    return fit


def predict(path: str, n_rows: int | None, work: Workload) -> Call:
    model = resolve_name(path)(work.k, init=work.start, n_init=1, max_iter=3).fit(work.rows[:20000])
    rows = work.rows[:n_rows]
    return lambda seed: Answer(model.predict(rows))


def silhouette(path: str, work: Workload) -> Call:
    values = resolve_name(path)
    labels = reference.nearest(work.rows, work.start).astype(np.int32)

    def call(seed: int) -> Answer:
        mean = values(work.rows, labels, metric="euclidean").mean()
        return Answer(scores={"silhouette": float(mean)})

    return call


def csv_file(n_rows: int) -> Path:
    def write(path: Path) -> None:
        import polars as pl

        rows = datasets.dense_rows("clustered", n_rows, 20, 8)
        pl.DataFrame(rows).write_csv(path, float_precision=4)

    return cached(f"data/table-{n_rows}.csv", write)


def judge_tiny(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    return faster(3, subject, ours, [peer for peer in peers if peer.name == "R"])


def judge_silhouette(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    (verdict,) = faster(10, subject, ours, peers)
    mine = ours[0].mean("silhouette")
    if any(abs(mine - peer.mean("silhouette")) > 1e-6 for peer in peers):
        return [replace(verdict, ours=f"{verdict.ours}, another value", met=False)]
    return [verdict]


def judge_sizes(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    return faster(20, subject, ours, peers) + no_costlier(0, f"{subject}: cost", ours, peers)


def within(
    seconds: float | None, subject: str, ours: list[Figure], peers: list[Figure]
) -> list[Verdict]:
    if seconds is None:
        return [Verdict(subject, duration(ours[0].seconds), "", "", None)]
    is_silent = ours[0].scores[0].get("says it compiles") == 0
    mine = duration(ours[0].seconds) + (", no message" if is_silent else "")
    return [
        Verdict(subject, mine, "", f"{seconds:g} s", ours[0].seconds <= seconds and not is_silent)
    ]


def judge_memory(
    work: Workload, subject: str, ours: list[Figure], peers: list[Figure]
) -> list[Verdict]:
    """Beyond the input: 1.25 float32 copies, 32 float32 bounds a row, 16 copies of the centres."""
    n, d = work.data.open().shape
    allowed = 4 * n * (1.25 * d + 32) + 16 * 8 * work.k * d
    peak = ours[0].peak_bytes
    if peak is None:
        return [Verdict(subject, "measured on Linux only", "", "-", None)]
    return [
        Verdict(subject, f"{peak / 1e6:.0f} MB", "", f"{allowed / 1e6:.0f} MB", peak <= allowed)
    ]


def library_jobs() -> list[Job]:
    def predictors(n_rows: int | None) -> list[Contender]:
        paths = {"kmeld": KMELD, "scikit-learn": SKLEARN}
        return [Contender(name, partial(predict, path, n_rows)) for name, path in paths.items()]

    tiny = [
        fitting("kmeld", KMELD, n_init=25),
        Contender("R", r_kmeans),
        fitting("scikit-learn", SKLEARN, n_init=25),
    ]
    silhouettes = [
        Contender("kmeld", partial(silhouette, "kmeld.engine.silhouette:silhouettes")),
        Contender("scikit-learn", partial(silhouette, "sklearn.metrics:silhouette_samples")),
    ]
    sized = [
        fitting("kmeld", KMELD),
        Contender("k-means-constrained", constrained),
    ]
    wine, million = Workload(datasets.WINE, 3), Unscored(MILLION, 32)
    wide = Unscored(datasets.gaussians(35_000, 70, 6), 6)
    letter = Workload(datasets.LETTER, 26, size_limits=(700, 850))
    return [
        Job("Wine, k=3, 25 starts", wine, tiny, judge_tiny, runs=101, race=False),
        Job("predict, one row", million, predictors(1), partial(faster, 3), runs=1001),
        Job("predict, 1,000,000 x 16", million, predictors(None), partial(faster, 3)),
        Job("Exact silhouette, 35,000 x 70", wide, silhouettes, judge_silhouette),
        Job("Letter, k=26, sizes 700..850", letter, sized, judge_sizes),
    ]


def command_jobs() -> list[Job]:
    def warm(name: str, words: str, seconds: float, files: Files) -> Job:
        ours = Contender("kmeld", partial(command, ["kmeld", *words.split()]))
        return Job(name, files, [ours], partial(within, seconds))

    def cold(name: str, arguments: list[str], seconds: float | None) -> Job:
        ours = Contender("kmeld", partial(command, arguments, never_run=True))
        return Job(name, Files(warm_up=False), [ours], partial(within, seconds), runs=1)

    python = [sys.executable, "-c"]
    csv = [
        Contender(
            "kmeld", partial(command, ["kmeld", "cluster", "FILE", "-k", "8", "--no-report"])
        ),
        Contender("pandas and scikit-learn", partial(command, [*python, PANDAS_SCRIPT, "FILE"])),
    ]
    million = Files(partial(csv_file, 1_000_000), sample=partial(csv_file, 20_000))
    plants = Files(partial(datasets.public, "plants/plants.data"))
    return [
        Job(
            "1,000,000 x 20 CSV to labelled CSV", million, csv, partial(faster, 4), every_seed=True
        ),
        warm("kmeld cluster on Plants, k chosen, with report", "cluster FILE", 5, plants),
        warm("kmeld --help", "--help", 0.3, Files()),
        warm("kmeld demo wine, warm", "demo wine", 2.5, Files()),
        cold("kmeld demo wine, first run ever", ["kmeld", "demo", "wine"], 20),
        cold("Import and first fit, compiling", [*python, FIRST_FIT_SCRIPT], None),
    ]


def memory_jobs() -> list[Job]:
    workloads = {
        "1,000,000 x 16, k=32, float64": Workload(MILLION, 32),
        "Fashion-MNIST, k=256, float32": Workload(datasets.FASHION, 256, "float32"),
    }
    ours = [fitting("kmeld", KMELD)]
    return [
        Job(f"Peak memory above the input, {name}", work, ours, partial(judge_memory, work), runs=1)
        for name, work in workloads.items()
    ]


def jobs(options: Options) -> list[Job]:
    return [*library_jobs(), *command_jobs(), *memory_jobs()]


PART = Part("D. Everything else that users wait for", jobs)

"""Lloyd's iteration from one given start, with tol=0 and an equal cap on iterations."""

from functools import partial

from benchmarks import datasets
from benchmarks.contenders import same_start
from benchmarks.jobs import Job, Options, Part, Verdict
from benchmarks.judging import faster_and_same, geometric_mean
from benchmarks.workload import SameStart

TYPES = ("float32", "float64")
_TASKS = [  # name, data, k, cap on iterations
    ("Plants", datasets.PLANTS, 6, 300),
    ("Letter", datasets.LETTER, 26, 300),
    ("Birch1", datasets.BIRCH1, 100, 300),
    ("Photo", datasets.PHOTO, 64, 50),
    ("Gaussians 1,000,000 x 16", datasets.gaussians(1_000_000, 16, 32), 32, 50),
    ("Gaussians 200,000 x 128", datasets.gaussians(200_000, 128, 256), 256, 50),
    ("Fashion-MNIST", datasets.FASHION, 10, 50),
    ("Fashion-MNIST", datasets.FASHION, 256, 50),
    ("Intrusion", datasets.INTRUSION, 50, 50),
    ("AG News TF-IDF", datasets.AG_NEWS, 100, 50),
]
WORKLOADS = {
    f"{name}, k={k}, {dtype}": SameStart(data, k, dtype, max_iter)
    for dtype in TYPES
    for name, data, k, max_iter in _TASKS
}


def jobs(options: Options) -> list[Job]:
    judge = partial(faster_and_same, 2 if options.avx2 else 3)
    # The sparse peers are few, and each is timed to the end.
    return [
        Job(name, work, same_start(work), judge, race=not work.data.sparse)
        for name, work in WORKLOADS.items()
    ]


def overall(verdicts: list[Verdict], options: Options) -> list[Verdict]:
    return [
        geometric_mean(
            2 if options.avx2 else 6,
            f"Geometric mean, {dtype}",
            (verdict for verdict in verdicts if verdict.subject.endswith(dtype)),
        )
        for dtype in TYPES
    ]


PART = Part("A. Same start, same answer", jobs, overall)

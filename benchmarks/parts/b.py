"""kmeld's defaults against what careful users run, as means over five random states."""

import statistics

from benchmarks import datasets
from benchmarks.contenders import DEFAULTS
from benchmarks.jobs import Figure, Job, Options, Part, Verdict
from benchmarks.judging import credit, duration, geometric_mean, no_costlier
from benchmarks.workload import Workload

WORKLOADS = {
    "Plants, k=6": Workload(datasets.PLANTS, 6),
    "Letter, k=26": Workload(datasets.LETTER, 26),
    "Birch1, k=100": Workload(datasets.BIRCH1, 100),
}
SPEED_TARGETS = {"scikit-learn, 10 starts": 10, "bkmeans": 3}


def judge(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    verdicts = no_costlier(2e-4, f"{subject}: cost", ours, peers)
    mine = statistics.fmean(ours[0].times)
    for peer in peers:
        theirs = statistics.fmean(peer.times)
        named = credit(peer, ours[0], duration(theirs))
        verdicts.append(Verdict(f"{subject}: time", duration(mine), named, "", None, theirs / mine))
    return verdicts


def jobs(options: Options) -> list[Job]:
    return [
        Job(name, work, DEFAULTS, judge, race=False, every_seed=True)
        for name, work in WORKLOADS.items()
    ]


def overall(verdicts: list[Verdict], options: Options) -> list[Verdict]:
    means = []
    for peer, factor in SPEED_TARGETS.items():
        timed = [v for v in verdicts if v.speedup and v.peer.startswith(peer)]
        complete = timed if len(timed) == len(WORKLOADS) else []
        means.append(geometric_mean(factor, f"Geometric mean against {peer}", complete))
    return means


PART = Part("B. Defaults against what careful users run", jobs, overall)

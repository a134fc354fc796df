"""Cosine and Pearson, beside faiss's spherical mode and beside our own Euclidean iteration."""

from dataclasses import replace
from functools import partial

from benchmarks import datasets
from benchmarks.contenders import KMELD, faiss_from_start, from_start, with_faiss
from benchmarks.jobs import Answer, Call, Contender, Figure, Job, Options, Part, Scores, Verdict
from benchmarks.judging import credit, duration
from benchmarks.workload import Workload

MOST_SLOWDOWN = 1.3
WORKLOADS = {
    "Gaussians 1,000,000 x 16, k=32": Workload(
        datasets.gaussians(1_000_000, 16, 32), 32, "float32", max_iter=20
    ),
    "Fashion-MNIST, k=64": Workload(datasets.FASHION, 64, "float32", max_iter=20),
}


class AnyMetric(Workload):
    """Contenders choose their own distance, so their costs do not compare."""

    def score(self, answer: Answer) -> Scores:
        return {"iterations": answer.n_iter or 1}


def with_metric(metric: str, work: Workload) -> Call:
    return from_start(KMELD, work, metric=metric)


def _per_iteration(figure: Figure) -> float:
    return figure.seconds / figure.mean("iterations")


def judge_iterations(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    times = {figure.name.removeprefix("kmeld "): _per_iteration(figure) for figure in ours}
    base, target = times.get("euclidean"), f"at most {MOST_SLOWDOWN}x Euclidean"
    verdicts = []
    for metric in ("cosine", "pearson"):
        name = f"{subject}, {metric}"
        if base and (time := times.get(metric)):
            mine = f"{duration(time)} ({time / base:.2f}x)"
            is_met = time <= MOST_SLOWDOWN * base
            verdicts.append(Verdict(name, mine, f"Euclidean {duration(base)}", target, is_met))
        else:
            verdicts.append(Verdict(name, "no figure", "", target, None))
    return verdicts


def judge_spherical(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    def figure(of: Figure) -> str:
        return f"{duration(of.seconds)}, cost {of.mean('cost'):,.1f}"

    mine = ours[0]
    if not peers:
        return [Verdict(subject, figure(mine), "no figure", "", None)]
    theirs = credit(peers[0], mine, figure(peers[0]))
    return [Verdict(subject, figure(mine), theirs, "", None, peers[0].seconds / mine.seconds)]


def jobs(options: Options) -> list[Job]:
    spherical = [
        Contender("kmeld", partial(from_start, KMELD)),
        with_faiss("faiss spherical", faiss_from_start),
    ]
    metrics = [
        Contender(f"kmeld {metric}", partial(with_metric, metric))
        for metric in ("euclidean", "cosine", "pearson")
    ]
    declared = []
    for name, work in WORKLOADS.items():
        cosine = replace(work, metric="cosine")
        any_metric = AnyMetric(work.data, work.k, work.dtype, work.max_iter)
        declared.append(Job(f"{name}: cosine fit", cosine, spherical, judge_spherical))
        declared.append(Job(f"{name}: one iteration", any_metric, metrics, judge_iterations))
    return declared


PART = Part("Other distances", jobs)

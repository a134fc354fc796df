"""How often the search finds the best clustering that is known."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import datasets, reference
from benchmarks.contenders import DEFAULTS, KMELD, fitting
from benchmarks.jobs import Answer, Call, Contender, Figure, Job, Options, Part, Scores, Verdict
from benchmarks.judging import credit
from benchmarks.workload import Workload

TOLERANCE = 1e-5
SHAPE_SETS = {"s1": 15, "s2": 15, "s3": 15, "s4": 15, "a1": 20, "a2": 35, "a3": 50}
SHAPE_SETS |= {"birch1": 100, "birch2": 100, "unbalance": 8}


@dataclass(frozen=True)
class KnownCosts:
    """Many small workloads, each scored by its relative excess over the lowest cost known."""

    table: str  # columns: k, sse, and file unless the data is wine
    head: int | None = None

    def cases(self) -> list[tuple[Workload, float]]:
        rows = list(csv.DictReader(datasets.public(self.table).read_text().splitlines()))
        cases = []
        for row in rows[: self.head]:
            data = datasets.optimum_instance(row["file"]) if "file" in row else datasets.WINE
            cases.append((Workload(data, int(row["k"])), float(row["sse"])))
        return cases

    def build(self) -> None:
        for work, _ in self.cases():
            work.build()

    def small(self) -> "KnownCosts":
        return KnownCosts(self.table, head=2)

    def score(self, answers: list[Answer]) -> Scores:
        return {
            f"{work.data.name.removeprefix('optima/')} k={work.k}": (
                work.score(answer)["cost"] / best - 1
            )
            for (work, best), answer in zip(self.cases(), answers, strict=True)
        }


class TrueClusters(Workload):
    def score(self, answer: Answer) -> Scores:
        """Fränti's centroid index: centres of one side that are nearest to none of the other's."""
        truth = np.loadtxt(datasets.public(f"shapes/{self.data.name}.labels0.gz"))
        true = np.array([self.rows[truth == label].mean(axis=0) for label in np.unique(truth)])
        pairs = ((true, answer.centers), (answer.centers, true))
        orphans = max(len(to) - len(set(reference.nearest(of, to))) for of, to in pairs)
        return super().score(answer) | {"centroid index": orphans}


def fit_each(prepare: Callable[[Workload], Call], suite: KnownCosts) -> Call:
    fits = [prepare(work) for work, _ in suite.cases()]
    return lambda seed: [fit(seed) for fit in fits]


def _excesses(figure: Figure) -> np.ndarray:
    return np.array([list(scores.values()) for scores in figure.scores])


def _share_reached(figure: Figure) -> float:
    return float((_excesses(figure) <= TOLERANCE).mean())


def judge_best_known(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    verdicts = []
    for mine in ours:
        effort, least = ("best", 1.0) if mine.name == "kmeld best" else ("default", 0.95)
        missed = {case for run in mine.scores for case, excess in run.items() if excess > TOLERANCE}
        share = _share_reached(mine)
        listed = f" (missed: {', '.join(sorted(missed))})" if 0 < len(missed) <= 4 else ""
        theirs = "; ".join(credit(peer, mine, f"{_share_reached(peer):.0%}") for peer in peers)
        row = (f"{subject}, {effort}", f"{share:.1%}{listed}", theirs, f"{least:.0%} of runs")
        verdicts.append(Verdict(*row, share >= least))
    return verdicts


def judge_wine(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    excess = float(_excesses(ours[0]).mean())
    theirs = "; ".join(credit(peer, ours[0], f"{_excesses(peer).mean():.2%}") for peer in peers)
    return [Verdict(subject, f"{excess:.3%}", theirs, "under 0.1%", excess < 1e-3)]


def judge_shapes(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    found = [scores["centroid index"] == 0 for scores in ours[0].scores]
    return [Verdict(subject, f"{sum(found)} of {len(found)} runs", "", "every run", all(found))]


def jobs(options: Options) -> list[Job]:
    job = partial(Job, race=False, every_seed=True)
    best, *defaults = (
        Contender(contender.name, partial(fit_each, contender.prepare))
        for contender in (fitting("kmeld best", KMELD, effort="best"), *DEFAULTS)
    )
    optima, wine = KnownCosts("optima/best_known.csv"), KnownCosts("wine/best_found.csv")
    return [
        job("Best known values reached", optima, [*defaults, best], judge_best_known),
        job("Wine, k=2..15: mean excess over the best found", wine, defaults, judge_wine),
        *(
            job(
                f"{name.title()}, k={k}: centroid index 0",
                TrueClusters(datasets.shape_set(name), k),
                [fitting("kmeld", KMELD)],
                judge_shapes,
                runs=10,
            )
            for name, k in SHAPE_SETS.items()
        ),
    ]


PART = Part("Quality of the search", jobs)

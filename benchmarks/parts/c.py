"""Each approximate peer's cost, reached by a documented setting of ours in half its time."""

from functools import partial

from benchmarks import datasets
from benchmarks.contenders import KMELD, SKLEARN, faiss, fitting, superkmeans, with_faiss
from benchmarks.jobs import Contender, Figure, Job, Options, Part, Verdict
from benchmarks.judging import credit, duration
from benchmarks.workload import Workload

FACTOR = 2
SETTINGS = [
    *(
        fitting(f"kmeld fast, max_iter={cap}", KMELD, effort="fast", max_iter=cap)
        for cap in (1, 2, 4, 8, 16)
    ),
    fitting("kmeld fast", KMELD, effort="fast"),
    fitting("kmeld defaults", KMELD),
]
PEERS = [
    Contender("superkmeans, defaults", superkmeans),
    Contender(
        "superkmeans, all rows, 25 iterations",
        partial(superkmeans, sampling_fraction=1.0, iters=25),
    ),
    with_faiss("faiss, defaults", faiss),
    fitting("MiniBatchKMeans", "sklearn.cluster:MiniBatchKMeans"),
    fitting("scikit-learn, defaults", SKLEARN),
]


def _time_and_cost(figure: Figure) -> str:
    return f"{duration(figure.seconds)}, cost {figure.mean('cost'):,.0f}"


def _against(subject: str, ours: list[Figure], peer: Figure) -> Verdict:
    reaching = [figure for figure in ours if figure.mean("cost") <= peer.mean("cost")]
    if reaching:
        mine = min(reaching, key=lambda figure: figure.seconds)
        speedup = peer.seconds / mine.seconds
    else:
        mine, speedup = min(ours, key=lambda figure: figure.mean("cost")), None
    return Verdict(
        subject,
        f"{mine.name.removeprefix('kmeld ')}: {_time_and_cost(mine)}",
        credit(peer, mine, _time_and_cost(peer)),
        f"its cost, {FACTOR}x",
        speedup is not None and speedup >= FACTOR,
        speedup,
    )


def judge(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    unopposed = Verdict(subject, _time_and_cost(ours[0]), "no figure", f"{FACTOR}x", None)
    return [_against(subject, ours, peer) for peer in peers] or [unopposed]


def jobs(options: Options) -> list[Job]:
    return [
        Job(
            f"Fashion-MNIST, k={k}",
            Workload(datasets.FASHION, k, "float32"),
            [*SETTINGS, *PEERS],
            judge,
            race=False,
        )
        for k in (256, 1024)
    ]


PART = Part("C. Time to a given cost", jobs)

"""kmeld and its peers, each as the public call from a matrix to labels."""

import os
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from benchmarks import machine
from benchmarks.jobs import Answer, Call, Contender
from benchmarks.workload import Workload

KMELD = "kmeld:KMeans"
SKLEARN = "sklearn.cluster:KMeans"
INTELEX = "sklearnex.cluster:KMeans"


def estimator(path: str, work: Workload, **options: Any) -> Call:
    """Any class with scikit-learn's interface, given as "module:name"."""
    kind = resolve_name(path)
    if work.metric != "euclidean":
        options["metric"] = work.metric
    if work.size_limits:
        options["size_min"], options["size_max"] = work.size_limits

    def fit(seed: int) -> Answer:
        model = kind(n_clusters=work.k, random_state=seed, **options).fit(work.rows)
        return Answer(model.labels_, model.cluster_centers_, int(model.n_iter_))

    return fit


def from_start(path: str, work: Workload, **options: Any) -> Call:
    return estimator(
        path, work, init=work.start, n_init=1, tol=0.0, max_iter=work.max_iter, **options
    )


def geokmeans(algorithm: str, work: Workload) -> Call:
    """It accepts no start, so it draws its own and makes at most the reference's iterations."""
    cap = work.reference.n_iter
    fit = estimator("geokmeans:GeoKMeans", work, algorithm=algorithm, tol=0.0, max_iter=cap)

    def call(seed: int) -> Answer:
        answer = fit(seed)
        # Stopped by the cap, it returns zeros. Its time still counts, since it did the work.
        return answer if answer.centers.any() else Answer(n_iter=answer.n_iter)

    return call


def faiss(work: Workload, start: Any = None, **options: Any) -> Call:
    import faiss

    is_spherical = work.metric == "cosine"

    def fit(seed: int) -> Answer:
        rows = work.rows
        if is_spherical:
            rows = rows.copy()
            faiss.normalize_L2(rows)
        model = faiss.Kmeans(rows.shape[1], work.k, seed=seed, spherical=is_spherical, **options)
        model.train(rows, init_centroids=start)
        return Answer(model.assign(rows)[1], model.centroids, len(model.obj))

    return fit


def faiss_from_start(work: Workload) -> Call:
    """On all rows, and told how many iterations the reference needed."""
    n_iter = work.reference.n_iter if work.metric == "euclidean" else work.max_iter
    return faiss(work, work.start, niter=n_iter, max_points_per_centroid=len(work.rows))


def superkmeans(work: Workload, **options: Any) -> Call:
    from superkmeans import SuperKMeans

    def fit(seed: int) -> Answer:
        model = SuperKMeans(work.k, work.rows.shape[1], seed=seed, **options)
        centers = model.train(work.rows)
        return Answer(model.assign_training_points(work.rows, centers), centers)

    return fit


def sparsekmeans(class_name: str, work: Workload) -> Call:
    import graphblas
    from scipy.sparse import csr_matrix

    kind = resolve_name(f"sparsekmeans:{class_name}")
    start = csr_matrix(work.start, dtype="float64")

    def fit(seed: int) -> Answer:
        model = kind(n_clusters=work.k, n_threads=os.cpu_count(), max_iter=work.max_iter, tol=0.0)
        # It has no parameter for a start.
        model._initialize_centroids = lambda rows: graphblas.io.from_scipy_sparse(start)
        return Answer(model.fit(work.rows), model.centroids.to_dense(fill_value=0))

    return fit


def fitting(name: str, path: str, **options: Any) -> Contender:
    return Contender(name, partial(estimator, path, **options))


def with_faiss(name: str, prepare: Callable[[Workload], Call]) -> Contender:
    return Contender(name, prepare, machine.best_blas_kernel())


def same_start(work: Workload) -> list[Contender]:
    """Everyone who can run Lloyd's iteration on this kind of rows."""
    contenders = [
        Contender("kmeld", partial(from_start, KMELD)),
        Contender("scikit-learn", partial(from_start, SKLEARN)),
        Contender("scikit-learn Elkan", partial(from_start, SKLEARN, algorithm="elkan")),
        Contender("intelex", partial(from_start, INTELEX)),
    ]
    if work.data.sparse:
        return [
            *contenders,
            Contender("sparsekmeans", partial(sparsekmeans, "LloydKmeans")),
            Contender("sparsekmeans Elkan", partial(sparsekmeans, "ElkanKmeans")),
        ]
    if work.dtype == "float32":
        contenders.append(with_faiss("faiss", faiss_from_start))
    return [
        *contenders,
        Contender("geokmeans (own start)", partial(geokmeans, "geo")),
        Contender("geokmeans Exponion (own start)", partial(geokmeans, "exponion")),
    ]


DEFAULTS = [
    fitting("kmeld", KMELD),
    fitting("scikit-learn, 10 starts", SKLEARN, n_init=10),
    fitting("bkmeans", "bkmeans:BKMeans"),
]

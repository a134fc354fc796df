"""The scikit-learn estimator."""

import sys
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kmeld.arrays import Float64Array, FloatArray, Labels, Matrix
from kmeld.engine.distances import all_distances, nearest, own_distances
from kmeld.engine.problem import Problem, Solution, checked_weights
from kmeld.engine.settings import Algorithm, Effort, MetricName, Settings, check_count
from kmeld.errors import InputError


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means clustering, in place of `sklearn.cluster.KMeans`.

    By default it searches for the best clustering. An array as `init`, an integer `n_init` or a
    named `algorithm` asks for textbook k-means instead: Lloyd's iteration from each start.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random", "uniform"}, array (n_clusters, n_features) or callable
        Greedy k-means++, random rows, random points in the data's box, these centres, or what
        `init(X, n_clusters, random_state=...)` returns.
    n_init : "auto" or int, default="auto"
        Keep the best of this many plain starts.
    max_iter : int, default=1000
        The most steps from one start; in a search, the most steps on all the rows at the end.
    tol : float, default=0.0
        Stop once the centres' squared moves sum to no more than this times the mean variance of
        the features. With 0, stop when no label changes.
    verbose : int, default=0
        Print progress to standard error.
    random_state : int, RandomState or None, default=None
    copy_x : bool, default=True
        Has no effect: the input is never changed.
    algorithm : {"auto", "lloyd", "elkan"}, default="auto"
        "lloyd" and "elkan" are the same exact iteration.
    metric : {"euclidean", "cosine", "pearson", "manhattan"}, default="euclidean"
    effort : {"fast", "balanced", "best"}, default="balanced"
        How hard to search.
    size_min, size_max : int or None, default=None
        The fewest and the most rows in a cluster. They bind `labels_`; `predict` gives the
        nearest centre.
    n_threads : int or None, default=None
        By default all cores, or OMP_NUM_THREADS. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_ : array (n_clusters, n_features)
        By falling total weight, unless `init` is an array. float32 if the input was.
    labels_ : array (n_samples,)
    inertia_ : float
        The weighted sum of squared Euclidean distances to the centres, or of the other distances.
    n_iter_ : int
    converged_ : bool
        Whether a further step would change no label.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: Any = "auto",
        max_iter: int = 1000,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: Algorithm = "auto",
        metric: MetricName = "euclidean",
        effort: Effort = "balanced",
        size_min: int | None = None,
        size_max: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.effort = effort
        self.size_min = size_min
        self.size_max = size_max
        self.n_threads = n_threads

    def fit(self, X: Matrix, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A weight counts as that many copies of a row."""
        X = self._checked(X, reset=True)
        check_count("n_clusters", self.n_clusters)
        if X.shape[0] < self.n_clusters:
            raise InputError(f"n_samples={X.shape[0]} should be >= n_clusters={self.n_clusters}.")
        problem = Problem(X, self._settings(X), sample_weight)
        solution = problem.solve(int(self.n_clusters), _print_progress if self.verbose else None)
        self._keep(solution, X.dtype)
        if solution.n_empty and problem.n_distinct < self.n_clusters:
            warnings.warn(
                f"There are only {problem.n_distinct} distinct rows for n_clusters="
                f"{self.n_clusters}, so some clusters are empty.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_predict(self, X: Matrix, y: object = None, sample_weight: Any = None) -> Labels:
        """Cluster the rows of X and return their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Matrix, y: object = None, sample_weight: Any = None) -> FloatArray:
        """Cluster the rows of X and return their distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Matrix) -> Labels:
        """Each row's nearest centre, the lowest of equals."""
        centers = self._centers()
        return nearest(self._checked(X), centers, self.metric, self.n_threads)

    def transform(self, X: Matrix) -> FloatArray:
        """Each row's distance to every centre."""
        centers, X = self._centers(), self._checked(X)
        distances = all_distances(X, centers, self.metric, self.n_threads)
        if X.dtype != np.float32:
            return distances
        # Rounding must not let a farther centre tie with the nearest, and come before it.
        rounded, least = distances.astype(np.float32), distances.argmin(axis=1)
        for row in np.flatnonzero(rounded.argmin(axis=1) != least):
            rounded[row, least[row]] = np.nextafter(rounded[row, least[row]], np.float32(0))
        return rounded

    def score(self, X: Matrix, y: object = None, sample_weight: Any = None) -> float:
        """Minus the cost of X with these centres."""
        centers, X = self._centers(), self._checked(X)
        labels = nearest(X, centers, self.metric, self.n_threads)
        costs = own_distances(X, centers, labels, self.metric, self.n_threads)
        if self.metric == "euclidean":
            costs **= 2
        if sample_weight is not None:
            costs *= checked_weights(sample_weight, len(costs))
        return -float(costs.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Matrix, reset: bool = False) -> Matrix:
        """The engine finds values that are not finite, in a pass that it makes anyway."""
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
        if is_plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", X.shape[1]):
                return X
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _settings(self, X: Matrix) -> Settings:
        init, seed = self.init, self.random_state
        if callable(init):
            shared = check_random_state(seed)

            def init() -> Any:
                return self.init(X, self.n_clusters, random_state=shared)

        elif hasattr(init, "toarray"):
            init = init.toarray()
        if isinstance(seed, np.random.Generator):
            seed = seed.integers(2**31)
        elif not isinstance(seed, int):
            seed = (
                seed
                if isinstance(seed, np.integer)
                else check_random_state(seed).randint(2**31 - 1)
            )
        return Settings(
            metric=self.metric,
            effort=self.effort,
            init=init,
            n_init=self.n_init,
            algorithm=self.algorithm,
            max_iter=self.max_iter,
            tol=self.tol,
            size_min=self.size_min,
            size_max=self.size_max,
            n_threads=self.n_threads,
            seed=int(seed),
        )

    def _keep(self, solution: Solution, dtype: Any) -> None:
        self._exact_centers = solution.centers
        self.cluster_centers_ = solution.centers.astype(dtype if dtype == np.float32 else float)
        self.labels_ = solution.labels
        self.inertia_ = solution.cost
        self.n_iter_ = solution.n_iter
        self.converged_ = solution.converged

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _centers(self) -> Float64Array:
        """The float64 centres behind `cluster_centers_`, unless the caller has changed those."""
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self, "cluster_centers_")
        shown, exact = np.asarray(self.cluster_centers_), getattr(self, "_exact_centers", None)
        if (
            exact is not None
            and shown.dtype == np.float32
            and np.array_equal(exact.astype(np.float32), shown)
        ):
            return exact  # type: ignore[no-any-return]
        return shown


def _print_progress(steps: int, cost: float) -> None:
    print(f"Iteration {steps}, inertia {cost:.10g}", file=sys.stderr)

"""The scikit-learn estimator."""

import sys
import warnings
from functools import partial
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
from kmeld.engine.blocks import dask_arrays
from kmeld.engine.distances import all_distances, nearest, own_distances
from kmeld.engine.online import Digest, absorb
from kmeld.engine.problem import Problem
from kmeld.engine.settings import Algorithm, Effort, MetricName, Settings, check_count
from kmeld.engine.weights import checked_weights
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
        A lazy Dask array, if the input was Dask's.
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
        k, progress = int(self.n_clusters), _print_progress if self.verbose else None
        if _is_dask(X):
            found = dask_arrays.fit_array(X, sample_weight, k, self._settings(X), progress)
            self._keep(found.run.centers, X.dtype, found.n_iter, found.converged)
            self.labels_, self.inertia_ = self._nearest(X), found.cost
            self._seen: Any = found.run.weights
            n_distinct = np.count_nonzero(self._seen) if found.converged else k
        else:
            _check_rows(X, k)
            problem = Problem(X, self._settings(X), sample_weight)
            solution = problem.solve(k, progress)
            self._keep(solution.centers, X.dtype, solution.n_iter, solution.converged)
            self.labels_, self.inertia_, self._seen = solution.labels, solution.cost, None
            if sample_weight is not None:
                weights = checked_weights(sample_weight, X.shape[0])
                self._seen = np.bincount(self.labels_, weights, k)
            n_distinct = problem.n_distinct if solution.n_empty else k
        if n_distinct < k:
            warnings.warn(
                f"There are only {n_distinct} distinct rows for n_clusters={k}, so some clusters "
                "are empty.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Matrix, y: object = None, sample_weight: Any = None) -> Self:
        """Take in one more batch of a stream. `labels_` and `inertia_` are then the batch's.

        The centres fit a weighted sample of every batch so far, of bounded size, and keep their
        numbers from call to call. After `fit`, its centres stand for its rows.
        """
        centers = self._centers() if hasattr(self, "cluster_centers_") else None
        X = self._checked(X.compute() if _is_dask(X) else X, reset=centers is None)
        check_count("n_clusters", self.n_clusters)
        k, settings = int(self.n_clusters), self._settings(X)
        if settings.limits_sizes:
            raise InputError("Limits on cluster size need all rows at hand. Call fit instead.")
        weights = checked_weights(1 if sample_weight is None else sample_weight, X.shape[0])
        digest = None
        if centers is None:
            _check_rows(X, k)
        elif not isinstance(digest := getattr(self, "_seen", None), Digest):
            masses = np.bincount(self.labels_, minlength=k) if digest is None else digest
            digest = Digest(centers.astype(self.cluster_centers_.dtype), masses.astype(float))
        if centers is not None:
            self._nearest(X)  # names a value that is not finite by its row in this batch
        self._seen, solution = absorb(digest, centers, Digest(X, weights), k, settings)
        self._keep(solution.centers, self._seen.matrix.dtype, solution.n_iter, solution.converged)
        self.labels_ = self._nearest(X)
        self.inertia_ = float(
            (_costs(X, solution.centers, self.metric, self.n_threads) * weights).sum()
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
        return self._by_rows(nearest, self._checked(X), centers, np.int32)  # type: ignore[no-any-return]

    def transform(self, X: Matrix) -> FloatArray:
        """Each row's distance to every centre."""
        centers, X = self._centers(), self._checked(X)
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        return self._by_rows(_distances, X, centers, dtype, len(centers))  # type: ignore[no-any-return]

    def score(self, X: Matrix, y: object = None, sample_weight: Any = None) -> float:
        """Minus the cost of X with these centres."""
        centers, X = self._centers(), self._checked(X)
        costs = self._by_rows(_costs, X, centers, np.float64)
        if sample_weight is not None and _is_dask(X):
            weights = dask_arrays.weights_beside(X, sample_weight)
            costs = costs.map_blocks(np.multiply, weights, meta=np.empty(0))
        elif sample_weight is not None:
            costs *= checked_weights(sample_weight, len(costs))
        return -float(costs.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Matrix, reset: bool = False) -> Matrix:
        """The engine finds values that are not finite, in a pass that it makes anyway."""
        is_array = type(X) is np.ndarray or type(X).__name__ in ("csr_array", "csr_matrix")
        is_plain = is_array and X.ndim == 2 and X.size and X.dtype.kind == "f"
        if is_plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", X.shape[1]):
                return X
        if _is_dask(X):
            array = dask_arrays.as_array(X)
            if array.ndim != 2:
                raise InputError(f"Expected a 2D array of rows, not one of shape {array.shape}.")
            # scikit-learn checks the width and the names on a stand-in with no rows.
            outline = X._meta if hasattr(X, "columns") else np.empty((0, array.shape[1]))
            validate_data(self, outline, reset=reset, skip_check_array=True)
            return array
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _nearest(self, X: Matrix) -> Labels:
        return self._by_rows(nearest, X, self._centers(), np.int32)  # type: ignore[no-any-return]

    def _by_rows(
        self, function: Any, X: Matrix, centers: Float64Array, dtype: Any, width: int = 0
    ) -> Any:
        if not _is_dask(X):
            return function(X, centers, self.metric, self.n_threads)
        each = partial(function, centers=centers, metric=self.metric, n_threads=self.n_threads or 1)
        return dask_arrays.map_rows(each, X, dtype, width)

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
        elif not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Settings.read_from(self, init=init, seed=int(seed))

    def _keep(self, centers: Float64Array, dtype: Any, n_iter: int, converged: bool) -> None:
        self._exact_centers = centers
        self.cluster_centers_ = centers.astype(dtype if dtype == np.float32 else float)
        self.n_iter_, self.converged_ = n_iter, converged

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


def _is_dask(X: Matrix) -> bool:
    return type(X) is not np.ndarray and type(X).__module__.startswith("dask")


def _check_rows(X: Matrix, k: int) -> None:
    if X.shape[0] < k:
        raise InputError(f"n_samples={X.shape[0]} should be >= n_clusters={k}.")


def _distances(
    X: Matrix, centers: Float64Array, metric: MetricName, n_threads: int | None
) -> FloatArray:
    distances = all_distances(X, centers, metric, n_threads)
    if X.dtype != np.float32:
        return distances
    # Rounding must not let a farther centre tie with the nearest, and come before it.
    rounded, least = distances.astype(np.float32), distances.argmin(axis=1)
    for row in np.flatnonzero(rounded.argmin(axis=1) != least):
        rounded[row, least[row]] = np.nextafter(rounded[row, least[row]], np.float32(0))
    return rounded


def _costs(
    X: Matrix, centers: Float64Array, metric: MetricName, n_threads: int | None
) -> Float64Array:
    costs = own_distances(X, centers, nearest(X, centers, metric, n_threads), metric, n_threads)
    return costs**2 if metric == "euclidean" else costs


def _print_progress(steps: int, cost: float) -> None:
    print(f"Iteration {steps}, inertia {cost:.10g}", file=sys.stderr)

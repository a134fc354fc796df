"""Fit a prepared data set for a given number of clusters."""

from collections.abc import Callable

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.dataset import Dataset
from kmeld.errors import InputError
from kmeld.tables.wording import counted


def fit(
    dataset: Dataset, k: int, progress: Callable[[int, float], None] | None = None
) -> Clustering:
    """The best k clusters that the data set's settings find. `progress` gets (iteration, cost)."""
    check_k(dataset, k)
    return Clustering(dataset, dataset.settings, dataset.problem.solve(k, progress))


def check_k(dataset: Dataset, k: int) -> None:
    """Refuse more clusters than there are rows to tell apart."""
    most, noun = len(dataset.positions), "row"
    if k <= most and not dataset.settings.limits_sizes:
        most, noun = dataset.problem.n_distinct, "distinct row"
    if k > most:
        raise InputError(
            f"{dataset.name} has {counted(most, noun)} to cluster, too few for {k:,} clusters. "
            f"Pass -k {most} or less."
        )

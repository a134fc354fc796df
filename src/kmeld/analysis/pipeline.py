"""Open a user's data, in memory or as a stream, and fit it for a given number of clusters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.dataset import Dataset, load_dataset
from kmeld.analysis.labelled import Labelled
from kmeld.analysis.model import Model
from kmeld.engine.blocks.shelf import Stages
from kmeld.engine.lloyd import Progress
from kmeld.errors import InputError
from kmeld.options import Options
from kmeld.scale.sources import source_to_stream
from kmeld.tables.wording import counted

if TYPE_CHECKING:
    from kmeld.analysis.streamed_rows import StreamedRows


def open_dataset(source: Any, options: Options, stages: Stages | None = None) -> Dataset:
    """As `load_dataset`, but a file that does not fit in memory is streamed."""
    if (large := source_to_stream(source, options)) is None:
        return load_dataset(source, options)
    from kmeld.analysis.streamed import stream_dataset

    return stream_dataset(large, options, stages)


def label_rows(
    model: Model, source: Any, options: Options, stages: Stages | None = None
) -> Labelled | StreamedRows:
    """As `Model.label`, but a file that does not fit in memory is streamed."""
    if (large := source_to_stream(source, options, model.expected)) is None:
        return model.label(source, options)
    from kmeld.analysis.streamed_rows import StreamedRows

    return StreamedRows.of(large, model, options, stages)


def fit(
    dataset: Dataset, k: int, progress: Progress | None = None, stages: Stages | None = None
) -> Clustering:
    """The best k clusters that the data set's settings find. `progress` gets (iteration, cost)."""
    check_k(dataset, k)
    clustering = Clustering(dataset, dataset.settings, dataset.problem.solve(k, progress))
    if not dataset.is_streamed:
        return clustering
    from kmeld.analysis.streamed import fit_all_rows

    return fit_all_rows(clustering, stages)


def check_k(dataset: Dataset, k: int) -> None:
    """Refuse more clusters than there are rows to tell apart."""
    most, noun = len(dataset.positions), "row"
    if k <= most and not dataset.settings.limits_sizes:
        most, noun = dataset.problem.n_distinct, "distinct row"
    if k > most:
        subject = f"The sample of {dataset.name}" if dataset.is_streamed else dataset.name
        raise InputError(
            f"{subject} has {counted(most, noun)} to cluster, too few for {k:,} clusters. "
            f"Pass -k {most} or less."
        )

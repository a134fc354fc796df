"""The Python face: a user's data in, an answer out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kmeld.analysis import verdict
from kmeld.analysis.choosing import Progress, no_progress, sweep
from kmeld.analysis.dataset import Dataset
from kmeld.analysis.model import Model
from kmeld.analysis.pipeline import fit, open_dataset
from kmeld.analysis.result import Analysis
from kmeld.options import Options
from kmeld.tables.saving import check_not_input, whole_file

if TYPE_CHECKING:
    from kmeld.charts.gallery import Charts


@dataclass(frozen=True, eq=False, repr=False)
class Result(Analysis):
    """Clusters, what they mean, and ways to show them. Made by `kmeld.cluster`."""

    @cached_property
    def charts(self) -> Charts:
        """Altair charts, which show in a notebook and `save` as PNG, SVG or PDF."""
        from kmeld.charts.gallery import Charts

        return Charts(self)

    def html(self) -> str:
        """The report, as text."""
        from kmeld.report.page import report_page

        return report_page(self)

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the report: one file, which needs no network."""
        check_not_input(Path(path), *self.clustering.dataset.files)
        with whole_file(Path(path)) as partial:
            # A file name that the locale could not decode is written as the bytes it was.
            partial.write_text(self.html(), encoding="utf-8", errors="surrogateescape")
        return Path(path).expanduser()

    def _repr_html_(self) -> str:
        from kmeld.report.page import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        sizes = ", ".join(map(str, self.clustering.sizes[:12])) + ", ..." * (self.k > 12)
        return f"<kmeld.Result: {verdict.headline(self)}, of sizes {sizes}>"


def cluster(data: Any, k: int | Literal["auto"] = "auto", **options: Any) -> Result:
    """Cluster a file, a data frame, an array or a list of texts.

    The options are those of `kmeld cluster`, such as `truth="Type"` or `size_min=10`.
    """
    return analyse(open_dataset(data, Options.of(k=k, **options)))


def load(path: str | PathLike[str]) -> Model:
    """A saved model, whose `assign` labels new rows."""
    return Model.load(path)


def analyse(dataset: Dataset, progress: Progress = no_progress) -> Result:
    """Choose k unless the options give it, and fit."""
    k, tried = dataset.options.k, None
    if k == "auto":
        tried = sweep(dataset, dataset.settings, progress)
        k = tried.pick
    stage = f"Fitting {k:,} clusters"
    progress(stage, 0, None)
    clustering = fit(dataset, k, lambda iteration, cost: progress(stage, iteration, None), progress)
    result = Result(clustering, tried, k_was_chosen=tried is not None)
    _ = result.places  # a bad map option fails now, before anything is written
    return result

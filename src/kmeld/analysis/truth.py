"""The clusters against another grouping of the rows, such as their known classes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from kmeld.analysis import agreement
from kmeld.analysis.clustering import Clustering
from kmeld.arrays import Float64Array
from kmeld.tables.limits import check_memory
from kmeld.tables.table import unused_name


class Comparison(NamedTuple):
    """Rows that are unassigned, or of unknown class, are not counted."""

    column: str
    classes: list[str]
    counts: Float64Array  # (k, classes)

    def summary(self) -> dict[str, str | int | float | None]:
        if not self.classes:
            return {"column": self.column, "matched": 0, "ari": None, "nmi": None}
        return {
            "column": self.column,
            "matched": agreement.best_matching(self.counts),
            "ari": agreement.adjusted_rand_index(self.counts),
            "nmi": agreement.normalized_mutual_information(self.counts),
        }

    def wide(self) -> pl.DataFrame:
        """A row per cluster, and a column per class."""
        counts = dict(zip(self.classes, self.counts.T.astype(np.int64), strict=True))
        return pl.DataFrame({unused_name("cluster", counts): range(len(self.counts)), **counts})

    def tidy(self, most: int) -> pl.DataFrame:
        """cluster, class, rows and share of the class, with classes ordered along the diagonal."""
        totals = self.counts.sum(axis=0)
        largest = np.sort(np.argsort(-totals, kind="stable")[:most])
        return pl.DataFrame(
            (
                (cluster, self.classes[each], int(rows), rows / totals[each])
                for each in sorted(largest, key=lambda each: self.counts[:, each].argmax())
                for cluster, rows in enumerate(self.counts[:, each])
            ),
            {"cluster": pl.Int64, "class": pl.String, "rows": pl.Int64, "share": pl.Float64},
            orient="row",
        )


def compare(clustering: Clustering, column: str) -> Comparison:
    pairs = clustering.class_counts(column)
    classes = pairs["class"].unique().sort()
    if not (numbers := classes.cast(pl.Float64, strict=False)).has_nulls():
        classes = classes.gather(numbers.arg_sort())
    check_memory(clustering.dataset.name, 32 * clustering.k * len(classes))
    counts = np.zeros((clustering.k, len(classes)))
    if len(classes):
        codes = pairs["class"].cast(pl.Enum(classes)).to_physical().to_numpy()
        counts[pairs["cluster"].to_numpy(), codes] = pairs["rows"].to_numpy()
    return Comparison(column, classes.to_list(), counts)

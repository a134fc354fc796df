"""One state of one episode, numbered, named and coloured as it is on screen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeld.analysis.clustering import Clustering
from kmeld.analysis.samples import Sample
from kmeld.arrays import Float64Array, Int64Array
from kmeld.engine.distances import nearest
from kmeld.engine.problem import Solution
from kmeld.errors import InputError
from kmeld.explore.episode import Episode
from kmeld.explore.study import Shown, Study
from kmeld.explore.view import View
from kmeld.explore.walk import Frame
from kmeld.palette import cluster_colors


class _Sketch(Clustering):
    @cached_property
    def center_values(self) -> Float64Array:
        return self.dataset.unscaled.of_points(self.solution.centers)


@dataclass(frozen=True, eq=False)
class Scene:
    view: View  # with nothing left to be worked out
    episode: Episode
    frame: Frame
    origin: Episode  # what was improved; else the episode itself

    @property
    def study(self) -> Study:
        return self.episode.study

    @property
    def axes(self) -> tuple[str, ...]:
        return self.view.axes or ()

    @property
    def is_start(self) -> bool:
        return self.frame.labels is None

    @cached_property
    def order(self) -> Int64Array:
        return self.episode.order(self.frame)

    @property
    def colors(self) -> tuple[str, ...]:
        palette = cluster_colors(max(self.episode.colors) + 1)
        return tuple(palette[self.episode.colors[cluster]] for cluster in self.order)

    @property
    def names(self) -> tuple[str, ...]:
        names = self.episode.names
        return tuple(names.get(each, f"Cluster {number}") for number, each in enumerate(self.order))

    @cached_property
    def result(self) -> Shown:
        """At a start, rows stand in with the centres that they are about to join."""
        frame, data = self.frame, self.study.dataset
        labels = frame.labels
        if labels is None:
            labels = nearest(data.matrix, frame.centers, data.settings.metric)
        labels = np.argsort(self.order).astype(np.int32)[labels]
        solution = Solution(
            frame.centers[self.order], labels, frame.cost or 0.0, frame.iteration, frame.converged
        )
        names = self.names if self.episode.names else ()
        return self.study.result(solution, self.view.swaps, names, self.colors)

    @cached_property
    def sketch(self) -> Clustering:
        """The clustering to draw. A start has no members to average, and the engine has found
        each step's medians already, so those centres are only put into the input's units."""
        whole = self.result.clustering
        if self.is_start or (whole.settings.metric == "manhattan" and not self.frame.is_last):
            return _Sketch(whole.dataset, whole.settings, whole.solution)
        return whole

    @cached_property
    def drawn(self) -> Sample:
        rows = self.study.drawn
        return rows._replace(labels=self.result.clustering.solution.labels[rows.rows])

    def at(self, frame: Frame) -> Scene:
        return Scene(self.view, self.episode, frame, self.origin)

    def clustered(self) -> Shown:
        if self.is_start:
            raise InputError("No row has a cluster yet. Press Step or Run first.")
        return self.result

    def check_cluster(self, cluster: int) -> None:
        if not 0 <= cluster < self.episode.k:
            raise InputError(f"There is no cluster {cluster}.")

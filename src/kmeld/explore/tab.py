"""What the server remembers for one browser tab: work that it may ask to see again."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from kmeld.arrays import BoolArray
from kmeld.errors import InputError
from kmeld.explore.episode import Episode
from kmeld.explore.recent import Recent
from kmeld.explore.scene import Scene
from kmeld.explore.sources import Source, Sources
from kmeld.explore.study import Check, Study
from kmeld.explore.view import Setup, View

LONGEST_NAME = 60


class Tab:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._lock = threading.Lock()
        self._source: Source | None = None
        self._forget()

    @contextmanager
    def scene(self, view: View, on_screen: str | None, check: Check) -> Iterator[Scene]:
        """The scene for a view, with sole use of the tab's engine.

        `on_screen` is the episode that the page shows now, whose colours a new one takes over.
        """
        with self._lock:
            check()
            scene = self._scene(view, check)
            episode = scene.episode
            if episode.id != on_screen:
                episode.follow(self._seen.get(on_screen or ""), self._named)
            self._seen.obtain(episode.id, lambda: episode)
            yield scene

    def rename(self, scene: Scene, cluster: int, name: str) -> None:
        """The name goes with the cluster's rows from now on. An empty one is taken off."""
        scene.check_cluster(cluster)
        name, episode = " ".join(name.split())[:LONGEST_NAME], scene.episode
        if name in scene.names[:cluster] + scene.names[cluster + 1 :]:
            raise InputError(f'Another cluster is already called "{name}". Choose another name.')
        own = int(scene.order[cluster])
        self._named.pop(episode.names.pop(own, ""), None)
        if name and name != f"Cluster {cluster}":
            episode.names[own] = name
            self._named.pop(name, None)  # the newest name for some rows comes last, and wins
            self._named[name] = episode.members() == own

    def _forget(self) -> None:
        self._studies: Recent[Setup, Study] = Recent(2)
        self._episodes: Recent[tuple[object, ...], Episode] = Recent(8)
        self._seen: Recent[str, Episode] = Recent(8)
        self._named: dict[str, BoolArray] = {}

    def _scene(self, view: View, check: Check) -> Scene:
        if self._source is None or self._source.id != view.source:
            self._source = self._sources.find(view.source)
            self._forget()
        loaded = self._source.dataset
        setup = view.setup or Setup.of(loaded.options)
        study = self._studies.obtain(setup, lambda: Study(loaded, setup))
        k, start = view.k or study.first_k(check), view.start

        def begin() -> Episode:
            if start is None:
                return Episode.best(study, k, check)
            return Episode.from_start(study, k, start, check)

        origin = episode = self._episodes.obtain((study.id, k, start), begin)
        frame = origin.frame(view.position, check)
        position = frame.iteration if start else 0
        if view.improved:
            key = (origin.id, position)
            episode = self._episodes.obtain(key, lambda: origin.improved(position, check))
            frame = episode.outlook
        axes, features = view.axes, study.dataset.features
        if axes is None or not set(axes) <= set(features):
            axes = features if len(features) == 2 else ()
        view = replace(view, setup=setup, k=k, position=position, axes=axes)
        return Scene(view, episode, frame, origin)

"""The data that pages have open: the command's file, demos and uploads."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from kmeld.analysis.dataset import Dataset, load_dataset
from kmeld.analysis.places.locating import locate
from kmeld.demos import DEMOS
from kmeld.errors import InputError
from kmeld.explore.recent import Recent
from kmeld.explore.view import check_drawable
from kmeld.options import Options
from kmeld.tables.reading import read_bytes

MOST_SOURCES = 6
READING_OPTIONS = ("sheet", "header", "separator", "decimal", "encoding", "format", "ignore")


@dataclass(frozen=True, eq=False)
class Source:
    dataset: Dataset
    id: str = field(default_factory=lambda: secrets.token_hex(6))

    @classmethod
    def load(cls, data: object, options: Options) -> Source:
        """Whatever is wrong with the data or the options fails here."""
        if options.k != "auto":
            check_drawable(options.k)
        dataset = load_dataset(data, options)
        locate(dataset)
        return cls(dataset)


class Sources:
    """`options` are for uploads, and `folder` holds a demo's files if they are not shipped."""

    def __init__(self, given: Source | None, options: Options, folder: Path | None) -> None:
        self.given, self._options, self._folder = given, options, folder
        self._recent: Recent[str, Source] = Recent(MOST_SOURCES)
        self._reading = threading.Lock()

    def find(self, id: str) -> Source:
        source = self.given if self.given and self.given.id == id else self._recent.get(id)
        if source is None:
            raise InputError("That data is no longer open. Open it again.")
        return source

    def demo(self, name: str) -> Source:
        if name not in DEMOS:
            raise InputError(f'There is no demo "{name}". Choose one of {", ".join(DEMOS)}.')
        return self._kept(Source.load(*DEMOS[name].open(self._folder)))

    def upload(self, data: bytes, name: str, reading: Mapping[str, str]) -> Source:
        given = {key: reading[key] for key in READING_OPTIONS if reading.get(key)}
        parsed = Options.of(**given)
        options = replace(self._options, **{key: getattr(parsed, key) for key in given})
        with self._reading:  # each read checks the memory that is free
            return self._kept(Source.load(read_bytes(data, Path(name).name, options), options))

    def _kept(self, source: Source) -> Source:
        return self._recent.obtain(source.id, lambda: source)

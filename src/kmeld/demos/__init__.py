"""Ready-made analyses of public data. Cheap to import."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kmeld.options import Options

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Demo:
    title: str
    about: str
    file: str
    options: Mapping[str, Any]
    is_shipped: bool = True

    def open(self, folder: Path | None = None, **changes: Any) -> tuple[Path, Options]:
        """The data file and the options to cluster it with. `folder` holds unshipped files."""
        options = {**self.options, **{k: v for k, v in changes.items() if v is not None}}
        if self.is_shipped:
            return DATA / self.file, Options.of(**options)
        from kmeld.demos.plants import plants_folder

        folder = plants_folder(folder)
        return folder / self.file, Options.of(**options | {"names": folder / options["names"]})


DEMOS = {
    "airports": Demo(
        "US airports",
        "303 airports, each with the states that it flew to in 2008. Each cluster is a map.",
        "airports.txt",
        {"k": 6},
    ),
    "wine": Demo(
        "Italian wines",
        "178 wines and 13 measures. kmeld finds the three grapes without being told of them.",
        "wine.csv",
        {"truth": "Type"},
    ),
    "countries": Demo(
        "Health and wealth",
        "187 countries by income and life expectancy, on the world map.",
        "countries.csv",
        {"k": 4, "ignore": "population"},
    ),
    "plants": Demo(
        "Plants of North America",
        "34,781 plants, each with the regions that it grows in. The maps expose a real mistake "
        "in the data's list of codes.",
        "plants.data",
        {"k": 6, "names": "stateabbr.txt"},
        is_shipped=False,
    ),
}

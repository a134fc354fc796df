"""What a fit leaves behind: enough to label new rows, saved as plain JSON."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from kmeld import __version__
from kmeld.analysis.labelled import Labelled
from kmeld.arrays import LARGEST_VALUE, Float64Array, Int64Array, Labels, Matrix
from kmeld.engine.settings import MetricName
from kmeld.errors import InputError
from kmeld.options import DecimalMark, Options
from kmeld.tables.documents import Terms
from kmeld.tables.encoders import Category, Items, Numbers, Vectors
from kmeld.tables.files import contents
from kmeld.tables.preparation import Kind, Preparation, Treatment
from kmeld.tables.reading import read
from kmeld.tables.saving import whole_file
from kmeld.tables.table import Expected, Table

FORMAT = 1
_ENCODERS: dict[str, Any] = {
    "numbers": Numbers,
    "category": Category,
    "vectors": Vectors,
    "items": Items,
    "terms": Terms,
}


@dataclass(frozen=True, eq=False)
class Model:
    preparation: Preparation
    centers: Float64Array  # (k, d), in the prepared space
    metric: MetricName = "euclidean"
    names: tuple[str, ...] = ()
    decimal: DecimalMark = "."
    """The training file's decimal mark, which settles numbers that could be read two ways."""

    @property
    def k(self) -> int:
        return len(self.centers)

    def assign(self, source: Any, **reading: Any) -> Any:
        """New rows with their `cluster` and `distance`. `reading` is as for `kmeld.cluster`."""
        labelled = self.label(source, Options.of(**reading))
        for note in labelled.notes:
            warnings.warn(note, stacklevel=2)
        return labelled.rows

    def label(self, source: Any, options: Options) -> Labelled:
        from kmeld.engine.distances import nearest

        table = source if isinstance(source, Table) else read(source, options, self.expected)
        matrix, positions, notes = self.preparation.usable(table)
        labels = np.empty(0, np.int32)
        if len(positions):
            labels = nearest(matrix, self.centers, self.metric)
        return replace(self.labelled(table, matrix, positions, labels), notes=table.notes + notes)

    @property
    def expected(self) -> Expected:
        preparation = self.preparation
        items = preparation.features if preparation.kind == "baskets" else ()
        return Expected(preparation.columns, tuple(preparation.left_out), items, self.decimal)

    def labelled(
        self, table: Table, matrix: Matrix, positions: Int64Array, labels: Labels
    ) -> Labelled:
        """Spread the labels of the usable rows, and their distances, over all rows."""
        from kmeld.engine.distances import own_distances

        every, distances = np.full(len(table), -1, np.int32), np.full(len(table), np.nan)
        if len(positions):
            every[positions] = labels
            distances[positions] = own_distances(matrix, self.centers, labels, self.metric)
        return Labelled(table, every, distances, self.names)

    def to_json(self) -> str:
        tags = {kind: tag for tag, kind in _ENCODERS.items()}
        preparation = self.preparation
        content = {
            "kmeld_model": FORMAT,
            "written_by": __version__,
            "kind": preparation.kind,
            "metric": self.metric,
            "decimal": self.decimal,
            "names": self.names,
            "columns": [each._asdict() for each in preparation.treatments],
            "encoders": [{"type": tags[type(e)], **vars(e)} for e in preparation.encoders],
            "centers": self.centers.tolist(),
        }
        entries = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        return "{\n" + ",\n".join(entries) + "\n}\n"

    def save(self, path: str | PathLike[str]) -> None:
        with whole_file(Path(path)) as partial:
            partial.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Model:
        try:
            content = json.loads(contents(Path(path)))
            if (version := content["kmeld_model"]) > FORMAT:
                raise InputError(
                    f"{path} is a model of format {version}, and this kmeld reads up to format "
                    f"{FORMAT}. Upgrade kmeld."
                )
            return cls._from_content(content)
        except InputError:
            raise
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise InputError(
                f"{path} is not a kmeld model, or is damaged. Give the model.json that "
                "`kmeld cluster` wrote."
            ) from error

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> Model:
        encoders = tuple(_ENCODERS[fields.pop("type")](**fields) for fields in content["encoders"])
        treatments = tuple(Treatment(**fields) for fields in content["columns"])
        preparation = Preparation(content["kind"], encoders, treatments)
        centers = np.array(content["centers"], dtype=np.float64)
        names = tuple(content["names"])
        if (
            not all(map(_is_sound, encoders))
            or centers.shape[1:] != (len(preparation.features),)
            or not np.abs(centers).max() < LARGEST_VALUE
            or not all(_is_of(str, name) for name in (*names, *(t.column for t in treatments)))
            or not _is_of(Kind, content["kind"])
            or not _is_of(DecimalMark, content["decimal"])
            or len(names) not in (0, len(centers))
            or not _is_of(MetricName, content["metric"])
        ):
            raise ValueError("the parts of the model do not fit together")
        return cls(preparation, centers, content["metric"], names, content["decimal"])


def _is_sound(encoder: object) -> bool:
    """Whether its fields are of their types, and its lists of one length with distinct names."""
    fields, types = vars(encoder), get_type_hints(type(encoder))
    if not all(_is_of(types[key], value) for key, value in fields.items()):
        return False
    lists = {key: value for key, value in fields.items() if isinstance(value, list)}
    names = [lists[key] for key in ("columns", "levels", "items", "terms") if key in lists]
    if "terms" in lists:
        del lists["columns"]  # joined into one document
    return (
        len({len(each) for each in lists.values()}) <= 1
        and all(0 < len(set(each)) == len(each) for each in names)
        and all(number > 0 for key in ("scale", "idf") for number in lists.get(key, ()))
        and 0 < fields.get("width", 1) < 2**24
    )


def _is_of(kind: Any, value: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if get_origin(kind) is Sequence:
        return isinstance(value, list) and all(_is_of(get_args(kind)[0], each) for each in value)
    if kind is float:
        return isinstance(value, int | float) and abs(value) < LARGEST_VALUE
    return type(value) is kind

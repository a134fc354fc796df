"""What is on screen, as files and as a command."""

import shlex
import tempfile
from dataclasses import fields, replace
from pathlib import Path

from kmeld.errors import InputError
from kmeld.explore.scene import Scene
from kmeld.explore.study import Check
from kmeld.options import Options

FILES = ("clustered.csv", "clustered.xlsx", "model.json", "report.html")


def contents(scene: Scene, file: str, check: Check) -> bytes:
    if file not in FILES:
        raise InputError(f"The files on offer are {', '.join(FILES)}.")
    result = scene.clustered()
    if file == "report.html":
        return replace(result, known_sweep=scene.study.sweep(check)).html().encode()
    if file == "model.json":
        return result.clustering.model.to_json().encode()
    with tempfile.TemporaryDirectory() as folder:
        result.clustering.labelled.write(Path(folder, file))
        return Path(folder, file).read_bytes()


def command(scene: Scene) -> str | None:
    """The `kmeld cluster` that arrives at these centres, if there is one."""
    view, data = scene.view, scene.result.clustering.dataset
    if view.improved or scene.is_start:
        return None
    options = replace(data.options, k=scene.episode.k, k_max=None)
    if view.start:
        options = replace(options, init=view.start.kind, seed=view.start.seed, n_init=1)
        if not scene.frame.is_last:
            options = replace(options, max_iter=view.position)
    # An upload has only a name, which serves in the folder that the file came from.
    file = "-" if data.name == "standard input" else str(data.table.path or data.name)
    words = ["kmeld", "cluster", f"./{file}" if file.startswith("-") and file != "-" else file]
    for field in fields(Options):
        if (value := getattr(options, field.name)) != field.default:
            flag = "-k" if field.name == "k" else "--" + field.name.replace("_", "-")
            words += [word for each in _spelled(field.name, value) for word in (flag, each)]
    return shlex.join(words)


def _spelled(name: str, value: object) -> list[str]:
    """An option's value, or its values where the option has to be repeated."""
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if not isinstance(value, tuple):
        return ["tab" if value == "\t" else str(value)]
    if name == "swap":
        return [",".join(pair) for pair in value]
    return list(value) if any("," in each for each in value) else [",".join(value)]

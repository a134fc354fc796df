"""Jobs that time a whole process."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.jobs import Answer, Call, Scores


@dataclass(frozen=True)
class Files:
    """The inputs of a command: a function that gives its file, if it reads one."""

    locate: Callable[[], Path] | None = None
    sample: Callable[[], Path] | None = None  # a smaller file to warm up on
    warm_up: bool = True

    def build(self) -> None:
        if self.locate:
            self.locate()

    def small(self) -> "Files | None":
        return Files(self.sample or self.locate) if self.warm_up else None

    def score(self, answer: Answer) -> Scores:
        return answer.scores


def run(arguments: list[str], folder: str, environment: dict[str, str] | None = None) -> str:
    """Run a program, preferring this environment's copy. Returns what it wrote, errors last."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [shutil.which(arguments[0], path=path) or arguments[0], *arguments[1:]],
        cwd=folder,
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}: {' '.join(done.stderr.split())[-150:]}")
    return done.stdout + done.stderr


def command(arguments: list[str], files: Files, never_run: bool = False) -> Call:
    """A program in an empty folder. "FILE" among its arguments stands for the input file."""
    if files.locate:
        arguments = [str(files.locate()) if word == "FILE" else word for word in arguments]

    def call(seed: int) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            empty_caches = {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
            said = run(arguments, folder, empty_caches if never_run else None)
        scores = {"says it compiles": float("compil" in said.lower())} if never_run else {}
        return Answer(scores=scores, in_subprocess=True)

    return call

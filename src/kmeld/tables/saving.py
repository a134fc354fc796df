"""Files that appear whole or not at all, and never in place of the input."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import polars as pl

from kmeld.errors import InputError
from kmeld.tables.folders import files_read_from


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the writing ends well."""
    path = path.expanduser()
    partial = path.parent / f".{path.stem[:100]}.{secrets.token_hex(4)}.partial{path.suffix}"
    with _failure_named(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if path.exists():
                partial.touch(0o600)
            yield partial
            _replace(path, partial)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def whole_set(folder: Path) -> Iterator[Path]:
    """A folder to write to, whose files move into `folder` only if all the writing ends well.

    New labels beside an earlier run's model would look like one result.
    """
    partial, is_new = folder / f".{secrets.token_hex(4)}.partial", False
    try:
        with _failure_named(folder):
            is_new = not folder.exists()
            partial.mkdir(0o700, parents=True)
        yield partial
        for path in list(partial.iterdir()):
            with _failure_named(folder / path.name):
                _replace(folder / path.name, path)
    except InputError as error:
        raise InputError(str(error).replace(str(partial), str(folder))) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # It is not empty, if all went well.
                folder.rmdir()


def check_not_input(path: Path, *inputs: str | PathLike[str] | None) -> None:
    """Refuse to write over an input, or over a file of an input folder or pattern."""
    with _failure_named(path):
        if not (target := path.expanduser()).exists():
            return
    for source in filter(None, inputs):
        for file in files_read_from(Path(source).expanduser()):
            with suppress(OSError):
                if target.samefile(file):
                    raise InputError(f"{path} is the input, and would be lost. Write elsewhere.")


def _replace(path: Path, new: Path) -> None:
    """A file that its owner made private stays so."""
    with suppress(OSError):  # There is no such file yet, or the file system has no modes.
        shutil.copymode(path, new)
    new.replace(path)


@contextmanager
def _failure_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:  # the second hides Parquet's OSError
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"Cannot write {path}: {cause}. Choose another place.") from None

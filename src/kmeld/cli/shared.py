"""The options that several commands take, each defined once."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from kmeld.options import Options

# name: (type, what stands for the value in the help, help)
_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "k": (str, "N|auto", "The number of clusters. By default kmeld chooses."),
    "k_max": (int, "N", "The most clusters to try when choosing."),
    "size_min": (int, "N", "The fewest rows in a cluster."),
    "size_max": (int, "N", "The most rows in a cluster."),
    "columns": (list[str], "A,B", "Cluster on just these columns."),
    "ignore": (list[str], "A,B", "Leave these columns out of the fit."),
    "truth": (str, "COL", "Known classes: left out of the fit, compared afterwards."),
    "weight": (str, "COL", "How much each row counts."),
    "scale": (str, "HOW", "auto (the default), standard (z-scores) or none."),
    "text": (list[str], "COL", "Cluster the documents in this column, or in A,B joined."),
    "weighting": (str, "HOW", "For terms: tfidf (the default), tf or binary."),
    "format": (str, "KIND", "table, baskets, named-baskets or unnamed-baskets."),
    "sheet": (str, "NAME", "The workbook's sheet, by name or by number from 1."),
    "encoding": (str, "NAME", "Such as utf-8, cp1251 or shift_jis."),
    "separator": (str, "CHAR", "What parts the cells: a character, tab or space."),
    "decimal": (str, ".|,", "The decimal mark."),
    "header": (str, "yes|no|N", "Whether there is a header, or its line."),
    "metric": (str, "NAME", "euclidean, cosine (default for text), pearson, manhattan."),
    "effort": (str, "LEVEL", "How hard to search: fast, balanced (the default) or best."),
    "algorithm": (str, "NAME", "lloyd or elkan: textbook k-means, with no search."),
    "init": (str, "KIND", "Starts: k-means++ (the default), random or uniform."),
    "n_init": (str, "N", "Run textbook k-means from this many starts."),
    "max_iter": (int, "N", "The most iterations from one start (1000)."),
    "seed": (int, "N", "The same seed (0) and input give the same answer."),
    "place": (str, "COL", "The column that says where each row is."),
    "names": (str, "FILE", "A list of place codes and their names."),
    "map": (str, "NAME|FILE", "An atlas, or your own GeoJSON."),
    "swap": (list[str], "A,B", "Exchange two places that the data has mixed up."),
    "memory": (str, "SIZE", "Such as 2GB: stream data that needs more. By default, what is free."),
    "scheduler": (str, "ADDRESS", "Run on this Dask cluster, whose workers can read FILE."),
}

Command = Callable[..., None]


def _taking(names: list[str]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            options = Options.of(**{name: given.pop(name) for name in names})
            if options.memory is None:
                _use_huge_pages()
            command(options=options, **given)

        signature = inspect.signature(command, eval_str=True)
        own = [each for each in signature.parameters.values() if each.name != "options"]
        parameters = [*own, *map(_parameter, names)]
        # Typer reads a command's options from its signature.
        with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _use_huge_pages() -> None:
    """Polars reads this on import. It takes 6% off a large table's time, for some more memory."""
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("POLARS_THP", "1")


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, help_ = _OPTIONS[name]
    flags = ["-k", "--k"] if name == "k" else ["--" + name.replace("_", "-")]
    option = typer.Option(*flags, metavar=metavar, help=help_)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


analysis_options = _taking(list(_OPTIONS))
"""Gives a command every option of an analysis, gathered in its parameter `options`."""
explorer_options = _taking([name for name in _OPTIONS if name not in ("memory", "scheduler")])
"""The same, for a command that holds its data in memory."""
reading_options = _taking(
    ["format", "sheet", "encoding", "separator", "decimal", "header", "memory", "scheduler"]
)
"""The same, for only the options that say how to read a file."""


@functools.cache
def announce_compiling() -> None:
    """From now on, say so if the kernels have to be compiled."""
    from kmeld.kernels.compiler import keeps_compiled, on_first_compile

    def announce() -> None:
        later = (
            "Later runs skip this."
            if keeps_compiled()
            else "Every run will, until NUMBA_CACHE_DIR names a folder that you can write to."
        )
        tell(f"Compiling for this processor. {later}")

    on_first_compile(announce)


def tell(*notes: str) -> None:
    """Print notes on standard error."""
    for note in notes:
        typer.echo(printable(note), err=True)


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would take for a command."""
    return "".join(letter if letter.isprintable() else " " for letter in text)

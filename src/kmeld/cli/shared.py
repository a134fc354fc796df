"""The options that several commands take, each defined once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from kmeld.options import Options

_CLUSTERS, _COLUMNS, _READING = "Clusters", "Columns", "Reading the file"
_FITTING, _PLACES = "Fitting", "Places"

# name: (type, what stands for the value in the help, panel, help)
_OPTIONS: dict[str, tuple[Any, str, str, str]] = {
    "k": (str, "N|auto", _CLUSTERS, "The number of clusters. By default kmeld chooses."),
    "k_max": (int, "N", _CLUSTERS, "The most clusters to try when choosing."),
    "size_min": (int, "N", _CLUSTERS, "The fewest rows in a cluster."),
    "size_max": (int, "N", _CLUSTERS, "The most rows in a cluster."),
    "columns": (list[str], "A,B", _COLUMNS, "Cluster on just these columns."),
    "ignore": (list[str], "A,B", _COLUMNS, "Leave these columns out of the fit."),
    "truth": (str, "COL", _COLUMNS, "Known classes: left out of the fit, compared afterwards."),
    "weight": (str, "COL", _COLUMNS, "How much each row counts."),
    "scale": (str, "HOW", _COLUMNS, "auto (the default), standard (z-scores) or none."),
    "text": (str, "COL", _COLUMNS, "Cluster the documents in this column."),
    "weighting": (str, "HOW", _COLUMNS, "For terms: tfidf (the default), tf or binary."),
    "format": (str, "KIND", _READING, "table, baskets, named-baskets or unnamed-baskets."),
    "sheet": (str, "NAME", _READING, "The workbook's sheet, by name or by number from 1."),
    "encoding": (str, "NAME", _READING, "Such as utf-8, cp1251 or shift_jis."),
    "separator": (str, "CHAR", _READING, "What parts the cells: a character, tab or space."),
    "decimal": (str, ".|,", _READING, "The decimal mark."),
    "header": (str, "yes|no|N", _READING, "Whether there is a header, or its line."),
    "metric": (str, "NAME", _FITTING, "euclidean, cosine (default for text), pearson, manhattan."),
    "effort": (str, "LEVEL", _FITTING, "How hard to search: fast, balanced (the default) or best."),
    "algorithm": (str, "NAME", _FITTING, "lloyd or elkan: textbook k-means, with no search."),
    "init": (str, "KIND", _FITTING, "Starts: k-means++ (the default), random or uniform."),
    "n_init": (str, "N", _FITTING, "Run textbook k-means from this many starts."),
    "max_iter": (int, "N", _FITTING, "The most iterations from one start (1000)."),
    "seed": (int, "N", _FITTING, "The same seed (0) and input give the same answer."),
    "place": (str, "COL", _PLACES, "The column that says where each row is."),
    "names": (str, "FILE", _PLACES, "A list of place codes and their names."),
    "map": (str, "NAME|FILE", _PLACES, "An atlas, or your own GeoJSON."),
    "swap": (list[str], "A,B", _PLACES, "Exchange two places that the data has mixed up."),
}

Command = Callable[..., None]


def _taking(names: list[str]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            options = Options.of(**{name: given.pop(name) for name in names})
            command(options=options, **given)

        signature = inspect.signature(command, eval_str=True)
        own = [each for each in signature.parameters.values() if each.name != "options"]
        parameters = [*own, *map(_parameter, names)]
        # Typer reads a command's options from its signature.
        with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, panel, help_ = _OPTIONS[name]
    flags = ["-k", "--k"] if name == "k" else ["--" + name.replace("_", "-")]
    option = typer.Option(*flags, metavar=metavar, help=help_, rich_help_panel=panel)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


analysis_options = _taking(list(_OPTIONS))
"""Gives a command every option of an analysis, gathered in its parameter `options`."""
reading_options = _taking([name for name, entry in _OPTIONS.items() if entry[2] == _READING])
"""The same, for only the options that say how to read a file."""


def tell(*notes: str) -> None:
    """Print notes on standard error."""
    for note in notes:
        typer.echo(printable(note), err=True)


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would take for a command."""
    return "".join(letter if letter.isprintable() else " " for letter in text)

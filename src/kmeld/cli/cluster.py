"""`kmeld cluster`: a file in; labelled rows, centres, a model and a report out."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from kmeld.cli.shared import analysis_options, announce_compiling, tell
from kmeld.errors import InputError
from kmeld.options import Options

OutFormat = Literal["csv", "xlsx", "parquet"]
OutFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where to write (by default <name>-clusters).")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
_CENTERS, _MODEL, _REPORT = "centers.csv", "model.json", "report.html"


@analysis_options
def cluster(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A table, a basket file, a folder of documents, or - for a pipe."
        ),
    ],
    options: Options,
    out: OutFolder = None,
    out_format: Annotated[
        OutFormat,
        typer.Option(metavar="KIND", help="For the labelled rows: csv, xlsx or parquet."),
    ] = "csv",
    as_json: AsJson = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Skip report.html.")] = False,
) -> None:
    """Find the clusters in a file, and say what they are."""
    run(file, options, out, as_json, not no_report, out_format)


def run(
    source: str | Path,
    options: Options,
    out: Path | None = None,
    as_json: bool = False,
    report: bool = True,
    out_format: OutFormat = "csv",
) -> None:
    """The whole job."""
    from kmeld.analysis.pipeline import open_dataset
    from kmeld.api import analyse
    from kmeld.cli.summary import print_summary, progress_display
    from kmeld.tables.saving import check_not_input, whole_set
    from kmeld.tables.writing import check_fits_format, write_frame

    announce_compiling()
    rows = f"clustered.{out_format}"
    names = [rows, _CENTERS, _MODEL, *[_REPORT] * report]
    with progress_display() as progress:
        progress("Reading", 0, None)
        dataset = open_dataset(source, options, progress)
        check_fits_format(rows, dataset.n_rows)
        out = (out or Path(f"{_stem(dataset.name)}-clusters")).expanduser()
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file, and --out takes a folder. Choose another --out.")
        for name in names:
            check_not_input(out / name, *dataset.files)
        with whole_set(out) as folder:  # which fails now, not after a long fit
            result = analyse(dataset, progress)
            progress("Writing", 0, None)
            clustering = result.clustering
            escapes = clustering.output.write(folder / rows, progress)
            write_frame(clustering.centers, folder / _CENTERS, dataset.table.style)
            clustering.model.save(folder / _MODEL)
            if report:
                result.report(folder / _REPORT)

    tell(*dataset.notes, *dataset.preparation.account(), *clustering.output.renamings, *escapes)
    if as_json:
        typer.echo(json.dumps(result.summary(), indent=2))
    else:
        print_summary(result)
    for name in (*(f"clustered.{kind}" for kind in get_args(OutFormat)), _REPORT):
        if name not in names and (out / name).exists():
            tell(f"{out / name} is from an earlier run.")
    tell(f"Wrote {', '.join(names)} in {out}")


def _stem(name: str) -> str:
    return "stdin" if name == "standard input" else Path(name.removesuffix(".gz")).stem

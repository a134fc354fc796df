"""`kmeld cluster`: a file in; labelled rows, centres, a model and a report out."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kmeld.cli.shared import analysis_options, announce_compiling, tell
from kmeld.errors import InputError
from kmeld.options import Options

if TYPE_CHECKING:
    from kmeld.api import Result

OutFormat = Literal["csv", "xlsx", "parquet"]


@analysis_options
def cluster(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A table, a basket file, a folder of documents, or - for a pipe."
        ),
    ],
    options: Options,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write (by default <name>-clusters)."),
    ] = None,
    out_format: Annotated[
        OutFormat,
        typer.Option(metavar="KIND", help="For the labelled rows: csv, xlsx or parquet."),
    ] = "csv",
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Skip report.html.")] = False,
) -> None:
    """Find the clusters in a file, and say what they are."""
    run(file, options, out, as_json, not no_report, out_format)


def run(
    source: Any,
    options: Options,
    out: Path | None = None,
    as_json: bool = False,
    report: bool = True,
    out_format: OutFormat = "csv",
) -> Result:
    """The whole job, for any source that `open_dataset` takes."""
    from kmeld.analysis.pipeline import open_dataset
    from kmeld.api import analyse
    from kmeld.cli.summary import print_summary, progress_display
    from kmeld.tables.writing import check_fits_format, check_not_input, whole_set, write_frame

    announce_compiling()
    with progress_display() as progress:
        progress("Reading", 0, None)
        dataset = open_dataset(source, options, progress)
    check_fits_format(f".{out_format}", dataset.n_rows)
    out = out or Path(f"{_stem(dataset.name)}-clusters")
    rows, centers, model, page = paths = [
        out / name
        for name in (f"clustered.{out_format}", "centers.csv", "model.json", "report.html")
    ]
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and --out takes a folder. Choose another --out.")
    for path in paths:
        check_not_input(path, dataset.table.path)

    with progress_display() as progress:
        result = analyse(dataset, progress)
        progress("Writing", 0, None)
        clustering = result.clustering
        with whole_set(out) as folder:
            escapes = clustering.output.write(folder / rows.name, progress)
            write_frame(clustering.centers, folder / centers.name, dataset.table.style)
            clustering.model.save(folder / model.name)
            if report:
                result.report(folder / page.name)

    tell(*dataset.notes, *dataset.preparation.account(), *clustering.output.renamings, *escapes)
    if as_json:
        typer.echo(json.dumps(result.summary(), indent=2))
    else:
        print_summary(result)
    if not report and page.exists():
        tell(f"{page} is from an earlier run.")
    tell(f"Wrote {', '.join(path.name for path in paths[: 3 + report])} in {out}")
    return result


def _stem(name: str) -> str:
    return "stdin" if name == "standard input" else Path(name.removesuffix(".gz")).stem

"""`kmeld assign`: label new rows with a saved model."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from kmeld.cli.shared import announce_compiling, reading_options, tell
from kmeld.options import Options


@reading_options
def assign(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A model.json from `kmeld cluster`, or its folder."),
    ],
    file: Annotated[str, typer.Argument(metavar="FILE", help="The new rows, or - for a pipe.")],
    options: Options,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv, .tsv, .xlsx or .parquet file (by default standard output).",
        ),
    ] = None,
) -> None:
    """Give each row of a file the nearest cluster of a saved model."""
    from kmeld.analysis.model import Model
    from kmeld.analysis.pipeline import label_rows
    from kmeld.cli.summary import progress_display
    from kmeld.tables.saving import check_not_input
    from kmeld.tables.wording import counted
    from kmeld.tables.writing import check_fits_format, escape_notes, write_csv

    if model.is_dir():
        model /= "model.json"
    if out is not None:
        check_fits_format(out)
        check_not_input(out, model, file)
    announce_compiling()
    notes: tuple[str, ...]
    with progress_display() as progress:
        labelled = label_rows(Model.load(model), file, options, progress)
        if out is not None:
            notes = (
                *labelled.write(out, progress),
                f"Wrote {counted(len(labelled), 'row')} to {out}",
            )
    if out is None:
        escaped = 0
        for number, (table, added) in enumerate(labelled.blocks()):
            # Polars would hide a closed pipe in an error that Typer does not know to keep quiet.
            text, style = io.BytesIO(), table.style._replace(marks_utf8=False)
            escaped += write_csv([(table, added)], text, style, continues=number > 0)
            sys.stdout.buffer.write(text.getbuffer())
        sys.stdout.flush()
        notes = escape_notes(escaped)
    tell(*labelled.notes, *labelled.renamings, *notes)

"""`kmeld demo`: the whole job on public data."""

from typing import Annotated

import typer

from kmeld.cli.cluster import AsJson, OutFolder, run
from kmeld.cli.explore import DataFolder, NoBrowser, Port, serve
from kmeld.cli.shared import tell
from kmeld.demos import DEMOS
from kmeld.errors import InputError


def demo(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(DEMOS)}.")],
    data: DataFolder = None,
    out: OutFolder = None,
    k: Annotated[
        str | None, typer.Option("-k", "--k", metavar="N|auto", help="Another number of clusters.")
    ] = None,
    swap: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Exchange two places.")
    ] = None,
    as_json: AsJson = False,
    explore: Annotated[
        bool, typer.Option("--explore", help="Open it in the explorer, and write no files.")
    ] = False,
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Try kmeld on public data. Only plants needs a download."""
    if name not in DEMOS:
        raise InputError(f'There is no demo "{name}". Choose one of {", ".join(DEMOS)}.')
    if explore and (out or as_json):
        raise InputError("--explore writes no files and no JSON. Leave out --out and --json.")
    tell(DEMOS[name].about)
    file, options = DEMOS[name].open(data, k=k, swap=swap)
    if explore:
        serve(file, options, port, no_browser, data)
    else:
        run(file, options, out, as_json)

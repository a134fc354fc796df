"""`kmeld explore`: watch k-means run, in the browser."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from kmeld.cli.shared import announce_compiling, explorer_options, tell
from kmeld.options import Options

Port = Annotated[
    int,
    typer.Option(
        metavar="N", min=0, max=65535, show_default=False, help="Where to listen (any free port)."
    ),
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]
DataFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="For the plants demo: its files, to skip the download."),
]


@explorer_options
def explore(
    options: Options,
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Without one, the page offers demos and uploads."),
    ] = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
    data: DataFolder = None,
) -> None:
    """Watch k-means run on your data, in the browser."""
    serve(file, options, port, no_browser, data)


def serve(
    file: str | Path | None, options: Options, port: int, no_browser: bool, data: Path | None
) -> None:
    import webbrowser

    from kmeld.explore.server import Server
    from kmeld.explore.sources import Source, Sources

    given = None if file is None else Source.load(file, options)
    # Options that were meant for one file would make nonsense of another.
    server = Server(Sources(given, Options() if given else options, data), port)
    announce_compiling()
    typer.echo(server.address)
    tell("The explorer is at that address. Press Ctrl-C to stop it.")
    if not no_browser:
        # Some browsers hold their caller until they are closed.
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run()

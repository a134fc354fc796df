"""The `kmeld` command. Nothing heavy is imported until a command runs."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from kmeld import __version__
from kmeld.cli.assign import assign
from kmeld.cli.cluster import cluster
from kmeld.cli.demo import demo
from kmeld.cli.explore import explore
from kmeld.cli.shared import tell
from kmeld.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(cluster)
app.command()(assign)
app.command()(explore)
app.command()(demo)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"kmeld {__version__}")
        raise typer.Exit


@app.callback()
def _kmeld(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """k-means that shows you what it found."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # Collections during imports and at exit would take a fifth of a small job's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for letters that the locale lacks
    try:
        app(arguments, prog_name="kmeld")
    except InputError as error:
        tell(str(error))
        sys.exit(BAD_INPUT)
    except MemoryError:
        tell("kmeld ran out of memory. Pass a smaller --memory, or use fewer clusters.")
        sys.exit(BAD_INPUT)
    except OSError as error:  # such as a full disk behind standard output
        tell(f"Stopped by the system: {error}.")
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    sys.exit(0)

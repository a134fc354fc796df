"""What the terminal shows: progress while the work runs, then the answer on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kmeld.cli.shared import printable
from kmeld.palette import cluster_colors

if TYPE_CHECKING:
    from kmeld.analysis.choosing import Progress
    from kmeld.analysis.result import Analysis

MOST_CLUSTERS = 12
MOST_WRAPPED = 6


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on standard error, which vanishes afterwards. Nothing, unless that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda stage, done, total: None
        return
    from rich import progress

    class TimeLeft(progress.TimeRemainingColumn):
        def render(self, task: progress.Task) -> Text:
            return super().render(task) + " left" if task.time_remaining else Text()

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        TimeLeft(),
    )
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                while tasks:
                    bar.remove_task(tasks.popitem()[1])
                tasks[stage] = bar.add_task(printable(stage), total=total)
            bar.update(tasks[stage], completed=done, total=total)

        yield show


def print_summary(result: Analysis, console: Console | None = None) -> None:
    from kmeld.analysis import verdict

    console = console or Console()

    def say(*sentences: str, style: str = "") -> None:
        if text := " ".join(filter(None, sentences)):
            console.print(Text(printable(text), style))

    say(verdict.headline(result), style="bold")
    say(verdict.extent(result))
    if result.k_was_chosen:
        say(verdict.structure(result), verdict.choice(result))
    say(verdict.truth(result))
    console.print()
    console.print(_cluster_table(result, "●" if console.encoding.startswith("utf") else "*"))
    if result.k > MOST_CLUSTERS:
        say(f"and {result.k - MOST_CLUSTERS:,} smaller clusters", style="dim")
    console.print()
    if result.places:
        say(*result.places.notes())
        for warning in result.places.warnings():
            say(warning, style="yellow")


def _cluster_table(result: Analysis, dot: str) -> Table:
    from kmeld.analysis.descriptions import percent

    table = Table(box=None, pad_edge=False, header_style="dim", expand=True, padding=(0, 1))
    table.add_column("", no_wrap=True)
    table.add_column("Rows", justify="right", no_wrap=True)
    table.add_column("Share", justify="right", no_wrap=True)
    table.add_column("What sets it apart", no_wrap=result.k > MOST_WRAPPED, ratio=1)
    sizes = result.clustering.sizes
    for cluster, color in enumerate(cluster_colors(min(result.k, MOST_CLUSTERS))):
        table.add_row(
            Text.assemble((dot, color), f" {cluster}"),
            f"{sizes[cluster]:,}",
            percent(sizes[cluster] / sizes.sum()),
            Text(printable(result.descriptions[cluster])),
        )
    return table

"""Figures and verdicts as text."""

from collections.abc import Iterable

from benchmarks.jobs import Figure, Verdict
from benchmarks.judging import duration

HEADINGS = ("Workload", "kmeld", "Peer", "Speed-up", "Target", "Verdict")
MOST_SCORES_SHOWN = 4


def cells(verdict: Verdict) -> tuple[str, ...]:
    unjudged = "not judged" if verdict.target else ""
    outcome = {True: "met", False: "MISSED", None: unjudged}[verdict.met]
    speedup = "" if verdict.speedup is None else f"{verdict.speedup:.2f}x"
    return verdict.subject, verdict.ours, verdict.peer, speedup, verdict.target, outcome


def markdown_table(verdicts: Iterable[Verdict]) -> str:
    """Padded, so that it also reads well in a terminal."""
    rows = [HEADINGS, *map(cells, verdicts)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def verdict_line(verdict: Verdict) -> str:
    subject, ours, peer, speedup, target, outcome = cells(verdict)
    return f"{subject:<50} {ours:>9} {speedup:>7}  {peer}  [{f'{target} {outcome}'.strip()}]"


def outcome(figure: Figure) -> str:
    if figure.failure:
        return f"failed: {figure.failure}"
    if figure.slower_than:
        return f"slower than {duration(figure.slower_than)}"
    runs = len(figure.times)
    facts = [f"{duration(figure.seconds)} ({f'median of {runs}' if runs > 1 else '1 run'})"]
    if len(figure.scores[0]) <= MOST_SCORES_SHOWN:
        facts += [f"{name} {figure.mean(name):,.9g}" for name in figure.scores[0]]
    if figure.peak_bytes is not None:
        facts.append(f"peak +{figure.peak_bytes / 1e6:,.0f} MB")
    return ", ".join(facts)


def figure_line(figure: Figure, run: str) -> str:
    saved = f" (saved {figure.run})" if figure.run != run else ""
    return f"    {figure.name:<36} {outcome(figure)}{saved}"

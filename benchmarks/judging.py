"""The judges that several parts share."""

import statistics
from collections.abc import Iterable
from dataclasses import replace

from benchmarks.jobs import Figure, Verdict


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.3g} µs"


def credit(peer: Figure, ours: Figure, figure: str) -> str:
    """A peer's name and figure, marked if it comes from another run than ours."""
    return f"{peer.name} {figure}{' (saved)' if peer.run != ours.run else ''}"


def faster(factor: float, subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    """Ours is at least `factor` times as fast as the fastest peer."""
    mine, target = ours[0], f"{factor:g}x"
    if not peers:
        return [Verdict(subject, duration(mine.seconds), "no figure", target, None)]
    peer = min(peers, key=lambda figure: figure.seconds)
    speedup = peer.seconds / mine.seconds
    theirs = credit(peer, mine, duration(peer.seconds))
    return [Verdict(subject, duration(mine.seconds), theirs, target, speedup >= factor, speedup)]


def faster_and_same(
    factor: float, subject: str, ours: list[Figure], peers: list[Figure]
) -> list[Verdict]:
    """As `faster`, and not one of our labels differs from the reference's."""
    (verdict,) = faster(factor, subject, ours, peers)
    if off := ours[0].mean("labels off"):
        return [replace(verdict, ours=f"{verdict.ours}, {off:,.0f} labels off", met=False)]
    return [verdict]


def no_costlier(
    slack: float, subject: str, ours: list[Figure], peers: list[Figure]
) -> list[Verdict]:
    """Our mean cost is at most the best peer's, plus the share `slack`."""
    cost = ours[0].mean("cost")
    target = "cost no higher" + (f" (+{slack:.2%})" if slack else "")
    if not peers:
        return [Verdict(subject, f"{cost:,.8g}", "no figure", target, None)]
    peer = min(peers, key=lambda figure: figure.mean("cost"))
    best = peer.mean("cost")
    theirs = credit(peer, ours[0], f"{best:,.8g}")
    mine = f"{cost:,.8g} ({cost / best - 1:+.3%})"
    return [Verdict(subject, mine, theirs, target, cost <= best * (1 + slack))]


def geometric_mean(factor: float, subject: str, verdicts: Iterable[Verdict]) -> Verdict:
    speedups = [verdict.speedup for verdict in verdicts]
    if not speedups or None in speedups:
        return Verdict(subject, "", "a figure is missing", f"{factor:g}x", None)
    mean = statistics.geometric_mean(speedups)
    return Verdict(subject, "", "", f"{factor:g}x", mean >= factor, mean)

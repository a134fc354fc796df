"""Turn the saved results into the tables and the chart of docs/performance.md."""

import argparse
import re
from pathlib import Path

import altair as alt

from benchmarks import display, machine, results
from benchmarks.jobs import Verdict
from benchmarks.parts import PARTS
from benchmarks.parts.a import TYPES

BEGIN, END = "<!-- results: begin -->", "<!-- results: end -->"
CHART_FILE = "performance.svg"


def chart(verdicts: list[Verdict]) -> alt.LayerChart:
    """Part A's speed-ups, on a log scale so that a loss shows as plainly as a win."""
    points = []
    for verdict in verdicts:
        workload, _, dtype = verdict.subject.rpartition(", ")
        if verdict.speedup is not None:
            points.append({"workload": workload, "type": dtype, "speedup": verdict.speedup})
    speedups = [point["speedup"] for point in points]
    target = float(verdicts[0].target.removesuffix("x"))
    x = alt.X(
        "speedup:Q",
        title="Speed-up over the fastest peer",
        scale=alt.Scale(type="log", domain=[min(1, *speedups) / 1.2, max(target, *speedups) * 1.2]),
        axis=alt.Axis(
            values=[0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, 50, 100], labelExpr="datum.value + 'x'"
        ),
    )
    order = list(dict.fromkeys(sorted((p["workload"] for p in points), key=lambda w: "mean" in w)))
    colors = alt.Scale(domain=list(TYPES), range=["#0072b2", "#d55e00"])
    dots = alt.Chart(alt.Data(values=points)).mark_point(filled=True, size=70, opacity=0.85)
    dots = dots.encode(
        x,
        alt.Y("workload:N", sort=order, title=None, axis=alt.Axis(grid=True, labelLimit=300)),
        alt.Color("type:N", scale=colors, title=None),
        alt.Shape("type:N", scale=alt.Scale(domain=list(TYPES)), title=None),
    )
    marks = [
        {"speedup": 1, "label": "fastest peer"},
        {"speedup": target, "label": "target for each"},
    ]
    lines = alt.Chart(alt.Data(values=marks)).encode(x)
    return alt.layer(
        lines.mark_rule(strokeDash=[4, 3], color="#555"),
        lines.mark_text(y=-7, color="#555").encode(text="label:N"),
        dots,
    ).properties(title="kmeld from the same start", width=460, height=alt.Step(24))


def section(title: str, record: results.Results) -> str:
    text = f"### {title}\n\n{display.markdown_table(record.table)}"
    if any("(saved)" in verdict.peer for verdict in record.table):
        text += "\n\n(saved): the peer was timed in an earlier run on the same machine."
    return text


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument(
        "page",
        nargs="?",
        type=Path,
        help=f"a Markdown file: what stands between {BEGIN} and {END} is replaced, and "
        f"{CHART_FILE} is written beside it. Default: print the tables",
    )
    page = parser.parse_args().page
    sections = [
        section(part.title + note, record)
        for name, part in PARTS.items()
        for suffix, note in (("", ""), ("-avx2", ", held to AVX2"))
        if (record := results.load(name + suffix)).table
    ]
    if not sections:
        parser.error("there are no results from this machine yet; run `make bench` first")
    sections.insert(0, f"Measured on: {machine.describe()}.")
    if page is None:
        print(*sections, sep="\n\n")
        return
    text = page.read_text() if page.is_file() else ""
    block = re.search(f"{BEGIN}.*{END}", text, re.DOTALL)
    if block is None:
        parser.error(f"{page} must hold the lines {BEGIN} and {END}")
    if timed := [verdict for verdict in results.load("a").table if verdict.speedup]:
        chart(timed).save(page.with_name(CHART_FILE))
        sections.insert(1, f"![Speed-up over the fastest peer, by workload]({CHART_FILE})")
    page.write_text(text.replace(block[0], "\n\n".join([BEGIN, *sections, END])))


if __name__ == "__main__":
    main()

"""Run the benchmark's parts and print a verdict for each target."""

import argparse
import secrets
import sys
import time
from collections.abc import Sequence

from benchmarks import cache, display, machine, results
from benchmarks.jobs import Contender, Figure, Job, Options, Part, Verdict
from benchmarks.parts import PARTS
from benchmarks.runner import measure

RUN = time.strftime("%Y-%m-%d %H:%M:%S")


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<8} {part.title}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=f"{__doc__}\n\nparts:\n{listing}",
        epilog=f"Data and results are kept in {cache.FOLDER} (KMELD_BENCH_CACHE).\n"
        "`python -m benchmarks.report` turns the results into tables and a chart.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", type=str.lower, help="default: all but the sweep")
    add("--only", action="append", metavar="TEXT", help="jobs whose name holds TEXT; repeatable")
    add("--avx2", action="store_true", help="hold Numba and the peers to AVX2")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="the sweep's; default: fresh")
    add("--shapes", type=int, default=Options.shapes, help="how many shapes the sweep draws")
    add("--verbose", action="store_true", help="every contender's line, with --reuse-peers too")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--reuse-peers", action="store_true", help="time only kmeld, against saved peer figures")
    add("--fill-peers", action="store_true", help="time only the peers with no saved figure")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    return arguments


def is_complete(job: Job, figure: Figure) -> bool:
    if job.race and figure.slower_than:
        return True
    return len(figure.times) >= (job.runs if job.every_seed else 1)


def due(job: Job, saved: dict[str, Figure], arguments: argparse.Namespace) -> list[Contender]:
    """Who runs now. Last time's fastest goes first, so that slow peers are stopped early."""
    if arguments.reuse_peers:
        return [contender for contender in job.contenders if contender.is_ours]
    if arguments.fill_peers:
        done = {name for name, figure in saved.items() if is_complete(job, figure)}
        return [c for c in job.contenders if not c.is_ours and c.name not in done]
    times = {name: figure.seconds for name, figure in saved.items() if figure.times}
    return sorted(job.contenders, key=lambda contender: times.get(contender.name, float("inf")))


def judge(job: Job, figures: Sequence[Figure]) -> list[Verdict]:
    ours = [figure for figure in figures if figure.is_ours]
    if not any(figure.times for figure in ours):
        return [Verdict(job.name, display.outcome(ours[0]) if ours else "not run", "", "-", None)]
    finished = [figure for figure in figures if figure.times]
    peers = [figure for figure in finished if not figure.is_ours]
    return job.judge(job.name, [figure for figure in finished if figure.is_ours], peers)


def run_job(job: Job, record: results.Results, arguments: argparse.Namespace) -> None:
    saved = record.figures[job.name]
    contenders = due(job, saved, arguments)
    if not contenders:
        return
    try:
        job.inputs.build()
    except OSError as error:
        record.verdicts[job.name] = [Verdict(job.name, "data missing", "", "-", None)]
        print(f"{job.name}: data missing: {error}")
        return
    for contender in contenders:
        saved.pop(contender.name, None)
    for figure in measure(job, contenders, list(saved.values()), RUN, arguments.avx2):
        saved[figure.name] = figure
        record.save()
    figures = [saved[contender.name] for contender in job.contenders if contender.name in saved]
    record.verdicts[job.name] = judge(job, figures)
    if arguments.verbose or not arguments.reuse_peers:
        print(job.name, *(display.figure_line(figure, RUN) for figure in figures), sep="\n")
    if arguments.reuse_peers:
        print(*map(display.verdict_line, record.verdicts[job.name]), sep="\n")


def run_part(name: str, part: Part, arguments: argparse.Namespace) -> results.Results:
    options = Options(arguments.avx2, arguments.seed, arguments.shapes)
    jobs = part.jobs(options)
    wanted = [text.lower() for text in arguments.only or [""]]
    chosen = [job for job in jobs if any(text in job.name.lower() for text in wanted)]
    record = results.load(f"{name}-avx2" if arguments.avx2 else name)
    record.keep_only([job.name for job in jobs])
    if chosen:
        print(f"\n{part.title}")
    for job in chosen:
        run_job(job, record, arguments)
        record.overall = []
        if all(record.verdicts.values()):
            record.overall = part.overall(record.table, options)
        record.save()
    if chosen != jobs:  # show only what this run measured
        record.keep_only([job.name for job in chosen])
        record.overall = []
    if arguments.reuse_peers:
        for verdict in record.overall:
            print(display.verdict_line(verdict))
    return record


def print_summary(records: dict[str, results.Results]) -> None:
    figures = [f for r in records.values() for job in r.figures.values() for f in job.values()]
    kernels = {figure.name: figure.kernels for figure in figures if not figure.is_ours}
    print("\nThe peers' BLAS kernels")
    for name, kernel in kernels.items():
        print(f"    {name:<36} {kernel}")
    for name, record in records.items():
        if record.table:
            print(f"\n{PARTS[name].title}\n\n{display.markdown_table(record.table)}")


def main() -> None:
    arguments = parse_arguments()
    print(machine.describe() + (", held to AVX2" if arguments.avx2 else ""))
    names = arguments.parts or [name for name, part in PARTS.items() if part.by_default]
    records = {name: run_part(name, PARTS[name], arguments) for name in names}
    if not any(record.figures for record in records.values()):
        raise SystemExit("No job's name holds the text given to --only.")
    if not (arguments.reuse_peers or arguments.fill_peers):
        print_summary(records)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main()

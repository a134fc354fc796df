"""The explorer in Chromium: how fast it draws steps, and how soon Stop answers."""

import shutil
import threading
from functools import partial

from benchmarks import datasets
from benchmarks.commands import Files
from benchmarks.jobs import Answer, Call, Contender, Figure, Job, Options, Part, Verdict
from benchmarks.judging import duration
from benchmarks.parts.d import csv_file, within

STEPS_A_SECOND = 20
STOP_SECONDS = 0.5
WINDOW = {"width": 1440, "height": 900}

# A step counts only if the browser painted a frame while it was on screen.
RUN_TO_THE_END = """() => new Promise((resolve) => {
  const [began, painted] = [performance.now(), new Set()];
  const look = () => {
    const line = document.querySelector("#status").textContent;
    painted.add(line);
    if (!line.includes("converged")) requestAnimationFrame(look);
    else resolve({ steps: painted.size - 1, seconds: (performance.now() - began) / 1000 });
  };
  look();
  document.querySelector("#run").click();
})"""

# From the click to a painted frame that shows the run stopped. Later steps would be a failure.
STOP = """async () => {
  const [stop, status] = ["#stop", "#status"].map((id) => document.querySelector(id));
  if (stop.disabled) throw new Error("The run was over before Stop.");
  const began = performance.now();
  stop.click();
  do await new Promise(requestAnimationFrame); while (!stop.disabled);
  await new Promise(requestAnimationFrame);
  const [seconds, line] = [(performance.now() - began) / 1000, status.textContent];
  await new Promise((resolve) => setTimeout(resolve, 1000));
  if (status.textContent !== line) throw new Error("A step was drawn after Stop.");
  return seconds;
}"""


def open_page(files: Files, k: int):
    from playwright.sync_api import sync_playwright

    from kmeld.explore.server import Server
    from kmeld.explore.sources import Source, Sources
    from kmeld.options import Options

    # On a thread, so that it ends with the contender's process.
    server = Server(Sources(Source.load(files.locate(), Options(k=k)), Options(), None))
    threading.Thread(target=server.run, daemon=True).start()
    chromium = sync_playwright().start().chromium.launch(executable_path=shutil.which("chromium"))
    page = chromium.new_page(viewport=WINDOW)
    page.set_default_timeout(120_000)
    page.goto(server.address)
    page.wait_for_selector("#curve[drawn]")
    page.select_option("#speed", label="Fastest")
    return page


def reset(page) -> None:
    page.click("#reset")
    page.wait_for_selector("#status:has-text('Iteration 0')")


def drawing(files: Files) -> Call:
    page = open_page(files, 15)

    def call(seed: int) -> Answer:
        reset(page)
        run = page.evaluate(RUN_TO_THE_END)
        return Answer(seconds=run["seconds"] / run["steps"], in_subprocess=True)

    return call


def stopping(files: Files) -> Call:
    page = open_page(files, 15)

    def call(seed: int) -> Answer:
        reset(page)
        page.click("#run")
        page.wait_for_selector("#status:has-text('moved')")
        return Answer(seconds=page.evaluate(STOP), in_subprocess=True)

    return call


def judge_drawing(subject: str, ours: list[Figure], peers: list[Figure]) -> list[Verdict]:
    rate = 1 / ours[0].seconds
    figure = f"{rate:.0f} steps a second ({duration(ours[0].seconds)} each)"
    return [Verdict(subject, figure, "", f"{STEPS_A_SECOND} a second", rate >= STEPS_A_SECOND)]


def jobs(options: Options) -> list[Job]:
    plants = Files(partial(datasets.public, "plants/plants.data"), warm_up=False)
    million = Files(partial(csv_file, 1_000_000), warm_up=False)
    return [
        Job("Plants, k=15: steps drawn", plants, [Contender("kmeld", drawing)], judge_drawing),
        Job(
            "1,000,000 x 20, k=15: Stop",
            million,
            [Contender("kmeld", stopping)],
            partial(within, STOP_SECONDS),
        ),
    ]


PART = Part("The explorer", jobs)

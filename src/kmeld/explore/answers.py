"""The questions that a page can ask about a scene, and their answers."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from kmeld.analysis import verdict
from kmeld.charts.gallery import Specs
from kmeld.explore import lookup, saving
from kmeld.explore.drawing import draw, standings
from kmeld.explore.outline import outline
from kmeld.explore.scene import Scene
from kmeld.explore.study import Check
from kmeld.explore.tab import Tab
from kmeld.explore.view import View


class Question(NamedTuple):
    tab: Tab
    given: dict[str, Any]
    """`view`; `shown`, the ids of what is on screen; and whatever else the question takes."""
    check: Check

    def about_scene(self, answer: Callable[[Scene], Any]) -> Any:
        view, on_screen = View.parse(self.given.get("view")), self.shown.get("episode")
        with self.tab.scene(view, on_screen, self.check) as scene:
            return answer(scene)

    @property
    def shown(self) -> dict[str, Any]:
        return dict(self.given.get("shown") or {})


def answer(name: str, question: Question) -> Any:
    """JSON-ready data, or a file's bytes."""
    given, check = question.given, question.check
    if name == "curve":
        # The sweep may be long, and steps must not wait for it.
        return _k_curve(question.about_scene(lambda scene: scene), check)
    answers: dict[str, Callable[[Scene], Any]] = {
        "show": lambda scene: _show(scene, question),
        "describe": _describe,
        "cluster": lambda scene: lookup.cluster_details(
            scene, int(given["cluster"]), int(given["count"])
        ),
        "search": lambda scene: lookup.search(scene, str(given["text"])),
        "row": lambda scene: lookup.row_details(scene, int(given["row"])),
        "rename": lambda scene: question.tab.rename(
            scene, int(given["cluster"]), str(given["name"])
        ),
        "download": lambda scene: saving.contents(scene, given["file"], check),
    }
    return question.about_scene(answers[name])


def _show(scene: Scene, question: Question) -> dict[str, Any]:
    view, frame, shown = scene.view, scene.frame, question.shown
    plain = scene.episode.plain
    is_new = shown.get("episode") != scene.episode.id or shown.get("axes") != list(scene.axes)
    return {
        "view": asdict(view)
        | {
            "setup": scene.study.setup._asdict(),
            "start": view.start and view.start._asdict(),
        },
        "study": None if shown.get("study") == scene.study.id else outline(scene),
        "episode": scene.episode.id,
        "status": {
            "iteration": frame.iteration,
            "moved": frame.moved,
            "cost": frame.cost,
            "converged": frame.converged,
            "isLast": frame.is_last,
            "plainCost": plain and plain.cost,
        },
        "command": saving.command(scene),
        **draw(scene, is_new, question.check),
    }


def _describe(scene: Scene) -> dict[str, Any]:
    result = scene.clustered()
    # The engine's copy of the data knows the total cost already.
    figures = scene.study.result(result.clustering.solution)
    return {
        "descriptions": result.descriptions,
        "standings": standings(scene),
        "summary": f"{verdict.extent(figures)} {verdict.truth(result)}",
    }


def _k_curve(scene: Scene, check: Check) -> dict[str, Any]:
    sweep = scene.study.sweep(check)
    score = "stability" if sweep.by_stability else "within_ss"
    chart = Specs(replace(scene.result, known_sweep=sweep)).k_curve(score)
    title = chart.pop("title")
    note = f"{title['text']}. {title['subtitle']}; click to switch."
    return {"spec": chart | {"height": 110}, "note": note, "pick": sweep.pick}

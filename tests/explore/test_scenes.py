"""What a tab is told, without a browser."""

import io
import json
import shlex

import numpy as np
import polars as pl
import pytest

from kmeld.cli.main import main
from kmeld.demos import DEMOS
from kmeld.errors import InputError
from kmeld.explore.answers import Question, answer
from kmeld.explore.app import AbandonedError
from kmeld.explore.sources import Source, Sources
from kmeld.explore.tab import Tab
from kmeld.options import Options

START = {"kind": "uniform", "seed": 3}


class Page:
    def __init__(self, source):
        self.tab = Tab(Sources(source, Options(), None))
        self.view, self.shown = {"source": source.id}, {}

    def ask(self, question, check=lambda *_: None, **given):
        given = {"view": self.view, "shown": self.shown, **given}
        return answer(question, Question(self.tab, given, check))

    def show(self, **changes):
        reply = json.loads(json.dumps(self.ask("show", view=self.view | changes), allow_nan=False))
        self.view = reply["view"]
        self.shown = {"episode": reply["episode"], "axes": self.view["axes"]}
        return reply

    def rows(self):
        return pl.read_csv(io.BytesIO(self.ask("download", file="clustered.csv")))

    def colors_of_rows(self, **changes):
        colors = np.array([cluster["color"] for cluster in self.show(**changes)["clusters"]])
        return colors[self.rows()["cluster"]]


def demo(name, **changes):
    return Page(Source.load(*DEMOS[name].open(**changes)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wine", {}),
        ("wine", {"metric": "cosine", "columns": "Alcohol,Hue,Ash"}),
        ("wine", {"metric": "pearson", "scale": "none", "header": "yes"}),
        ("wine", {"size_min": 42, "size_max": 46}),
        ("countries", {"metric": "manhattan"}),
        ("airports", {"swap": "CA,TX"}),
    ],
)
def test_the_command_reproduces_the_screen(name, options, tmp_path):
    page = demo(name, k=4, **options)
    for changes in ({}, {"start": START, "position": 1}, {"position": 1000}):
        reply = page.show(**changes)
        with pytest.raises(SystemExit, match="0"):
            main([*shlex.split(reply["command"])[1:], "--no-report", "--out", str(tmp_path)])
        ours = json.loads(page.ask("download", file="model.json"))["centers"]
        theirs = json.loads((tmp_path / "model.json").read_text())["centers"]
        np.testing.assert_allclose(sorted(ours), sorted(theirs), atol=1e-9)
        if reply["status"]["isLast"]:
            labels = page.rows()["cluster"]
            assert labels.equals(pl.read_csv(tmp_path / "clustered.csv")["cluster"])
            assert [c["size"] for c in reply["clusters"]] == np.bincount(labels).tolist()
    assert reply["status"]["converged"]
    assert page.show(position=0)["command"] is None
    assert page.show(improved=True)["status"]["cost"] <= reply["status"]["cost"]


def test_back_shows_the_same_step_and_repeated_rows_all_count():
    page = Page(Source.load(np.random.default_rng(0).random((40, 2)).repeat(50, 0), Options(k=4)))
    assert page.show(start=START, position=1)["status"]["moved"] == 2000
    first = page.rows()
    assert page.show(position=2)["status"]["moved"] == (page.rows() != first)["cluster"].sum() > 0
    page.show(position=1000)
    page.show(position=1)
    assert page.rows().equals(first)


def test_colours_and_names_stay_with_their_rows():
    # Splitting the largest group in two renumbers every cluster.
    groups = np.repeat([[0, 0], [0, 9], [50, 0], [99, 0]], [30, 25, 50, 40], axis=0)
    points = groups + np.random.default_rng(0).normal(size=groups.shape)
    page = Page(Source.load(points, Options(k=3, scale="none")))
    before = page.colors_of_rows()
    page.ask("rename", cluster=1, name="Middle")
    with pytest.raises(InputError, match="already called"):
        page.ask("rename", cluster=2, name="Middle")
    after = page.colors_of_rows(k=4)
    assert ((before == after) == (groups[:, 1] == 0)).all()
    assert page.rows()["cluster"][55] == 0
    assert ((page.rows()["cluster_name"] == "Middle").to_numpy() == (groups[:, 0] == 50)).all()
    start = {"kind": "k-means++", "seed": 0}
    assert (page.colors_of_rows(start=start, position=1000) == after).all()
    report = page.ask("download", file="report.html").decode()
    assert f'--color: {after[55]}; flex-grow: 50" title="Middle' in report


def test_improve_reports_its_gain_over_plain_iteration():
    page = demo("wine", k=9)
    page.show(start=START, position=2)
    improved = page.show(improved=True)["status"]
    plain = page.show(improved=False, position=1000)["status"]
    assert improved["cost"] < improved["plainCost"] == plain["cost"]


def test_abandoned_work_stops_and_leaves_the_tab_usable():
    page, calls = demo("wine", k=9), []
    expected = demo("wine", k=9).show(start=START, improved=True)["status"]
    page.show(start=START)

    def check(*progress):
        calls.append(progress)
        if progress:
            raise AbandonedError

    with pytest.raises(AbandonedError):
        page.ask("show", check, view=page.view | {"improved": True})
    assert sum(map(bool, calls)) == 1
    assert page.show(improved=True)["status"] == expected


def test_impossible_limits_are_refused_with_the_arithmetic():
    page = demo("wine", k=3, size_min=50)
    assert page.show()["study"]["ks"] == [1, 3]
    with pytest.raises(InputError, match="4 x 50 = 200 rows"):
        page.show(k=4)


def test_documents_are_described_and_found_by_their_words():
    topics = ["goal match league striker keeper", "bank shares profit market loans"]
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(topics[n % 2].split(), 6)) for n in range(40)]
    page = Page(Source.load(texts, Options(k=2)))
    page.show(start=START)
    assert page.show(position=1000, improved=True)["study"]["noun"] == "document"
    row = page.ask("row", row=page.ask("search", text="STRIKER")[0]["row"])
    assert "striker" in row["text"]
    cluster = page.ask("cluster", cluster=row["cluster"], count=100)
    assert "striker" in cluster["description"]
    assert sorted(member["row"] for member in cluster["members"]) == list(range(0, 40, 2))


def test_baskets_without_names_are_found_by_their_items(tmp_path):
    (tmp_path / "shop.txt").write_text("milk,bread\nbeer\nmilk,eggs,bread\n" * 9 + "beer,Figs\n")
    page = Page(Source.load(tmp_path / "shop.txt", Options(k=2, format="unnamed-baskets")))
    page.show()
    assert [found["row"] for found in page.ask("search", text="figs")] == [27]
    assert {bar["name"] for bar in page.ask("row", row=27)["bars"]} == {"beer", "Figs"}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_step_draws_the_clusters_that_its_download_holds(metric):
    page = demo("wine", k=3, metric=metric)
    page.show(start=START, axes=["Alcohol", "Proline"])
    chart, rows = page.show(position=2)["charts"]["scatter"], page.rows()
    assert chart["columns"]["points"]["cluster"] == rows["cluster"].to_list()
    clusters = rows.sort("cluster").select("cluster", "Alcohol", "Proline").group_by("cluster")
    centers = (clusters.median() if metric == "manhattan" else clusters.mean()).sort("cluster")
    drawn = [center["values"] for center in chart["tables"]["centers"]]
    np.testing.assert_allclose(drawn, centers.drop("cluster"), rtol=1e-4)
    np.testing.assert_allclose(page.ask("describe")["standings"]["distance"], rows["distance"])

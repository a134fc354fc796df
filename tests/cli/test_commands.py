import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import polars as pl
import pytest

from kmeld.cli.shared import announce_compiling


@pytest.fixture
def summary(kmeld):
    def run(*arguments):
        status, out, errors = kmeld("cluster", *arguments, "--json", "--no-report", "--out", "out")
        assert status == 0, errors
        return json.loads(out)

    return run


def in_new_process(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True)


def test_wine_gives_the_published_result(summary, data):
    found = summary(data / "wine/wine.csv", "-k", 3, "--truth", "Type")
    assert (found["sizes"], found["truth"]["matched"]) == ([65, 62, 51], 172)
    assert found["total_ss"] == pytest.approx(2301)
    assert found["within_ss"] == pytest.approx(1270.749115, abs=1e-6)
    counts = pl.read_csv("out/clustered.csv").group_by("Type", "cluster").len()
    assert sorted(counts.rows()) == [(1, 1, 59), (2, 0, 65), (2, 1, 3), (2, 2, 3), (3, 2, 48)]
    bare = summary(data / "wine/wine.data", "-k", 3)
    assert (bare["sizes"], list(bare["left_out"])) == ([65, 62, 51], ["column_1"])


def test_plants(summary, data):
    found = summary(data / "plants/plants.data", "-k", 6)
    assert (found["rows"], len(found["features"])) == (34_781, 70)
    assert found["within_ss"] == pytest.approx(130_067.76, rel=1e-4)


def test_penguins(summary, data):
    found = summary(data / "tables/penguins.csv", "-k", 3, "--truth", "species")
    assert found["truth"]["ari"] >= 0.75
    assert (len(pl.read_csv("out/clustered.csv")), found["unassigned"]) == (344, 2)


def test_every_public_table_needs_only_k_and_its_model_agrees(summary, kmeld, data, tmp_path):
    labels = {}
    for path in sorted((data / "tables").iterdir()):
        assert len(summary(path, "-k", 3)["sizes"]) == 3
        assert kmeld("assign", "out/model.json", path, "--out", "again.csv")[0] == 0
        written = (tmp_path / "out/clustered.csv").read_text()
        assert (tmp_path / "again.csv").read_text() == written
        if path.name.startswith("winequality"):
            labels[path.name] = [line.split(";")[-2] for line in written.splitlines()]
    assert labels["winequality-red.csv"] == labels["winequality-red-decimal-comma.csv"]


def test_documents_find_their_topics_and_a_new_process_labels_more(summary, data, tmp_path):
    with tarfile.open(data / "text/bbc.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert summary("bbc", "-k", 5, "--truth", "folder")["truth"]["nmi"] > 0.85
    again = in_new_process("-m", "kmeld", "assign", "out/model.json", "bbc/sport")
    fitted = pl.read_csv("out/clustered.csv").filter(folder="sport")
    assert pl.read_csv(again.stdout)["cluster"].equals(fitted["cluster"])


def test_default_folder_and_account_of_the_columns(kmeld, tmp_path):
    status, out, errors = kmeld("cluster", "small.csv", "-k", 2)
    assert (status, "2 clusters" in out.lower().replace("two", "2")) == (0, True)
    names = sorted(path.name for path in (tmp_path / "small-clusters").iterdir())
    assert names == ["centers.csv", "clustered.csv", "model.json", "report.html"]
    assert "Used (standardised): x, y. See --scale none." in errors
    assert "Left out (an identifier): name." in errors
    assert pl.read_csv("small-clusters/centers.csv").row(1) == (1, 1.5, 1.25)


def test_standard_input_and_other_outputs(summary, kmeld, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("small.csv").read_bytes())))
    assert summary("-", "-k", 2, "--out-format", "parquet")["sizes"] == [3, 2]
    status, out, _ = kmeld("assign", "out", "out/clustered.parquet")
    rows = pl.read_csv(out.encode())
    assert (status, rows["cluster_2"].to_list()) == (0, rows["cluster"].to_list())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cluster", "absent.csv"], "No such file"),
        (["cluster", "small.csv", "--truth", "z"], 'no column "z"'),
        (["cluster", "small.csv", "-k", "6"], "too few for 6 clusters"),
        (["cluster", "small.csv", "-k", "many"], "k must be"),
        (["cluster", "small.csv", "--out", "small.csv"], "takes a folder"),
        (["cluster", "small.csv", "-k", "2", "--out", "small.csv/in"], "Cannot write"),
        (["cluster", "centers.csv", "--out", "."], "is the input"),
        (["assign", "absent.json", "small.csv", "--out", "a.xls"], "end its name in"),
        (["assign", "small.csv", "small.csv"], "not a kmeld model"),
        (["assign", "centers.csv", "small.csv", "--out", "small.csv"], "is the input"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(kmeld, tmp_path, arguments, cause):
    small = (tmp_path / "small.csv").read_text()
    (tmp_path / "centers.csv").write_text(small)
    status, out, errors = kmeld(*arguments)
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert [path.read_text() for path in tmp_path.iterdir()] == [small, small]


def test_rows_of_an_earlier_run_are_pointed_out(summary, kmeld):
    summary("small.csv", "-k", 3, "--out-format", "parquet")
    errors = kmeld("cluster", "small.csv", "-k", 2, "--no-report", "--out", "out")[2]
    assert "out/clustered.parquet is from an earlier run." in errors


@pytest.mark.parametrize(
    ("is_kept", "said"), [(True, "Later runs skip"), (False, "Every run will")]
)
def test_the_first_run_says_whether_later_ones_will_compile(monkeypatch, capsys, is_kept, said):
    monkeypatch.setattr("kmeld.kernels.compiler.keeps_compiled", lambda: is_kept)
    monkeypatch.setattr("kmeld.kernels.compiler.on_first_compile", lambda announce: announce())
    announce_compiling.__wrapped__()
    assert said in capsys.readouterr().err


def test_interruption_gives_status_130(kmeld, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("kmeld.analysis.pipeline.load_dataset", interrupt)
    assert kmeld("cluster", "small.csv")[0] == 130


def test_help_imports_nothing_heavy():
    code = "import sys, kmeld.cli.main; print(*{'numpy', 'polars', 'numba'} & set(sys.modules))"
    assert in_new_process("-c", code).stdout.strip() == b""

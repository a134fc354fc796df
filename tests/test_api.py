import dataclasses
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rich.console import Console

import kmeld
from kmeld.cli.summary import print_summary, progress_display


def test_the_wine_summary(data):
    summary = kmeld.cluster(data / "wine/wine.csv", k=3, truth="Type").summary()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary["sizes"] == [65, 62, 51]
    assert summary["total_ss"] == pytest.approx(2301)
    assert summary["within_ss"] == pytest.approx(1270.749, abs=1e-3)
    assert summary["left_out"] == {"Type": "known classes"}
    assert summary["truth"] == pytest.approx(
        {"column": "Type", "matched": 172, "ari": 0.897, "nmi": 0.876}, abs=1e-3
    )
    assert (summary["choice"], summary["places"]) == (None, None)


def test_pandas_in_gives_pandas_out_and_a_model_that_agrees(data, tmp_path):
    frame = pd.read_csv(data / "tables/penguins.csv").rename(index="bird {}".format)
    result = kmeld.cluster(frame, k=3)
    for table in (result.rows, result.fitted(), result.residuals()):
        assert table.index.equals(frame.index)
    for table in (result.centers, result.clusters, result.k_scores, result.columns):
        assert isinstance(table, pd.DataFrame)
    assert result.clusters["typical"][0][0].startswith("bird ")
    kept = result.rows[result.labels >= 0]
    expected = pd.crosstab(kept["cluster"], kept["island"])
    np.testing.assert_array_equal(result.crosstab("island")[expected.columns], expected)
    result.save(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="unassigned"):
        assigned = kmeld.load(tmp_path / "model.json").assign(frame)
    np.testing.assert_array_equal(assigned["cluster"], result.labels)


def test_a_result_is_immutable_and_can_be_rebuilt_with_names():
    result = kmeld.cluster(np.array([[0.0], [0.1], [5.0], [5.2], [5.3]]), k=2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.clustering = None
    named = kmeld.Result(dataclasses.replace(result.clustering, names=("Highs", "Lows")))
    assert named.clusters["name"].to_list() == ["Highs", "Lows"]
    assert "Highs" in named.html()


_RNG = np.random.default_rng(0)
_ROWS = _RNG.normal(size=(40, 3))
AWKWARD = {
    "one row": (np.array([[1.5]]), {}),
    "two rows": (_ROWS[:2], {}),
    "three rows": (_ROWS[:3], {}),
    "one column": (_ROWS[:, :1], {}),
    "one cluster": (_ROWS, {"k": 1}),
    "a cluster a row": (_ROWS[:5], {"k": 5}),
    "many clusters": (_RNG.normal(size=(500, 3)), {"k": 210, "effort": "fast", "k_max": 3}),
    "huge": (_ROWS * 1e20, {"scale": "none"}),
    "tiny": (_ROWS * 1e-20, {"scale": "none"}),
    "missing": (np.where(_ROWS > 1, np.nan, _ROWS), {}),
    "weights": (np.c_[_ROWS, np.arange(40) % 3 / 2], {"weight": "column_4"}),
    "pearson": (_ROWS, {"metric": "pearson"}),
    "manhattan": (_ROWS, {"metric": "manhattan"}),
    "size limits": (_ROWS, {"size_min": 8, "size_max": 15}),
    "categories": (pl.DataFrame({c: _RNG.choice(["x", "y", "z"], 40) for c in "abc"}), {}),
    "few texts": (["red apple", "green apple", "fast car", "slow car"], {}),
    "no classes": (pl.DataFrame(_ROWS).with_columns(t=pl.lit(None, pl.String)), {"truth": "t"}),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_every_face_copes_with_awkward_data(case):
    rows, options = AWKWARD[case]
    result = kmeld.cluster(rows, **options)
    json.dumps(result.summary(), allow_nan=False)
    assert len(result.clusters) == result.k
    assert result.k in result.k_scores["k"]
    for page in (result.html(), result._repr_html_(), terminal(result)):
        assert f"{result.k} cluster" in page


def test_the_report_never_replaces_the_input(tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text(text := "a,b\n1.5,2\n2.5,1\n9.5,8\n")
    with pytest.raises(kmeld.InputError, match="is the input"):
        kmeld.cluster(source, k=2).report(source)
    assert source.read_text() == text


def terminal(result):
    console = Console(file=io.StringIO(), width=80)
    print_summary(result, console)
    return console.file.getvalue()


@pytest.mark.parametrize("k", ["auto", 6, 30])
def test_the_terminal_summary_fits_a_screen(data, k):
    lines = terminal(kmeld.cluster(data / "wine/wine.csv", k=k, truth="Type")).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


def test_users_text_stays_text_in_the_terminal_and_the_notebook():
    result = kmeld.cluster(pl.DataFrame({"[red]\x1b[2J<i>": [0.1, 0.2, 5.1, 5.2]}), k=2)
    assert "[red] [2J<i>" in terminal(result)
    assert "<i>" not in result._repr_html_()


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    for is_terminal in "01":
        monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
        monkeypatch.setenv("TERM", "xterm")
        with progress_display() as progress:
            progress("Trying", 1, 2)
        printed = capsys.readouterr()
        assert (printed.out, "Trying" in printed.err) == ("", is_terminal == "1")


def test_an_ordinary_report_imports_no_slow_library(data):
    script = (
        "import kmeld, sys; kmeld.cluster(sys.argv[1], truth='Type').html();"
        "print(*{'sklearn', 'scipy.stats', 'scipy.optimize', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, data / "wine/wine.csv"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == []

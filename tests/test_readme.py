"""The README's commands and code run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from kmeld.cli.main import main

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def customers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    means = np.repeat([[25, 200, 9], [45, 900, 3], [70, 300, 20]], 40, axis=0)
    values = (means * np.random.default_rng(0).normal(1, 0.05, means.shape)).round(1)
    pl.DataFrame(values, ["age", "spend", "visits"]).write_csv("customers.csv")


def test_the_commands(monkeypatch):
    # `explore` runs until it is stopped, and has tests of its own.
    commands = re.findall(r"^(kmeld (?:demo|cluster|assign) .*)", README, re.MULTILINE)
    for command in commands:
        monkeypatch.setattr("sys.argv", shlex.split(command, comments=True))
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code, command
    assert Path("wine-clusters/report.html").is_file()
    assert pl.read_excel("labelled.xlsx")["cluster"].value_counts()["count"].to_list() == [40] * 3


def test_the_python():
    names = {}
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], names)
    assert names["result"].summary()["sizes"] == [40] * 3
    assert list(names["model"].labels_) == [0, 0, 1]
    assert Path("report.html").is_file()


def test_the_links():
    files = re.findall(r"\]\(([^)#]+)", README)
    assert [file for file in files if not (ROOT / file).exists()] == []
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} <= set(files)

"""The examples run, and print and draw what the walk-throughs show."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted((ROOT / "docs").glob("*.md"))


def run_study(name, monkeypatch, out, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), str(out)])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    page = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    assert {path.name for path in out.glob("*.png")} == set(re.findall(r"images/(.+\.png)", page))
    return page


def test_wine(monkeypatch, capsys, tmp_path):
    page = run_study("wine", monkeypatch, tmp_path / "out")
    printed = capsys.readouterr().out
    assert "Standardised: 172 of 178 match their grape, ARI 0.90" in printed
    assert "Unscaled: 125 of 178 match their grape, ARI 0.37" in printed
    descriptions = re.findall(r"^(.* overall; .*); Type is", printed, re.MULTILINE)
    assert [line in page for line in descriptions] == [True] * 3


def test_plants(monkeypatch, capsys, tmp_path, data):
    run_study("plants", monkeypatch, tmp_path / "out", data / "plants")
    printed = capsys.readouterr().out
    assert "Suspected swaps: [['ab', 'al']]" in printed
    assert "'matched': 69, 'unmatched': ['gl'], 'suspected_swaps': []" in printed
    assert "Mostly in Alabama, Georgia" in printed


def test_the_example_of_size_limits():
    text = (ROOT / "docs" / "distances.md").read_text(encoding="utf-8").replace("```", "")
    example = doctest.DocTestParser().get_doctest(text, {}, "distances.md", None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

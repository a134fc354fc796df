import json
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from kmeld.cli.main import main
from kmeld.demos import DEMOS, plants
from kmeld.errors import InputError


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["demo", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the archive, and an empty cache."""
    folder = tmp_path / "archive"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(plants, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(plants, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_wine(capsys, tmp_path):
    status, out, _ = run(capsys, "wine", "--json", "--out", tmp_path)
    summary = json.loads(out)
    assert (status, summary["sizes"], summary["truth"]["matched"]) == (0, [65, 62, 51], 172)
    assert summary["within_ss"] == pytest.approx(1270.749115, abs=1e-3)
    assert summary["places"] is None


@pytest.mark.parametrize(
    ("name", "rows", "atlas", "matched"),
    [("airports", 303, "us-states", 51), ("countries", 187, "world", 187)],
)
def test_offline_maps(capsys, tmp_path, name, rows, atlas, matched):
    status, out, _ = run(capsys, name, "--json", "--out", tmp_path)
    summary = json.loads(out)
    places = summary["places"]
    assert (status, summary["rows"], places["map"], places["matched"]) == (0, rows, atlas, matched)
    assert places["unmatched"] == places["suspected_swaps"] == []
    assert 'id="maps"' in (tmp_path / "report.html").read_text("utf-8")


def test_plants_downloads_once_and_shows_the_mistake(capsys, data, served, tmp_path, monkeypatch):
    monkeypatch.setitem(DEMOS["plants"].options, "k_max", 7)  # A shorter sweep for the report.
    for name in plants.CHECKSUMS:
        shutil.copyfile(data / "plants" / name, served / name)
    status, out, _ = run(capsys, "plants", "--out", tmp_path / "out")
    assert status == 0
    assert "--swap ab,al" in " ".join(out.split())
    shutil.rmtree(served)
    assert (plants.plants_folder() / "plants.data").stat().st_size == 1_690_800


def test_a_failed_download_says_what_to_put_where(capsys, served, tmp_path):
    status, _, error = run(capsys, "plants")
    assert status == 2
    for part in (
        f"{plants.ADDRESS}plants.data",
        "stateabbr.txt",
        str(tmp_path / "cache"),
        "--data",
    ):
        assert part in error


def test_an_altered_download_is_not_kept(served, tmp_path):
    (served / "plants.data").write_text("<html>Please sign in</html>")
    with pytest.raises(InputError, match="arrived altered"):
        plants.plants_folder()
    assert not list((tmp_path / "cache/plants").iterdir())


def test_a_given_folder(data, served):
    assert plants.plants_folder(data / "plants") == data / "plants"
    with pytest.raises(InputError, match=r"has no plants\.data or stateabbr\.txt"):
        plants.plants_folder(served)


def test_an_unknown_demo(capsys):
    status, _, error = run(capsys, "iris")
    assert status == 2
    assert "airports, wine, countries, plants" in error

"""When the machine lets a run down, kmeld says so and leaves the earlier results as they were."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

resource = pytest.importorskip("resource")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def earlier(kmeld, tmp_path):
    assert kmeld("cluster", "small.csv", "-k", 3, "--no-report", "--out", "out")[0] == 0
    return contents(tmp_path / "out")


@contextmanager
def room_for(size):
    """Writing a larger file fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("kind", "size", "file"),
    [
        ("csv", 50, "clustered.csv"),
        ("parquet", 50, "clustered.parquet"),
        ("xlsx", 50, "clustered.xlsx"),
        ("xlsx", 4000, "clustered.xlsx"),
        ("csv", 100_000, "report.html"),
    ],
)
def test_a_full_disk(kmeld, tmp_path, earlier, kind, size, file):
    with room_for(size):
        status, _, errors = kmeld(
            "cluster", "small.csv", "-k", 2, "--out", "out", "--out-format", kind
        )
    assert status == 2
    assert errors.startswith(f"Cannot write out/{file}: ")
    assert contents(tmp_path / "out") == earlier


def test_ctrl_c_between_two_files(kmeld, tmp_path, earlier, monkeypatch):
    def interrupt(model):
        raise KeyboardInterrupt

    monkeypatch.setattr("kmeld.analysis.model.Model.to_json", interrupt)
    assert kmeld("cluster", "small.csv", "-k", 2, "--out", "out")[0] == 130
    assert contents(tmp_path / "out") == earlier


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_behind_standard_output():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "kmeld", "--version"], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode != 0
    assert b"No space left" in done.stderr
    assert b"Traceback" not in done.stderr


def test_a_locale_without_utf8(tmp_path):
    table = "name,größe,東\nŁódź,1,1.5\nb,2,1\nc,30,31\nd,32,30\ne,31,33\n"
    (tmp_path / "städte.csv").write_text(table, encoding="utf-8")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "kmeld", "cluster", "städte.csv", "-k", "2", "--out", "out"],
        cwd=tmp_path,
        env=os.environ | plain,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    for name in ("clustered.csv", "report.html"):
        assert "Łódź" in (tmp_path / "out" / name).read_text(encoding="utf-8")

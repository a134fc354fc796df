import pytest

from kmeld.engine import coarse, threads


@pytest.fixture
def eager_threads(monkeypatch):
    """Use every thread that is asked for, however small the job."""
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)


@pytest.fixture(params=["float32", "int16"])
def each_screen(request, monkeypatch):
    """Use this screen wherever it can be used, whether or not it pays."""
    monkeypatch.setattr(coarse, "_pays", lambda *_: request.param == "int16")

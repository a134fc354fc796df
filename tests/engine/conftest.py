import pytest

from kmeld.engine import distances, screens, threads
from kmeld.kernels.rows import COARSE, FINE, PRODUCTS


@pytest.fixture
def eager_threads(monkeypatch):
    """Use every thread that is asked for, however small the job."""
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)


@pytest.fixture(params=[FINE, PRODUCTS, COARSE], ids=["differences", "products", "int16"])
def each_screen(request, monkeypatch):
    """Use this screen wherever it can be used, whether or not it pays."""
    monkeypatch.setattr(screens, "_fastest", lambda *_: request.param)
    monkeypatch.setattr(distances, "_FEW", 0)

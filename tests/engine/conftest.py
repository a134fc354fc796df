import pytest

from kmeld.engine import distances, run, screens, threads
from kmeld.kernels.rows import COARSE, FINE, PRODUCTS


@pytest.fixture
def eager_threads(monkeypatch):
    """Use every thread that is asked for, however small the job."""
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)


@pytest.fixture(params=[FINE, PRODUCTS, COARSE], ids=["differences", "products", "int16"])
def each_screen(request, monkeypatch):
    """Use this screen, and the centres' gaps, whether or not they pay. k=9 goes without gaps."""
    monkeypatch.setattr(run, "_gaps_pay", lambda _, k: k != 9)
    monkeypatch.setattr(screens, "_fastest", lambda *_: request.param)
    monkeypatch.setattr(distances, "_FEW", 0)

import pytest

from kmeld.engine import distances, layout, rowset, screens, shortcuts, threads
from kmeld.kernels.rows import COARSE, FINE, PRODUCTS


@pytest.fixture
def eager_threads(monkeypatch):
    """Use every thread that is asked for, however small the job."""
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)


SCREENS = {"differences": FINE, "products": PRODUCTS, "int16": COARSE, "int8": COARSE}


@pytest.fixture(params=list(SCREENS))
def each_screen(request, monkeypatch):
    """Use this screen, and the centres' gaps, whether or not they pay. k=9 goes without gaps."""
    monkeypatch.setattr(shortcuts, "_gaps_pay", lambda _, k: k != 9)
    monkeypatch.setattr(screens, "_fastest", lambda *_: SCREENS[request.param])
    monkeypatch.setattr(shortcuts, "_sketches_pay", lambda *_: request.param == "int8")
    monkeypatch.setattr(distances, "_FEW", 0)
    monkeypatch.setattr(rowset, "_FEW_VALUES", 0)
    if request.param == "int8":  # It only rules groups out, so make as many as there can be.
        monkeypatch.setattr(layout, "_GROUP_WORK", 1)

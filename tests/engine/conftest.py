import pytest

from kmeld.engine import threads


@pytest.fixture
def eager_threads(monkeypatch):
    """Use every thread that is asked for, however small the job."""
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)

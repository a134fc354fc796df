import threading

import httpx
import pytest

from kmeld.explore.server import Server
from kmeld.explore.sources import Sources
from kmeld.options import Options


@pytest.fixture(scope="module")
def address(data):
    """Of a server with no file open."""
    server = Server(Sources(None, Options(), data / "plants"))
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server.address
    server.stop()
    thread.join()


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client

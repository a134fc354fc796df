"""Who the server answers, and how it starts and stops."""

import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from kmeld.cli.main import main
from kmeld.explore import app

PATHS = [("GET", ""), ("GET", "main.js"), ("GET", "api/hello"), ("POST", "api/demo?name=wine")]


@pytest.mark.parametrize(("method", "path"), PATHS)
def test_only_its_own_page_is_answered(client, address, method, path):
    own = urlsplit(address)
    for host in (own.netloc, f"localhost:{own.port}"):
        allowed = {"Host": host, "Origin": f"http://{host}"}
        assert client.request(method, path, headers=allowed).status_code == 200
    for headers in (
        {"Host": f"other.example:{own.port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://other.example"},
        {"Origin": f"http://127.0.0.1:{own.port + 1}"},
        {"Origin": "null"},
    ):
        assert client.request(method, path, headers=headers).status_code == 403
    for token in ("/", "/wrong/", own.path[:-2] + "/", "/é/"):
        assert client.request(method, f"http://{own.netloc}{token}{path}").status_code == 403


@pytest.mark.parametrize("path", ["app.py", "..%2Fapp.py", "static/main.js", "report.css"])
def test_it_serves_only_the_files_of_its_page(client, path):
    assert client.get(path).status_code == 404


def test_a_page_cannot_name_a_file_to_read(client, data):
    wine = data / "wine/wine.csv"
    assert client.post("api/t/show", json={"view": {"source": str(wine)}}).status_code == 400
    query = {"name": "wine.csv", "names": "no-such-file", "map": "no-such-file"}
    assert client.post("api/upload", params=query, content=wine.read_bytes()).status_code == 200


def test_uploads_are_limited_with_or_without_a_stated_length(client, monkeypatch):
    monkeypatch.setattr(app, "LARGEST_UPLOAD", 1000)
    rows = b"1.5,2\n3,4.5\n" * 100
    assert client.post("api/upload", content=rows[:600]).status_code == 200
    for content in (rows, iter([rows[:600], rows[600:]])):
        assert client.post("api/upload", content=content).status_code == 413


@pytest.mark.parametrize(
    "body", [b"{", b"[1]", b"{}", b'{"view": {"source": "x", "k": "many"}}', b'{"view": 3}']
)
def test_a_malformed_request_is_refused(client, body):
    assert client.post("api/t/show", content=body).status_code == 400


def test_the_command_prints_its_address_and_stops_cleanly():
    command = [sys.executable, "-m", "kmeld", "demo", "wine", "--explore", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as p:
        try:
            address = p.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            hello = httpx.get(address + "api/hello", trust_env=False, timeout=60).json()
            assert hello["given"]["name"] == "wine.csv"
            p.send_signal(signal.SIGINT)
            out, errors = p.communicate(timeout=30)
        finally:
            p.kill()
    assert (p.returncode, out) == (130, "")
    assert errors.strip().endswith("Press Ctrl-C to stop it.")


def test_what_cannot_be_served_is_refused_before_listening(capsys, data):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            (["--port", str(taken.getsockname()[1])], "Choose another --port"),
            (["no-such.csv"], "Cannot read"),
            ([str(data / "wine/wine.csv"), "-k", "101"], "up to 100 clusters"),
        ]:
            with pytest.raises(SystemExit, match="2"):
                main(["explore", "--no-browser", *arguments])
            assert message in capsys.readouterr().err

"""The server's routes. All work is done on other threads, and dropped when nobody waits for it."""

from __future__ import annotations

import asyncio
import json
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from kmeld.demos import DEMOS
from kmeld.errors import InputError
from kmeld.explore.answers import Question, answer
from kmeld.explore.recent import Recent
from kmeld.explore.sources import Sources
from kmeld.explore.study import Check
from kmeld.explore.tab import Tab
from kmeld.report import assets

LARGEST_UPLOAD = 500_000_000
LARGEST_QUESTION = 1_000_000
MOST_TABS = 8
QUESTIONS = ("show", "describe", "curve", "cluster", "search", "row", "rename", "download")

_SHARED = ("base.css", "maps.css", "chart.js", "mapgrid.js")
_FILES = {name: assets.STATIC / name for name in _SHARED} | {
    path.name: path for path in (Path(__file__).parent / "static").iterdir()
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PATIENCE = 0.05  # seconds between looks at whether the page still waits


class AbandonedError(Exception):
    """The page has moved on, or the server is stopping."""


class Explorer:
    def __init__(self, sources: Sources, token: str, is_stopping: Callable[[], bool]) -> None:
        self._sources, self._is_stopping = sources, is_stopping
        self._tabs: Recent[str, Tab] = Recent(MOST_TABS)
        routes = [
            Route(f"/{token}/", self._file),
            Route(f"/{token}/api/hello", self._hello),
            Route(f"/{token}/api/demo", self._demo, methods=["POST"]),
            Route(f"/{token}/api/upload", self._upload, methods=["POST"]),
            Route(f"/{token}/api/{{tab}}/close", self._close, methods=["POST"]),
            Route(f"/{token}/api/{{tab}}/{{question}}", self._ask, methods=["POST"]),
            Route(f"/{token}/{{file}}", self._file),
        ]
        handlers: dict[Any, Any] = {
            InputError: lambda _, error: JSONResponse({"error": str(error)}, 400),
            HTTPException: lambda _, error: JSONResponse(
                {"error": error.detail}, error.status_code
            ),
            ClientDisconnect: lambda *_: Response(status_code=503),
        }
        self.app = Starlette(routes=routes, exception_handlers=handlers)

    def _file(self, request: Request) -> Response:
        name = request.path_params.get("file", "index.html")
        if name == "vega.js":
            return Response(assets.vega_bundle(), media_type=_TYPES[".js"])
        if name not in _FILES:
            raise HTTPException(404)
        return Response(_FILES[name].read_bytes(), media_type=_TYPES[_FILES[name].suffix])

    async def _hello(self, request: Request) -> Response:
        given = self._sources.given
        demos = [{"name": name, "title": d.title, "about": d.about} for name, d in DEMOS.items()]
        return JSONResponse(
            {
                "given": given and {"source": given.id, "name": given.dataset.name},
                "demos": demos,
                "largestUpload": LARGEST_UPLOAD,
            }
        )

    async def _demo(self, request: Request) -> Response:
        name = request.query_params.get("name", "")
        return await self._work(request, lambda _: {"source": self._sources.demo(name).id})

    async def _upload(self, request: Request) -> Response:
        data, query = await _body(request, LARGEST_UPLOAD), request.query_params
        name = query.get("name") or "upload"
        return await self._work(
            request, lambda _: {"source": self._sources.upload(data, name, query).id}
        )

    async def _close(self, request: Request) -> Response:
        self._tabs.forget(request.path_params["tab"])
        return Response(status_code=204)

    async def _ask(self, request: Request) -> Response:
        name = request.path_params["question"]
        if name not in QUESTIONS:
            raise HTTPException(404)
        try:
            given = dict(json.loads(await _body(request, LARGEST_QUESTION)))
        except (ValueError, TypeError):
            raise InputError("The request is not a JSON object.") from None
        tab = self._tabs.obtain(request.path_params["tab"], lambda: Tab(self._sources))
        return await self._work(request, lambda check: answer(name, Question(tab, given, check)))

    async def _work(self, request: Request, job: Callable[[Check], Any]) -> Response:
        abandoned = threading.Event()
        done: Future[Response] = Future()

        def check(*_: object) -> None:
            if abandoned.is_set():
                raise AbandonedError

        # A daemon, so that Ctrl-C need not wait for a long read or for the compiler.
        threading.Thread(target=lambda: done.set_result(_respond(job, check)), daemon=True).start()
        waiting = asyncio.wrap_future(done)
        while not (await asyncio.wait([waiting], timeout=_PATIENCE))[0]:
            if self._is_stopping() or await request.is_disconnected():
                abandoned.set()
                return Response(status_code=503)
        return waiting.result()


def _respond(job: Callable[[Check], Any], check: Check) -> Response:
    try:
        made = job(check)
        if isinstance(made, bytes):
            return Response(made, media_type="application/octet-stream")
        return JSONResponse(made)
    except AbandonedError:
        return Response(status_code=503)
    except InputError as error:
        return JSONResponse({"error": str(error)}, 400)
    except MemoryError:
        return JSONResponse({"error": "kmeld ran out of memory. Use fewer rows or columns."}, 400)
    except Exception as error:
        logging.getLogger("kmeld").exception("The explorer could not answer a request.")
        cause = f"kmeld failed ({type(error).__name__}). Its terminal has the details."
        return JSONResponse({"error": cause}, 500)


async def _body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(
        413, f"Uploads are limited to {limit / 1e6:,.0f} MB. Run `kmeld explore FILE` instead."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    chunks, size = [], 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise too_large
        chunks.append(chunk)
    return b"".join(chunks)

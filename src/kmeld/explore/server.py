"""Listen on this computer only, at an address that nobody can guess."""

import secrets
import socket

import uvicorn

from kmeld.errors import InputError
from kmeld.explore.app import Explorer
from kmeld.explore.guard import HOST, Guard
from kmeld.explore.sources import Sources


class Server:
    """It listens from the moment that it is made. Port 0 takes any that is free."""

    def __init__(self, sources: Sources, port: int = 0) -> None:
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise InputError(
                f"Cannot listen on port {port}: {cause}. Choose another --port, or leave it out."
            ) from None
        # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._listener, port, token = listener, listener.getsockname()[1], secrets.token_hex(16)
        self.address = f"http://{HOST}:{port}/{token}/"
        explorer = Explorer(sources, token, lambda: self._server.should_exit)
        config = uvicorn.Config(
            Guard(explorer.app, port, token),
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server: uvicorn.Server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        with self._listener:
            self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True

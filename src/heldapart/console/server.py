"""Listening on loopback."""

import errno
import secrets
import socket
from typing import Self

import uvicorn

import heldapart
from heldapart.console import panels
from heldapart.console.app import make_app
from heldapart.console.guard import Guard
from heldapart.console.resuming import Resumer
from heldapart.kit import BadInput

LOOPBACK = "127.0.0.1"
USUAL_PORT = 7447


class Console:
    """Its `url` answers from the moment that it is made, once `serve` is called."""

    def __init__(self, port: int | None = None) -> None:
        heldapart.status(most=1)  # fail now if the ledger cannot be read
        self._socket = _listen(port)
        panels.places()  # their imports would otherwise hold up the first page
        self._resumer = Resumer()
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://{LOOPBACK}:{port}/?token={token}"
        config = uvicorn.Config(
            Guard(make_app(self._resumer), token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._resumer.close()

    def serve(self) -> None:
        """Until Ctrl-C, or `stop` from another thread."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    """With no port named, the usual one, or any if that is taken."""
    if port is not None and not 0 <= port <= 65535:
        raise BadInput(f"--port {port} is not a port.", "Give 1 to 65535, or 0 for a free one.")
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise BadInput(f"Port {port} {problem}.", "Name another, or pass --port 0.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

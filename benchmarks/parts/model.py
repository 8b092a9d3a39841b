"""The tests' loopback model, in a process of its own, so that no figure includes it."""

import contextlib
import itertools
import multiprocessing
import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_server = runpy.run_path(str(ROOT / "tests/support/model_server.py"))


@contextlib.contextmanager
def serving(candidate, delay=0):
    """Yields the environment that points an SDK at the model.

    It answers its nth call, counted from 1, with the code `candidate(n)`, or refuses on None.
    `delay` is in seconds, or a function of n.
    """
    calls = itertools.count(1)

    def answer(_):
        server.requests.clear()
        if (code := candidate(n := next(calls))) is None:
            return _server["Fault"](401, "the key is refused")
        return _server["Say"](_server["fenced"](code), delay=delay(n) if callable(delay) else delay)

    server = _server["ModelServer"](answer)
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    process.start()
    try:
        yield server.env | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", "DO_NOT_TRACK": "1"}
    finally:
        process.kill()
        process.join()
        server.server_close()

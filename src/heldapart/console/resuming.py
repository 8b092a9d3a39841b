"""Runs and comparisons that were resumed from the page.

They outlive the page, and park when the console ends. A comparison goes by `compare:ID`.
"""

import contextlib
import subprocess
import sys
import threading
from typing import Any

COMPARE = "compare:"
_PARKING_SECONDS = 10


class Resumer:
    def __init__(self) -> None:
        self._processes: dict[str, _Process] = {}
        self._lock = threading.Lock()

    def start(self, run: str, standing: bool) -> None:
        """Resume the run. With `standing`, the person has accepted all its later proposals."""
        with self._lock:
            if (earlier := self._processes.get(run)) and earlier.is_alive:
                if earlier.standing or not standing:
                    return
                earlier.ask_to_stop()
                earlier.wait()
            self._processes = self._processes | {run: _Process(run, standing)}

    def pause(self, run: str) -> bool:
        """Park it, as Ctrl-C would. False unless it is one of this console's, and alive."""
        with self._lock:
            if not ((process := self._processes.get(run)) and process.is_alive):
                return False
            process.ask_to_stop()
            process.wait()
            return True

    def all(self) -> dict[str, dict[str, Any]]:
        """For each run, whether its process is alive, and its error if it failed."""
        return {run: {"live": c.is_alive, "error": c.error} for run, c in self._processes.items()}

    def close(self) -> None:
        with self._lock:
            for process in self._processes.values():
                process.ask_to_stop()
            for process in self._processes.values():
                process.wait()


class _Process:
    """A resumed run, in its own process so that a harness's code never runs inside the server."""

    def __init__(self, run: str, standing: bool) -> None:
        self.standing, self.error = standing, ""
        approve = "all" if standing else "pause"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "heldapart.console.resumed_run", run, approve],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_alive(self) -> bool:
        return self._listener.is_alive()

    def ask_to_stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def wait(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_PARKING_SECONDS)
        self._process.kill()
        self._listener.join(_PARKING_SECONDS)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            message = pipe.read().decode(errors="replace")
        if self._process.wait():
            self.error = message or "The run's process ended abruptly; see the console's terminal."
        self.ask_to_stop()

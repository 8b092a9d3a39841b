"""Runs that were resumed from the page. They outlive the page, and park when the console ends."""

import contextlib
import subprocess
import sys
import threading
from typing import Any

_PARKING_SECONDS = 10


class Resumer:
    def __init__(self) -> None:
        self._carried: dict[str, _Carried] = {}
        self._lock = threading.Lock()

    def start(self, run: str, standing: bool) -> None:
        """Carry the run on. With `standing`, the person has accepted all its later proposals."""
        with self._lock:
            if (earlier := self._carried.get(run)) and earlier.is_alive:
                if earlier.standing or not standing:
                    return
                earlier.dismiss()
                earlier.wait()
            self._carried = self._carried | {run: _Carried(run, standing)}

    def all(self) -> dict[str, dict[str, Any]]:
        """For each run, whether it is still carried on, and why not if something went wrong."""
        return {run: {"live": c.is_alive, "error": c.error} for run, c in self._carried.items()}

    def close(self) -> None:
        with self._lock:
            for carried in self._carried.values():
                carried.dismiss()
            for carried in self._carried.values():
                carried.wait()


class _Carried:
    """A process of its own, so that a harness's code never runs inside the server."""

    def __init__(self, run: str, standing: bool) -> None:
        self.standing, self.error = standing, ""
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "heldapart.console.carry",
                run,
                *(["all"] if standing else []),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_alive(self) -> bool:
        return self._listener.is_alive()

    def dismiss(self) -> None:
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
            said = pipe.read().decode(errors="replace")
        if self._process.wait():
            self.error = said or "The run's process ended abruptly; see the console's terminal."
        self.dismiss()

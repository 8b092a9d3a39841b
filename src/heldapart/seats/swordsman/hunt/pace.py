"""The search's budget, and a log of all that the clock decided, so that a replay can repeat it."""

import time
from collections.abc import Mapping
from typing import Any

SLOW, HEAVY, RETRIED = "slow", "heavy", "retried"
"""An input got no answer in time; got one, but slowly; or got one when given longer."""

_WALL = 3  # on a busy machine, the search may take this many times its budget
_MOST_TRIES = 30_000


class Pace:
    """The budget is processor time, so a busy machine does not weaken the search."""

    def __init__(self, seconds: float, signed: Mapping[str, Any]) -> None:
        self.seconds = seconds
        self.tries = 0
        """How many inputs have been run. The next one has this number."""
        self._notes: dict[str, list[int]] = {SLOW: [], HEAVY: [], RETRIED: []}
        tries = signed.get("tries")
        self._signed = signed if type(tries) is int else None
        self._most = min(tries, _MOST_TRIES) if type(tries) is int else _MOST_TRIES
        self.restart()

    @property
    def is_replay(self) -> bool:
        return self._signed is not None

    @property
    def seconds_left(self) -> float:
        spent = time.thread_time() - self._cpu + self._elsewhere
        return self.seconds - max(spent, (time.monotonic() - self._wall) / _WALL)

    @property
    def tries_left(self) -> int:
        return self._most - self.tries if self.is_replay or self.seconds_left > 0 else 0

    def restart(self) -> None:
        self._cpu, self._wall, self._elsewhere = time.thread_time(), time.monotonic(), 0.0

    def go_on(self) -> None:
        """End a replay, and search on with a budget of its own."""
        self._signed, self._most = None, self.tries + _MOST_TRIES
        self.restart()

    def charge(self, seconds: float) -> None:
        """Count time that was spent in the sandbox."""
        self._elsewhere += seconds

    def was(self, note: str, number: int) -> bool:
        """Whether the search that is being replayed noted this of that input."""
        numbers = (self._signed or {}).get(note)
        return isinstance(numbers, list) and number in numbers

    def decide(self, note: str, number: int, is_so: bool) -> bool:
        """Note what the clock says of an input; in a replay, what it said then."""
        if is_so := self.was(note, number) if self.is_replay else is_so:
            self._notes[note].append(number)
        return is_so

    def as_json(self) -> dict[str, Any]:
        return {"tries": self.tries, **self._notes}

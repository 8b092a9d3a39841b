"""What a child's process tree uses, read from outside: from the kernel, never from the child.

`time` is how long the work would take with one core to itself: the tree's CPU time, plus the time
for which all of it slept. The wait for a core is left out, so a busy machine changes little. That
is only sound if no process can have run uncounted; a span says whether that is known.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from heldapart.core.objective import Metrics
from heldapart.sandbox.tree import Moment, Tree, queued

_SETTLING = 0.1  # seconds for which a tree that has answered may take to fall asleep


@dataclass(frozen=True)
class Usage:
    """What a process tree used over a span."""

    time: float = 0
    """Seconds of CPU and of sleep, without the wait for a core."""
    cpu: float = 0
    memory: float = 0
    """The most megabytes that it has held since it started."""
    wall: float = 0
    is_complete: bool = True
    """Whether every process was counted. If not, `time` is not to be trusted; use `wall`."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.time + other.time,
            self.cpu + other.cpu,
            max(self.memory, other.memory),
            self.wall + other.wall,
            self.is_complete and other.is_complete,
        )

    def __sub__(self, earlier: "Usage") -> "Usage":
        return replace(
            self,
            time=self.time - earlier.time,
            cpu=self.cpu - earlier.cpu,
            wall=self.wall - earlier.wall,
        )

    @property
    def seconds(self) -> float:
        return self.time if self.is_complete else self.wall

    def metrics(self) -> Metrics:
        """The built-in noisy metrics, as `Gate.sample` returns them."""
        return {"time": self.seconds, "cpu": self.cpu, "memory": self.memory}


class Meter:
    """Divides a child's life into spans. Call `watch` while waiting for it, and `lap` at a mark."""

    def __init__(self, pid: int | None) -> None:
        """The child has run none of a candidate's code yet. With no `pid`, only a clock runs."""
        self._tree = Tree(pid)
        self._from = self._latest = now = self._settled(-1)
        self._looked, self._seen = now.wall, now.tasks
        self._slept, self._is_asleep, self._reader_queued = 0.0, False, now.reader_queued

    def close(self) -> None:
        self._tree.close()

    @property
    def patience(self) -> float:
        """Seconds until `watch` is next due. Looks grow rarer as a span grows longer."""
        return self._looked + max(0.001, (self._looked - self._from.wall) / 30) - time.monotonic()

    @property
    def resident(self) -> float:
        """The megabytes that the tree held when it was last looked at."""
        return self._tree.resident

    @property
    def faults(self) -> int:
        return self._tree.faults

    def watch(self, awaits_engine: Callable[[], object]) -> bool:
        """Look at the tree if that is due. True if it was asleep.

        That counts as its time unless it `awaits_engine`, which is asked after the look.
        """
        if self.patience > 0:
            return False
        now = self._tree.read()
        is_asleep = bool(now.tasks) and not now.is_running
        is_done = bool(awaits_engine())
        self._is_asleep = is_asleep and not is_done
        if self._is_asleep:
            busy = now.cpu - self._latest.cpu + now.queued - self._latest.queued
            self._slept += max(0, now.wall - self._looked - busy)
        if not is_done:
            self._reader_queued = now.reader_queued
        self._looked, self._seen, self._latest = now.wall, self._seen | now.tasks, now
        return is_asleep

    def lap(self, is_waiting: bool = False) -> Usage:
        """The span that has just ended: the child has answered, and is going back to sleep.

        With `is_waiting` it has been asleep for some time, waiting for the engine.
        """
        end, before = time.monotonic(), self._from
        late = queued("thread-self") - self._reader_queued  # in noticing the end
        now = self._settled(-1 if is_waiting else before.sleeps)
        self._seen |= now.tasks
        is_alone = len(self._seen) == 1 and now.newest_pid == before.newest_pid
        cpu = now.cpu - before.cpu
        if not is_alone:
            cpu = max(cpu, now.counted - before.counted)
        seconds = wall = max(end - before.wall, cpu)
        is_complete = self._is_complete(now) and not now.is_running
        if is_complete and now.sleeps - before.sleeps == 1:  # only to wait for the engine
            seconds = cpu + self._slept
        elif is_complete:
            seconds = wall - late - (now.queued - before.queued)
            if len(self._seen) > 1 or is_waiting:
                seconds = min(seconds, cpu + (self._slept if is_waiting else self._sleep(end)))
        self._begin(now)
        return Usage(max(seconds, cpu), cpu, self._tree.peak, wall, is_complete)

    def finish(self, end: float, cpu: float, memory: float) -> Usage:
        """The last span, up to `end`. The tree is gone, and had used `cpu` and `memory` in all."""
        now, before = self._tree.read(), self._from
        cpu = max(0, max(cpu, now.cpu) - before.cpu, now.counted - before.counted)
        wall = max(end - before.wall, cpu)
        seconds = min(wall, cpu + self._sleep(end))
        return Usage(seconds, cpu, max(self._tree.peak, memory), wall, self._is_complete(now))

    def _begin(self, now: Moment) -> None:
        self._from = self._latest = now
        self._looked, self._seen = now.wall, now.tasks
        self._slept, self._is_asleep, self._reader_queued = 0.0, False, now.reader_queued

    def _is_complete(self, now: Moment) -> bool:
        """Without the kernel's counter, every process that started anywhere must have been seen."""
        started = now.newest_pid - self._from.newest_pid
        return self._tree.is_readable and (
            self._tree.has_counter or started == len(self._seen - self._from.tasks)
        )

    def _sleep(self, end: float) -> float:
        """If it was asleep when last seen, it woke halfway from there, as far as is known."""
        return self._slept + (max(0, end - self._looked) / 2 if self._is_asleep else 0)

    def _settled(self, sleeps: int) -> Moment:
        """The kernel's counts are exact only for threads that have left their core."""
        due = time.monotonic() + _SETTLING
        while (now := self._tree.read()).tasks and now.wall < due:
            if not now.is_running and now.sleeps > sleeps:
                break
            time.sleep(0.00005)
        return now

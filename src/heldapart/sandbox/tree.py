"""What Linux knows of a child's process tree, from /proc, the CPU clocks and a perf counter."""

import contextlib
import ctypes
import functools
import os
import re
import struct
import sys
import time
from dataclasses import dataclass

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_FIELD = re.compile(rb"\n(State|VmHWM|VmRSS|RssFile|voluntary_ctxt_switches):\s+(\w+)")


@dataclass(frozen=True)
class Moment:
    """Totals since the child began."""

    wall: float
    cpu: float = 0
    """Of the processes that have been seen, and of the children that they have waited for."""
    counted: float = 0
    """CPU seconds by the perf counter, which misses no process. 0 if there is none."""
    queued: float = 0
    """Seconds for which the first thread has waited for a core."""
    reader_queued: float = 0
    """The same of the thread that reads this."""
    sleeps: int = 0
    """How often the first thread has gone to sleep."""
    tasks: frozenset[str] = frozenset()
    """The live threads."""
    is_running: bool = False
    """Whether any of them has a core or waits for one."""
    newest_pid: int = 0
    """While this stays the same, no process or thread has started anywhere."""


class Tree:
    def __init__(self, pid: int | None) -> None:
        self._pid, self._worker = str(pid), ""
        with contextlib.suppress(OSError):
            _read(f"/proc/{pid}/schedstat")
            worker = _stat(self._pid)[1].decode()
            _read(f"/proc/{worker}/task/{worker}/children")
            self._worker = worker
        self.is_readable = bool(self._worker)
        self._counter = _open_counter(pid) if pid and self._worker else None
        self.has_counter = self._counter is not None
        self._clocks: dict[str, float] = {}
        self.resident = self.peak = 0.0
        """Megabytes: as last read, and the most there have been."""
        self.faults = 0
        """How many pages the first process has touched for the first time, as last read."""

    def close(self) -> None:
        if self._counter is not None:
            os.close(self._counter)
            self._counter = None

    def read(self) -> Moment:
        if not self.is_readable:
            return Moment(time.monotonic())
        newest = int(_read("/proc/loadavg").split()[-1])
        threads: dict[str, dict[bytes, bytes]] = {}
        processes: list[str] = []
        cpu = 0.0
        with contextlib.suppress(OSError):  # orphans become the worker's children
            processes += _children(self._worker, self._worker)
        for pid in processes:
            with contextlib.suppress(OSError, IndexError):  # it has just ended
                for task in os.listdir(f"/proc/{pid}/task"):
                    threads[task] = dict(_FIELD.findall(_read(f"/proc/{pid}/task/{task}/status")))
                    processes += _children(pid, task)
                stat = _stat(pid)
                self.faults = int(stat[7]) if pid == self._pid else self.faults
                reaped = sum(map(int, stat[13:15])) / os.sysconf("SC_CLK_TCK")
                self._clocks[pid] = time.clock_gettime(~int(pid) << 3 | 2)  # clock_getcpuclockid
                cpu += self._clocks[pid] + reaped
        live = {task: status for task, status in threads.items() if b"VmRSS" in status}
        self._note_memory([live[pid] for pid in processes if pid in live])
        counted = b"" if self._counter is None else os.read(self._counter, 8)
        return Moment(
            wall=time.monotonic(),
            cpu=max(cpu, sum(self._clocks.values())),
            counted=int.from_bytes(counted, sys.byteorder) / 1e9,
            queued=queued(self._pid),
            reader_queued=queued("thread-self"),
            sleeps=int(threads.get(self._pid, {}).get(b"voluntary_ctxt_switches", 0)),
            tasks=frozenset(live),
            is_running=any(status.get(b"State") == b"R" for status in threads.values()),
            newest_pid=newest,
        )

    def _note_memory(self, processes: list[dict[bytes, bytes]]) -> None:
        """One process's peak is exact. Several are summed as seen, with mapped files once."""
        files = [int(status.get(b"RssFile", 0)) for status in processes]
        together = sum(int(status[b"VmRSS"]) for status in processes) - sum(files)
        peaks = [int(status[b"VmHWM"]) for status in processes]
        self.resident = (together + max(files, default=0)) / 1024
        self.peak = max(self.peak, self.resident, max(peaks, default=0) / 1024)


def _open_counter(pid: int) -> int | None:
    """A counter of the CPU time of a process and of all that it starts, where perf is allowed.

    Nothing else counts a child whose parent has asked never to hear of its end.
    """
    if not (number := _PERF_EVENT_OPEN.get(os.uname().machine)):
        return None
    software, size, task_clock = 1, 64, 1
    inherit, exclude_kernel = 1 << 1, 1 << 5  # the second needs fewer rights, and counts the same
    event = struct.pack("IIQ24xQ16x", software, size, task_clock, inherit | exclude_kernel)
    any_core, no_group, close_on_exec = -1, -1, 8
    arguments = map(ctypes.c_long, (pid, any_core, no_group, close_on_exec))
    descriptor: int = _libc().syscall(ctypes.c_long(number), event, *arguments)
    return descriptor if descriptor >= 0 else None


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def queued(whose: str) -> float:
    try:
        return int(_read(f"/proc/{whose}/schedstat").split()[1]) / 1e9
    except (OSError, IndexError):
        return 0


def _children(pid: str, task: str) -> list[str]:
    return _read(f"/proc/{pid}/task/{task}/children").decode().split()


def _stat(pid: str) -> list[bytes]:
    """The fields after the command's name, which may hold anything."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 1 << 16)
    finally:
        os.close(descriptor)

"""Running variants in forks, so that the test which they came from does not notice."""

import json
import os
import resource
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .process import work_clock

Job = TypeVar("Job")

_MORE_MEMORY = 400 << 20
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_OUTSIDE = frozenset(
    "os.remove os.rename os.mkdir os.rmdir os.chmod os.chown os.link os.symlink os.truncate "  # noqa: SIM905
    "os.utime os.system os.exec os.fork os.forkpty os.posix_spawn os.kill os.killpg "
    "subprocess.Popen socket.connect socket.bind socket.sendto socket.getaddrinfo".split()
)
_fork, _exit, _write, _read = os.fork, os._exit, os.write, os.read


def in_fork(work: Callable[[], object], keep: int) -> None:
    """Do `work` in a child that has no open file but `keep`, and wait for it."""
    if not (child := _quiet_fork()):
        try:
            _close_files(keep)
            work()
        finally:
            _exit(0)
    os.waitpid(child, 0)


def each_in_a_fork(
    jobs: Sequence[Job],
    run: Callable[[Job], dict[str, Any]],
    seconds: float,
    shared: bool,
    deadline: float,
) -> list[dict[str, Any]]:
    """What `run` gives for each job, or why it was `stopped`.

    With `shared`, one fork runs jobs until one `is_last`. Those past the deadline get no result.
    """
    results: list[dict[str, Any]] = []
    while len(results) < len(jobs) and (not results or work_clock() < deadline):
        batch = jobs[len(results) :][: None if shared else 1]
        left = deadline - work_clock()
        reading, writing = os.pipe()
        if not (child := _quiet_fork()):
            try:
                _serve(batch, run, seconds, left, writing)
            finally:
                _exit(0)
        os.close(writing)
        lines = b"".join(iter(lambda: _read(reading, 1 << 16), b"")).split(b"\n")[:-1]  # noqa: B023
        os.close(reading)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        found = [json.loads(line) for line in lines]
        if len(found) < len(batch) and not (found and found[-1].get("is_last")):
            reasons = {-signal.SIGPROF: "did not end", -signal.SIGALRM: "waited"}
            found.append({"stopped": reasons.get(status, "ended the process")})
        results += found
    return results


def _serve(
    jobs: Sequence[Job],
    run: Callable[[Job], dict[str, Any]],
    seconds: float,
    left: float,
    pipe: int,
) -> None:
    def send(result: dict[str, Any]) -> None:
        data = memoryview((json.dumps(result) + "\n").encode())
        while data:
            data = data[_write(pipe, data) :]

    def confine(event: str, details: tuple[Any, ...]) -> None:
        """A variant of a path or of a command could undo what a later test needs."""
        if (
            event in _OUTSIDE
            or (event == "open" and details[2] & _WRITING and type(details[0]) is not int)
            or (event == "sqlite3.connect" and details[0] != ":memory:")
        ) and details[:1] != (os.devnull,):
            send({"stopped": "reached outside", "is_last": True})
            _exit(0)

    began = work_clock()
    _limit_memory()
    sys.addaudithook(confine)
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)  # ends the process even inside compiled code
    for job in jobs:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, 1 + 6 * seconds)
        try:
            result = run(job)
        except MemoryError:
            result = {"stopped": "ran out of memory", "is_last": True}
        except BaseException as error:
            result = {"stopped": "could not be observed", "why": repr(error), "is_last": True}
        if work_clock() - began > left:
            result["is_last"] = True
        send(result)
        if result.get("is_last"):
            return


def _quiet_fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about other threads, which the child does without
        return _fork()


def _close_files(keep: int) -> None:
    """A fork shares the offset of each open file with its parent."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(256):
        if descriptor not in (keep, nothing):
            try:
                os.fstat(descriptor)
            except OSError:
                continue
            os.dup2(nothing, descriptor)


def _limit_memory() -> None:
    """A variant that asks for too much fails alone, before the sandbox ends the whole run."""
    try:
        with open("/proc/self/statm", "rb") as file:
            used = int(file.read().split()[0]) * resource.getpagesize()
    except OSError:
        used = 1 << 30
    try:
        resource.setrlimit(resource.RLIMIT_AS, (used + _MORE_MEMORY,) * 2)
    except (OSError, ValueError):  # the limit is lower already
        return

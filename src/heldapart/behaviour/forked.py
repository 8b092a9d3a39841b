"""Running code that may have side effects where the program cannot notice them."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found,unused-ignore]
import contextlib
import gc
import json
import os
import select
import sys
import time
import warnings

from .iterators import forget_loops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_REFUSED = (
    *("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.truncate", "os.chmod", "os.link"),
    *("os.symlink", "os.utime", "os.kill", "os.system", "os.exec", "os.posix_spawn"),
    *("subprocess.Popen", "socket.connect", "socket.bind", "socket.sendto", "sqlite3.connect"),
)
_fork, _clock = os.fork, time.monotonic  # tests replace these with mocks


def in_fork(compute: Callable[[], Any], seconds: float) -> Any:
    """The JSON that `compute` returns in a copy of this process. None if it fails or is late.

    The copy has none of this process's descriptors, and may not change files or start programs.
    """
    try:
        reading, writing = os.pipe()
    except OSError:
        return None
    try:
        with warnings.catch_warnings() if sys.version_info >= (3, 12) else contextlib.nullcontext():
            if sys.version_info >= (3, 12):
                warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads
            pid = _fork()
        if not pid:
            _be_fork(compute, writing)
    except OSError:
        os.close(reading)
        return None
    finally:
        os.close(writing)
    try:
        return _receive(reading, seconds)
    finally:
        os.close(reading)
        with contextlib.suppress(OSError):
            os.kill(pid, _signal.SIGKILL)
            os.waitpid(pid, 0)


def _be_fork(compute: Callable[[], Any], writing: int) -> None:
    try:
        gc.disable()
        sys.settrace(None)
        sys.setprofile(None)
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in _descriptors():
            if descriptor not in (writing, null):
                os.dup2(null, descriptor)  # an open file's offset is shared with the parent
        forget_loops()
        sys.addaudithook(_refuse)
        data = memoryview(json.dumps(compute()).encode())
        while data:
            data = data[os.write(writing, data) :]
    finally:
        os._exit(0)


def _descriptors() -> list[int]:
    try:
        return [int(name) for name in os.listdir("/dev/fd")]
    except OSError:
        return list(range(256))


def _refuse(event: str, args: tuple[Any, ...]) -> None:
    if event in _REFUSED or (event == "open" and type(args[2]) is int and args[2] & _WRITING):
        raise PermissionError(f"{event} is not allowed while a value is being read")


def _receive(reading: int, seconds: float) -> Any:
    due, parts = _clock() + seconds, list[bytes]()
    poll = select.poll()
    poll.register(reading, select.POLLIN)
    while poll.poll(max(due - _clock(), 0) * 1000):
        if not (data := os.read(reading, 1 << 16)):
            with contextlib.suppress(ValueError):
                return json.loads(b"".join(parts))
            break
        parts.append(data)
    return None

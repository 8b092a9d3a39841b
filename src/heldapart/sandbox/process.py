"""Running a command in the sandbox: bytes in, bytes out, and a clock on the outside."""

import contextlib
import json
import os
import select
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from heldapart.sandbox.meter import Meter, Usage
from heldapart.sandbox.policy import Limits
from heldapart.sandbox.workers import Worker

_KEPT_ERRORS = 1 << 16
_NO_SPACE = b"no space left on device"


@dataclass(frozen=True)
class Completed:
    """A command that has ended, with its whole process tree."""

    status: int
    """Its exit status, or minus the signal that killed it."""
    stdout: bytes
    stderr: bytes
    """The last 64 KB."""
    seconds: float
    fault: str | None = None
    """The limit that it passed, if it was stopped."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What it made or changed in a writable folder."""
    usage: Usage = field(default_factory=Usage)
    """What its whole tree used, if it was run with `pin`."""


def execute(
    worker: Worker,
    limits: Limits,
    job: Mapping[str, Any],
    stdin: bytes,
    seconds: float,
    is_metered: bool = False,
    is_split: bool = False,
) -> tuple[Completed, Usage]:
    """With `is_split` it gets its input only once it waits, and what it used until then is told."""
    with contextlib.ExitStack() as stack:
        (child_in, feed), (out, child_out), (err, child_err) = (
            [stack.enter_context(open(fd, mode, 0)) for fd, mode in zip(os.pipe(), ("rb", "wb"))]  # noqa: B905
            for _ in range(3)
        )
        theirs = (child_in, child_out, child_err)
        channel = stack.enter_context(worker.fork([file.fileno() for file in theirs], is_metered))
        for file in theirs:
            file.close()
        os.set_blocking(feed.fileno(), False)
        received = {out.fileno(): bytearray(), err.fileno(): bytearray()}
        poll = select.poll()
        awaited = {*received, worker.control.fileno()}
        for fd in awaited:
            poll.register(fd, select.POLLIN)
        meter = stack.enter_context(contextlib.closing(Meter(worker.child)))
        start_up, is_starting = Usage(), is_split and bool(stdin and worker.child)
        if not is_starting:
            poll.register(feed, select.POLLOUT)
        unsent, total, fault = memoryview(stdin), 0, None
        channel.settimeout(seconds)
        start = time.perf_counter()
        channel.sendall(json.dumps(job).encode() + b"\n")
        while awaited and not fault:
            left = start + seconds - time.perf_counter()
            wait = min(left, meter.patience - 0.001) if worker.child else left
            for fd, _ in poll.poll(max(wait, 0) * 1000 + 1):
                if fd not in awaited:
                    try:
                        unsent = unsent[os.write(fd, unsent) :]
                    except BrokenPipeError:
                        unsent = memoryview(b"")
                    if not unsent:
                        poll.unregister(fd)
                        feed.close()
                elif fd in received and (more := os.read(fd, 1 << 16)):
                    received[fd] += more
                    total += len(more)
                else:
                    poll.unregister(fd)
                    awaited.remove(fd)
            is_asleep = meter.watch(lambda: is_starting or poll.poll(0))  # noqa: B023
            if is_starting and (is_asleep or left < seconds / 2):
                start_up, is_starting = meter.lap(is_waiting=True), False
                poll.register(feed, select.POLLOUT)
            if total > limits.output << 20:
                fault = f"printed more than {limits.output} MB"
            elif left < 0 and worker.control.fileno() in awaited:
                fault = f"took more than {seconds:g} s"
            elif left < -1:
                break  # with no sandbox, a process that left the group may hold the pipes
        took, end = time.perf_counter() - start, time.monotonic()
        ending = worker.own_ending()
        usage = start_up + meter.finish(end, ending.cpu, ending.memory)
        stdout, stderr = map(bytes, received.values())
    if not ending.limit:
        worker.check_disk(complained=_NO_SPACE in (stdout + stderr).lower())
    errors, fault = stderr[-_KEPT_ERRORS:], fault or ending.limit
    return Completed(ending.status, stdout, errors, took, fault, usage=usage), start_up

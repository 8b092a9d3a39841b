"""What a confined child does: answer calls to a Python function, or become a command.

Nothing here is trusted. The candidate shares this process and can rewrite it; all that it can
gain is to choose its own answers.

The engine writes lines of JSON on the channel: a job, then batches of inputs. Each line back is
[answers, {position: [exception type or null for a fault, message, whether it is the system's]}],
with a list of observations as a third item for the `call` gate.
"""

import _socket
import importlib
import os
import signal
import sys
import time

from heldapart.core.plain import loads, to_json
from heldapart.sandbox.inside import timed
from heldapart.sandbox.inside.answers import Calls, ObservedCalls, Replies, message_of
from heldapart.sandbox.inside.traced import TracedCalls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

CHANNEL = 3
_NO_NEWS = b"[]\n"


def main(workspace: str, channel: int) -> None:
    os.write(channel, _NO_NEWS)  # confined, and nothing of the candidate has run yet
    lines = _lines(channel)
    job = loads(next(lines))
    if job["pin"] and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if "argv" in job:
        _become(job)
    try:
        calls = _calls(job, workspace)
        calls.loaded(_function(job, workspace))
    except BaseException as error:
        _send(channel, [f"{type(error).__name__}: {message_of(error)}"])
        return
    os.write(channel, _NO_NEWS)
    for line in lines:
        order = loads(line)
        if type(order) is list:
            _answer(calls, order[0], order[1], channel)
        elif order["is_timed"]:
            timed.serve(order, calls, channel, lines, _send)
        else:
            _answer(calls, timed.inputs_of(order, channel), order["hold"], channel)


def warm_up(scratch: str) -> None:
    """The worker serves a function of its own, so that its children find this code quickened."""
    path = sys.path[:]
    with open(f"{scratch}/warm_up.py", "w") as file:
        file.write("def f(x):\n    return [sum(map(int, str(x))), 'a']\n")
    job = {"module": "warm_up", "file": "warm_up.py", "function": "f", "path": [""]}
    orders = (job | {"shadows": ["warm_up"], "pin": False}, [[[1], [2]], 0.1])
    for _ in range(60):
        ours, theirs = _socket.socketpair()
        ours.sendall("".join(f"{to_json(order)}\n" for order in orders).encode())
        ours.shutdown(_socket.SHUT_WR)
        main(scratch, theirs.fileno())
        ours.close()
        theirs.close()
    os.unlink(file.name)
    del sys.modules["warm_up"]
    sys.path[:] = path
    os.chdir("/")


def _lines(channel: int) -> "Iterator[bytes]":
    parts: list[bytes] = []
    while data := os.read(channel, 1 << 16):
        *ended, rest = data.split(b"\n")
        for end in ended:
            yield b"".join([*parts, end])
            parts = []
        parts.append(rest)


def _calls(job: "dict[str, Any]", workspace: str) -> Calls:
    if "observing" not in job:
        return Calls()
    return (TracedCalls if "tracing" in job["observing"] else ObservedCalls)(job, workspace)


def _become(job: "dict[str, Any]") -> "NoReturn":
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(job["cwd"])
        os.execvpe(job["argv"][0], job["argv"], {**os.environ, **job["env"], "PWD": job["cwd"]})
    except OSError as error:
        os.write(2, f"{job['argv'][0]}: {error.strerror}\n".encode())
        os._exit(127)


def _function(job: "dict[str, Any]", workspace: str) -> "Any":
    os.chdir(workspace)
    sys.path[:0] = [f"{workspace}/{folder}" for folder in job["path"]]
    for top in job["shadows"]:
        if top in sys.modules:
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
    function: Any = _load(job["module"], job["file"] and f"{workspace}/{job['file']}")
    for name in job["function"].split("."):
        function = getattr(function, name)
    return function


def _load(name: str, file: str | None) -> object:
    """A lone file is run directly: searching for it costs as much as the fork."""
    if not file:
        return importlib.import_module(name)
    module = sys.modules[name] = type(sys)(name)
    module.__file__, module.__package__ = file, ""
    source = os.open(file, os.O_RDONLY)
    text = os.pread(source, os.lseek(source, 0, os.SEEK_END), 0)
    os.close(source)
    exec(compile(text, file, "exec", dont_inherit=True), vars(module))
    return module


def _answer(calls: "Calls", inputs: "list[Any]", hold: float, channel: int) -> None:
    """Answers are held for `hold` seconds and sent together, which is much faster."""
    clock = time.monotonic
    replies, due = Replies(), clock() + hold
    for given in inputs:
        calls.answer(given, replies)
        if clock() >= due:
            _send(channel, replies.message())
            replies, due = Replies(), clock() + hold
    if replies.values:
        _send(channel, replies.message())


def _send(channel: int, message: object) -> None:
    data = memoryview((to_json(message) + "\n").encode())
    while data:
        data = data[os.write(channel, data) :]

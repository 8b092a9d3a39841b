"""Calling a candidate's Python function. All that comes back is untrusted."""

import contextlib
import fcntl
import os
import select
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from heldapart.core import plain
from heldapart.core.cases import Answer
from heldapart.core.errors import BadInput, Blocked, CandidateFault
from heldapart.sandbox.inside import bulk
from heldapart.sandbox.observed import value_of
from heldapart.sandbox.policy import Limits
from heldapart.sandbox.workers import Worker

HOLD = 0.01  # seconds for which a child may gather answers
_BATCH = 1000
_NO_SPACE = b"No space left on device"
_BATCH_BYTES = 1 << 22
_BULK = 1 << 12  # bytes of inputs from which a pickle is quicker than JSON
_MALFORMED = "sent something that is not an answer"


class Session:
    """One confined child with a function loaded. A fault raises `CandidateFault` and ends it."""

    def __init__(
        self, worker: Worker, limits: Limits, job: Mapping[str, Any], *, pin: bool = False
    ) -> None:
        self._worker, self._limits = worker, limits
        self._channel = worker.fork(is_metered=pin)
        self._poll = select.poll()
        self._poll.register(worker.control, select.POLLIN)
        self._received, self._unsent = bytearray(), memoryview(b"")
        self._total, self._is_observed = 0, "observing" in job
        self.deadline = time.monotonic() + limits.total
        """When the child's total time is up."""
        try:
            self._forked()
            reply = self._parse(self._exchange(_line({**job, "pin": pin}), limits.start))
            if reply:
                worker.check_disk(complained=_NO_SPACE.decode() in str(reply[0]))
                raise CandidateFault(f"could not be loaded: {str(reply[0])[:1000]}")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._channel.close()

    def answers(self, inputs: Sequence[Any], hold: float = HOLD) -> Iterator[Answer]:
        """One answer an input. With `hold=0` a fault is sure to be the next input's."""
        size = len(bulk.dumps(inputs[0])) if inputs else 0
        count = max(1, min(_BATCH, _BATCH_BYTES // max(size, 1)))
        for start in range(0, len(inputs), count):
            batch = inputs[start : start + count]
            request, left = b"", len(batch)
            if size * left < _BULK:
                request = _batch(batch, hold)
            else:
                with as_file(batch) as (file, is_pickle):
                    self._announce({"is_pickle": is_pickle, "hold": hold, "is_timed": False})
                    self._hand_over(file)
            while left:
                got = self._answers(self._exchange(request, self._limits.seconds, hold), left)
                request, left = b"", left - len(got)
                yield from got

    def timed(self, inputs: Sequence[Any]) -> tuple[float, list[Answer]]:
        """The clock runs here, from before the child sees an input until every answer is in."""
        request = _batch(inputs, self._limits.total)
        start = time.perf_counter()
        line = self._exchange(request, self._limits.seconds * len(inputs))
        seconds = time.perf_counter() - start
        if len(answers := self._answers(line, len(inputs))) != len(inputs):
            raise CandidateFault("gave too few answers")
        return seconds, answers

    def _forked(self) -> None:
        """The child is there, and has run nothing of the candidate."""

    def _announce(self, order: Mapping[str, Any]) -> None:
        """Say that a file of inputs is coming, and wait until the child is ready for it."""
        self._exchange(_line(order), max(self._limits.seconds, self._limits.start))

    def _hand_over(self, file: int) -> None:
        with contextlib.suppress(OSError):  # the next exchange says how the child ended
            socket.send_fds(self._channel, [b"."], [file])

    def _answers(self, line: bytearray, most: int) -> list[Answer]:
        self._worker.check_disk(complained=_NO_SPACE in line)
        try:
            values, errors, *observed = self._parse(line)
            if type(values) is not list or not 0 < len(values) <= most:
                raise ValueError
            answers = list(map(Answer, values))
            for position, (raised, text, is_outer) in errors.items():
                text = str(text)[:1000]
                answers[int(position)] = (
                    Answer(None, str(raised)[:200], text, None, bool(is_outer))
                    if raised
                    else Answer(fault=text or "?")
                )
            if self._is_observed:
                for answer, effects in zip(answers, observed[0], strict=True):
                    answer.effects = dict(effects)
                    if answer.effects.pop("opaque", False):
                        answer.value = value_of(effects["returned"])
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise CandidateFault(_MALFORMED) from None
        return answers

    def _parse(self, line: bytearray) -> list[Any]:
        try:
            message = plain.loads(line)
        except plain.NotPlain:
            message = None
        if type(message) is not list:
            raise CandidateFault(_MALFORMED)
        return message

    def _exchange(self, request: bytes, seconds: float, grace: float = 0) -> bytearray:
        """Send a request, and wait for the next whole line."""
        if request:
            self._unsent = memoryview(request)
        due = min(time.monotonic() + seconds + grace, self.deadline)
        searched, ended = 0, False
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if searched > self._limits.output << 20:
                raise CandidateFault(f"sent an answer of more than {self._limits.output} MB")
            if (left := due - time.monotonic()) < 0 and not self._is_waiting():
                if due == self.deadline:
                    raise CandidateFault(f"took more than {self._limits.total:g} s in all")
                raise CandidateFault(f"took more than {seconds:g} s")
            self._push()
            try:
                more = self._channel.recv(1 << 16)
            except BlockingIOError:
                if not ended:
                    ended = self._wait(left)
                    continue
                more = b""
            except OSError:
                more = b""
            if not more:
                select.select([self._worker.control], [], [], 1)  # let its real end be seen
                raise CandidateFault(f"{self._worker.own_ending()} before it answered")
            self._received += more
        if (total := self._total + end) > self._limits.memory << 20:  # the engine may keep them
            raise CandidateFault(f"sent more than {self._limits.memory} MB of answers")
        line, self._total = self._received[:end], total
        del self._received[: end + 1]
        return line

    def _push(self) -> None:
        if self._unsent:
            try:
                self._unsent = self._unsent[self._channel.send(self._unsent) :]
            except BlockingIOError:
                pass
            except OSError:
                self._unsent = memoryview(b"")

    def _is_waiting(self) -> bool:
        """Whether bytes are there to read: an engine that was slow to look is no time-out."""
        return bool(select.select([self._channel], [], [], 0)[0])

    def _wait(self, seconds: float) -> bool:
        """Sleep until the channel is ready. True if the child's tree has ended."""
        self._poll.register(self._channel, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        ready = self._poll.poll(max(seconds, 0) * 1000 + 1)
        return any(fd != self._channel.fileno() for fd, _ in ready)


def job_for(target: str, files: Mapping[str, bytes]) -> dict[str, Any]:
    """How to import `module:function` or `path/to/file.py:function` from among `files`."""
    module, function = split_target(target)
    name = module_file(target, files)
    inside = module.replace(".", "/")
    folder = name[: name.rindex(inside)] if name else ""
    path = [folder, ""] if folder else [""]
    if folder != "src/" and any(n.startswith("src/") for n in files):
        path.append("src/")  # a module beside `src` imports the package in it
    provided = {n[len(folder) :].partition("/")[0] for n in files if n.startswith(folder)}
    return {
        "module": module,
        "file": name if name == f"{folder}{module}.py" else None,
        "function": function,
        "path": path,
        # The worker may hold a module of the same name, and it might be the original.
        "shadows": [n.removesuffix(".py") for n in provided if n.endswith(".py") or "." not in n],
    }


def split_target(target: str) -> tuple[str, str]:
    module, _, function = target.rpartition(":")
    if module.endswith(".py"):
        module = module[:-3].removeprefix("src/").removesuffix("/__init__").replace("/", ".")
    if not module or not all(part.isidentifier() for part in function.split(".")):
        raise BadInput(f"`{target}` does not name a function.", "Write it as module:function.")
    return module, function


def module_file(target: str, files: Mapping[str, bytes]) -> str | None:
    """Which of `files` holds a target's module, perhaps under a folder such as `src`."""
    inside = split_target(target)[0].replace(".", "/")
    ends = (f"/{inside}.py", f"/{inside}/__init__.py")
    return min((name for name in files if f"/{name}".endswith(ends)), key=len, default=None)


@contextlib.contextmanager
def as_file(inputs: Sequence[Any]) -> Iterator[tuple[int, bool]]:
    """A descriptor of a nameless file that holds the inputs, and whether they are a pickle."""
    pickle = bulk.dumps(list(inputs))
    is_linux = sys.platform == "linux"
    in_memory = os.memfd_create("inputs", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING) if is_linux else 0
    with open(in_memory, "wb") if is_linux else tempfile.TemporaryFile() as file:
        file.write(pickle or _line(list(inputs)))
        file.flush()
        if is_linux:  # or the child would have memory that no limit counts
            fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE)
        yield file.fileno(), bool(pickle)


def _batch(inputs: Sequence[Any], hold: float) -> bytes:
    return _line([list(inputs), hold])


def _line(message: object) -> bytes:
    try:
        return (plain.dumps(message) + "\n").encode()
    except plain.NotPlain as error:
        raise Blocked(f"An input holds {error}, which cannot cross as plain data.") from None

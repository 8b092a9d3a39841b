"""What the gates that run other people's programs share."""

import re
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from heldapart.core.errors import CandidateFault
from heldapart.sandbox.process import Completed
from heldapart.sandbox.subject import Subject

T = TypeVar("T")
R = TypeVar("R")

_NOT_FOUND = 127
_OWN_PROGRAM = re.compile(r": (?![/~])[^\s:]*/[^\s:]*: (?:not found|No such file)")
_NOT_BUILT = "`gate.build` has to make that program, or `context` to name it"
_NO_TOOL = (
    "write ./NAME for a program in the candidate's folder; a tool outside the system's folders has "
    "to be listed under `readable`"
)
_QUOTED = 1200  # characters of a program's output in a message


def built(candidate: Subject, command: str | None, seconds: float) -> Mapping[str, bytes]:
    """The files that a build command makes."""
    if not command:
        return {}
    if candidate.context:
        # The artefact has to be newer than any product of the user's own last build, or `make`
        # would keep that. Not every sandbox honours `touch`, so each file is written again.
        again = 'cat <"$f" >"$TMPDIR/f"; cat <"$TMPDIR/f" >"$f"'
        command = f"sleep 0.02; for f in {shlex.join(candidate.files)}; do {again}; done\n{command}"
    done = candidate.run(command, writable=True, seconds=seconds)
    if done.fault or done.status:
        # A compiler's first complaint is the cause of the rest.
        said = (done.stderr or done.stdout)[:_QUOTED].decode(errors="replace").strip()
        raise CandidateFault(f"the build {ending(done, said)}")
    return done.files


def ending(done: Completed, said: str | None = None) -> str:
    """How a program ended, with the last of what it said."""
    if done.fault:
        return done.fault
    said = last_words(done.stderr or done.stdout) if said is None else said
    how = f"exited with status {done.status}"
    if done.status < 0:
        how = f"was killed by signal {-done.status}"
    elif done.status == _NOT_FOUND:
        how += f" ({_NOT_BUILT if _OWN_PROGRAM.search(said) else _NO_TOOL})"
    return f"{how}: {said}" if said else how


def last_words(output: bytes) -> str:
    return output[-_QUOTED:].decode(errors="replace").strip()


def in_order(work: Callable[[T], R], items: Iterable[T], width: int) -> Iterator[R]:
    """`map` on several threads. When the reader stops, little more is started."""
    pool = ThreadPoolExecutor(width)
    started: deque[Future[R]] = deque()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) >= 4 * width:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

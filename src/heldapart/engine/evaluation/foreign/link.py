"""The engine's end of the conversation with a host. All that comes from there is untrusted."""

import contextlib
import dataclasses
import itertools
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from heldapart.core.errors import Blocked, CandidateFault
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.foreign.wire import (
    DO,
    DONE,
    ERROR,
    pack_answer,
    pack_error,
    unpack_error,
    unpack_files,
)
from heldapart.registry.code import file_of
from heldapart.sandbox.policy import PACKAGE, Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.session import Session, job_for
from heldapart.sandbox.subject import Subject

_HOST = "heldapart.engine.evaluation.foreign.main:step"
_MOST_SESSIONS = 64
_FOR_EVER = 10**8  # seconds: the host lives as long as its run
_LEAST_SECONDS = 120
_LEAST_MEMORY = 4096
_MOST_OUTPUT = 1100


class Link:
    """One host, started on first use. It reads the system, heldapart and the harness's files."""

    def __init__(self, harness: Harness, stack: contextlib.ExitStack) -> None:
        assert harness.temporary
        self._harness, self._folder = harness, harness.temporary.path
        self._stack = stack.enter_context(contextlib.ExitStack())
        self._seconds = max(harness.config.limits.total, _LEAST_SECONDS)
        self._lock = threading.RLock()
        self._host: Session | None = None
        self._broken: str | None = None
        self._numbers = itertools.count()
        self._subjects: dict[int, Subject] = {}
        self._sessions: dict[int, tuple[Session, contextlib.ExitStack, int]] = {}
        self._stack.callback(self._end_all)

    def do(self, operation: str, *arguments: Any) -> Any:
        """What an operation returns. One at a time: the harness's code has one state."""
        with self._lock:
            if self._broken:
                raise Blocked(f"The harness's code, in its sandbox, {self._broken}.")
            host = self._host or self._start()
            self._broken = "was interrupted"
            try:
                kind, *rest = self._converse(host, [DO, operation, list(arguments)])
                outcome = rest[0] if kind == DONE else unpack_error(*rest)
            except (CandidateFault, TypeError, ValueError, LookupError) as error:
                is_fault = isinstance(error, CandidateFault)
                self._broken = str(error) if is_fault else "sent something that is no answer"
                raise Blocked(f"The harness's code, in its sandbox, {self._broken}.") from None
            self._broken = None
        if kind == ERROR:
            raise outcome
        return outcome

    @contextlib.contextmanager
    def lend(self, subject: Subject) -> Iterator[dict[str, Any]]:
        """Lets the host read a candidate and have it run."""
        number = next(self._numbers)
        self._subjects[number] = subject
        try:
            yield {
                "number": number,
                "files": self.lay_out(f"{number}/files", subject.files),
                "product": self.lay_out(f"{number}/product", subject.product),
                "occasion": subject.occasion,
                "held": subject.held,
                "hold": subject._hold,
            }
        finally:
            with self._lock:
                del self._subjects[number]
                for session in [s for s, (_, _, of) in self._sessions.items() if of == number]:
                    self._end(session)
            shutil.rmtree(self._folder / "lent" / str(number), ignore_errors=True)

    def lay_out(self, place: str, files: Mapping[str, bytes]) -> dict[str, str]:
        """Large files travel by the disk, under numbers, since their names are not ours."""
        folder = self._folder / "lent" / place
        folder.mkdir(parents=True, exist_ok=True)
        paths = {name: folder / str(i) for i, name in enumerate(files)}
        for name, path in paths.items():
            path.write_bytes(files[name])
        return {name: str(path) for name, path in paths.items()}

    def _start(self) -> Session:
        harness, asked = self._harness, self._harness.config.limits
        limits = Limits.model_construct(
            seconds=self._seconds,
            start=_LEAST_SECONDS,
            total=_FOR_EVER,
            memory=max(asked.memory, _LEAST_MEMORY),
            output=min(2 * asked.output + 64, _MOST_OUTPUT),
        )
        policy = Policy.hiding([], [PACKAGE, self._folder])
        worker = self._stack.enter_context(
            self._stack.enter_context(Sandbox(policy, limits)).lease({})
        )
        try:
            host = self._host = Session(worker, limits, job_for(_HOST, {}))
        except CandidateFault as fault:
            raise Blocked(f"The sandbox for the harness's code {fault.message}.") from None
        self._stack.callback(host.close)
        self.do("open", str(harness.folder), {n: str(p) for n, p in _code_files(harness).items()})
        return host

    def _converse(self, host: Session, message: list[Any]) -> list[Any]:
        due = time.monotonic() + 2 * self._seconds
        while time.monotonic() < due:
            (answer,) = host.answers([[message]], 0)
            if answer.fault or answer.raised:
                raise CandidateFault(answer.fault or f"raised {answer.raised}")
            kind, *rest = answer.value
            if kind in (DONE, ERROR):
                return [kind, *rest]
            try:
                message = [DONE, self._relay(*rest)]
            except Exception as error:
                message = pack_error(error)
        raise CandidateFault(f"took more than {2 * self._seconds:g} s")

    def _relay(self, operation: str, arguments: list[Any]) -> Any:
        """The whole of what a host can ask for: to run a lent candidate in its own sandbox."""
        relays: dict[str, Any] = {
            "run": self._run,
            "session": self._session,
            "answers": self._answers,
            "timed": self._timed,
            "end": self._end,
        }
        return relays[operation](*arguments)

    def _run(self, number: int, added: Any, command: Any, stdin: Any, how: Any) -> Any:
        subject = self._subjects[number].with_files(unpack_files(added))
        if how.get("seconds"):
            how["seconds"] = min(how["seconds"], self._seconds)
        return dataclasses.asdict(subject.run(command, stdin, **how))

    def _session(self, number: int, added: Any, target: Any, pin: Any) -> int:
        if len(self._sessions) >= _MOST_SESSIONS:
            raise Blocked(f"The gate opened more than {_MOST_SESSIONS} sessions at once.")
        subject = self._subjects[number].with_files(unpack_files(added))
        stack = contextlib.ExitStack()
        session = stack.enter_context(subject.session(str(target), pin=bool(pin)))
        self._sessions[opened := next(self._numbers)] = session, stack, number
        return opened

    def _answers(self, number: int, inputs: Any, hold: Any) -> Any:
        answers = []
        try:
            for answer in self._sessions[number][0].answers(inputs, min(hold, 1)):
                answers.append(pack_answer(answer))
        except CandidateFault as fault:
            return [answers, fault.message]
        return [answers, None]

    def _timed(self, number: int, inputs: Any) -> Any:
        seconds, answers = self._sessions[number][0].timed(inputs)
        return [seconds, list(map(pack_answer, answers))]

    def _end(self, number: int) -> None:
        if found := self._sessions.pop(number, None):
            found[1].close()

    def _end_all(self) -> None:
        for number in list(self._sessions):
            self._end(number)


def _code_files(harness: Harness) -> dict[str, Path]:
    """The harness's files, also as the config spells those that hold code."""
    references = [harness.config.gap.witnesses, *harness.config.gate.values()]
    written = filter(None, (file_of(str(reference)) for reference in references))
    return harness.files | {entry: harness.path(entry) for entry in written}

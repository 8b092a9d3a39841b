"""A candidate as a gate gets it: to read, and to run in the sandbox and nowhere else."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer
from heldapart.core.errors import CandidateFault
from heldapart.core.files import is_inside
from heldapart.sandbox.copies import WorkCopy
from heldapart.sandbox.ending import killed_from_outside
from heldapart.sandbox.policy import Limits
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.process import Completed, execute
from heldapart.sandbox.python import import_roots
from heldapart.sandbox.session import HOLD, Session, job_for
from heldapart.sandbox.stopwatch import Reading, Stopwatch, TimedSession
from heldapart.sandbox.toolchains import make_links


@dataclass(frozen=True)
class Subject:
    """A candidate under test. Each use starts a fresh process that sees only its folder."""

    candidate: Candidate
    _sandbox: Sandbox
    context: Mapping[str, bytes] = field(default_factory=dict)
    """The project's other files."""
    product: Mapping[str, bytes] = field(default_factory=dict)
    """What the gate's build step made."""
    occasion: str = ""
    """Names this pass over the cases, and is the same when it is resumed or replayed."""
    held: bool = False
    """Whether the inputs are witnesses."""
    _hold: float = HOLD
    _limits: Limits | None = None
    _stopwatch: Stopwatch | None = None
    _observing: Mapping[str, Any] | None = None
    """The `call` gate's plan. With one, objects cross and each answer has `effects`."""
    _building: bool = False
    """Whether this is the build step, in which one run or call may take `limits.total`."""

    @property
    def files(self) -> Mapping[str, bytes]:
        """The artefact's files."""
        return self.candidate.files

    def text(self, name: str | None = None) -> str:
        return self.candidate.text(name)

    def with_files(self, files: Mapping[str, bytes]) -> "Subject":
        """The same candidate with more files in its folder. It can read them."""
        return replace(self, product={**self.product, **files})

    def call(self, target: str, /, *args: Any, **kwargs: Any) -> Any:
        """What `module:function` returns. If it does not, `CandidateFault` is raised."""
        if args and kwargs:
            raise TypeError("Pass the arguments by position or by keyword, not both ways.")
        (answer,) = self.calls(target, [kwargs or list(args)])
        if answer.fault or answer.raised:
            raise CandidateFault(answer.fault or f"raised {answer.raised}: {answer.detail}")
        return answer.value

    def calls(self, target: str, inputs: Sequence[Any]) -> Iterator[Answer]:
        """One answer for each input: a list of arguments, or a dict of keyword arguments.

        An input that ends the process gets a fault; if more are read, a new process takes them.
        """
        done = 0
        while done < len(inputs):
            loaded = False
            try:
                with self.session(target) as session:
                    loaded = True
                    for answer in session.answers(inputs[done:], self._hold):
                        done += 1
                        yield answer
            except CandidateFault as fault:
                if not loaded:
                    raise
                done += 1
                yield Answer(fault=fault.message)

    @contextlib.contextmanager
    def session(self, target: str, *, pin: bool = False) -> Iterator[Session]:
        """One process for several exchanges. `pin` keeps it on the core that timings use."""
        files = self._folder()
        with self._sandbox.lease(files) as worker:
            limits, job = self._limits or self._usual_limits(), job_for(target, files)
            if self._observing:
                job["observing"] = self._observing
            watch = self._stopwatch
            if pin or (watch and (watch.times_everything or watch.meters_everything)):
                session: Session = TimedSession(worker, limits, job, watch or Stopwatch())
            else:
                session = Session(worker, limits, job)
            with contextlib.closing(session):
                yield session

    def run(
        self,
        command: str | Sequence[str],
        stdin: str | bytes = b"",
        *,
        env: Mapping[str, str] | None = None,
        writable: bool = False,
        seconds: float | None = None,
        pin: bool = False,
        loopback: bool = False,
    ) -> Completed:
        """Run a shell line, or a list of words, in the candidate's folder.

        With `writable` it runs in a copy that it may change, and `files` holds what it changed.
        With `loopback` it has a private network and shared memory, where the level allows that.
        """
        limits, files = self._usual_limits(), self._folder()
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        data = stdin.encode() if isinstance(stdin, str) else stdin
        watch = self._stopwatch
        is_split = bool(watch and (pin or watch.times_everything))

        def once() -> tuple[Completed, bool]:
            with self._sandbox.lease({} if writable else files, loopback) as worker:
                folder = worker.scratch / "work" if writable else worker.workspace
                if writable:
                    copy = WorkCopy(folder, files, self._sandbox.spare_files)
                    make_links(folder, self._sandbox.policy.toolchains.links)
                job = {
                    "argv": argv,
                    "env": self._environment(env or {}, folder, files),
                    "cwd": str(folder),
                    "pin": pin or is_split,
                }
                done, start = execute(
                    worker,
                    limits,
                    job,
                    data,
                    seconds or limits.seconds,
                    bool(pin or watch),
                    is_split,
                )
                if watch:
                    work = done.usage - start
                    watch.readings.append(
                        Reading(work, start, start=start.seconds, is_command=True)
                    )
                if writable and not done.fault:
                    done = replace(done, files=copy.collect(limits.disk << 20))
                return done, worker.end().unexplained

        done, unexplained = once()
        # A shell says by its status that its child was killed. Any program can exit with that
        # status, so it is believed only if it does not happen again.
        if unexplained and once()[0].status != done.status:
            raise killed_from_outside()
        return done

    def _usual_limits(self) -> Limits:
        limits = self._sandbox.limits
        return limits.model_copy(update={"seconds": limits.total}) if self._building else limits

    def _environment(
        self, given: Mapping[str, str], folder: Path, files: Mapping[str, bytes]
    ) -> dict[str, str]:
        """The candidate comes before any installed or editable copy of its project."""
        roots = [str(folder / root) for root in import_roots(self.files, files)]
        path = ":".join(filter(None, [*roots, given.get("PYTHONPATH")]))
        return {**given, "PYTHONPATH": path} if path else dict(given)

    def _folder(self) -> dict[str, bytes]:
        files = {**self.context, **self.candidate.files, **self.product}
        if not self.product:
            return files
        folders = _folders_of(files)
        for name in self.product:
            if not is_inside(name) or not files.keys().isdisjoint(_folders_of([name])):
                raise CandidateFault(f"made a file that cannot be placed: {name[:200]!a}")
        if not folders.isdisjoint(self.product):
            raise CandidateFault("made a file in the place of one of the project's folders")
        return files


def _folders_of(names: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in found:
            found.add(name)
    return found

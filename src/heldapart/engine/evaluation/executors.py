"""Where a candidate is screened and tested: in this process, in further ones, or on a cluster.

Further processes are heldapart's own, so they exchange pickles; nothing from a sandbox is one.
`ProcessPoolExecutor` will not do: it hands the key's variable down, and imports the user's script.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from heldapart.attestation.keys import KEY_VARIABLE
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import Blocked, HeldapartError
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.spreading import cores
from heldapart.engine.evaluation.witnesses import Job
from heldapart.gap.acceptance import Evidence
from heldapart.gap.sources import Bank

_HEAVY = 0.2  # seconds of this interpreter's time in one step of a proof
_SERVE = "from heldapart.engine.evaluation.executors import serve; serve()"


class Executor(Protocol):
    width: int
    """How many proofs are worth having under way at once."""

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Screened: ...

    def test(self, job: Job) -> Evidence: ...

    def close(self) -> None: ...


STEPS: dict[str, Callable[..., Any]] = {"screen": Evaluator.screen, "test": Evaluator.test}


class LocalExecutor:
    """Threads, since candidates run in processes of their own anyway.

    A gate whose own Python is the slow part would hold them all up, so once one shows itself,
    proofs that overlap go to further processes. Those run the harness's code and no candidate's.
    """

    def __init__(self, evaluator: Evaluator, unsafe: bool, in_parallel: bool) -> None:
        self._evaluator, self._unsafe = evaluator, unsafe
        self.width = cores() if evaluator.gate.runs_candidate else 8
        self._may_start_worker = in_parallel and evaluator.gate.runs_candidate
        self._is_heavy = False
        self._idle: list[subprocess.Popen[bytes] | None] = [None]  # None is this process
        self._workers: list[subprocess.Popen[bytes]] = []

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Screened:
        screened: Screened = self._do("screen", candidate, retired)
        return screened

    def test(self, job: Job) -> Evidence:
        evidence: Evidence = self._do("test", job)
        return evidence

    def close(self) -> None:
        for process in self._workers:
            with contextlib.suppress(OSError), process:
                process.terminate()

    def _do(self, step: str, *arguments: object) -> Any:
        if not self._is_heavy:
            start = time.thread_time()
            done = STEPS[step](self._evaluator, *arguments)
            self._is_heavy |= self._may_start_worker and time.thread_time() - start > _HEAVY
            return done
        try:
            process = self._idle.pop()
        except IndexError:
            process = self._start_worker()
        try:
            if process is None:
                return STEPS[step](self._evaluator, *arguments)
            return _ask(process, (step, arguments))
        finally:
            self._idle.append(process)

    def _start_worker(self) -> "subprocess.Popen[bytes]":
        env = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {sys.path!r}; {_SERVE}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            start_new_session=True,
        )
        self._workers.append(process)
        harness, source = replace(self._evaluator.harness, temporary=None), self._evaluator.source
        shown = source.shown if isinstance(source, Bank) else frozenset()
        _ask(process, (harness, shown, self._unsafe))
        return process


def _ask(process: "subprocess.Popen[bytes]", message: object) -> Any:
    assert process.stdin and process.stdout
    try:
        pickle.dump(message, process.stdin)
        process.stdin.flush()
        answer = pickle.load(process.stdout)
    except (OSError, EOFError, ValueError):
        raise Blocked("A process that was proving a candidate has ended.") from None
    if isinstance(answer, HeldapartError):
        raise answer
    return answer


def serve() -> None:
    """One such further process. It ends with its input, so it never outlives the engine."""
    replies = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # a gate may print
    evaluator = None
    with contextlib.suppress(EOFError, BrokenPipeError), contextlib.ExitStack() as stack:
        while message := pickle.load(sys.stdin.buffer):
            answer: object = None
            try:
                if evaluator:
                    answer = STEPS[message[0]](evaluator, *message[1])
                else:
                    harness, shown, unsafe = message
                    ready = Evaluator(harness, None, lambda *_: shown, unsafe=unsafe)  # noqa: B023
                    evaluator = stack.enter_context(ready)
            except HeldapartError as error:
                answer = error
            pickle.dump(answer, replies)
            replies.flush()

"""Where proving happens: here, or on a cluster. Either way, plain data goes in and comes out."""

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
from heldapart.engine.evaluation.evaluator import Prover
from heldapart.engine.evaluation.examples import Built
from heldapart.engine.evaluation.spreading import cores
from heldapart.engine.evaluation.witnesses import Job, take_look
from heldapart.gap.acceptance import Look
from heldapart.gap.sources import Bank

_HEAVY = 0.2  # seconds of this interpreter's time in one step of a proof
_SERVE = "from heldapart.engine.evaluation.executors import serve; serve()"


class Workers(Protocol):
    width: int
    """How many proofs are worth having under way at once."""

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Built: ...

    def look(self, job: Job) -> Look: ...

    def close(self) -> None: ...


STEPS: dict[str, Callable[..., Any]] = {"screen": Prover.screen, "look": take_look}


class LocalWorkers:
    """Threads, since candidates run in processes of their own anyway.

    A gate whose own Python is the slow part would hold them all up, so once one shows itself,
    proofs that overlap go to further processes. Those run the harness's code and no candidate's.
    """

    def __init__(self, prover: Prover, unsafe: bool, in_parallel: bool) -> None:
        self._prover, self._unsafe = prover, unsafe
        self.width = cores() if prover.gate.runs_candidate else 8
        self._may_hire = in_parallel and prover.gate.runs_candidate
        self._is_heavy = False
        self._idle: list[subprocess.Popen[bytes] | None] = [None]  # None is this process
        self._hired: list[subprocess.Popen[bytes]] = []

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Built:
        built: Built = self._do("screen", candidate, retired)
        return built

    def look(self, job: Job) -> Look:
        look: Look = self._do("look", job)
        return look

    def close(self) -> None:
        for process in self._hired:
            with contextlib.suppress(OSError), process:
                process.terminate()

    def _do(self, step: str, *arguments: object) -> Any:
        if not self._is_heavy:
            start = time.thread_time()
            done = STEPS[step](self._prover, *arguments)
            self._is_heavy |= self._may_hire and time.thread_time() - start > _HEAVY
            return done
        try:
            process = self._idle.pop()
        except IndexError:
            process = self._hire()
        try:
            if process is None:
                return STEPS[step](self._prover, *arguments)
            return _ask(process, (step, arguments))
        finally:
            self._idle.append(process)

    def _hire(self) -> "subprocess.Popen[bytes]":
        env = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {sys.path!r}; {_SERVE}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            start_new_session=True,
        )
        self._hired.append(process)
        harness, source = replace(self._prover.harness, temporary=None), self._prover.source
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
    prover = None
    with contextlib.suppress(EOFError, BrokenPipeError), contextlib.ExitStack() as stack:
        while message := pickle.load(sys.stdin.buffer):
            answer: object = None
            try:
                if prover:
                    answer = STEPS[message[0]](prover, *message[1])
                else:
                    harness, shown, unsafe = message
                    ready = Prover(harness, None, lambda *_: shown, unsafe=unsafe)  # noqa: B023
                    prover = stack.enter_context(ready)
            except HeldapartError as error:
                answer = error
            pickle.dump(answer, replies)
            replies.flush()

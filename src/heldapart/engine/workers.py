"""Where proving happens: here, or on a cluster. Either way, plain data goes in and comes out."""

import os
from collections.abc import Sequence
from typing import Protocol

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.engine.looking import Job, take_look
from heldapart.engine.prover import Built, Prover
from heldapart.gap.acceptance import Look


class Workers(Protocol):
    width: int
    """How many proofs are worth having under way at once."""

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Built: ...

    def look(self, job: Job) -> Look: ...

    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    def __init__(self, prover: Prover) -> None:
        self._prover = prover
        self.width = cores() if prover.gate.runs_candidate else 8

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Built:
        return self._prover.screen(candidate, retired)

    def look(self, job: Job) -> Look:
        return take_look(self._prover, job)

    def close(self) -> None:
        pass

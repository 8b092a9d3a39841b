"""A live run: its journal, its secret, and its budget."""

import random
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Self

from heldapart.gap import seeds
from heldapart.ledger.events import RunEvent
from heldapart.ledger.journal import Journal, State, Tally
from heldapart.ledger.store import Ledger
from heldapart.models.budget import Budget
from heldapart.models.calls import Calls


class Run(Generic[State]):
    """Nothing is written until its opening event, so a run that cannot start leaves no trace."""

    def __init__(
        self,
        journal: Journal[State],
        budget: Budget | None,
        seats: Mapping[str, Mapping[str, Any]],
        elapsed: float = 0,
    ) -> None:
        self.journal, self.ledger, self.id = journal, journal.ledger, journal.run
        self._started = time.monotonic() - elapsed
        self.calls = Calls(journal, budget, seats, self.elapsed)
        self.secret = self.ledger.secret_of(self.id) or seeds.new_secret()
        self.commitment = seeds.commitment(self.secret)

    def elapsed(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def seed(self, kappa: str, attempt: int) -> str:
        """It depends on a κ, so it cannot be known before the thing that the κ names is fixed."""
        return seeds.seed_of(self.secret, kappa, attempt)


@dataclass(frozen=True)
class SittingOpened(RunEvent):
    KIND = "opened"
    type: str
    commitment: str


@dataclass(frozen=True)
class SittingDrew(RunEvent):
    KIND = "attempt"
    candidate: str
    number: int


@dataclass(frozen=True)
class SittingClosed(RunEvent):
    KIND = "closed"
    secret: str


class Sitting(Run[Tally]):
    """A run without the loop. It logs the hash of its secret on entry, and the secret on exit."""

    def __init__(
        self,
        name: str,
        budget: Budget | None = None,
        seats: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        journal = Journal(Ledger(), f"{name}:{secrets.token_hex(4)}", Tally)
        super().__init__(journal, budget, seats or {})

    def __enter__(self) -> Self:
        self.journal.record(SittingOpened("heldapart.sitting/1", self.commitment))
        return self

    def __exit__(self, *_: object) -> None:
        with self.ledger:
            self.calls.close()
            self.journal.record(SittingClosed(self.secret))

    def rng(self, kappa: str, attempt: int = 1) -> random.Random:
        """The Gap's randomness for something that is already fixed, and named by `kappa`."""
        self.journal.record(SittingDrew(kappa, attempt))
        return seeds.stream(self.seed(kappa, attempt), "draw")

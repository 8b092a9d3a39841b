"""What a home remembers beside its events. None of it is signed, and none leaves the home."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from heldapart.ledger.events import Stored
from heldapart.ledger.store import Ledger


@dataclass(frozen=True)
class Memory(Stored):
    KIND: ClassVar[str]

    def remember(self, ledger: Ledger, key: str) -> None:
        ledger.remember(self.KIND, key, self.to_dict())

    @classmethod
    def recall(cls, ledger: Ledger, key: str) -> Self | None:
        saved = ledger.recall(cls.KIND, key)
        return cls.from_dict(saved) if saved else None


@dataclass(frozen=True)
class Origin(Memory):
    """Where a harness and its project were when it was last run. The key is its κ."""

    KIND = "origin"
    folder: str
    root: str
    baseline: str


@dataclass(frozen=True)
class Delivery(Memory):
    """A run that is to end in a branch, called `name` if that is given. The key is its id."""

    KIND = "delivery"
    name: str | None
    branch: str | None = None
    pull_request: str | None = None


@dataclass(frozen=True)
class Branch(Memory):
    """The key is the κ of its last result."""

    KIND = "branch"
    name: str
    folder: str
    commits: Sequence[str]
    paths: Sequence[str]
    pull_request: str
    """The file that holds the text for one."""

"""What the audit logs in the ledger, unsigned. Kinds and fields are a stored format."""

from dataclasses import dataclass

from heldapart.kit import RunEvent


@dataclass(frozen=True)
class Filed(RunEvent):
    KIND = "critique"
    id: str
    source: str
    model: str
    severity: str
    mirage: str


@dataclass(frozen=True)
class Sealed(RunEvent):
    KIND = "critique-sealed"
    critique: str
    status: str
    seal: str


@dataclass(frozen=True)
class Reviewed(RunEvent):
    KIND = "review"
    model: str
    prompt: str
    run: str
    outcomes: list[dict[str, str]]
    reply: str


@dataclass(frozen=True)
class Recalled(RunEvent):
    """A model's score on planted defects."""

    KIND = "recall"
    model: str
    defects: int
    found: int
    other: int
    missed: tuple[str, ...]


@dataclass(frozen=True)
class CycleClosed(RunEvent):
    KIND = "cycle"
    cycle: int
    chronicle: str

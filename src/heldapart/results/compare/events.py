"""The events of a comparison, in the journal `compare:ID`. They are a stored format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from heldapart.ledger.events import RunEvent


class Terms(TypedDict):
    """What has to be the same when it is resumed."""

    harness: str
    mages: list[str]
    repeats: int


@dataclass(frozen=True)
class Began(RunEvent):
    KIND, KEY = "opened", "terms"
    type: str
    terms: Terms
    seats: Sequence[str | None] = ()
    """Each seat's spec. Release 1 kept it only in the seat's runs."""


@dataclass(frozen=True)
class Joined(RunEvent):
    """A run began. The key is `SEAT.REPEAT`, both from 0."""

    KIND = "member"
    run: str


@dataclass(frozen=True)
class Reserved(RunEvent):
    KIND, KEY = "joint", "look"
    each: Sequence[float]
    """The stake and the level of each champion's test on the sealed bank."""


@dataclass(frozen=True)
class Concluded(RunEvent):
    KIND, KEY = "closed", "record"
    record: str

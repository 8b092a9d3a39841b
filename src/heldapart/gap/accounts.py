"""Every look is paid for. An account keeps the count of attempts and the α that is left."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from heldapart.gap.statistics import ALPHA, stake
from heldapart.ledger.store import Ledger

Joint = tuple[float, float]
"""The stake and the level of each candidate in a joint look."""


@dataclass
class Balance:
    attempts: int = 0
    passes: int = 0
    fails: int = 0
    shared: int = 0
    """How many of those looks shared a declared look with another, and so used none up."""
    wealth: float = 1.0
    """The share of α that is left, not counting the looks under way."""
    open: dict[str, float] = field(default_factory=dict)
    """The stake of each look under way. One that is never settled counts as a fail for good."""

    @property
    def left(self) -> float:
        return self.wealth * math.prod(1 - share for share in self.open.values())

    def next_stake(self, declared: int | None) -> float:
        return stake(self.passes, self.fails + len(self.open), declared and declared + self.shared)

    def absorb(self, other: "Balance") -> None:
        self.attempts += other.attempts
        self.passes += other.passes
        self.fails += other.fails
        self.shared += other.shared
        self.wealth *= other.wealth
        self.open |= other.open


@dataclass(frozen=True)
class Account:
    """Call `charge` and `settle` inside the transaction that logs the attempt or its verdict."""

    ledger: Ledger
    name: str
    finite: bool
    """Whether it is a bank's. A generator's witnesses are new each time, so no bit leaks."""
    declared: int | None = None

    def balance(self) -> Balance:
        return _read(self.ledger, self.name)[1]

    def charge(self, look: str, joint: Joint | None = None) -> tuple[int, float]:
        """Count an attempt, and return its number and its level: the α that it may use.

        A part of a `joint` look takes the stake and the level that were reserved for it.
        """
        name, balance = _read(self.ledger, self.name)
        share = balance.next_stake(self.declared)
        level = ALPHA * balance.left * share
        if joint:
            (share, level), balance.shared = joint, balance.shared + 1
        balance.attempts += 1
        if not self.finite:
            balance.fails += 1
            balance.wealth *= 1 - share
        else:
            balance.open[look] = share
        self.ledger.remember("account", name, vars(balance))
        return balance.attempts, level

    def reserve(self, candidates: int) -> Joint:
        """Split one declared look evenly among candidates that are all fixed already."""
        name, balance = _read(self.ledger, self.name)
        share = balance.next_stake(self.declared) / candidates
        balance.shared -= 1
        self.ledger.remember("account", name, vars(balance))
        return share, ALPHA * balance.left * share * (1 - share) ** (candidates - 1)

    def settle(self, look: str, passed: bool) -> None:
        """A pass leaves the bank its stake, and a fail the rest."""
        if not self.finite:
            return
        name, balance = _read(self.ledger, self.name)
        if (share := balance.open.pop(look, None)) is not None:
            balance.wealth *= share if passed else 1 - share
            balance.passes += passed
            balance.fails += not passed
            self.ledger.remember("account", name, vars(balance))


def combined(ledger: Ledger, names: Iterable[str]) -> Balance:
    """What `merge` would leave, without writing."""
    total = Balance()
    for balance in dict(_read(ledger, name) for name in names).values():
        total.absorb(balance)
    return total


def merge(ledger: Ledger, names: Iterable[str]) -> str | None:
    """Join accounts into one, and return its name."""
    first, *others = sorted({_read(ledger, name)[0] for name in names}) or [""]
    if others:
        ledger.remember("account", first, vars(combined(ledger, [first, *others])))
        for name in others:
            ledger.remember("account", name, {"joined": first})
    return first or None


def _read(ledger: Ledger, name: str) -> tuple[str, Balance]:
    while "joined" in (stored := ledger.recall("account", name) or {}):
        name = stored["joined"]
    return name, Balance(**stored)

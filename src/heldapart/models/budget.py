"""Caps on what a run spends, enforced before a call is made.

A call reserves its worst case, so that calls made at once cannot pass a cap together. One that
fits only if those in flight turn out cheaper waits for them.
"""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from heldapart.core.errors import OverBudget
from heldapart.core.yamlfile import Settings


class Budget(Settings):
    calls: int | None = Field(default=None, ge=0)
    """Model calls, in every role."""
    tokens: int | None = Field(default=None, ge=0)
    """Tokens sent and written."""
    money: float | None = Field(default=None, ge=0)
    """US dollars."""
    seconds: float | None = Field(default=None, ge=0)
    """The run's working time."""


@dataclass(frozen=True, eq=False)
class Claim:
    """The most that one call can cost."""

    tokens: int
    money: float | None
    max_tokens: int = 0


class Meter:
    def __init__(
        self,
        budget: Budget,
        spent: Callable[[], Mapping[str, Any]],
        elapsed: Callable[[], float],
    ) -> None:
        self.budget, self._spent, self._elapsed = budget, spent, elapsed
        self._claims: set[Claim] = set()
        self._changed = threading.Condition()

    def seconds_left(self) -> float:
        """Raises OverBudget when there are none."""
        if self.budget.seconds is None:
            return math.inf
        if (left := self.budget.seconds - self._elapsed()) <= 0:
            raise OverBudget(
                f"The budget of {self.budget.seconds:g} seconds is spent.",
                "Raise `budget.seconds` to go further.",
            )
        return left

    @contextlib.contextmanager
    def reserve(self, *options: Claim) -> Iterator[Claim]:
        """Hold the first option that the caps allow. Log the real cost before letting go."""
        self.seconds_left()
        with self._changed:
            while self._claims and self._refusal(options[0]):
                self._changed.wait()
            claim = next((option for option in options if not self._refusal(option)), None)
            if claim is None:
                raise OverBudget(*self._refusal(options[-1]))
            self._claims.add(claim)
        try:
            yield claim
        finally:
            with self._changed:
                self._claims.remove(claim)
                self._changed.notify_all()

    def _refusal(self, claim: Claim) -> tuple[str, ...]:
        cap, spent, claims = self.budget, self._spent(), [*self._claims, claim]
        if cap.calls is not None and spent["calls"] + len(claims) > cap.calls:
            return (
                f"The budget of {cap.calls:,} {'call' if cap.calls == 1 else 'calls'} is spent.",
                "Raise `budget.calls` to go further.",
            )
        held = spent.get("uncounted_bound", 0)
        tokens = spent["tokens"] + held + sum(c.tokens for c in claims)
        if cap.tokens is not None and tokens > cap.tokens:
            uncounted = f", up to {held:,} more went uncounted" if held else ""
            return (
                f"The budget of {cap.tokens:,} tokens does not cover another call: "
                f"{spent['tokens']:,} are spent{uncounted}, and it could take "
                f"{claim.tokens:,}.",
                "Raise `budget.tokens`, or lower the seat's `max_tokens`.",
            )
        if cap.money is None:
            return ()
        amounts: list[Any] = [spent["money"], *(c.money for c in claims)]
        if None in amounts:
            return (
                "The money budget cannot be kept, because the price of a call is unknown.",
                "Give each seat a `price` and start a new run.",
            )
        if round(sum(amounts), 12) > cap.money:
            return (
                f"The money budget of ${cap.money:g} does not cover another call: "
                f"${spent['money']:.4g} is spent, and it could cost ${claim.money:.4g}.",
                "Raise `budget.money`, or lower the seat's `max_tokens`.",
            )
        return ()

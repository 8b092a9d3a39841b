"""What a run tries to improve, and the verdicts that it hands out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

Metrics = dict[str, float]


class Verdict(StrEnum):
    VALIDATED = "validated"
    MIRAGE = "mirage"
    FAILED = "failed"
    NO_GAIN = "no-gain"
    UNPROVEN = "unproven"
    PROVISIONAL = "provisional"
    DECLINED = "declined"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Objective:
    """One metric, or the product of several, to minimize or to maximize.

    With no factors nothing has to improve: the behaviour only has to be kept.
    """

    direction: str
    factors: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.direction} {' × '.join(self.factors)}" if self.factors else "keep behaviour"

    @property
    def is_size(self) -> bool:
        """Whether it counts the artefact's own text, so that every line of that matters."""
        return not {"bytes", "lines", "words", "nodes"}.isdisjoint(self.factors)

    def as_dict(self) -> dict[str, list[str]]:
        return {self.direction: list(self.factors)}

    @classmethod
    def of(cls, stored: Mapping[str, list[str]]) -> "Objective":
        ((direction, factors),) = stored.items()
        return cls(direction, tuple(factors))

    def value(self, metrics: Mapping[str, float]) -> float:
        return math.prod(metrics[name] for name in self.factors)

    def cost(self, value: float) -> float:
        """A value turned so that lower is better."""
        return value if self.direction == "minimize" else -value

    def improves(
        self, new: Mapping[str, float], old: Mapping[str, float], margin: float = 0
    ) -> bool:
        """Whether `new` is better than `old` by more than the share `margin`."""
        after, before = self.cost(self.value(new)), self.cost(self.value(old))
        slack = margin * min(abs(after), abs(before)) if margin else 0
        return after + slack < before or not self.factors

    def gains(self, new: Mapping[str, float], old: Mapping[str, float]) -> list[str]:
        """The factors in which `new` is better than `old`."""
        return [name for name in self.factors if self.cost(new[name]) < self.cost(old[name])]

    def covers(self, one: Mapping[str, float], other: Mapping[str, float]) -> bool:
        """Whether `one` is at least as good as `other` in every factor."""
        return not self.gains(other, one)

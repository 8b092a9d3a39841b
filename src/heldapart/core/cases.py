"""Test cases, and what a candidate answers to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from heldapart.core.errors import BadInput


class _Unstated(Enum):
    UNSTATED = "unstated"


UNSTATED = _Unstated.UNSTATED
_EFFECTS = "$effects"

ANY_OF, ALL_OF = "any of these answers", "all of these assertions"
"""The only key of a question's expected answer that is several answers, or promptfoo's checks."""


@dataclass(slots=True)
class Case:
    """An input, and the value or the exception that is right for it.

    With neither stated, the gate fills in the baseline's answer before it judges.
    """

    input: Any
    expected: Any = UNSTATED
    raises: str | None = None
    """The name of the exception's type, when raising is the right answer."""
    effects: Any = None
    """What else the baseline did on this input, as plain data, for a gate that observes it."""

    @property
    def is_answered(self) -> bool:
        return self.expected is not UNSTATED or self.raises is not None

    @classmethod
    def of(cls, row: Any) -> "Case":
        """A case from `{"input": …, "expected": …}`."""
        if not isinstance(row, dict) or "input" not in row:
            raise BadInput('a case is an object with an "input", and "expected" if it is known.')
        return cls(
            row["input"], row.get("expected", UNSTATED), row.get("raises"), row.get(_EFFECTS)
        )

    @classmethod
    def answered_by(cls, given: Any, answer: "Answer") -> "Case":
        expected = UNSTATED if answer.raised else answer.value
        return cls(given, expected, answer.raised or None, answer.effects)

    def as_dict(self) -> dict[str, Any]:
        row = {"input": self.input}
        if self.raises is not None:
            row["raises"] = self.raises
        elif self.expected is not UNSTATED:
            row["expected"] = self.expected
        if self.effects is not None:
            row[_EFFECTS] = self.effects
        return row


@dataclass(slots=True)
class Answer:
    """What a candidate did with one input: returned a value, raised, or gave no answer."""

    value: Any = None
    raised: str | None = None
    """The name of the exception's type."""
    detail: str = ""
    """The exception's message, or what a command wrote on standard error. Never compared."""
    fault: str | None = None
    """Why there is no answer: it crashed, or passed a limit. Always wrong, and never judged."""
    from_outside: bool = False
    """Whether the exception came from the system or from an import, and so perhaps the sandbox."""
    metrics: Mapping[str, float] | None = None
    """What this case cost, for each name in `Gate.costs`."""
    effects: Any = None
    """What else the call did, as plain data. It is kept in a case that the baseline answers."""

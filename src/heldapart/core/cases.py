"""Test cases, and what a candidate answers to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from heldapart.core.errors import BadInput


class _Unstated(Enum):
    UNSTATED = "unstated"


UNSTATED = _Unstated.UNSTATED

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

    @property
    def is_answered(self) -> bool:
        return self.expected is not UNSTATED or self.raises is not None

    @classmethod
    def of(cls, row: Any) -> "Case":
        """A case from `{"input": …, "expected": …}`."""
        if not isinstance(row, dict) or "input" not in row:
            raise BadInput('a case is an object with an "input", and "expected" if it is known.')
        return cls(row["input"], row.get("expected", UNSTATED), row.get("raises"))

    @classmethod
    def answered_by(cls, given: Any, answer: "Answer") -> "Case":
        return cls(given, raises=answer.raised) if answer.raised else cls(given, answer.value)

    def as_dict(self) -> dict[str, Any]:
        if self.raises is not None:
            return {"input": self.input, "raises": self.raises}
        if self.expected is UNSTATED:
            return {"input": self.input}
        return {"input": self.input, "expected": self.expected}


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

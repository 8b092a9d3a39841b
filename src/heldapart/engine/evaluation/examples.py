"""What the gate makes of a candidate: its metrics, its misses, and whose fault an error is."""

import contextlib
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from heldapart.attestation.canonical import MAX_INTEGER
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault, HeldapartError
from heldapart.core.objective import Metrics
from heldapart.core.places import described
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.equality import shown

_FAULTS = ("took more than", "ran out of memory", "sent an answer of", "printed more than")


@dataclass(frozen=True)
class Screened:
    """A candidate after the examples. Nothing here depends on a witness."""

    candidate: Candidate
    product: Mapping[str, bytes] = field(default_factory=dict)
    metrics: Metrics = field(default_factory=dict)
    fault: str | None = None
    """Why it failed."""
    misses: str = ""
    """Some examples that it got wrong, where that only lowers its score."""


@dataclass(slots=True)
class Miss:
    case: Case
    answer: Answer
    why: str = ""
    """What the judge said."""
    gate: Gate | None = None

    def __str__(self) -> str:
        case, answer, gate = self.case, self.answer, self.gate
        given = None
        with contextlib.suppress(Exception):  # a gate's wording must not change the verdict
            if gate and not (self.why or answer.fault) and (line := gate.explain(case, answer)):
                return str(line)
            given = gate and gate.show(case)
        given = given or shown(case.input)
        did = answer.fault or (
            f"raised {answer.raised}: {answer.detail[-400:]}".rstrip(": ")
            if answer.raised
            else f"gave {shown(answer.value)}"
        )
        if self.why:
            return f"{self.why.rstrip('.')}; it {did} on {given}"
        wanted = f"raising {case.raises}" if case.raises else shown(case.expected)
        right = f"the right answer is {wanted}" if case.is_answered else "the gate rejects that"
        return f"it {did} on {given}; {right}"

    @property
    def kind(self) -> str:
        """What went wrong, in words that the candidate did not choose."""
        if fault := self.answer.fault:
            return "passed a limit" if fault.startswith(_FAULTS) else "gave no answer"
        return "failed" if self.answer.raised else "gave a wrong answer"


@dataclass
class Grades:
    """How a candidate did on some cases."""

    right: list[bool] = field(default_factory=list)
    wrong: int = 0
    misses: list[Miss] = field(default_factory=list)
    """The first few."""
    answers: list[Answer] = field(default_factory=list)
    """Only for a gate that scores them."""

    def extend(self, more: "Grades") -> None:
        self.right += more.right
        self.wrong += more.wrong
        self.misses += more.misses
        self.answers += more.answers


def checked(metrics: Mapping[str, Any]) -> Metrics:
    """Metrics from a gate, refused unless each is a finite number that JSON can carry."""
    for name, value in metrics.items():
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise CandidateFault(f"the metric `{name}` is {shown(value)}, not a number")
        if not abs(float(value)) <= MAX_INTEGER:
            raise CandidateFault(f"the metric `{name}` is {shown(value)}, not finite or too large")
    return {
        str(name): int(value) if isinstance(value, numbers.Integral) else float(value)
        for name, value in metrics.items()
    }


@contextlib.contextmanager
def charged_to_candidate() -> Iterator[None]:
    """Rule 9: whatever a gate raises over a candidate fails it, so it earns no second draw."""
    try:
        yield
    except HeldapartError:
        raise
    except (Exception, SystemExit) as error:
        raise CandidateFault(f"the gate raised {described(error)}"[:1000]) from None

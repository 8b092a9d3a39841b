"""Decides whether a difference that the search saw is real, and shrinks it.

It counts only if the gate itself sees it again, with no tracer and in fresh processes, and the
baseline agrees with itself there.
"""

import contextlib
import itertools
import json
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.behaviour.compare import difference
from heldapart.behaviour.matching import Comparison
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.hunt.inputs import Domain, Input
from heldapart.seats.swordsman.hunt.pace import Pace
from heldapart.seats.swordsman.hunt.version import Reading, Version, raised

_SHRINKING = 1.2  # seconds
_MOST_HANGS = _MOST_HISTORIES = 2
_OUT_OF_ROOM = ("MemoryError", "OverflowError", "RecursionError")
_TOO_MANY_DIGITS = "Exceeds the limit"


@dataclass(frozen=True)
class Finding:
    case: Case
    """With the right answer."""
    answer: Answer
    """The candidate's."""
    earlier: Sequence[Case] = ()
    """Calls that have to come first, in the same process."""


@dataclass(frozen=True)
class Rules:
    comparison: Comparison
    valid: Callable[[Case], bool]
    is_recursive: bool
    """Whether the baseline calls itself, so that it has a limit of depth too."""
    expected_errors: Collection[str] | None
    """If given, any other error that the baseline raises by accident marks an input as invalid."""


class Referee:
    def __init__(
        self,
        gate: Gate,
        subjects: tuple[Subject, Subject],
        versions: tuple[Version, Version],
        rules: Rules,
        pace: Pace,
    ) -> None:
        self._gate, self._versions, self._rules, self._pace = gate, versions, rules, pace
        self._baseline, self._candidate = subjects
        self._hangs = self._histories = 0

    def is_valid(self, made: Input) -> bool:
        return self._rules.valid(made.case)

    def is_evidence(self, old: Reading, new: Reading) -> bool:
        """Not if the baseline gave no answer, or only ran out of something."""
        if not old.observation or new.is_cut:
            return False
        try:
            error, theirs = raised(old), raised(new)
            kind, is_accident = error.get("type"), not error.get("explicit", True)
            if is_accident and (kind in _OUT_OF_ROOM or _TOO_MANY_DIGITS in error["message"]):
                return False
            if is_accident and (expected := self._rules.expected_errors) is not None:
                return kind in expected
            return not (self._rules.is_recursive and theirs.get("type") == "RecursionError")
        except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
            return True  # then it is a suspect, and the gate decides

    def suspects(self, old: Reading, new: Reading) -> bool:
        if old.observation == new.observation or not self.is_evidence(old, new):
            return False
        try:
            before, after = json.loads(old.observation or ""), json.loads(new.observation or "")
        except (ValueError, RecursionError):
            return True
        return difference(before, after, self._rules.comparison) is not None

    def confirm(self, domain: Domain, made: Input, history: Sequence[Input]) -> Finding | None:
        start = time.monotonic()
        if finding := self._shown([made.case]):
            simplest = self._shrunk(domain, made)
            return (simplest is not made and self._shown([simplest.case])) or finding
        if history and self._histories < _MOST_HISTORIES:
            self._histories += 1
            if finding := self._shown([*(each.case for each in history), made.case]):
                return self._with_fewer_calls(finding)
        self._pace.charge(time.monotonic() - start)
        return None

    def confirm_hang(self, made: Input) -> Finding | None:
        """Under the harness's own limits. It is not shrunk, since each step would wait as long."""
        self._hangs += 1
        if self._hangs > _MOST_HANGS:
            return None
        start = time.monotonic()
        finding = self._shown([made.case])
        self._pace.charge(time.monotonic() - start)
        return finding

    def _shown(self, cases: Sequence[Case]) -> Finding | None:
        """Whether the versions differ on the last of these calls."""
        *earlier, asked = cases
        right = self._last_answer(self._baseline, cases)
        if right is None or right.fault or right.from_outside:
            return None
        case, answer = Case.answered_by(asked.input, right), self._last_answer(self._candidate, cases)
        if answer is None or self._passes(case, answer):
            return None
        if asked.is_answered and self._passes(asked, answer) and not self._passes(asked, right):
            return None  # the generator says that it is the baseline that is wrong
        again = self._last_answer(self._baseline, cases)
        return Finding(case, answer, earlier) if again and self._passes(case, again) else None

    def _last_answer(self, subject: Subject, cases: Sequence[Case]) -> Answer | None:
        with contextlib.suppress(CandidateFault):
            *_, answer = self._gate.ask(subject, [case.input for case in cases])
            return answer
        return None

    def _passes(self, case: Case, answer: Answer) -> bool:
        return not answer.fault and self._gate.judge(case, answer) is True

    def _shrunk(self, domain: Domain, made: Input) -> Input:
        """Greedy, in the search's own processes. A step that fails is not tried again soon."""
        due, tried, skipped = time.monotonic() + _SHRINKING, {hash(made.text)}, 0
        while time.monotonic() < due:
            steps = itertools.islice(domain.simpler(made), skipped, None)
            for position, simpler in enumerate(steps, skipped):
                if time.monotonic() > due:
                    break
                if simpler and hash(simpler.text) not in tried:
                    tried.add(hash(simpler.text))
                    if _order(simpler) < _order(made) and self._differs(simpler):
                        made, skipped = simpler, position
                        break
            else:
                if not skipped:
                    break
                skipped = 0
        return made

    def _differs(self, made: Input) -> bool:
        if not self.is_valid(made):
            return False
        (old,), (new,) = (version.read([(made, _SHRINKING / 4)]) for version in self._versions)
        return self.suspects(old, new)

    def _with_fewer_calls(self, finding: Finding) -> Finding:
        """Drop the earlier calls that it does not need, by halves and then by smaller parts."""
        due, width = time.monotonic() + 2 * _SHRINKING, len(finding.earlier)
        last = Case(finding.case.input)
        while width > 1 and time.monotonic() < due:
            width, start = (min(width, len(finding.earlier)) + 1) // 2, 0
            while start < len(finding.earlier) and time.monotonic() < due:
                rest = [*finding.earlier[:start], *finding.earlier[start + width :]]
                if rest and (shorter := self._shown([*rest, last])):
                    finding = shorter
                else:
                    start += width
        return finding


def _order(made: Input) -> tuple[Any, ...]:
    """Shorter is simpler; so is an input with fewer different characters, or smaller digits."""
    return len(made.text), len(set(made.text)), made.text

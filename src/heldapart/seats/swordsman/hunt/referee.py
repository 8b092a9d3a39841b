"""Decides whether a difference that the search saw is real, and shrinks it.

It counts only if the gate itself sees it again, with no tracer and in fresh processes, and the
baseline agrees with itself there.
"""

import contextlib
import itertools
import time
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from heldapart.core.cases import Answer, Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.hunt.inputs import Domain, Input
from heldapart.seats.swordsman.hunt.pace import Pace
from heldapart.seats.swordsman.hunt.version import Reading, Version

_SHRINKING = 1.2  # seconds
_LONG = 500  # characters
_MOST_HANGS = _MOST_HISTORIES = 2
_OUT_OF_ROOM = ("OverflowError", "RecursionError")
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
    valid: Callable[[Case], bool]
    is_recursive: bool
    """Whether the baseline calls itself, so that it has a limit of depth too."""
    expected_errors: Collection[str] | None
    """If given, any other error that the baseline raises by accident marks an input as invalid."""


class Referee:
    def __init__(
        self,
        gate: Gate,
        versions: tuple[Version, Version],
        rules: Rules,
        pace: Pace,
    ) -> None:
        self._gate, self._versions, self._rules, self._pace = gate, versions, rules, pace
        self._baseline, self._candidate = (version.subject for version in versions)
        self._hangs = self._histories = 0

    def is_valid(self, made: Input) -> bool:
        return self._rules.valid(made.case)

    def is_evidence(self, old: Reading, new: Reading) -> bool:
        """Not if the baseline gave no answer, or only ran out of something."""
        if not (old.answer and new.answer) or old.answer.fault or old.answer.from_outside:
            return False
        if kind := old.answer.raised:
            if kind in _OUT_OF_ROOM or _TOO_MANY_DIGITS in old.answer.detail:
                return False
            is_explicit = old.answer.effects.get("raised", {}).get("explicit")
            expected = self._rules.expected_errors
            if not (is_explicit or expected is None or kind in expected):
                return False
        return not (self._rules.is_recursive and new.answer.raised == "RecursionError")

    def suspects(self, made: Input, old: Reading, new: Reading) -> bool:
        if not (old.answer and new.answer and self.is_evidence(old, new)):
            return False
        return not self._passes(Case.answered_by(made.case.input, old.answer), new.answer)

    def confirm(self, domain: Domain, made: Input, history: Sequence[Input]) -> Finding | None:
        start = time.monotonic()
        if finding := self._shown([made.case]):
            simplest = self._shrunk(domain, made, time.monotonic() - start)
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
        case, answer = (
            Case.answered_by(asked.input, right),
            self._last_answer(self._candidate, cases),
        )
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
        """A harness's `check` may raise on an odd input. Then the baseline fails it as well."""
        try:
            return not answer.fault and self._gate.judge(case, answer) is True
        except Blocked:
            raise
        except Exception:
            return False

    def _shrunk(self, domain: Domain, made: Input, seconds: float) -> Input:
        """Greedy, in two long-lived processes. `seconds` is what confirming it took."""
        pace = Pace(min(max(_SHRINKING, seconds), 3 * _SHRINKING), {})
        tried, skipped = {hash(made.text)}, 0  # steps that failed are tried again only at the end
        while pace.seconds_left > 0:
            steps = itertools.islice(domain.simpler(made), skipped, None)
            for position, simpler in enumerate(steps, skipped):
                if pace.seconds_left <= 0:
                    break
                if simpler and hash(simpler.text) not in tried:
                    tried.add(hash(simpler.text))
                    if _is_simpler(simpler.text, made.text) and self._differs(simpler, pace):
                        made, skipped = simpler, position
                        break
            else:
                if not skipped:
                    break
                skipped = 0
        return made

    def _differs(self, made: Input, pace: Pace) -> bool:
        if not self.is_valid(made):
            return False
        old, new = (each.read_untraced(made.case, pace.seconds, True) for each in self._versions)
        pace.charge(old.seconds + new.seconds)
        return self.suspects(made, old, new)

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


def _is_simpler(new: str, old: str) -> bool:
    """Shorter, or much more regular."""
    packed, before = (len(zlib.compress(text.encode(), 1)) for text in (new, old))
    if len(old) > _LONG and not 2 / 3 < packed / before < 3 / 2:
        return packed < before
    return (len(new), new) < (len(old), old)

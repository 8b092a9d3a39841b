"""Asking a candidate and judging its answers: what examples, witnesses and timings share."""

import contextlib
import functools
import math
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Self

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput, Blocked, CandidateFault, HeldapartError, UnsoundGate
from heldapart.core.files import home
from heldapart.core.objective import Metrics
from heldapart.core.places import described
from heldapart.core.steps import step, stepping
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.assembly import ChooseShown, assemble, baseline_fails
from heldapart.engine.evaluation.examples import (
    Grades,
    Miss,
    Screened,
    charged_to_candidate,
    checked,
)
from heldapart.engine.evaluation.pacing import Enough, Pace
from heldapart.engine.evaluation.spreading import Spreader
from heldapart.gap.acceptance import ACCURACY, MEMORY, METERED, TIME
from heldapart.gap.statistics import witnesses_needed
from heldapart.models.calls import Calls
from heldapart.sandbox.memo import Remembered
from heldapart.sandbox.probe import not_enforced, probe
from heldapart.sandbox.session import HOLD
from heldapart.sandbox.subject import Subject

_SEALED_LOOKS = 3
_DRAW_SECONDS = 4


class Grader:
    """A harness made ready. It may be used from several threads."""

    def __init__(
        self,
        harness: Harness,
        calls: Calls | None = None,
        choose_shown: ChooseShown = lambda bank, examples: frozenset(),
        *,
        unsafe: bool = False,
        keeps: bool = False,
    ) -> None:
        self.harness, self._gap = harness, harness.config.gap
        self._spreader = Spreader()
        with contextlib.ExitStack() as stack:
            self.parts = parts = assemble(harness, stack, calls, choose_shown, unsafe, keeps)
            self.case_pace = parts.keeper.kept.pace if parts.keeper else Pace()
            self._spreader.pace = self.case_pace.answering
            self.gate, self.source, self.rules = parts.gate, parts.source, parts.rules
            self.draw = self._gap.draw or (2000 if self.rules.uses_accuracy else 500)
            self.declared_looks = self._gap.looks or (_SEALED_LOOKS if self.rules.sealed else None)
            self._keeps_answers = self.gate.capabilities.scores or bool(self.gate.costs)
            self.has_case_metrics = self.rules.uses_accuracy or self._keeps_answers
            """Whether some metric depends on the cases."""
            try:
                with charged_to_candidate():
                    self.baseline = Screened(harness.baseline, self._build(harness.baseline))
                self.examples = self.answered(parts.examples, None)
                self.metered = self._metered()
                """The wanted metrics that the sandbox measures."""
            except CandidateFault as fault:
                raise baseline_fails(harness, fault.message) from None
            self.noisy = [m for m in self.rules.wanted if m in (*self.metered, *self.gate.noisy)]
            self.ratios = [name for name in self.metered if name != MEMORY]
            self.measures_incumbent = self.has_case_metrics or bool(self.noisy)
            """Whether a look measures the incumbent too."""
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    @property
    def isolation(self) -> str:
        return self.parts.sandbox.isolation

    @functools.cached_property
    def sandbox_warnings(self) -> list[str]:
        """What `check` would say of this sandbox. It is probed once, before the first win."""
        hidden = (*self.harness.withheld, *self.harness.hidden, home())
        try:
            return not_enforced(self.isolation, probe(self.parts.sandbox, hidden))
        except (OSError, CandidateFault):  # no loopback, or limits too tight for the probe
            return [f"What is enforced under {self.isolation} could not be probed."]

    @property
    def toolchain(self) -> list[dict[str, str]]:
        """The gate's programs, as a result names them."""
        return [tool.record() for tool in self.gate.tools.values()]

    @property
    def pace(self) -> float:
        """Seconds a witness, as last seen; 0 if that is not known."""
        return self._spreader.pace

    @property
    def may_quote(self) -> bool:
        """Whether a witness may be shown: only one from a generator, which never runs out."""
        return self.rules.source == "generator" and self._gap.retire

    def subject(self, screened: Screened, seed: str | None = None, hold: float = 0) -> Subject:
        """Rule 6: a gate gets a candidate only as this, which runs it in the sandbox.

        `seed` is that of the draw which it is about to meet; None for the examples.
        """
        occasion = f"{seed or 'examples'}:{screened.candidate.kappa}"
        sandbox, context = self.parts.sandbox, self.harness.context
        subject = Subject(
            screened.candidate, sandbox, context, screened.product, occasion, bool(seed), hold
        )
        keeper = self.parts.keeper
        if seed or not (keeper and keeper.memo.is_open):
            return subject
        is_baseline = screened.candidate == self.harness.baseline
        return Remembered(**vars(subject), _memo=keeper.memo) if is_baseline else subject

    def enough(self, level: float) -> Enough | None:
        """When a slow draw may end early. Never where the harness says how many to draw."""
        rules = self.rules
        if self._gap.draw or rules.ceiling or self.has_case_metrics or level <= 0:
            return None
        if rules.version < 2 or not self.may_cut_draws:
            return None
        return Enough(witnesses_needed(rules.max_failure, level), _DRAW_SECONDS)

    @property
    def may_cut_draws(self) -> bool:
        """Whether fewer witnesses take less time, and still say something."""
        return self.gate.capabilities.divisible and self.rules.source != "census"

    def answered(self, cases: Sequence[Case], seed: str | None) -> list[Case]:
        """The cases, with the baseline's answer wherever none is stated."""
        filled = self._filled(cases, seed)
        if not self.gate.capabilities.observes:
            return filled

        def complete(part: Sequence[Case]) -> Generator[Case, None, None]:
            yield from self.gate.complete(self.subject(self.baseline, seed, HOLD), list(part))

        # The examples have shown by now whether the baseline's calls may be divided.
        may_spread = seed and filled and self.examples and self.gate.capabilities.divisible
        if may_spread and all(case.effects is None for case in filled):
            return list(self._spreader.answers(complete, filled))
        return list(complete(filled))

    def _filled(self, cases: Sequence[Case], seed: str | None) -> list[Case]:
        open_cases = [case for case in cases if not case.is_answered]
        if not open_cases or not self.gate.uses_baseline:
            return list(cases)
        subject = self.subject(self.baseline, seed, HOLD)
        filled = []
        try:
            with self.asking(subject, open_cases) as answers:
                for case, answer in answers:
                    if answer.fault:
                        raise CandidateFault(answer.fault)
                    if answer.from_outside:
                        raise self._misses_something(answer, seed)
                    filled.append(Case.answered_by(case.input, answer))
        except CandidateFault as fault:
            if seed is None:
                raise
            why = fault.message if self.may_quote else "crashed or passed a limit"
            raise Blocked(
                f"The baseline gave no answer to a witness: it {why}.",
                "Keep the witnesses to what it can answer, or raise `limits`.",
            ) from None
        if len(filled) == len(cases):
            return filled
        replacements = iter(filled)
        return [case if case.is_answered else next(replacements) for case in cases]

    def _misses_something(self, answer: Answer, seed: str | None) -> HeldapartError:
        """An error that the sandbox caused must not be taken for the right answer."""
        detail = f": {answer.detail}" if seed is None or self.may_quote else " on a witness"
        return (Blocked if seed else UnsoundGate)(
            f"In the sandbox, the baseline raised {answer.raised}{detail}.",
            "Give it the files that it needs with `context`, `project` or `readable`; or, if that "
            "is the right answer, state `raises` in the case.",
        )

    @contextlib.contextmanager
    def asking(
        self, subject: Subject, cases: Sequence[Case]
    ) -> Iterator[Iterator[tuple[Case, Answer]]]:
        """Each case with its answer, as a step that shows its progress."""
        who = "baseline" if subject.candidate == self.harness.baseline else "candidate"
        what = f"running the {who} on {'witnesses' if subject.held else 'the examples'}"
        with (
            contextlib.closing(self.ask(subject, cases)) as answers,
            contextlib.closing(stepping(what, answers, len(cases))) as counted,
        ):
            yield zip(cases, counted, strict=True)

    def ask(self, subject: Subject, cases: Sequence[Case]) -> Generator[Answer, None, None]:
        """Exactly one answer for each case."""
        if subject.held and self.gate.capabilities.divisible:
            return self._spreader.answers(functools.partial(self._ask, subject), cases)
        return self._ask(subject, cases)

    def _ask(self, subject: Subject, cases: Sequence[Case]) -> Generator[Answer, None, None]:
        total = self.harness.config.limits.total
        count, most, first = 0, len(cases), 0.0
        due = time.monotonic() + total if self.gate.runs_candidate else math.inf
        with charged_to_candidate():
            answers = iter(self.gate.ask(subject, [case.input for case in cases]) if cases else ())
            try:
                for answer in answers:
                    if (count := count + 1) > most:
                        raise CandidateFault("gave too many answers")
                    if (now := time.monotonic()) > due:
                        raise CandidateFault(f"took more than {total:g} s in all")
                    first = first or now
                    if count == most > 1:
                        self._note_pace(subject, (now - first) / (count - 1))
                    yield answer if type(answer) is Answer else Answer(answer)
            finally:
                getattr(answers, "close", lambda: None)()
        if count < most:
            raise CandidateFault("gave too few answers")

    def _note_pace(self, subject: Subject, seconds: float) -> None:
        if subject.candidate == self.harness.baseline:
            if subject.held:
                self.case_pace.answering = seconds
            elif not self.case_pace.example:
                self.case_pace.example = seconds

    def miss(self, case: Case, answer: Answer) -> Miss | None:
        if answer.fault:
            return Miss(case, answer, "", self.gate)
        try:
            right: Any = self.gate.judge(case, answer)
        except Blocked:
            raise
        except CandidateFault as fault:
            return Miss(case, answer, fault.message, self.gate)
        except (Exception, SystemExit) as error:
            return Miss(case, answer, f"judging it raised {described(error)}")
        if right is True or (type(right).__name__ in ("bool", "bool_") and right):
            return None
        return Miss(case, answer, "", self.gate)

    def _metered(self) -> list[str]:
        """A gate's own `cpu` or `memory` takes the place of the built-in one."""
        names = [name for name in self.rules.wanted if name in METERED]
        own, subject = {*self.gate.noisy, *self.gate.costs}, self.subject(self.baseline)
        if set(names) - own - {TIME}:
            with charged_to_candidate():
                own |= self.gate.measure(subject).keys()
            if self.gate.capabilities.scores:
                own |= self.score(subject, self.examples, self.grade(subject, self.examples)).keys()
        names = [name for name in names if name == TIME or name not in own]
        if sys.platform != "linux" and set(names) - {TIME}:
            raise BadInput("`cpu` and `memory` are measured on Linux only.", "Use `time`.")
        return names

    def _build(self, candidate: Candidate) -> dict[str, bytes]:
        with step("building"):
            subject = replace(self.subject(Screened(candidate)), _building=True)
            return dict(self.gate.build(subject))

    def grade(self, subject: Subject, cases: Sequence[Case], allowed: float = math.inf) -> Grades:
        """Ask and judge, until more than `allowed` are wrong. Answers may be huge: few are kept."""
        grades = Grades()
        with self.asking(subject, cases) as answers:
            for case, answer in answers:
                if self._keeps_answers:
                    grades.answers.append(answer)
                grades.right.append(not (miss := self.miss(case, answer)))
                if miss:
                    grades.wrong += 1
                    grades.misses = [*grades.misses, miss][:3]
                    if grades.wrong > allowed:
                        break
        return grades

    def score(self, subject: Subject, cases: Sequence[Case], grades: Grades) -> Metrics:
        """The metrics that depend on the cases. `grades` may go on past them."""
        with charged_to_candidate():
            answers = grades.answers[: len(cases)]
            metrics = checked(self.gate.score(subject, cases, answers))
            if costs := [answer.metrics for answer in answers if answer.metrics is not None]:
                metrics |= checked({n: fmean(cost[n] for cost in costs) for n in self.gate.costs})
        if self.rules.uses_accuracy:
            if not cases:
                raise BadInput("`accuracy` needs examples and witnesses, and one of them is empty.")
            metrics[ACCURACY] = sum(grades.right[: len(cases)]) / len(cases)
        return metrics

"""Puts candidates through the gate. It holds no key, no secret and no ledger."""

import contextlib
import functools
import math
import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any, Self

from heldapart.attestation.canonical import kappa, tree
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput, Blocked, CandidateFault, HeldapartError, UnsoundGate
from heldapart.core.objective import Metrics
from heldapart.engine.config.artefact import MOST_ARTEFACT
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.assembly import ChooseShown, assemble
from heldapart.engine.evaluation.examples import Built, Marks, Miss, charged_to_candidate, checked
from heldapart.engine.evaluation.spreading import Spreader
from heldapart.gap.acceptance import ACCURACY, TIME, broken_constraint
from heldapart.models.calls import Calls
from heldapart.sandbox.session import HOLD
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman import metrics as static
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.regions import outside_edit


class Prover:
    """A harness made ready. It may be used from several threads."""

    def __init__(
        self,
        harness: Harness,
        calls: Calls | None = None,
        choose_shown: ChooseShown = lambda bank, examples: frozenset(),
        *,
        unsafe: bool = False,
    ) -> None:
        self.harness, self._gap = harness, harness.config.gap
        self._spreader = Spreader()
        with contextlib.ExitStack() as stack:
            self.parts = parts = assemble(harness, stack, calls, choose_shown, unsafe)
            self.gate, self.source, self.rules = parts.gate, parts.source, parts.rules
            self.draw = self._gap.draw or (2000 if self.rules.scored else 500)
            self.noisy = [m for m in self.rules.wanted if m == TIME or m in self.gate.noisy]
            self.scores = self.rules.scored or type(self.gate).score is not Gate.score
            """Whether some metric depends on the cases."""
            self.compares = self.scores or bool(self.noisy)
            """Whether a look measures the incumbent too."""
            try:
                with charged_to_candidate():
                    self.baseline = Built(harness.baseline, self._build(harness.baseline))
                self.examples = self.answered(parts.examples, None)
            except CandidateFault as fault:
                raise baseline_fails(harness, fault.message) from None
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

    @property
    def pace(self) -> float:
        """Seconds a witness, as last seen; 0 if that is not known."""
        return self._spreader.pace

    @property
    def may_quote(self) -> bool:
        """Whether a witness may be shown: only one from a generator, which never runs out."""
        return self.rules.source == "generator" and self._gap.retire

    def subject(self, built: Built, seed: str | None = None, hold: float = 0) -> Subject:
        """`seed` is that of the draw which it is about to meet; None for the examples."""
        occasion = f"{seed or 'examples'}:{kappa(tree(built.candidate.files))}"
        sandbox, context = self.parts.sandbox, self.harness.context
        return Subject(built.candidate, sandbox, context, built.product, occasion, bool(seed), hold)

    def screen(
        self,
        candidate: Candidate,
        retired: Sequence[Case] = (),
        strict: bool = True,
        patience: float | None = None,
    ) -> Built:
        """The rules, the build, the examples and the metrics. Without `strict`, only measure.

        `patience` is a time limit for calls below the harness's, for searches that try many.
        """
        built = Built(candidate)
        try:
            with charged_to_candidate():
                self._admit(candidate)
                built = replace(built, metrics=static.measure(candidate, self.rules.wanted))
                is_baseline = candidate == self.harness.baseline
                product = self.baseline.product if is_baseline else self._build(candidate)
                built = self._try_examples(
                    replace(built, product=product), retired, strict, patience
                )
        except CandidateFault as fault:
            return replace(built, fault=fault.message)
        if strict and not is_baseline:
            return replace(built, fault=broken_constraint(self.rules.constraints, built.metrics))
        return built

    def answered(self, cases: Sequence[Case], seed: str | None) -> list[Case]:
        """The cases, with the baseline's answer wherever none is stated."""
        open_cases = [case for case in cases if not case.is_answered]
        if not open_cases or not self.gate.uses_baseline:
            return list(cases)
        subject = self.subject(self.baseline, seed, HOLD)
        filled = []
        try:
            with contextlib.closing(self.ask(subject, open_cases)) as answers:
                for case, answer in zip(open_cases, answers, strict=True):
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

    def ask(self, subject: Subject, cases: Sequence[Case]) -> Generator[Answer, None, None]:
        """Exactly one answer for each case."""
        if subject.held and (self.gate.divisible or type(self.gate).ask is Gate.ask):
            return self._spreader.answers(functools.partial(self._ask, subject), cases)
        return self._ask(subject, cases)

    def _ask(self, subject: Subject, cases: Sequence[Case]) -> Generator[Answer, None, None]:
        total = self.harness.config.limits.total
        count, most = 0, len(cases)
        due = time.monotonic() + total if self.gate.runs_candidate else math.inf
        with charged_to_candidate():
            answers = iter(self.gate.ask(subject, [case.input for case in cases]) if cases else ())
            try:
                for answer in answers:
                    if (count := count + 1) > most:
                        raise CandidateFault("gave too many answers")
                    if time.monotonic() > due:
                        raise CandidateFault(f"took more than {total:g} s in all")
                    yield answer if type(answer) is Answer else Answer(answer)
            finally:
                getattr(answers, "close", lambda: None)()
        if count < most:
            raise CandidateFault("gave too few answers")

    def miss(self, case: Case, answer: Answer) -> Miss | None:
        if answer.fault:
            return Miss(case, answer)
        try:
            right: Any = self.gate.judge(case, answer)
        except Blocked:
            raise
        except CandidateFault as fault:
            return Miss(case, answer, fault.message)
        except (Exception, SystemExit) as error:
            return Miss(case, answer, f"judging it raised {type(error).__name__}: {error}"[:400])
        if right is True or (type(right).__name__ in ("bool", "bool_") and right):
            return None
        return Miss(case, answer)

    def _admit(self, candidate: Candidate) -> None:
        baseline = self.harness.baseline
        if odd := sorted(candidate.files.keys() ^ baseline.files.keys()):
            how = "is outside the artefact" if odd[0] in candidate.files else "is missing"
            raise CandidateFault(f"{odd[0][:200]} {how}")
        if sum(map(len, candidate.files.values())) > MOST_ARTEFACT:
            raise CandidateFault(f"it is larger than the limit of {MOST_ARTEFACT >> 20} MB")
        if problem := outside_edit(baseline, candidate):
            raise CandidateFault(problem)

    def _build(self, candidate: Candidate) -> dict[str, bytes]:
        return dict(self.gate.build(self.subject(Built(candidate))))

    def _try_examples(
        self, built: Built, retired: Sequence[Case], strict: bool, patience: float | None
    ) -> Built:
        subject, cases = self.subject(built), [*self.examples, *retired]
        if patience:
            limits = self.harness.config.limits
            tighter = {key: min(patience, getattr(limits, key)) for key in ("seconds", "start")}
            subject = replace(subject, _limits=limits.model_copy(update=tighter))
        allowed = math.inf if self.rules.scored or not strict else self.rules.ceiling * len(cases)
        marks = self.sit(subject, cases, allowed)
        if marks.wrong > allowed:
            raise CandidateFault(str(marks.misses[0]))
        metrics = built.metrics | checked(self.gate.measure(subject))
        metrics |= self.score(subject, self.examples, marks)
        if missing := [m for m in self.rules.wanted if m not in metrics and m not in self.noisy]:
            raise CandidateFault(
                f"there is no metric `{missing[0]}`; built in are {', '.join(static.STATIC)}, "
                "time and accuracy, and a custom gate's `measure` adds others"
            )
        factors = [metrics[name] for name in self.rules.objective.factors if name in metrics]
        if len(self.rules.objective.factors) > 1 and min(factors, default=0) < 0:
            raise CandidateFault("a factor of the objective is negative")
        return replace(built, metrics=metrics, misses="\n".join(map(str, marks.misses)))

    def sit(self, subject: Subject, cases: Sequence[Case], allowed: float = math.inf) -> Marks:
        """Ask and judge, until more than `allowed` are wrong. Answers may be huge: few are kept."""
        marks, keeps = Marks(), type(self.gate).score is not Gate.score
        with contextlib.closing(self.ask(subject, cases)) as answers:
            for case, answer in zip(cases, answers, strict=True):
                marks.answers += [answer] * keeps
                marks.right.append(not (miss := self.miss(case, answer)))
                if miss:
                    marks.wrong += 1
                    marks.misses += [miss] * (marks.wrong <= 3)
                    if marks.wrong > allowed:
                        break
        return marks

    def score(self, subject: Subject, cases: Sequence[Case], marks: Marks) -> Metrics:
        """The metrics that depend on the cases. `marks` may go on past them."""
        with charged_to_candidate():
            metrics = checked(self.gate.score(subject, cases, marks.answers[: len(cases)]))
        if self.rules.scored:
            if not cases:
                raise BadInput("`accuracy` needs examples and witnesses, and one of them is empty.")
            metrics[ACCURACY] = sum(marks.right[: len(cases)]) / len(cases)
        return metrics


def baseline_fails(harness: Harness, why: str) -> UnsoundGate:
    return UnsoundGate(
        f"{harness.source.name}: the baseline fails its own gate: {why.rstrip('.')}.",
        "Mend the artefact, the cases or the config; no run was started.",
    )

"""Metrics that depend on the cases: measured for both versions on one draw, and batch by batch.

A mean over a sample can be better by luck, so a gain also has to hold in a paired test.
"""

import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from heldapart.core.cases import Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.core.objective import Metrics
from heldapart.engine.evaluation.examples import Grades, Screened
from heldapart.engine.evaluation.grading import Grader
from heldapart.engine.evaluation.timing import WrongAnswer
from heldapart.gap.acceptance import ACCURACY, OBJECTIVE, Evidence, PairedTest
from heldapart.gap.permutation import sign_flip

_ASKED_APART, _SUMMED = 32, 64  # batches, for a gate's `score` and for costs by the case


@dataclass(frozen=True)
class _Scored:
    grades: Grades
    whole: Metrics
    batches: list[Metrics | None]
    """None for a batch that is too small for the gate to score."""


def compare_scores(
    grader: Grader,
    candidate: Screened,
    incumbent: Screened | None,
    cases: Sequence[Case],
    seed: str,
    evidence: Evidence,
) -> None:
    rules = grader.rules
    allowed = len(cases) if rules.uses_accuracy else rules.ceiling * len(cases)
    spans = _batches(grader, len(cases)) if incumbent else []
    new = _measure(grader, candidate, cases, seed, spans, allowed)
    evidence.failures, evidence.metrics = new.grades.wrong, new.whole
    factors = set(rules.objective.factors)
    if incumbent and factors & new.whole.keys():
        try:
            old = _measure(grader, incumbent, cases, seed, spans, len(cases))
        except CandidateFault:
            raise Blocked("The version to beat could not be scored on the witnesses.") from None
        evidence.incumbent_metrics = old.whole
        pairs = list(zip(new.grades.right, old.grades.right, strict=True))
        evidence.fixed, evidence.regressed = pairs.count((True, False)), pairs.count((False, True))
        # Accuracy alone has McNemar's test, and an objective with a noisy factor has its race.
        if spans and factors & new.whole.keys() - {ACCURACY} and not factors & set(grader.noisy):
            value, cost = rules.objective.value, rules.objective.cost
            gains = [
                cost(value(incumbent.metrics | before)) - cost(value(candidate.metrics | after))
                for after, before in zip(new.batches, old.batches, strict=True)
                if after and before
            ]
            evidence.paired[OBJECTIVE] = _test(gains)
    for name in sorted(rules.constraints.keys() & new.whole.keys() - {ACCURACY}):
        bounds, values = rules.constraints[name], [b[name] for b in new.batches if b]
        # Only a mean can be held against its bound batch by batch; a sum or a maximum cannot.
        if values and math.isclose(fmean(values), new.whole[name], rel_tol=0.02):
            low, high = bounds.get("min", -math.inf), bounds.get("max", math.inf)
            nearest = min(low, high, key=lambda bound: abs(bound - new.whole[name]))
            room = [value - low if nearest == low else high - value for value in values]
            if min(room) < 0:
                evidence.paired[name] = _test(room)


def _batches(grader: Grader, cases: int) -> list[slice]:
    """There are none for a census, which is no sample, or under the rules of version 1."""
    gate, rules = grader.gate, grader.rules
    if (
        rules.source == "census"
        or rules.version < 2
        or not (gate.capabilities.scores or gate.costs)
    ):
        return []
    count = min(cases, _ASKED_APART if gate.capabilities.scores else _SUMMED)
    return [slice(cases * i // count, cases * (i + 1) // count) for i in range(count)]


def _measure(
    grader: Grader,
    screened: Screened,
    cases: Sequence[Case],
    seed: str,
    spans: list[slice],
    allowed: float,
) -> _Scored:
    subject, grades = grader.subject(screened, seed), Grades()
    total = grader.harness.config.limits.total if grader.gate.runs_candidate else math.inf
    due = time.monotonic() + total
    # A gate may put a figure of the whole `ask` into every answer. Slices of one `ask` would then
    # repeat a single measurement, so each batch is asked apart.
    for span in spans if spans and grader.gate.capabilities.scores else [slice(None)]:
        grades.extend(grader.grade(subject, cases[span], allowed - grades.wrong))
        if grades.wrong > allowed:
            raise WrongAnswer(grades.misses[0])
        if time.monotonic() > due:
            raise CandidateFault(f"took more than {total:g} s in all")
    whole = grader.score(subject, cases, grades)
    batches: list[Metrics | None] = [None] * len(spans)
    for i, span in enumerate(spans):
        with contextlib.suppress(CandidateFault):
            part = Grades(grades.right[span], answers=grades.answers[span])
            if (found := grader.score(subject, cases[span], part)).keys() >= whole.keys():
                batches[i] = found
    return _Scored(grades, whole, batches)


def _test(gains: Sequence[float]) -> PairedTest:
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return PairedTest(batches=len(gains), better=better, worse=worse, p=sign_flip(gains))

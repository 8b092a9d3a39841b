"""One look at witnesses: draw them from a seed, ask the candidate, and say what was found."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from heldapart.core import plain
from heldapart.core.cases import Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.core.objective import Metrics
from heldapart.engine.evaluation.examples import Miss, Screened
from heldapart.engine.evaluation.grading import Grader
from heldapart.engine.evaluation.timing import Race, WrongAnswer
from heldapart.gap.acceptance import Evidence
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank
from heldapart.sandbox.session import HOLD

_CHUNK = 20_000  # witnesses held in memory at a time
_MOST_RETIRED = 1 << 16  # characters in a counterexample


@dataclass(frozen=True)
class Job:
    screened: Screened
    seed: str
    level: float = 0
    incumbent: Screened | None = None
    """What it has to beat. With none, it is only checked for correctness."""
    draw: int | None = None
    """How many witnesses, and what share of them may fail, where not as the harness says."""
    ceiling: float | None = None


def test_on_witnesses(grader: Grader, job: Job) -> Evidence:
    evidence = Evidence(grader.isolation)
    try:
        _check_edges(grader, job)
        (_score if grader.has_case_metrics else _find_failures)(grader, job, evidence)
        if grader.noisy and job.incumbent and not evidence.failure:
            Race(grader, job.seed).run(job.screened, job.incumbent, job.level, evidence)
    except WrongAnswer as wrong:
        _caught(grader, evidence, wrong.miss, wrong.may_retire)
    except CandidateFault as fault:
        why = f": {fault.message}" if grader.may_quote else ""
        evidence.failure = f"it gave no answer that could be judged on the witnesses{why}"
    return evidence


def _draw(grader: Grader, job: Job, evidence: Evidence) -> Iterator[tuple[list[Case], set[int]]]:
    """Answered witnesses, a part at a time, with the positions of those that are no evidence."""
    source, seed, draw = grader.source, job.seed, job.draw or grader.draw
    rng = stream(seed, "draw")
    if isinstance(source, Bank):
        numbers = source.choose(rng, source.size if grader.rules.source == "census" else draw)
        evidence.drawn, evidence.counted = len(numbers), sum(n not in source.shown for n in numbers)
        for start in range(0, len(numbers), _CHUNK):
            part = numbers[start : start + _CHUNK]
            seen = {i for i, n in enumerate(part) if n in source.shown}
            yield grader.answered(source.cases(part), seed), seen
    elif source:
        evidence.drawn = evidence.counted = draw
        for start in range(0, draw, _CHUNK):
            yield grader.answered(source.draw(rng, min(_CHUNK, draw - start)), seed), set()


def _misses(grader: Grader, job: Job, cases: list[Case], hold: float) -> Iterator[Miss]:
    miss = grader.miss
    with contextlib.closing(
        grader.ask(grader.subject(job.screened, job.seed, hold), cases)
    ) as answers:
        for case, answer in zip(cases, answers, strict=True):
            if found := miss(case, answer):
                yield found


def _check_edges(grader: Grader, job: Job) -> None:
    if edges := grader.parts.edges:
        for miss in _misses(grader, job, grader.answered(edges, job.seed), 0):
            raise WrongAnswer(miss, may_retire=False)


def _find_failures(grader: Grader, job: Job, evidence: Evidence) -> None:
    ceiling = job.ceiling or grader.rules.ceiling
    for cases, _ in _draw(grader, job, evidence):
        for miss in _misses(grader, job, cases, 0 if ceiling else HOLD):
            evidence.failures += 1
            if evidence.failures > ceiling * evidence.drawn:
                raise WrongAnswer(miss)


def _score(grader: Grader, job: Job, evidence: Evidence) -> None:
    """The candidate and its incumbent answer the same witnesses, and both are scored on them."""
    cases: list[Case] = []
    for part, seen in _draw(grader, job, evidence):
        counts_all = grader.rules.source == "census" or not grader.rules.uses_accuracy
        cases += (case for i, case in enumerate(part) if counts_all or i not in seen)
    if grader.rules.uses_accuracy:
        evidence.counted = len(cases)
    if not cases:
        return

    def grade(screened: Screened, is_judged: bool) -> tuple[list[bool], Metrics]:
        subject, rules = grader.subject(screened, job.seed), grader.rules
        allowed = (
            rules.ceiling * len(cases) if is_judged and not rules.uses_accuracy else len(cases)
        )
        grades = grader.grade(subject, cases, allowed)
        if is_judged:
            evidence.failures = grades.wrong
        if grades.wrong > allowed:
            raise WrongAnswer(grades.misses[0])
        return grades.right, grader.score(subject, cases, grades)

    new, evidence.metrics = grade(job.screened, True)
    if job.incumbent and set(evidence.metrics) & set(grader.rules.objective.factors):
        try:
            old, evidence.incumbent_metrics = grade(job.incumbent, False)
        except CandidateFault:
            raise Blocked("The version to beat could not be scored on the witnesses.") from None
        evidence.fixed = sum(n and not o for n, o in zip(new, old, strict=True))
        evidence.regressed = sum(o and not n for n, o in zip(new, old, strict=True))


def _caught(grader: Grader, evidence: Evidence, miss: Miss, may_retire: bool) -> None:
    evidence.failures = max(evidence.failures, 1)
    evidence.failure = f"it {miss.kind} on a held-out witness"
    if grader.may_quote and may_retire:
        if miss.answer.fault:
            # Answers travel in groups, so it is not known which witness ended the process.
            evidence.failure = f"on a held-out witness it {miss.answer.fault}"
        else:
            evidence.failure = str(miss)
            with contextlib.suppress(plain.NotPlain):
                if len(text := plain.dumps(miss.case.as_dict())) <= _MOST_RETIRED:
                    evidence.counterexample = text
    if ceiling := grader.rules.ceiling:
        evidence.failure = (
            f"it failed more than {ceiling * 100:g}% of the witnesses; {evidence.failure}"
        )
        evidence.counterexample = None  # as an example, it would fail candidates within the ceiling

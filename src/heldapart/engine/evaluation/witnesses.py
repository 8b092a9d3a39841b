"""One look at witnesses: draw them from a seed, ask the candidate, and say what was found."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from heldapart.core import plain
from heldapart.core.cases import Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.core.objective import Metrics
from heldapart.engine.evaluation.evaluator import Prover
from heldapart.engine.evaluation.examples import Built, Miss
from heldapart.engine.evaluation.timing import Racing, WrongAnswer
from heldapart.gap.acceptance import Look
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank
from heldapart.sandbox.session import HOLD

_CHUNK = 20_000  # witnesses held in memory at a time
_MOST_RETIRED = 1 << 16  # characters in a counterexample


@dataclass(frozen=True)
class Job:
    built: Built
    seed: str
    level: float = 0
    incumbent: Built | None = None
    """What it has to beat. With none, it is only checked for correctness."""


def take_look(prover: Prover, job: Job) -> Look:
    """Raises `Blocked` if the harness cannot do its part. The same job meets the same witnesses."""
    look = Look(prover.isolation)
    try:
        _check_edges(prover, job)
        (_score if prover.scores else _find_failures)(prover, job, look)
        if prover.noisy and job.incumbent and not look.broke:
            Racing(prover, job.seed).run(job.built, job.incumbent, job.level, look)
    except WrongAnswer as wrong:
        _caught(prover, look, wrong.miss, wrong.may_retire)
    except CandidateFault as fault:
        why = f": {fault.message}" if prover.may_quote else ""
        look.broke = f"it gave no answer that could be judged on the witnesses{why}"
    return look


def _draw(prover: Prover, seed: str, look: Look) -> Iterator[tuple[list[Case], set[int]]]:
    """Answered witnesses, a part at a time, with the positions of those that are no evidence."""
    source, rng = prover.source, stream(seed, "draw")
    if isinstance(source, Bank):
        numbers = source.choose(
            rng, source.size if prover.rules.source == "census" else prover.draw
        )
        look.drawn, look.counted = len(numbers), sum(n not in source.shown for n in numbers)
        for start in range(0, len(numbers), _CHUNK):
            part = numbers[start : start + _CHUNK]
            seen = {i for i, n in enumerate(part) if n in source.shown}
            yield prover.answered(source.cases(part), seed), seen
    elif source:
        look.drawn = look.counted = prover.draw
        for start in range(0, prover.draw, _CHUNK):
            yield prover.answered(source.draw(rng, min(_CHUNK, prover.draw - start)), seed), set()


def _misses(prover: Prover, job: Job, cases: list[Case], hold: float) -> Iterator[Miss]:
    miss = prover.miss
    with contextlib.closing(
        prover.ask(prover.subject(job.built, job.seed, hold), cases)
    ) as answers:
        for case, answer in zip(cases, answers, strict=True):
            if found := miss(case, answer):
                yield found


def _check_edges(prover: Prover, job: Job) -> None:
    if edges := prover.parts.edges:
        for miss in _misses(prover, job, prover.answered(edges, job.seed), 0):
            raise WrongAnswer(miss, may_retire=False)


def _find_failures(prover: Prover, job: Job, look: Look) -> None:
    ceiling = prover.rules.ceiling
    for cases, _ in _draw(prover, job.seed, look):
        for miss in _misses(prover, job, cases, 0 if ceiling else HOLD):
            look.failures += 1
            if look.failures > ceiling * look.drawn:
                raise WrongAnswer(miss)


def _score(prover: Prover, job: Job, look: Look) -> None:
    """The candidate and its incumbent answer the same witnesses, and both are scored on them."""
    cases: list[Case] = []
    for part, seen in _draw(prover, job.seed, look):
        counts_all = prover.rules.source == "census" or not prover.rules.scored
        cases += (case for i, case in enumerate(part) if counts_all or i not in seen)
    if prover.rules.scored:
        look.counted = len(cases)
    if not cases:
        return

    def sit(built: Built, is_judged: bool) -> tuple[list[bool], Metrics]:
        subject, rules = prover.subject(built, job.seed), prover.rules
        allowed = rules.ceiling * len(cases) if is_judged and not rules.scored else len(cases)
        marks = prover.sit(subject, cases, allowed)
        if is_judged:
            look.failures = marks.wrong
        if marks.wrong > allowed:
            raise WrongAnswer(marks.misses[0])
        return marks.right, prover.score(subject, cases, marks)

    new, look.held = sit(job.built, True)
    if job.incumbent and set(look.held) & set(prover.rules.objective.factors):
        try:
            old, look.rival = sit(job.incumbent, False)
        except CandidateFault:
            raise Blocked("The version to beat could not be scored on the witnesses.") from None
        look.fixed = sum(n and not o for n, o in zip(new, old, strict=True))
        look.broken = sum(o and not n for n, o in zip(new, old, strict=True))


def _caught(prover: Prover, look: Look, miss: Miss, may_retire: bool) -> None:
    look.failures = max(look.failures, 1)
    look.broke = f"it {miss.kind} on a held-out witness"
    if prover.may_quote and may_retire:
        if miss.answer.fault:
            # Answers travel in groups, so it is not known which witness ended the process.
            look.broke = f"on a held-out witness it {miss.answer.fault}"
        else:
            look.broke = str(miss)
            with contextlib.suppress(plain.NotPlain):
                if len(text := plain.dumps(miss.case.as_dict())) <= _MOST_RETIRED:
                    look.counterexample = text
    if ceiling := prover.rules.ceiling:
        look.broke = f"it failed more than {ceiling * 100:g}% of the witnesses; {look.broke}"
        look.counterexample = None  # as an example, it would fail candidates within the ceiling

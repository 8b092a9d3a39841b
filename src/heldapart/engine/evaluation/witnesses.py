"""One look at witnesses: draw them from a seed, ask the candidate, and say what was found."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from heldapart.core import plain
from heldapart.core.cases import Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.core.steps import step
from heldapart.engine.evaluation.examples import Miss, Screened, charged_to_candidate
from heldapart.engine.evaluation.grading import Grader
from heldapart.engine.evaluation.pacing import Enough, next_part
from heldapart.engine.evaluation.scores import compare_scores
from heldapart.engine.evaluation.timing import Race, WrongAnswer
from heldapart.engine.evaluation.variety import LINES_UNCHECKED, weaknesses
from heldapart.gap.acceptance import Argument, Evidence
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank, Generator
from heldapart.sandbox.inside import bulk
from heldapart.sandbox.session import HOLD
from heldapart.seats.swordsman.proof import Draw

_FOR_PROOF = 2000
_KEPT_BYTES = 32 << 20
CANARY_SECONDS = 0.5
"""For which the baseline is tried on slow witnesses before a run."""
_SHRINK_SECONDS = 10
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
    would_win: bool = False
    """Whether only this test stands between it and a result. Only then is the gate's proof run."""
    signed: Mapping[str, Any] = field(default_factory=dict)
    """The details of the proof, when a result is replayed on its own seed."""
    enough: Enough | None = None
    """When a slow draw may end, where not as the harness's `max_failure` says."""
    most: int | None = None
    """Where the draw ends, when one that was cut short is replayed."""


def test_on_witnesses(grader: Grader, job: Job) -> Evidence:
    """The edge cases, the draw, the gate's own proof, then the timings, until one goes wrong."""
    evidence = Evidence(grader.isolation)
    try:
        edges = grader.answered(grader.parts.edges, job.seed)
        for miss in _misses(grader, job, edges, 0) if edges else ():
            raise WrongAnswer(miss, may_retire=False)
        witnesses = (_score if grader.has_case_metrics else _find_failures)(grader, job, evidence)
        if job.would_win:
            evidence.warnings = weaknesses(grader, witnesses, job.seed)
            _prove(grader, job, evidence, edges, witnesses)
        is_open = not evidence.failure and not (evidence.proof and evidence.proof.is_unknown)
        if grader.noisy and job.incumbent and is_open:
            Race(grader, job.seed).run(job.screened, job.incumbent, job.level, evidence)
        if job.would_win and job.level and is_open:  # the test of the gate has no level
            evidence.warnings += grader.sandbox_warnings
    except WrongAnswer as wrong:
        _caught(grader, job, evidence, wrong)
    except CandidateFault as fault:
        why = f": {fault.message}" if grader.may_quote or not grader.source else ""
        evidence.failure = f"it gave no answer that could be judged on the witnesses{why}"
    return evidence


def _draw(grader: Grader, job: Job, evidence: Evidence) -> Iterator[tuple[list[Case], set[int]]]:
    """Answered witnesses, a part at a time, with the positions of those that are no evidence."""
    source, pace, rng = grader.source, grader.case_pace, stream(job.seed, "draw")
    if not source:
        return
    most, numbers = job.draw or grader.draw, list[int]()
    if isinstance(source, Bank):
        numbers = source.choose(rng, source.size if grader.rules.source == "census" else most)
        most = len(numbers)
    enough = None if job.draw or job.most else job.enough or grader.enough(job.level)
    evidence.drawn = evidence.counted = most = min(most, job.most or most)
    if isinstance(source, Bank):
        evidence.counted = sum(number not in source.shown for number in numbers[:most])
    drawn = counted = 0
    while size := next_part(pace, enough, drawn, counted, most):
        began, seen = time.monotonic(), set()
        if isinstance(source, Bank):
            part = numbers[drawn : drawn + size]
            cases, seen = source.cases(part), {i for i, n in enumerate(part) if n in source.shown}
        else:
            cases = source.draw(rng, size)
        pace.drawing, pace.size = (time.monotonic() - began) / size, len(bulk.dumps(cases[0].input))
        with step("checking witnesses") as checking:
            checking.note = f"{drawn:,} done" if drawn else ""
            yield grader.answered(cases, job.seed), seen
        drawn, counted = drawn + size, counted + size - len(seen)
    evidence.drawn, evidence.counted, evidence.is_cut_short = drawn, counted, drawn < most


def _misses(grader: Grader, job: Job, cases: list[Case], hold: float) -> Iterator[Miss]:
    miss = grader.miss
    with grader.asking(grader.subject(job.screened, job.seed, hold), cases) as answers:
        for case, answer in answers:
            if found := miss(case, answer):
                yield found


def _find_failures(grader: Grader, job: Job, evidence: Evidence) -> list[Case]:
    """Returns the witnesses that the gate's proof is given."""
    ceiling, kept = job.ceiling or grader.rules.ceiling, list[Case]()
    for cases, _ in _draw(grader, job, evidence):
        for miss in _misses(grader, job, cases, 0 if ceiling else HOLD):
            evidence.failures += 1
            if evidence.failures > ceiling * evidence.drawn:
                raise WrongAnswer(miss)
        if not kept or grader.rules.source == "census" or _has_room(grader, kept):
            kept += cases
    return kept


def _has_room(grader: Grader, kept: list[Case]) -> bool:
    return len(kept) < _FOR_PROOF and len(kept) * grader.case_pace.size < _KEPT_BYTES


def _score(grader: Grader, job: Job, evidence: Evidence) -> list[Case]:
    """The candidate and its incumbent answer the same witnesses, and both are scored on them."""
    cases, rules = list[Case](), grader.rules
    counts_all = rules.source == "census" or (rules.version < 2 and not rules.uses_accuracy)
    for part, seen in _draw(grader, job, evidence):
        cases += (case for i, case in enumerate(part) if counts_all or i not in seen)
        # A gain on a row that a Mage has seen may be learnt by heart, but a wrong answer counts.
        if seen and not (counts_all or rules.uses_accuracy or rules.ceiling):
            for miss in _misses(grader, job, [part[i] for i in sorted(seen)], 0):
                raise WrongAnswer(miss)
    if rules.uses_accuracy:
        evidence.counted = len(cases)
    if cases:
        compare_scores(grader, job.screened, job.incumbent, cases, job.seed, evidence)
    return cases


def _prove(
    grader: Grader, job: Job, evidence: Evidence, edges: list[Case], witnesses: list[Case]
) -> None:
    source, rules, gap = grader.source, grader.rules, grader.harness.config.gap
    draw = Draw(
        seed=job.seed,
        objective=rules.objective,
        source=rules.source,
        examples=grader.examples,
        edges=edges,
        witnesses=witnesses if rules.source == "census" else witnesses[:_FOR_PROOF],
        generate=(lambda rng: source.draw(rng, 1)[0]) if isinstance(source, Generator) else None,
        accepted=frozenset(gap.accept),
        signed=job.signed,
    )
    candidate, baseline = (grader.subject(s, job.seed) for s in (job.screened, grader.baseline))
    with step("running the gate's own checks"), charged_to_candidate():
        if not (proof := grader.gate.prove(candidate, baseline, draw)):
            if grader.gate.capabilities.target:
                evidence.warnings.append(LINES_UNCHECKED)
            return
        if proof.status not in ("proved", "refuted", "failed", "unknown"):
            raise ValueError(f"`{proof.status}` is no status of a proof")
        details = json.loads(json.dumps(dict(proof.details), allow_nan=False))
    evidence.proof = Argument(proof.status, str(proof.sentence), details, proof.private)
    if proof.status in ("refuted", "failed"):
        evidence.failure = evidence.proof.sentence
        if proof.counterexample and gap.retire and not (proof.private or rules.ceiling):
            evidence.counterexample = _as_example(proof.counterexample)


def _caught(grader: Grader, job: Job, evidence: Evidence, wrong: WrongAnswer) -> None:
    _check_baseline(grader, job, wrong.miss)
    evidence.failures = max(evidence.failures, 1)
    evidence.failure = f"it {wrong.miss.kind} on a held-out witness"
    if grader.may_quote and wrong.may_retire:
        if fault := wrong.miss.answer.fault:
            # Answers travel in groups, so it is not known which witness ended the process.
            evidence.failure = f"on a held-out witness it {fault}"
        else:
            with step("shrinking a counterexample"):
                miss = _shrunk(grader, job, wrong.miss)
            evidence.failure, evidence.counterexample = str(miss), _as_example(miss.case)
    if ceiling := grader.rules.ceiling:
        too_many = f"it failed more than {ceiling * 100:g}% of the witnesses"
        evidence.failure = f"{too_many}; {evidence.failure}"
        evidence.counterexample = None  # as an example, it would fail candidates within the ceiling


def _check_baseline(grader: Grader, job: Job, miss: Miss) -> None:
    """It met few witnesses before the run if they are slow, so the fault may be the harness's."""
    is_slow = grader.case_pace.seconds * grader.draw > CANARY_SECONDS and grader.may_cut_draws
    if not (is_slow and job.level) or grader.rules.ceiling or miss.answer.fault:
        return
    with contextlib.suppress(CandidateFault), charged_to_candidate():
        if grader.gate.canary() == grader.harness.baseline:
            for again in _misses(grader, replace(job, screened=grader.baseline), [miss.case], 0):
                raise Blocked(
                    "The baseline fails its own gate on a witness"
                    + (f": {again}." if grader.may_quote else "."),
                    "Its answers vary from call to call, or the case states a wrong one.",
                )


def _shrunk(grader: Grader, job: Job, miss: Miss) -> Miss:
    """The simplest failing case that `Gate.shrink` leads to in the time allowed."""
    due = time.monotonic() + _SHRINK_SECONDS
    # The verdict is settled by now, so nothing that goes wrong here may change it.
    with contextlib.suppress(Exception):
        simpler = iter(grader.gate.shrink(miss.case))
        while time.monotonic() < due and (case := next(simpler, None)):
            with contextlib.suppress(Blocked):  # the baseline cannot answer this one
                found = [*_misses(grader, job, grader.answered([case], job.seed), 0)]
                if found and not found[0].answer.fault:
                    miss, simpler = found[0], iter(grader.gate.shrink(found[0].case))
    return miss


def _as_example(case: Case) -> str | None:
    with contextlib.suppress(plain.NotPlain):
        if len(text := plain.dumps(case.as_dict())) <= _MOST_RETIRED:
            return text
    return None

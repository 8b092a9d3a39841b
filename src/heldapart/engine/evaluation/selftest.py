"""Test the gate first: its canary must pass, and its known-bad candidates must not."""

from dataclasses import dataclass, replace

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import CandidateFault, UnsoundGate
from heldapart.core.steps import step, stepping
from heldapart.core.text import encoding_note
from heldapart.engine.evaluation.assembly import baseline_fails
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened, charged_to_candidate
from heldapart.engine.evaluation.pacing import Enough
from heldapart.engine.evaluation.witnesses import CANARY_SECONDS, Job
from heldapart.gap.seeds import new_secret, stream
from heldapart.seats.swordsman.equality import same

_SAMPLE = 50
_SAMPLE_SECONDS = 0.1
_FEW = 2  # witnesses that the baseline meets, however slow they are
_THOROUGH_SECONDS = 5


@dataclass(frozen=True)
class Tested:
    baseline: Screened
    """With all its metrics."""
    canary: str
    refused: dict[str, str]
    """Why each known-bad candidate did not pass."""
    warnings: list[str]


@step("testing the gate")
def try_gate(evaluator: Evaluator, is_thorough: bool = False, times: bool = True) -> Tested:
    """Raises `UnsoundGate` unless the gate tells good from bad. No Mage learns of these looks.

    Unless it `is_thorough`, the baseline meets only a few witnesses if they are slow. What an
    earlier run has shown of the same harness is not shown again. Without `times` it is not timed
    now, as when a race will follow at once.
    """
    harness, gate, keeper = evaluator.harness, evaluator.gate, evaluator.parts.keeper
    known = keeper.kept.refused if keeper else None
    try:
        with charged_to_candidate():
            canary = gate.canary()
        baseline = evaluator.screen(harness.baseline, strict=canary == harness.baseline)
        if baseline.fault:
            raise baseline_fails(harness, baseline.fault)
        if known is None and canary == harness.baseline:
            seconds = _THOROUGH_SECONDS if is_thorough else CANARY_SECONDS
            if problem := _fails_witnesses(evaluator, baseline, Enough(_FEW, seconds)):
                raise baseline_fails(harness, problem)
        elif known is None and canary and (problem := _fails(evaluator, canary)):
            raise UnsoundGate(f"{harness.source.name}: the gate's canary does not pass: {problem}.")
        if evaluator.noisy:
            # A ratio to itself is 1. It is measured only to show that it can be.
            is_known = (known is not None or not times) and evaluator.noisy == evaluator.ratios
            sampled = {} if is_known else evaluator.time_examples(baseline, new_secret())
            noisy = {name: sampled.get(name, 1.0) for name in evaluator.noisy}
            baseline = replace(baseline, metrics=baseline.metrics | noisy)
        cases = _some_cases(evaluator)
        with charged_to_candidate():
            known_bad = dict(gate.known_bad(cases)) if known is None else {}
            warnings = list(gate.warnings(evaluator.subject(baseline), cases))
    except CandidateFault as fault:
        raise baseline_fails(harness, fault.message) from None
    refused = dict(known or {})
    for name, bad in stepping("trying known-bad candidates", known_bad.items()):
        if bad == harness.baseline:
            continue
        if not (problem := _fails(evaluator, bad)):
            raise UnsoundGate(
                f"{harness.source.name}: the gate passes a known-bad candidate, {name}.",
                "It cannot tell right from wrong: give it cases whose answers vary.",
            )
        refused[name] = problem
    if keeper:
        keeper.kept.refused = refused
    said = "none is named" if canary is None else "passes"
    return Tested(
        baseline,
        "the baseline passes" if canary == harness.baseline else said,
        refused,
        warnings + _file_warnings(evaluator),
    )


def gate_warnings(evaluator: Evaluator) -> list[str]:
    """The warnings of `try_gate` alone, for a run that was opened without keeping them."""
    try:
        cases, baseline = _some_cases(evaluator), evaluator.subject(evaluator.baseline)
        with charged_to_candidate():
            return [*evaluator.gate.warnings(baseline, cases), *_file_warnings(evaluator)]
    except CandidateFault as fault:
        raise baseline_fails(evaluator.harness, fault.message) from None


def _some_cases(evaluator: Evaluator) -> list[Case]:
    """The examples and some answered witnesses: fewer if they are slow, and their answers vary."""
    cases, source, seed = list(evaluator.examples), evaluator.source, new_secret()
    if not source or evaluator.rules.uses_accuracy:
        return cases
    count = _SAMPLE
    if evaluator.may_cut_draws and any(not _is_alike(cases[0], case) for case in cases[1:]):
        count = min(count, int(_SAMPLE_SECONDS / max(evaluator.case_pace.seconds, 1e-9)))
    return cases + evaluator.answered(source.draw(stream(seed, "draw"), count), seed)


def _is_alike(one: Case, other: Case) -> bool:
    return one.raises == other.raises and same(one.expected, other.expected)


def _file_warnings(evaluator: Evaluator) -> list[str]:
    """Where reading the artefact or a case file took a guess."""
    files = evaluator.harness.baseline.files
    notes = filter(None, (encoding_note(data, name) for name, data in files.items()))
    return [*notes, *(each for reading in evaluator.parts.readings for each in reading.warnings)]


def _fails(evaluator: Evaluator, candidate: Candidate) -> str | None:
    screened = evaluator.screen(candidate)
    if evaluator.rules.uses_accuracy and not screened.fault:
        return screened.misses or None
    return screened.fault or _fails_witnesses(evaluator, screened)


def _fails_witnesses(
    evaluator: Evaluator, screened: Screened, enough: Enough | None = None
) -> str | None:
    """A score is not a pass or a fail, and a sealed bank gets its one look later."""
    if evaluator.rules.uses_accuracy:
        return None
    # Where a function answers, the witnesses alone must refuse it: the bound rests on them.
    proves = (
        not evaluator.gate.capabilities.target and screened.candidate != evaluator.harness.baseline
    )
    enough = enough if evaluator.may_cut_draws and not evaluator.rules.ceiling else None
    return evaluator.test(Job(screened, new_secret(), would_win=proves, enough=enough)).failure

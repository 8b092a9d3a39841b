"""Test the gate first: its canary must pass, and its known-bad candidates must not."""

from dataclasses import dataclass, replace

from heldapart.core.candidate import Candidate
from heldapart.core.errors import CandidateFault, UnsoundGate
from heldapart.core.text import encoding_note
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened, charged_to_candidate
from heldapart.engine.evaluation.grading import baseline_fails
from heldapart.engine.evaluation.witnesses import Job
from heldapart.gap.seeds import new_secret, stream

_SAMPLE = 50


@dataclass(frozen=True)
class Tested:
    baseline: Screened
    """With all its metrics."""
    canary: str
    refused: dict[str, str]
    """Why each known-bad candidate did not pass."""
    warnings: list[str]


def try_gate(evaluator: Evaluator) -> Tested:
    """Raises `UnsoundGate` unless the gate tells good from bad. No Mage learns of these looks."""
    harness, gate = evaluator.harness, evaluator.gate
    try:
        with charged_to_candidate():
            canary = gate.canary()
        baseline = evaluator.screen(harness.baseline, strict=canary == harness.baseline)
        if baseline.fault:
            raise baseline_fails(harness, baseline.fault)
        if canary == harness.baseline:
            if problem := _fails_witnesses(evaluator, baseline):
                raise baseline_fails(harness, problem)
        elif canary and (problem := _fails(evaluator, canary)):
            raise UnsoundGate(f"{harness.source.name}: the gate's canary does not pass: {problem}.")
        if evaluator.noisy:
            sampled = evaluator.time_examples(baseline, new_secret())
            noisy = {name: sampled.get(name, 1.0) for name in evaluator.noisy}
            baseline = replace(baseline, metrics=baseline.metrics | noisy)
        cases = list(evaluator.examples)
        if evaluator.source and not evaluator.rules.uses_accuracy:
            seed = new_secret()
            cases += evaluator.answered(evaluator.source.draw(stream(seed, "draw"), _SAMPLE), seed)
        with charged_to_candidate():
            known_bad = dict(gate.known_bad(cases))
            warnings = list(gate.warnings(evaluator.subject(baseline), cases))
    except CandidateFault as fault:
        raise baseline_fails(harness, fault.message) from None
    refused = {}
    for name, bad in known_bad.items():
        if bad == harness.baseline:
            continue
        if not (problem := _fails(evaluator, bad)):
            raise UnsoundGate(
                f"{harness.source.name}: the gate passes a known-bad candidate, {name}.",
                "It cannot tell right from wrong: give it cases whose answers vary.",
            )
        refused[name] = problem
    said = "none is named" if canary is None else "passes"
    return Tested(
        baseline,
        "the baseline passes" if canary == harness.baseline else said,
        refused,
        warnings + _file_warnings(evaluator),
    )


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


def _fails_witnesses(evaluator: Evaluator, screened: Screened) -> str | None:
    """A score is not a pass or a fail, and a sealed bank gets its one look later."""
    if evaluator.rules.uses_accuracy:
        return None
    # Where a function answers, the witnesses alone must refuse it: the bound rests on them.
    proves = (
        not evaluator.gate.capabilities.target and screened.candidate != evaluator.harness.baseline
    )
    return evaluator.test(Job(screened, new_secret(), would_win=proves)).failure

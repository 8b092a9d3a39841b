"""Test the gate first: its canary must pass, and its known-bad candidates must not."""

from dataclasses import dataclass, replace

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import CandidateFault, UnsoundGate
from heldapart.core.text import encoding_note
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened, charged_to_candidate
from heldapart.engine.evaluation.grading import baseline_fails
from heldapart.engine.evaluation.witnesses import Job
from heldapart.gap.acceptance import TIME
from heldapart.gap.casefiles import choose_encoding
from heldapart.gap.seeds import new_secret, stream
from heldapart.gap.sources import Bank
from heldapart.seats.swordsman.functions import changes_arguments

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
            noisy = {name: 1.0 if name == TIME else sampled[name] for name in evaluator.noisy}
            baseline = replace(baseline, metrics=baseline.metrics | noisy)
        cases = list(evaluator.examples)
        if evaluator.source and not evaluator.rules.uses_accuracy:
            seed = new_secret()
            cases += evaluator.answered(evaluator.source.draw(stream(seed, "draw"), _SAMPLE), seed)
        with charged_to_candidate():
            known_bad = dict(gate.known_bad(cases))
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
        _warnings(evaluator, baseline, cases) + _guessed_encodings(evaluator),
    )


def _warnings(evaluator: Evaluator, baseline: Screened, cases: list[Case]) -> list[str]:
    target = (
        evaluator.harness.config.gate.get("call") if evaluator.harness.gate_kind == "call" else None
    )
    few = cases[:: -max(1, len(cases) // (20 if evaluator.pace < 0.01 else 2))]
    if target and changes_arguments(evaluator.subject(baseline), target, few):
        return [
            f"{target} changes its arguments, and only what it returns is compared. If callers "
            "rely on the change, call a wrapper that returns the arguments too."
        ]
    return []


def _guessed_encodings(evaluator: Evaluator) -> list[str]:
    harness, gap = evaluator.harness, evaluator.harness.config.gap
    notes = [encoding_note(data, name) for name, data in harness.baseline.files.items()]
    bank = gap.cases or (gap.witnesses if isinstance(evaluator.source, Bank) else None)
    stated = gap.columns.encoding if gap.columns else None
    for entry in (gap.examples, gap.edges, bank):
        if isinstance(entry, str):
            notes.append(choose_encoding(harness.path(entry), entry, stated)[1])
    return [note for note in notes if note]


def _fails(evaluator: Evaluator, candidate: Candidate) -> str | None:
    screened = evaluator.screen(candidate)
    if evaluator.rules.uses_accuracy and not screened.fault:
        return screened.misses or None
    return screened.fault or _fails_witnesses(evaluator, screened)


def _fails_witnesses(evaluator: Evaluator, screened: Screened) -> str | None:
    """A score is not a pass or a fail, and a sealed bank gets its one look later."""
    return (
        None
        if evaluator.rules.uses_accuracy
        else evaluator.test(Job(screened, new_secret())).failure
    )

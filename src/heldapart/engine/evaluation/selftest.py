"""Test the gate first: its canary must pass, and its known-bad candidates must not."""

from dataclasses import dataclass, replace

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import CandidateFault, UnsoundGate
from heldapart.engine.evaluation.evaluator import Prover, baseline_fails
from heldapart.engine.evaluation.examples import Built, charged_to_candidate
from heldapart.engine.evaluation.timing import Racing
from heldapart.engine.evaluation.witnesses import Job, take_look
from heldapart.gap.acceptance import TIME
from heldapart.gap.seeds import new_secret, stream
from heldapart.seats.swordsman.functions import changes_arguments

_SAMPLE = 50


@dataclass(frozen=True)
class Tested:
    baseline: Built
    """With all its metrics."""
    canary: str
    refused: dict[str, str]
    """Why each known-bad candidate did not pass."""
    warnings: list[str]


def try_gate(prover: Prover) -> Tested:
    """Raises `UnsoundGate` unless the gate tells good from bad. No Mage learns of these looks."""
    harness, gate = prover.harness, prover.gate
    try:
        with charged_to_candidate():
            canary = gate.canary()
        baseline = prover.screen(harness.baseline, strict=canary == harness.baseline)
        if baseline.fault:
            raise baseline_fails(harness, baseline.fault)
        if canary == harness.baseline:
            if problem := _fails_witnesses(prover, baseline):
                raise baseline_fails(harness, problem)
        elif canary and (problem := _fails(prover, canary)):
            raise UnsoundGate(f"{harness.source.name}: the gate's canary does not pass: {problem}.")
        if prover.noisy:
            rough = Racing(prover, new_secret()).rough(baseline)
            noisy = {name: 1.0 if name == TIME else rough[name] for name in prover.noisy}
            baseline = replace(baseline, metrics=baseline.metrics | noisy)
        cases = list(prover.examples)
        if prover.source and not prover.rules.scored:
            seed = new_secret()
            cases += prover.answered(prover.source.draw(stream(seed, "draw"), _SAMPLE), seed)
        with charged_to_candidate():
            known_bad = dict(gate.known_bad(cases))
    except CandidateFault as fault:
        raise baseline_fails(harness, fault.message) from None
    refused = {}
    for name, bad in known_bad.items():
        if bad == harness.baseline:
            continue
        if not (problem := _fails(prover, bad)):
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
        _warnings(prover, baseline, cases),
    )


def _warnings(prover: Prover, baseline: Built, cases: list[Case]) -> list[str]:
    target = prover.harness.config.gate.get("call") if prover.harness.gate_kind == "call" else None
    few = cases[:: -max(1, len(cases) // (20 if prover.pace < 0.01 else 2))]
    if target and changes_arguments(prover.subject(baseline), target, few):
        return [
            f"{target} changes its arguments, and only what it returns is compared. If callers "
            "rely on the change, call a wrapper that returns the arguments too."
        ]
    return []


def _fails(prover: Prover, candidate: Candidate) -> str | None:
    built = prover.screen(candidate)
    if prover.rules.scored and not built.fault:
        return built.misses or None
    return built.fault or _fails_witnesses(prover, built)


def _fails_witnesses(prover: Prover, built: Built) -> str | None:
    """A score is not a pass or a fail, and a sealed bank gets its one look later."""
    return None if prover.rules.scored else take_look(prover, Job(built, new_secret())).broke

"""The Swordsman's half of a round: the examples, the charge, the draw and the look."""

from dataclasses import dataclass, field, replace
from typing import Any

from heldapart.attestation.canonical import kappa, tree
from heldapart.core.errors import CandidateFault
from heldapart.core.objective import Metrics, Verdict
from heldapart.engine.evaluation.examples import Built
from heldapart.engine.evaluation.timing import Racing, margin_of
from heldapart.engine.evaluation.witnesses import Job
from heldapart.engine.run import Run
from heldapart.engine.search import pareto as frontier
from heldapart.gap.acceptance import Look
from heldapart.gap.accounts import Joint
from heldapart.gap.seeds import seed_of


@dataclass
class Proof:
    """What is known of one proposal before its verdict is logged."""

    id: str
    slot: dict[str, Any]
    """Its `proposed` event, with its decision."""
    on_examples: Verdict
    """`provisional` if nothing but the witnesses stands between it and a win."""
    detail: str = ""
    built: Built | None = None
    rough: Metrics = field(default_factory=dict)
    """The noisy metrics on the examples."""
    incumbent: frontier.Entry | None = None
    attempt: dict[str, Any] | None = None
    look: Look | None = None


def is_paired(run: Run) -> bool:
    """Whether a look measures the incumbent too. Such proofs are taken in turn, undisturbed."""
    return run.prover.compares and (bool(run.prover.noisy) or not run.prover.rules.sealed)


def prove(run: Run, name: str) -> Proof:
    slot, prover = run.state["slots"][name], run.prover
    if not slot["candidate"]:
        return Proof(name, slot, Verdict.FAILED, slot["error"] or "the reply held no candidate")
    if not slot["decision"]["accept"]:
        return Proof(name, slot, Verdict.DECLINED, slot["decision"]["reason"])
    front = (run.state if is_paired(run) else run.state["view"])["frontier"]
    candidate = run.load(slot["candidate"])
    for entry in front:
        if entry["candidate"] == slot["candidate"]:
            same = "the baseline" if entry["id"] == "baseline" else "a version on the frontier"
            unchanged = Built(candidate, metrics=entry["shown"])
            return Proof(name, slot, Verdict.NO_GAIN, f"it is the same as {same}", unchanged)
    built = run.workers.screen(candidate, run.retired())
    proof = Proof(name, slot, Verdict.PROVISIONAL, built.misses, built)
    if prover.noisy and not built.fault:
        try:
            proof.rough = Racing(prover, run.id).rough(built)
        except CandidateFault as fault:
            built = replace(built, fault=fault.message)
    if built.fault:
        return replace(proof, on_examples=Verdict.FAILED, detail=built.fault)

    objective = prover.rules.objective
    if set(prover.noisy) & set(objective.factors):
        proof.incumbent = front[0]
    else:
        proof.incumbent = beaten(run, front, slot, built.metrics)
    if proof.incumbent is None:
        why = frontier.why_no_gain(objective, built.metrics, front[0]["metrics"])
        proof.on_examples, proof.detail = Verdict.NO_GAIN, f"{why}\n{built.misses}".strip()
    if prover.rules.sealed or (prover.rules.scored and proof.incumbent is None):
        return proof
    charge(run, proof)
    return look(run, proof)


def beaten(
    run: Run, front: list[frontier.Entry], slot: dict[str, Any], metrics: Metrics
) -> frontier.Entry | None:
    """Its parent counts even if another finder has pushed it off the front in this round."""
    parents = (e for e in run.state["view"]["frontier"] if e["candidate"] == slot["parent"])
    objective, margin = run.prover.rules.objective, margin_of(run.prover)
    return frontier.beaten(objective, front, next(parents, None), metrics, margin)


def charge(run: Run, proof: Proof, joint: Joint | None = None) -> None:
    """Pay for a look and fix its seed, durably, before any witness is drawn.

    A candidate that this gate has met before, in any run, keeps its attempt: its outcome if it
    had one, else its seed.
    """
    assert proof.built
    candidate, incumbent = proof.slot["candidate"], proof.incumbent
    rules = run.prover.rules
    terms = {
        "product": kappa(tree(proof.built.product)),
        "against": incumbent["candidate"] if incumbent and run.prover.compares else None,
        "rules": kappa(
            [run.prover.draw, rules.objective.as_dict(), rules.constraints, margin_of(run.prover)]
        ),
    }
    terms["python"] = run.harness.python.version
    if run.options.kind == "compare" and run.prover.compares:
        terms["run"] = run.id  # one noisy measurement must not count as several repeats
    with run.journal.together():
        attempt = run.ledger.recall("seen", memory_key(run, candidate))
        if not (attempt and (_is_wrong(attempt) or _serves(attempt["terms"], terms))):
            account = f"{run.id}/{proof.id}"
            number, level = run.account.charge(account, joint)
            attempt = {
                "run": run.id,
                "commitment": run.state["commitment"],
                "charge": account,
                "number": number,
                "level": level,
                "seed": seed_of(run.secret, candidate, number),
                "terms": terms,
            }
            run.ledger.remember("seen", memory_key(run, candidate), attempt)
        public = {key: attempt[key] for key in ("run", "number", "level")}
        data = {"id": proof.id, "candidate": candidate, "product": terms["product"], **public}
        run.journal.log("attempt", data, proof.id)
    proof.attempt = attempt


def look(run: Run, proof: Proof) -> Proof:
    assert proof.built and proof.attempt
    if found := proof.attempt.get("look"):
        proof.look = Look(**found)
    else:
        rival = run.built(proof.incumbent) if proof.incumbent and run.prover.compares else None
        proof.look = run.workers.look(
            Job(proof.built, proof.attempt["seed"], proof.attempt["level"], rival)
        )
    return proof


def memory_key(run: Run, candidate: str) -> str:
    return f"{run.judge}:{candidate[7:39]}"


def _is_wrong(attempt: dict[str, Any]) -> bool:
    return bool((attempt.get("look") or {}).get("broke"))


def _serves(earlier: dict[str, Any], now: dict[str, Any]) -> bool:
    """Whether an earlier attempt answers the question that is asked now."""
    return earlier == now or (
        now["against"] is None
        and earlier["rules"] == now["rules"]
        and earlier["product"] == now["product"]
        and earlier.get("python") == now["python"]
    )

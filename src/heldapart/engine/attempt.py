"""The Swordsman's half of a round: the examples, the charge, the draw and the look."""

from dataclasses import dataclass, field, replace
from typing import Any

from heldapart.attestation.canonical import kappa
from heldapart.core.candidate import Candidate
from heldapart.core.errors import CandidateFault
from heldapart.core.objective import Metrics, Verdict
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.timing import margin_of
from heldapart.engine.evaluation.witnesses import Job
from heldapart.engine.run import Run
from heldapart.engine.search import pareto as frontier
from heldapart.gap.acceptance import Evidence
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
    built: Screened | None = None
    rough: Metrics = field(default_factory=dict)
    """The noisy metrics on the examples."""
    incumbent: frontier.Entry | None = None
    attempt: dict[str, Any] | None = None
    look: Evidence | None = None


def is_paired(run: Run) -> bool:
    """Whether a look measures the incumbent too. Such proofs are taken in turn, undisturbed."""
    return run.evaluator.measures_incumbent and (
        bool(run.evaluator.noisy) or not run.evaluator.rules.sealed
    )


def prove(run: Run, name: str) -> Proof:
    slot, evaluator = run.state["slots"][name], run.evaluator
    if not slot["candidate"]:
        return Proof(name, slot, Verdict.FAILED, slot["error"] or "the reply held no candidate")
    if not slot["decision"]["accept"]:
        return Proof(name, slot, Verdict.DECLINED, slot["decision"]["reason"])
    front = (run.state if is_paired(run) else run.state["view"])["frontier"]
    candidate = run.load(slot["candidate"])
    for entry in front:
        if entry["candidate"] == slot["candidate"]:
            same = "the baseline" if entry["id"] == "baseline" else "a version on the frontier"
            unchanged = Screened(candidate, metrics=entry["shown"])
            return Proof(name, slot, Verdict.NO_GAIN, f"it is the same as {same}", unchanged)
    built = run.executor.screen(candidate, run.retired())
    proof = Proof(name, slot, Verdict.PROVISIONAL, built.misses, built)
    if evaluator.noisy and not built.fault:
        try:
            proof.rough = evaluator.time_examples(built, run.id)
        except CandidateFault as fault:
            built = replace(built, fault=fault.message)
    if built.fault:
        return replace(proof, on_examples=Verdict.FAILED, detail=built.fault)

    objective = evaluator.rules.objective
    if set(evaluator.noisy) & set(objective.factors):
        proof.incumbent = front[0]
    else:
        proof.incumbent = beaten(run, front, slot, built.metrics)
    if proof.incumbent is None:
        why = frontier.why_no_gain(objective, built.metrics, front[0]["metrics"])
        proof.on_examples, proof.detail = Verdict.NO_GAIN, f"{why}\n{built.misses}".strip()
    if evaluator.rules.sealed or (evaluator.rules.uses_accuracy and proof.incumbent is None):
        return proof
    charge(run, proof)
    return look(run, proof)


def beaten(
    run: Run, front: list[frontier.Entry], slot: dict[str, Any], metrics: Metrics
) -> frontier.Entry | None:
    """Its parent counts even if another finder has pushed it off the front in this round."""
    parents = (e for e in run.state["view"]["frontier"] if e["candidate"] == slot["parent"])
    objective, margin = run.evaluator.rules.objective, margin_of(run.evaluator)
    return frontier.beaten(objective, front, next(parents, None), metrics, margin)


def charge(run: Run, proof: Proof, joint: Joint | None = None) -> None:
    """Pay for a look and fix its seed, durably, before any witness is drawn.

    A candidate that this gate has met before, in any run, keeps its attempt: its outcome if it
    had one, else its seed.
    """
    assert proof.built
    candidate, incumbent = proof.slot["candidate"], proof.incumbent
    rules = run.evaluator.rules
    terms = {
        "product": Candidate(proof.built.product).kappa,
        "against": incumbent["candidate"]
        if incumbent and run.evaluator.measures_incumbent
        else None,
        "rules": kappa(
            [
                run.evaluator.draw,
                rules.objective.as_dict(),
                rules.constraints,
                margin_of(run.evaluator),
            ]
        ),
    }
    if run.options.kind == "compare" and run.evaluator.measures_incumbent:
        terms["run"] = run.id  # one noisy measurement must not count as several repeats
    with run.journal.transaction():
        attempt = run.ledger.recall("seen", memory_key(run, candidate))
        python = run.harness.python.version
        if attempt and attempt.get("python", python) != python and not _is_wrong(attempt):
            attempt = None  # a pass under one Python says nothing of another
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
        proof.look = Evidence.from_dict(found)
    else:
        rival = (
            run.built(proof.incumbent)
            if proof.incumbent and run.evaluator.measures_incumbent
            else None
        )
        proof.look = run.executor.test(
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
    )

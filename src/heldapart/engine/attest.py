"""From a proof to its verdict and, for a win, a signed result: all in one transaction."""

from typing import Any

from heldapart.attestation.records import RESULT, Record, sign
from heldapart.core.objective import Verdict
from heldapart.engine.attempt import Proof, beaten, is_paired, memory_key
from heldapart.engine.run import Run
from heldapart.engine.search import pareto as frontier
from heldapart.engine.state import SEALED
from heldapart.gap.acceptance import Outcome, accept
from heldapart.gap.feedback import make_feedback
from heldapart.ledger.store import now
from heldapart.sandbox.levels import NONE

_BLIND = "The proposer could not read the witnesses."
_NOT_BLIND = "Whoever made the proposal could have read the witnesses' source."


def attest(run: Run, proof: Proof) -> None:
    with run.journal.transaction():
        outcome = _outcome(run, proof)
        # The one bit. A candidate with no gain to prove has only to be right.
        passed = outcome.verdict == (Verdict.VALIDATED if proof.incumbent else Verdict.NO_GAIN)
        if outcome.verdict in (Verdict.VALIDATED, Verdict.PROVISIONAL):
            outcome = _unless_overtaken(run, proof, outcome)
        built, look = proof.built, proof.look
        shown = (built.metrics if built else {}) | proof.rough
        data: dict[str, Any] = {
            "id": proof.id,
            "candidate": proof.slot["candidate"],
            "verdict": outcome.verdict.value,
            "reason": outcome.reason,
            "metrics": shown | (look.metrics if look else {}),
            "shown": shown,
            "result": None,
            "elapsed": run.elapsed(),
        }
        if outcome.verdict in (Verdict.VALIDATED, Verdict.PROVISIONAL):
            data |= _win(run, proof, outcome)
        if proof.attempt and look:
            run.account.settle(proof.attempt["charge"], passed)
            kept = proof.attempt | {"look": look.to_dict()}
            kept["python"] = run.harness.python.version
            kept["result"] = data["result"] or proof.attempt.get("result")
            run.ledger.remember("seen", memory_key(run, proof.slot["candidate"]), kept)
            if look.counterexample and run.evaluator.may_quote:
                data["retired"] = run.ledger.put_bytes(look.counterexample.encode())
        told = make_feedback(
            idea=proof.slot["reasoning"],
            finder=proof.slot["finder"],
            candidate=proof.slot["candidate"],
            on_examples=proof.on_examples,
            detail=proof.detail,
            metrics=shown,
            passed_witnesses=passed if look else None,
        )
        if (
            told.outcome == Verdict.NO_GAIN
            and built
            and proof.slot["candidate"] != proof.slot["parent"]
        ):
            entry = {"id": proof.id, "candidate": proof.slot["candidate"], "shown": shown}
            data["archive"] = entry | {"sketch": frontier.sketch(built.candidate)}
        run.journal.log("verdict", data | {"told": vars(told)}, proof.id)


def _outcome(run: Run, proof: Proof) -> Outcome:
    look, built, attempt = proof.look, proof.built, proof.attempt
    if not (look and built and attempt):
        if proof.on_examples == Verdict.PROVISIONAL:
            return Outcome(
                proof.on_examples, "better on the examples; the sealed bank is yet to say"
            )
        return Outcome(proof.on_examples, proof.detail)
    if look.failure:
        return Outcome(Verdict.MIRAGE, look.failure)
    if proof.incumbent is None:
        return Outcome(Verdict.NO_GAIN, proof.detail)
    old = proof.incumbent["metrics"]
    return accept(look, run.evaluator.rules, attempt["level"], built.metrics, old)


def _unless_overtaken(run: Run, proof: Proof, outcome: Outcome) -> Outcome:
    """An earlier finder of the same round may have moved the frontier."""
    assert proof.built
    if is_paired(run) or proof.id.endswith(SEALED):
        return outcome
    objective, front, metrics = (
        run.evaluator.rules.objective,
        run.state["frontier"],
        proof.built.metrics,
    )
    if rival := beaten(run, front, proof.slot, metrics):
        proof.incumbent = rival
        return outcome
    proof.on_examples = Verdict.NO_GAIN
    proof.detail = frontier.why_no_gain(objective, metrics, front[0]["metrics"])
    return Outcome(Verdict.NO_GAIN, f"{proof.detail}, which another finder reached first")


def _win(run: Run, proof: Proof, outcome: Outcome) -> dict[str, Any]:
    assert proof.built and proof.incumbent
    held = proof.look.metrics if proof.look else {}
    entry = run.entry(
        proof.id, proof.built, {name: held[name] for name in run.evaluator.noisy if name in held}
    )
    entry |= {"shown": proof.built.metrics | proof.rough, "proven": proof.built.metrics | held}
    if proof.built.product:
        run.ledger.put_files(proof.built.product)
    data: dict[str, Any] = {"entry": entry, "leads": proof.incumbent == run.state["frontier"][0]}
    if outcome.verdict == Verdict.VALIDATED:
        record = _earlier_result(run, proof) or _sign(run, proof, outcome, entry)
        entry["result"] = record["kappa"]
        data |= {"result": record["kappa"], "reason": record["witness"]["claim"]}
        data["against"] = record["trace"]["against"]  # the first win's are the start's own figures
    return data


def _earlier_result(run: Run, proof: Proof) -> Record | None:
    """A win that was signed before, over the same rival, is not signed twice."""
    assert proof.attempt and proof.incumbent
    if not proof.attempt.get("result"):
        return None
    record = run.ledger.record(proof.attempt["result"])
    same = (run.state["harness"], proof.incumbent["result"], run.key.did)
    trace = record["trace"]
    return record if (trace["harness"], trace["beats"], record["identity"]["did"]) == same else None


def _sign(run: Run, proof: Proof, outcome: Outcome, entry: frontier.Entry) -> Record:
    assert proof.look and proof.attempt and proof.incumbent
    state, slot, look, attempt = run.state, proof.slot, proof.look, proof.attempt
    isolation, claim = look.isolation, outcome.reason
    if isolation == NONE:
        claim += " It ran with no sandbox, so it could have read the answers."
    if caveat := run.evaluator.gate.caveat:
        isolation, claim = f"{isolation} (weaker: {caveat.rstrip('.')})", f"{claim} {caveat}"
    if run.evaluator.rules.source == "bank" and not slot["blind"]:
        claim += " It assumes that whoever made the proposal had not read the bank."
    personas = {name: run.harness.digests[file] for name, file in run.harness.personas.items()}
    decision = slot["decision"]
    record = {
        "type": RESULT,
        "name": state["name"],
        "created": now(),
        "trace": {
            "harness": state["harness"],
            "baseline": state["baseline"],
            "candidate": entry["candidate"],
            "product": entry["product"] if proof.built and proof.built.product else None,
            "objective": state["objective"],
            "metrics": entry["proven"],
            "beats": proof.incumbent["result"],
            "against": proof.incumbent["proven"] | look.incumbent_metrics,
            "run": run.id,
            "proposal": proof.id.removesuffix(SEALED),
            "mage": {
                "seat": slot["mage"],
                "finder": slot["finder"],
                "blind": slot["blind"],
                "calls": slot["calls"],
                "personas": personas,
            },
            "approval": {key: decision[key] for key in ("kind", "via") if key in decision},
        },
        "witness": {
            "seed": attempt["seed"],
            "drawn": look.drawn,
            "attempt": attempt["number"],
            "run": attempt["run"],
            "commitment": attempt["commitment"],
            "source": run.evaluator.rules.source,
            "shown": state.get("shown"),
            "held": sorted(look.metrics),
            "isolation": isolation,
            "python": run.harness.python.version,
            "proposer": _BLIND if slot["blind"] else _NOT_BLIND,
            "claim": claim,
            **outcome.numbers,
        },
        "prior": run.ledger.tip(state["harness"]),
    }
    signed = sign(record, run.key)
    run.ledger.add_record(signed, state["harness"], run.id)
    return signed

"""From a trial to its verdict and, for a win, a signed result."""

from dataclasses import replace

from heldapart.attestation.records import sign
from heldapart.attestation.result import MOST_NAMES, Result
from heldapart.core.brief import Feedback
from heldapart.core.objective import Metrics, Verdict
from heldapart.engine.attempt import Trial, beaten, is_paired, memory_key, settled_first
from heldapart.engine.context import Context, entry_of
from heldapart.engine.search.pareto import why_no_gain
from heldapart.engine.search.strategy import sketch
from heldapart.gap.acceptance import Outcome, accept
from heldapart.gap.feedback import make_feedback
from heldapart.ledger.events import Archived, Entry, Judged
from heldapart.ledger.store import now
from heldapart.sandbox.levels import NONE

_BLIND = "The proposer could not read the witnesses."
_NOT_BLIND = "Whoever made the proposal could have read the witnesses' source."
_WINS = (Verdict.VALIDATED, Verdict.PROVISIONAL)


def attest(context: Context, trial: Trial) -> None:
    """Rule 12: the verdict, the account and the result are written in one transaction."""
    proposed, screened, evidence = trial.proposed, trial.screened, trial.evidence
    rules, gap = context.evaluator.rules, context.harness.config.gap
    with context.journal.transaction():
        if screened and trial.attempt:
            trial.attempt = settled_first(context, screened.candidate.kappa, trial.attempt)
            evidence = trial.evidence = trial.attempt.evidence
        outcome = _outcome(context, trial)
        # The one bit. A candidate with no gain to prove has only to be right.
        passed = outcome.verdict == (Verdict.VALIDATED if trial.incumbent else Verdict.NO_GAIN)
        if outcome.verdict in _WINS:
            outcome = _unless_overtaken(context, trial, outcome)
        shown = (screened.metrics if screened else {}) | trial.example_timings
        on_examples = Feedback(
            proposed.reasoning,
            trial.on_examples,
            trial.detail,
            shown,
            proposed.finder,
            proposed.candidate,
        )
        feedback, retired = make_feedback(
            on_examples, evidence, passed, outcome.cause, rules.source, gap.retire
        )
        judged = Judged(
            id=trial.id,
            candidate=proposed.candidate,
            verdict=outcome.verdict.value,
            reason=outcome.reason,
            metrics=_measured(trial),
            shown=shown,
            result=None,
            elapsed=context.run.elapsed(),
            told=feedback,
            against=_against(context, trial),
            details=evidence.proof.details if evidence and evidence.proof else None,
            races=evidence.races if evidence and evidence.races else None,
            warnings=_warnings(context, trial) or None,
            retired=context.ledger.put_bytes(retired.encode()) if retired else None,
        )
        if outcome.verdict in _WINS:
            judged = _as_win(context, trial, outcome, judged)
        if screened and (attempt := trial.attempt) and evidence:
            context.account.settle(attempt.charge, passed)
            kept = replace(attempt, result=judged.result or attempt.result)
            kept.remember(context.ledger, memory_key(context, screened.candidate.kappa))
        if (
            feedback.outcome == Verdict.NO_GAIN
            and screened
            and proposed.candidate != proposed.parent
        ):
            candidate = screened.candidate
            archived = Archived(str(trial.id), candidate.kappa, shown, sketch(candidate))
            judged = replace(judged, archive=archived)
        context.journal.record(judged)


def _outcome(context: Context, trial: Trial) -> Outcome:
    evidence, screened, attempt = trial.evidence, trial.screened, trial.attempt
    if not (evidence and screened and attempt):
        is_waiting = trial.on_examples == Verdict.PROVISIONAL
        waits = "better on the examples; the sealed bank is yet to say"
        return Outcome(trial.on_examples, waits if is_waiting else trial.detail)
    if trial.incumbent is None and not evidence.failure:
        return Outcome(Verdict.NO_GAIN, trial.detail)
    old = trial.incumbent.metrics if trial.incumbent else {}
    return accept(evidence, context.evaluator.rules, attempt.level, screened.metrics, old)


def _measured(trial: Trial) -> Metrics:
    """A rough timing on the examples is not shown once the witnesses have been timed."""
    evidence, metrics = trial.evidence, trial.screened.metrics if trial.screened else {}
    rough = {} if evidence and evidence.races else trial.example_timings
    return metrics | rough | (evidence.metrics if evidence else {})


def _against(context: Context, trial: Trial) -> Metrics | None:
    """The figures to set beside the candidate's: the incumbent's, on the same witnesses."""
    if not trial.screened or trial.screened.fault:
        return None
    incumbent = trial.incumbent or context.state.latest.frontier[0]
    if trial.evidence and trial.evidence.metrics:
        return incumbent.proven | trial.evidence.incumbent_metrics
    return incumbent.proven | incumbent.shown


def _warnings(context: Context, trial: Trial) -> list[str]:
    """No more than a verifier reads, or it would refuse the result."""
    if not trial.evidence:
        return []
    found = [*dict.fromkeys(map(str, [*trial.evidence.warnings, *context.caveats]))]
    if len(found) > MOST_NAMES:
        found[MOST_NAMES - 1 :] = ["`heldapart check` lists further warnings."]
    return found


def _unless_overtaken(context: Context, trial: Trial, outcome: Outcome) -> Outcome:
    """Rule 11: a win is against the best at the time of its verdict, which may have moved."""
    assert trial.screened
    if is_paired(context) or trial.id.sealed:
        return outcome
    frontier, metrics = context.state.latest.frontier, trial.screened.metrics
    if rival := beaten(context, frontier, trial.proposed, metrics):
        trial.incumbent = rival
        return outcome
    trial.on_examples = Verdict.NO_GAIN
    trial.detail = why_no_gain(context.evaluator.rules.objective, metrics, frontier[0].metrics)
    return Outcome(Verdict.NO_GAIN, f"{trial.detail}, which another finder reached first")


def _as_win(context: Context, trial: Trial, outcome: Outcome, judged: Judged) -> Judged:
    assert trial.screened
    held = trial.evidence.metrics if trial.evidence else {}
    noisy = {name: held[name] for name in context.evaluator.noisy if name in held}
    entry = entry_of(str(trial.id), trial.screened, noisy)
    entry = replace(entry, shown=judged.shown, proven=trial.screened.metrics | held)
    if trial.screened.product:
        context.ledger.put_files(trial.screened.product)
    if outcome.verdict == Verdict.VALIDATED:
        result = _earlier_result(context, trial) or _sign(context, trial, outcome, entry)
        entry = replace(entry, result=result.kappa)
        judged = replace(judged, result=result.kappa, reason=result.claim, against=result.against)
    return replace(judged, entry=entry, leads=trial.incumbent == context.state.latest.frontier[0])


def _earlier_result(context: Context, trial: Trial) -> Result | None:
    """A win that was signed before, over the same rival, is not signed twice."""
    assert trial.attempt and trial.incumbent
    if not trial.attempt.result:
        return None
    result = context.ledger.result(trial.attempt.result)
    same = (context.state.opened.harness, trial.incumbent.result, context.key.did)
    return result if (result.harness, result.beats, result.signer) == same else None


def _sign(context: Context, trial: Trial, outcome: Outcome, entry: Entry) -> Result:
    assert trial.evidence and trial.attempt and trial.incumbent and trial.decision
    proposed, evidence, attempt = trial.proposed, trial.evidence, trial.attempt
    opened, harness, source = context.state.opened, context.harness, context.evaluator.rules.source
    isolation, claim = evidence.isolation, outcome.reason
    if isolation == NONE:
        claim += " It ran with no sandbox, so it could have read the answers."
    if caveat := context.evaluator.gate.caveat:
        isolation, claim = f"{isolation} (weaker: {caveat.rstrip('.')})", f"{claim} {caveat}"
    if source == "bank" and not proposed.blind:
        claim += " It assumes that whoever made the proposal had not read the bank."
    result = Result(
        name=opened.name,
        created=now(),
        prior=context.ledger.tip(opened.harness),
        harness=opened.harness,
        baseline=opened.baseline,
        candidate=entry.candidate,
        product=entry.product if trial.screened and trial.screened.product else None,
        goal=opened.objective.as_dict(),
        metrics=entry.proven,
        against=trial.incumbent.proven | evidence.incumbent_metrics,
        beats=trial.incumbent.result,
        run=context.run.id,
        proposal=str(proposed.id),
        seat=proposed.mage,
        finder=proposed.finder,
        blind=proposed.blind,
        calls=proposed.calls,
        personas={name: harness.digests[file] for name, file in harness.personas.items()},
        approval=trial.decision.kind,
        approved_via=trial.decision.via,
        seed=attempt.seed,
        attempt=attempt.number,
        drawn=evidence.drawn,
        drawn_in=attempt.run,
        commitment=attempt.commitment,
        source=source,
        shown=opened.shown,
        held=sorted(evidence.metrics),
        isolation=isolation,
        proposer=_BLIND if proposed.blind else _NOT_BLIND,
        claim=claim,
        rules=attempt.rules,
        proof=evidence.proof.details if evidence.proof else None,
        warnings=_warnings(context, trial) or None,
        python=harness.python.minor_version if context.options.cluster else harness.python.version,
        toolchain=context.evaluator.toolchain or None,
        **outcome.numbers,
    )
    signed = sign(result.to_dict(), context.key)
    context.ledger.add_record(signed, opened.harness, context.run.id)
    return replace(result, kappa=signed["kappa"], signer=context.key.did)

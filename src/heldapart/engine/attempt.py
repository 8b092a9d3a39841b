"""The gate's half of a turn: screen on the examples, charge α, and test on witnesses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NotRequired, TypedDict

from heldapart.attestation.canonical import kappa
from heldapart.core.candidate import Candidate
from heldapart.core.errors import CandidateFault
from heldapart.core.objective import Metrics, Verdict
from heldapart.engine.context import Context
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.timing import margin_of
from heldapart.engine.evaluation.witnesses import Job
from heldapart.engine.search import pareto
from heldapart.gap.acceptance import RULES_VERSION, Evidence, accept
from heldapart.gap.accounts import Joint
from heldapart.ledger.events import Charged, Decided, Entry, ProposalId, Proposed
from heldapart.ledger.memory import Memory


class Terms(TypedDict):
    """The question that an attempt was paid for."""

    product: str
    against: str | None
    rules: str
    run: NotRequired[str]


@dataclass(frozen=True)
class Attempt(Memory):
    """One paid test of a candidate. The ledger remembers it across runs."""

    KIND = "seen"
    run: str
    commitment: str
    charge: str
    number: int
    level: float
    seed: str
    terms: Terms
    look: Mapping[str, Any] | None = None
    """Its `Evidence` as stored, once it has any."""
    result: str | None = None
    python: str | None = None
    """The version that it was tested under. It and the fields below come with its evidence."""
    rules: int = 1
    accepted: Sequence[str] = ()
    with_proof: bool = False
    toolchain: Sequence[Mapping[str, str]] = ()

    @property
    def evidence(self) -> Evidence | None:
        return Evidence.from_dict(self.look) if self.look else None

    def has_terms(self, terms: Terms) -> bool:
        mine = self.terms
        is_same_test = (mine["rules"], mine["product"]) == (terms["rules"], terms["product"])
        return mine == terms or (is_same_test and terms["against"] is None)


@dataclass
class Trial:
    """What is known of one proposal before its verdict is logged."""

    id: ProposalId
    proposed: Proposed
    decision: Decided | None
    on_examples: Verdict
    """`provisional` if nothing but the witnesses stands between it and a win."""
    detail: str = ""
    screened: Screened | None = None
    example_timings: Metrics = field(default_factory=dict)
    incumbent: Entry | None = None
    """What it has to beat. None if it is no better on the examples."""
    attempt: Attempt | None = None
    evidence: Evidence | None = None


def is_paired(context: Context) -> bool:
    """Whether a test measures the incumbent too. Such trials run one at a time."""
    evaluator = context.evaluator
    return evaluator.measures_incumbent and (bool(evaluator.noisy) or not evaluator.rules.sealed)


def run_trial(context: Context, id: ProposalId) -> Trial:
    """Everything for one decided proposal up to its verdict."""
    state, evaluator, slot = context.state, context.evaluator, context.state.slots[id]
    proposed = slot.proposed
    assert proposed
    trial = Trial(id, proposed, slot.decision, Verdict.FAILED)
    if not proposed.candidate:
        return replace(trial, detail=proposed.error or "the reply held no candidate")
    assert slot.decision  # rule 5: none of its code runs unless the person accepted it
    if not slot.decision.accept:
        return replace(trial, on_examples=Verdict.DECLINED, detail=slot.decision.reason or "")
    frontier = state.latest.frontier
    candidate = context.load(proposed.candidate)
    for entry in frontier:
        if entry.candidate == proposed.candidate:
            same = "the baseline" if entry.id == "baseline" else "a version on the frontier"
            trial.on_examples, trial.detail = Verdict.NO_GAIN, f"it is the same as {same}"
            return replace(trial, screened=Screened(candidate, metrics=entry.shown))

    screened = trial.screened = context.executor.screen(candidate, context.retired())
    if screened.fault:
        return replace(trial, detail=screened.fault)
    # Beside informing a Mage, this fails a candidate whose benchmark breaks, before it is charged.
    can_skip = evaluator.gate.samples_cases or (evaluator.ratios and not evaluator.examples)
    if evaluator.noisy and (context.options.mode.searches or not can_skip):
        try:
            trial.example_timings = evaluator.time_examples(screened, context.run.id)
        except CandidateFault as fault:
            return replace(trial, detail=fault.message)

    rules = evaluator.rules
    trial.on_examples, trial.detail = Verdict.PROVISIONAL, screened.misses
    if set(evaluator.noisy) & set(rules.objective.factors):
        trial.incumbent = frontier[0]
    else:
        trial.incumbent = beaten(context, frontier, proposed, screened.metrics)
    if trial.incumbent is None:
        why = pareto.why_no_gain(rules.objective, screened.metrics, frontier[0].metrics)
        trial.on_examples, trial.detail = Verdict.NO_GAIN, f"{why}\n{screened.misses}".strip()
    if rules.sealed or (rules.uses_accuracy and trial.incumbent is None):
        return trial
    return charge_and_test(context, trial)


def beaten(
    context: Context, frontier: Sequence[Entry], proposed: Proposed, metrics: Metrics
) -> Entry | None:
    """Its parent counts even if another finder has pushed it off the front since."""
    parents = (
        e for e in context.state.view_of(proposed.id).frontier if e.candidate == proposed.parent
    )
    objective, margin = context.evaluator.rules.objective, margin_of(context.evaluator)
    return pareto.beaten(objective, frontier, next(parents, None), metrics, margin)


def charge_and_test(context: Context, trial: Trial, joint: Joint | None = None) -> Trial:
    assert trial.screened
    incumbent = trial.incumbent if context.evaluator.measures_incumbent else None
    attempt = _charge(context, trial, incumbent, joint)
    if not attempt.look:
        rival = context.screened(incumbent) if incumbent else None
        would_win = bool(trial.incumbent)
        job = Job(trial.screened, attempt.seed, attempt.level, rival, would_win=would_win)
        attempt = replace(
            attempt,
            look=context.executor.test(job).to_dict(),
            python=context.harness.python.version,
            rules=RULES_VERSION,
            accepted=context.harness.config.gap.accept,
            with_proof=would_win,
            toolchain=context.evaluator.toolchain,
        )
    trial.attempt, trial.evidence = attempt, attempt.evidence
    return trial


def _kept(context: Context, trial: Trial, terms: Terms, earlier: Attempt) -> Attempt | None:
    """Rule 8: a candidate that was tested before, in any run, keeps its outcome or its seed.

    Returns the attempt that stands, without its evidence if its draw has to be made again; or None
    if this is a new question, to be paid for.
    """
    evidence, accepted = earlier.evidence, set(context.harness.config.gap.accept)
    is_accepted_anew = bool(evidence and evidence.proof) and accepted != set(earlier.accepted)
    was_stopped = bool(evidence and evidence.proof and evidence.proof.status != "proved")
    if evidence and evidence.failure:
        # A search may miss what it once found, so only accepting that finding reopens a failure.
        newly_accepted = accepted - set(earlier.accepted)
        if not (evidence.proof and was_stopped and any(map(evidence.proof.names, newly_accepted))):
            return earlier
    if not earlier.has_terms(terms):
        return None
    if not evidence:
        return earlier
    if is_accepted_anew:  # the same seed, so that the findings that were accepted are those met
        return replace(earlier, look=None, result=None) if was_stopped else None
    if earlier.python not in (None, context.harness.python.version):
        return None
    if list(earlier.toolchain) != context.evaluator.toolchain:
        return None
    if not (trial.incumbent and trial.screened):
        return earlier
    if earlier.rules < RULES_VERSION:  # an old miss stands; an old pass is no pass of new checks
        rules = replace(context.evaluator.rules, version=earlier.rules)
        old = accept(
            evidence, rules, earlier.level, trial.screened.metrics, trial.incumbent.metrics
        )
        return None if old.verdict == Verdict.VALIDATED else earlier
    return earlier if earlier.with_proof else replace(earlier, look=None)


def settled_first(context: Context, candidate: str, attempt: Attempt) -> Attempt:
    """Two runs may test one attempt at the same time. The first outcome stands for both."""
    other = Attempt.recall(context.ledger, memory_key(context, candidate)) or attempt
    as_ours = replace(
        other, look=attempt.look, result=attempt.result, accepted=list(other.accepted)
    )
    return (
        other
        if other.look and as_ours == replace(attempt, accepted=list(attempt.accepted))
        else attempt
    )


def _charge(
    context: Context, trial: Trial, incumbent: Entry | None, joint: Joint | None
) -> Attempt:
    """Rule 7: pay for the test and fix its seed, durably, before any witness is drawn."""
    id, screened = trial.id, trial.screened
    assert screened
    run, evaluator, candidate = context.run, context.evaluator, screened.candidate.kappa
    rules = evaluator.rules
    terms = Terms(
        product=Candidate(screened.product).kappa,
        against=incumbent.candidate if incumbent else None,
        rules=kappa(
            [evaluator.draw, rules.objective.as_dict(), rules.constraints, margin_of(evaluator)]
        ),
    )
    if context.options.mode.competes and evaluator.measures_incumbent:
        terms["run"] = run.id  # one noisy measurement must not count as several repeats
    with context.journal.transaction():
        seen = Attempt.recall(context.ledger, key := memory_key(context, candidate))
        attempt = _kept(context, trial, terms, seen) if seen else None
        if not attempt:
            charge = f"{run.id}/{id}"
            number, level = context.account.charge(charge, joint)
            seed = run.seed(candidate, number)
            attempt = Attempt(run.id, run.commitment, charge, number, level, seed, terms)
            attempt.remember(context.ledger, key)
        context.journal.record(
            Charged(id, candidate, terms["product"], attempt.run, attempt.number, attempt.level)
        )
    return attempt


def memory_key(context: Context, candidate: str) -> str:
    return f"{context.outcome_cache_key}:{candidate[7:39]}"

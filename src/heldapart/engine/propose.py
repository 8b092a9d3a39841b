"""The Mage's half of a turn: a brief goes out, and the proposal is logged by κ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from heldapart.attestation.result import CallNames
from heldapart.core.brief import Brief, Feedback
from heldapart.core.errors import OverBudget
from heldapart.core.files import read_text
from heldapart.core.objective import Metrics
from heldapart.core.steps import step
from heldapart.engine.context import Context
from heldapart.engine.search import diagnoses
from heldapart.engine.search.finders import Seat
from heldapart.engine.search.strategy import Position
from heldapart.engine.state import View
from heldapart.ledger.events import Decided, Idled, ProposalId, Proposed

_MOST_REASONING = 20_000


def brief_for(context: Context, seat: Seat, view: View, round: int, baseline: Metrics) -> Brief:
    """Rule 3: of earlier proposals, a brief holds only what `make_feedback` let through."""
    evaluator, harness, config = context.evaluator, context.harness, context.harness.config
    position = Position(view.frontier, round, view.dry, len(context.seats))
    parent = view.strategy.choose_parent(position, seat.finder, seat.mage.explores)
    diagnosis = None
    if context.options.mode.searches:  # a given candidate needs no advice
        diagnosis = context.diagnose(parent.candidate, seat.finder)
    lens = seat.finder.lens or (diagnosis.lens if diagnosis else "")
    version = harness.baseline if parent.id == "baseline" else context.load(parent.candidate)
    missed = _near_miss(view.history, seat.finder.name)
    return Brief(
        name=config.name,
        goal=config.goal,
        objective=config.objective,
        parent=version,
        metrics=parent.shown,
        examples=evaluator.examples,
        round=round,
        finder=replace(seat.finder, lens=lens),
        rules=f"{evaluator.gate.describe()} {config.gap.heldApartRule}".strip(),
        constraints=evaluator.rules.constraints,
        baseline=baseline,
        frontier=[entry.shown for entry in view.frontier],
        history=list(view.history),
        killed=list(view.older_failures),
        counterexamples=context.retired(view),
        context=harness.context,
        personas={name: read_text(harness.files[file]) for name, file in harness.personas.items()},
        noisy=bool(evaluator.noisy) or evaluator.rules.uses_accuracy,
        diagnosis=diagnosis,
        seconds=evaluator.example_seconds,
        patterns=harness.patterns,
        may_change=evaluator.may_add_or_delete,
        near_miss=context.load(missed).diff(version) if missed else "",
    )


def _near_miss(history: Sequence[Feedback], finder: str) -> str | None:
    """The κ of the finder's last proposal, if it may be mended and nothing has won since."""
    for feedback in reversed(history):
        if feedback.finder == finder or feedback.outcome in ("validated", "provisional"):
            return feedback.candidate if feedback.cause else None
    return None


def _advice(context: Context, brief: Brief) -> str:
    try:
        advice = context.critic.advise(brief)
    except OverBudget:
        return ""
    return f"{advice.kind}: {advice.lead}" if advice else ""


def propose(context: Context, id: ProposalId) -> None:
    """Rule 4: the candidate is logged by κ here, before any seed exists for it."""
    journal, seat = context.journal, context.seats[id.finder - 1]
    with context.ledger.lock:
        view = context.state.view_of(id)
    brief = brief_for(context, seat, view, id.round, context.state.opened.metrics)
    if brief.diagnosis:
        parent = brief.parent.kappa
        diagnoses.keep(context.ledger, context.run.id, parent, seat.finder, brief.diagnosis)
    brief = replace(brief, lead=_advice(context, brief))
    with step(f"waiting for proposal {id} from {seat.name}"):
        proposal = seat.mage.propose(brief)
    if proposal is None:
        journal.record(Idled(id))
        return
    candidate = None if proposal.error else proposal.candidate
    with journal.transaction(sync=not proposal.calls):  # else its calls are on disk
        proposed = Proposed(
            id=id,
            finder=seat.finder.name,
            mage=seat.name,
            blind=seat.mage.blind,
            parent=brief.parent.kappa,
            reasoning=proposal.reasoning[:_MOST_REASONING],
            error=proposal.error,
            calls=[cast(CallNames, dict(call)) for call in proposal.calls],
            candidate=context.ledger.put_candidate(candidate) if candidate else None,
        )
        journal.record(proposed)
        if candidate and context.state.opened.standing:
            journal.record(
                Decided(id, True, "standing" if context.options.mode.searches else "prove")
            )

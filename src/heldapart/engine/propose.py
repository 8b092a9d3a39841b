"""The Mage's half of a round: briefs go out, and proposals are logged by κ as they come back."""

import functools
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

from heldapart.core.brief import Brief
from heldapart.core.errors import HeldapartError, OverBudget
from heldapart.core.files import read_text
from heldapart.core.objective import Metrics
from heldapart.engine.context import Context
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
    diagnosis = context.diagnose(parent.candidate, seat.finder)
    lens = seat.finder.lens or (diagnosis.lens if diagnosis else "")
    return Brief(
        name=config.name,
        goal=config.goal,
        objective=config.objective,
        parent=harness.baseline if parent.id == "baseline" else context.load(parent.candidate),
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
        counterexamples=context.retired(),
        context=harness.context,
        personas={name: read_text(harness.files[file]) for name, file in harness.personas.items()},
        noisy=bool(evaluator.noisy) or evaluator.rules.uses_accuracy,
        diagnosis=diagnosis,
        seconds=evaluator.example_seconds,
        patterns=harness.patterns,
        may_change=evaluator.may_add_or_delete,
    )


def propose(context: Context, errors: list[HeldapartError]) -> Iterator[ProposalId]:
    """The ids of this round's proposals, as they arrive. On a resume, the logged ones come first.

    A finder that cannot work adds to `errors`, and the others finish, since they are paid for.
    """
    state = context.state
    seats = {ProposalId(state.round, seat.finder.index + 1): seat for seat in context.seats}
    logged = [id for id in seats if id in state.slots]
    jobs: list[Callable[[], ProposalId]] = []
    lead = None
    for id, seat in seats.items():
        if id not in logged:
            brief = brief_for(context, seat, state.view, state.round, state.opened.metrics)
            lead = _advice(context, brief) if lead is None else lead
            jobs.append(functools.partial(_ask, context, id, seat, replace(brief, lead=lead)))
    arrivals = _at_once(jobs)
    yield from logged
    for outcome in arrivals:
        if isinstance(outcome, ProposalId):
            yield outcome
        elif isinstance(outcome, HeldapartError):
            errors.append(outcome)
        else:
            raise outcome


def _advice(context: Context, brief: Brief) -> str:
    try:
        advice = context.critic.advise(brief)
    except OverBudget:
        return ""
    return f"{advice.kind}: {advice.lead}" if advice else ""


def _ask(context: Context, id: ProposalId, seat: Seat, brief: Brief) -> ProposalId:
    """Rule 4: the candidate is logged by κ here, before any seed exists for it."""
    journal, proposal = context.journal, seat.mage.propose(brief)
    if proposal is None:
        journal.record(Idled(id))
        return id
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
            calls=[dict(call) for call in proposal.calls],
            candidate=context.ledger.put_candidate(candidate) if candidate else None,
        )
        journal.record(proposed)
        if candidate and context.state.opened.standing:
            journal.record(
                Decided(id, True, "standing" if context.options.mode.searches else "prove")
            )
    return id


def _at_once(jobs: list[Callable[[], ProposalId]]) -> Iterator[ProposalId | BaseException]:
    """Start all the jobs. Daemon threads, so that Ctrl-C need not wait for a model."""
    done: queue.SimpleQueue[ProposalId | BaseException] = queue.SimpleQueue()

    def work(job: Callable[[], ProposalId]) -> None:
        try:
            done.put(job())
        except BaseException as error:
            done.put(error)

    if len(jobs) == 1:
        work(jobs[0])
    else:
        for job in jobs:
            threading.Thread(target=work, args=(job,), daemon=True).start()
    return (done.get() for _ in jobs)

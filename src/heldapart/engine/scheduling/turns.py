"""When a finder gets another turn, and the rules that end a run."""

from collections.abc import Container

from heldapart.core.terminal import figure, plural
from heldapart.engine.context import Context
from heldapart.ledger.events import CaughtUp, ProposalId, RoundBegan

_NOTHING_MORE = "the Mage has nothing more to propose"


def begin_turns(context: Context, busy: Container[int]) -> list[ProposalId]:
    """The turn of each finder that is not busy and may go on: an unfinished one, or a new one."""
    journal, finders = context.journal, range(1, len(context.seats) + 1)
    with context.ledger.lock:
        state = context.state
        free = [finder for finder in finders if finder not in busy]
        ready = [f for f in free if _has_finished(context, f) and not _why_stop(context, f)]
        if ready:
            context.check_unedited()
            with journal.transaction(sync=False):
                if any(state.turn_of(finder)[0].round == state.round for finder in ready):
                    logged = {id.finder for id in state.slots}
                    behind = tuple(f for f in finders if state.round and f not in logged)
                    journal.record(RoundBegan(state.round + 1, context.run.elapsed(), behind))
                for id, slot in map(state.turn_of, ready):
                    if slot.is_done:
                        journal.record(CaughtUp(ProposalId(id.round + 1, id.finder)))
        return [state.turn_of(f)[0] for f in free if not _has_finished(context, f)]


def why_stop(context: Context) -> str | None:
    """Why no finder goes on, or None if one does."""
    reasons = [_why_stop(context, seat.finder.index + 1) for seat in context.seats]
    return min(reasons, key=lambda reason: (bool(reason), reason == _NOTHING_MORE))


def _has_finished(context: Context, finder: int) -> bool:
    return not context.state.round or context.state.turn_of(finder)[1].is_done


def _why_stop(context: Context, finder: int) -> str | None:
    """Why a finder that has finished its turn gets no other, as things stand."""
    state, stop, options = context.state, context.harness.config.stop, context.options
    objective, (id, slot) = state.opened.objective, state.turn_of(finder)
    rounds = stop.rounds if options.rounds is None else options.rounds
    best = objective.value(state.latest.frontier[0].metrics)
    target = stop.target if options.mode.searches else None
    if target is not None and objective.cost(best) <= objective.cost(target):
        return f"the target of {figure(target)} is reached"
    if slot.idle and id.round == state.round:  # it is asked again if another begins a round
        return _NOTHING_MORE
    left = context.seats[0].mage.left_after(id.round)
    untried = f", with {plural(left, 'candidate')} not tried" if left else ""
    if id.round >= rounds:
        return f"the limit of {plural(rounds, 'round')} is reached{untried}"
    if state.fruitless.get(finder, 0) >= stop.dry:
        return f"{plural(stop.dry, 'round')} in a row brought no gain (`stop.dry`){untried}"
    seconds = context.run.calls.budget.seconds
    if seconds is not None and context.run.elapsed() >= seconds:
        return f"the budget of {seconds:g} seconds is spent"
    return None

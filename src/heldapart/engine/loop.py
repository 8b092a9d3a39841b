"""The loop: measure → propose → decide → screen → draw → prove → attest → next round.

"Rule N" in the engine's comments is a trust rule of docs/architecture.md.
"""

import contextlib
from collections.abc import Iterator

from heldapart.core.errors import BadInput, Blocked, HeldapartError, OverBudget, Paused
from heldapart.core.objective import Verdict
from heldapart.engine.approval import consult
from heldapart.engine.attempt import Trial, charge_and_test
from heldapart.engine.attest import attest
from heldapart.engine.context import Context
from heldapart.engine.scheduling.turns import begin_turns, why_stop
from heldapart.engine.scheduling.workers import Workers
from heldapart.engine.search import diagnoses
from heldapart.engine.state import AWAITS_DECISION
from heldapart.gap.accounts import Joint
from heldapart.ledger.events import (
    Closed,
    Decided,
    Judged,
    ProposalId,
    Proposed,
    Stopped,
)

AWAITS_JOINT_LOOK = "It waits for its comparison's joint look at the sealed bank."


def drive(context: Context) -> None:
    """Take a run as far as it can go: to its end, or to a pause or a block."""
    with log_stops(context):
        reason = search(context)
        if context.options.mode.competes and champion(context):
            raise Paused(AWAITS_JOINT_LOOK)
        finish(context, reason)


def search(context: Context) -> str:
    """Go on until a stop rule holds, and say which. Raises `Paused` or `Blocked` to park the run.

    Each finder takes turns of its own, and waits for no other. A pause stops that finder alone.
    After any other error no turn begins, but those under way are finished: they are paid for.
    """
    errors: dict[int, HeldapartError] = {}
    approve, busy = context.options.approver, set[int]()
    with Workers(context) as workers:
        while True:
            if all(isinstance(error, Paused) for error in errors.values()):
                for id in begin_turns(context, busy | errors.keys()):  # measure
                    busy.add(id.finder)
                    workers.propose(id)
            if not busy:
                return _stop_for([*errors.values()]) if errors else why_stop(context) or ""

            id, error = workers.next_finished()
            if not error and _awaits_verdict(context, id):
                if consult(context.journal, id, approve):  # decide
                    workers.judge(id)  # screen, draw, prove and attest
                    continue
                approve, error = "pause", Paused(AWAITS_DECISION)
            busy.remove(id.finder)
            if error:
                errors[id.finder] = error


def champion(context: Context) -> Trial | None:
    """The provisional best, if it has yet to meet the sealed bank."""
    journal, best, certified = (
        context.journal,
        context.state.latest.frontier[0],
        context.state.certified,
    )
    if best == certified or not context.evaluator.rules.sealed:
        return None
    id = ProposalId.parse(best.id)._replace(sealed=True)
    proposed, decision = journal.get(Proposed, id.proposal), journal.get(Decided, id.proposal)
    if not proposed or journal.get(Judged, id):
        return None
    screened = context.screened(best)
    return Trial(id, proposed, decision, Verdict.PROVISIONAL, "", screened, incumbent=certified)


def finish(context: Context, reason: str, joint: Joint | None = None) -> None:
    """Test the champion on the sealed bank, if there is one; then publish the secret (rule 2)."""
    if trial := champion(context):
        try:
            attest(context, charge_and_test(context, trial, joint))
        except OverBudget as spent:
            advice = "The sealed look needs more: resume with a larger --budget."
            raise Blocked(spent.message, advice) from None
    _profile_best(context)
    context.end(Closed(reason, context.run.secret, context.run.elapsed()))


@contextlib.contextmanager
def log_stops(context: Context) -> Iterator[None]:
    """Whatever stops the run is logged, so that it can be resumed."""
    run = context.run
    try:
        yield
    except Paused as pause:
        context.end(Stopped("paused", str(pause), run.elapsed()))
    except Blocked as block:
        context.end(Stopped("blocked", str(block), run.elapsed()))
    except BadInput as error:
        context.end(Stopped("blocked", str(error), run.elapsed()))
        advice = f"{error.advice} Then: heldapart resume {run.id}".strip()
        raise BadInput(error.message, advice) from None
    except KeyboardInterrupt:
        context.end(Stopped("paused", "Interrupted.", run.elapsed()))
        raise


def _profile_best(context: Context) -> None:
    """Where the start has a profile, the best gets one to set beside it."""
    ledger, run, state = context.ledger, context.run.id, context.state
    best, finder = state.certified.candidate, context.seats[0].finder
    start = diagnoses.profile_of(ledger, run, state.opened.start.candidate)
    with contextlib.suppress(Blocked):  # nothing rests on it, so the run still ends
        if start and (found := context.diagnose(best, finder)):
            diagnoses.keep(ledger, run, best, finder, found)


def _awaits_verdict(context: Context, id: ProposalId) -> bool:
    return id in context.state.slots and not context.state.slots[id].is_done


def _stop_for(errors: list[HeldapartError]) -> str:
    """Raises the most urgent error. A spent budget alone is a reason to end the run."""
    for kind in (BadInput, Blocked):
        for error in errors:
            if isinstance(error, kind):
                raise error
    if pauses := sorted({str(error) for error in errors if isinstance(error, Paused)}):
        raise Paused(" ".join(pauses))
    if not isinstance(errors[0], OverBudget):
        raise errors[0]
    return errors[0].message.rstrip(".")

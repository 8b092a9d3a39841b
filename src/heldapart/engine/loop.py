"""The loop: measure → propose → decide → draw → prove → attest → next round.

"Rule N" in the engine's comments is a trust rule of docs/architecture.md.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from heldapart.core.errors import BadInput, Blocked, HeldapartError, OverBudget, Paused
from heldapart.core.objective import Verdict
from heldapart.core.terminal import figure, plural
from heldapart.engine.approval import consult
from heldapart.engine.attempt import Trial, charge_and_test, is_paired, run_trial
from heldapart.engine.attest import attest
from heldapart.engine.context import Context
from heldapart.engine.propose import propose
from heldapart.gap.accounts import Joint
from heldapart.ledger.events import (
    Closed,
    Decided,
    Judged,
    ProposalId,
    Proposed,
    RoundBegan,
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
    """Go round until a stop rule holds, and say which. Raises `Paused` or `Blocked` to park."""
    with _trial_starter(context) as start_trial:
        while _is_mid_round(context) or not (reason := why_stop(context)):
            if not _is_mid_round(context):  # measure: every finder gets the state as it is now
                context.check_unedited()
                with context.journal.transaction(sync=False):
                    context.journal.record(
                        RoundBegan(context.state.round + 1, context.run.elapsed())
                    )

            errors: list[HeldapartError] = []
            trials: dict[ProposalId, Callable[[], Trial]] = {}
            approve = context.options.approve
            for id in propose(context, errors):
                if context.state.slots[id].is_done:
                    continue
                if consult(context.journal, id, approve):  # decide
                    trials[id] = start_trial(id)  # draw and prove, while others still propose
                else:
                    approve = "pause"
                    errors.append(Paused("A proposal waits for your decision."))

            for id in sorted(trials):
                try:
                    attest(context, trials[id]())
                except (Blocked, OverBudget) as error:
                    errors.append(error)

            if errors:
                return _stop_for(errors)
    return reason


def why_stop(context: Context) -> str | None:
    state, stop, options = context.state, context.harness.config.stop, context.options
    objective = state.opened.objective
    rounds = stop.rounds if options.rounds is None else options.rounds
    best = objective.value(state.latest.frontier[0].metrics)
    target = stop.target if options.mode.searches else None
    if target is not None and objective.cost(best) <= objective.cost(target):
        return f"the target of {figure(target)} is reached"
    if state.slots and not any(slot.proposed for slot in state.slots.values()):
        return "the Mage has nothing more to propose"
    left = context.seats[0].mage.left_after(state.round)
    untried = f", with {plural(left, 'candidate')} not tried" if left else ""
    if state.round >= rounds:
        return f"the limit of {plural(rounds, 'round')} is reached{untried}"
    if state.dry_rounds >= stop.dry:
        return f"{plural(stop.dry, 'round')} in a row brought no gain (`stop.dry`){untried}"
    seconds = context.run.calls.budget.seconds
    if seconds is not None and context.run.elapsed() >= seconds:
        return f"the budget of {seconds:g} seconds is spent"
    return None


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


def _is_mid_round(context: Context) -> bool:
    slots = context.state.slots.values()
    done = sum(slot.is_done for slot in slots)
    return bool(context.state.round) and done < max(len(context.seats), len(slots))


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


@contextlib.contextmanager
def _trial_starter(context: Context) -> Iterator[Callable[[ProposalId], Callable[[], Trial]]]:
    """Starts a trial and returns the way to wait for it. A paired one waits for its turn."""
    if is_paired(context) or len(context.seats) == 1:
        yield lambda id: functools.partial(run_trial, context, id)
        return
    pool = ThreadPoolExecutor(context.executor.width)
    try:
        yield lambda id: pool.submit(run_trial, context, id).result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

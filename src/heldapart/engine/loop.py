"""The loop: measure → propose → decide → draw → prove → attest → next round."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from heldapart.core.errors import BadInput, Blocked, HeldapartError, OverBudget, Paused
from heldapart.core.objective import Verdict
from heldapart.core.terminal import figure
from heldapart.engine.approval import consult
from heldapart.engine.attempt import Proof, charge, is_paired, look, prove
from heldapart.engine.attest import attest
from heldapart.engine.propose import propose
from heldapart.engine.run import Run
from heldapart.engine.state import SEALED, dry_rounds
from heldapart.gap.accounts import Joint

AWAITS_JOINT_LOOK = "It waits for its comparison's joint look at the sealed bank."


def search(run: Run) -> str:
    """Go round until a stop rule holds, and say which. Raises `Paused` or `Blocked` to park."""
    with _starter(run) as start_proof:
        while _is_unfinished(run) or not (reason := why_stop(run)):
            if not _is_unfinished(run):  # measure: every finder gets the state as it is now
                run.begin_round()

            troubles: list[HeldapartError] = []
            proofs: dict[str, Callable[[], Proof]] = {}
            approve = run.options.approve
            for name in propose(run, troubles):
                if run.state["slots"][name].keys() & {"idle", "verdict"}:
                    continue
                if consult(run.journal, name, approve):  # decide
                    proofs[name] = start_proof(name)  # draw and prove, while others still propose
                else:
                    approve = "pause"
                    troubles.append(Paused("A proposal waits for your decision."))

            for name in sorted(proofs, key=lambda name: int(name.partition(".")[2])):
                try:
                    attest(run, proofs[name]())
                except (Blocked, OverBudget) as error:
                    troubles.append(error)

            if troubles:
                trouble = min(troubles, key=_urgency)
                if isinstance(trouble, Paused):
                    raise Paused(
                        " ".join(sorted({str(t) for t in troubles if isinstance(t, Paused)}))
                    )
                if not isinstance(trouble, OverBudget):
                    raise trouble
                return trouble.message.rstrip(".")
    return reason


def why_stop(run: Run) -> str | None:
    state, stop = run.state, run.harness.config.stop
    objective, slots = run.evaluator.rules.objective, state["slots"].values()
    rounds = stop.rounds if run.options.rounds is None else run.options.rounds
    best = objective.value(state["frontier"][0]["metrics"])
    target = None if run.options.kind == "prove" else stop.target
    if target is not None and objective.cost(best) <= objective.cost(target):
        return f"the target of {figure(target)} is reached"
    if slots and all("idle" in slot for slot in slots):
        return "the Mage has nothing more to propose"
    left = getattr(run.seats[0].mage, "left_after", lambda _: 0)(state["round"])
    untried = f", with {left} candidate{'s' * (left != 1)} not tried" * bool(left)
    if state["round"] >= rounds:
        return f"the limit of {rounds} round{'s' * (rounds != 1)} is reached{untried}"
    if dry_rounds(state) >= stop.dry:
        dry = f"{stop.dry} round{'s' * (stop.dry != 1)} in a row"
        return f"{dry} brought no gain (`stop.dry`){untried}"
    if (seconds := run.calls.budget.seconds) is not None and run.elapsed() >= seconds:
        return f"the budget of {seconds:g} seconds is spent"
    return None


def champion(run: Run) -> Proof | None:
    """The provisional best, if it has yet to meet the sealed bank."""
    best = run.state["frontier"][0]
    name = best["id"] + SEALED
    if (
        best == run.state["certified"]
        or not run.evaluator.rules.sealed
        or run.journal.find("verdict", name)
    ):
        return None
    slot = run.journal.find("proposed", best["id"]) or {}
    slot["decision"] = run.journal.find("decided", best["id"])
    return Proof(
        name, slot, Verdict.PROVISIONAL, built=run.built(best), incumbent=run.state["certified"]
    )


def finish(run: Run, reason: str, joint: Joint | None = None) -> None:
    """The one sealed look, if there is a champion for it; then the secret is published."""
    if proof := champion(run):
        charge(run, proof, joint)
        try:
            attest(run, look(run, proof))
        except OverBudget as spent:
            advice = "The sealed look needs more: resume with a larger --budget."
            raise Blocked(spent.message, advice) from None
    run.close(reason)


@contextlib.contextmanager
def log_stops(run: Run) -> Iterator[None]:
    """Whatever stops the run is logged, so that it can be resumed."""
    try:
        yield
    except Paused as pause:
        run.stop("paused", str(pause))
    except Blocked as block:
        run.stop("blocked", str(block))
    except BadInput as error:
        run.stop("blocked", str(error))
        raise BadInput(
            error.message, f"{error.advice} Then: heldapart resume {run.id}".strip()
        ) from None
    except KeyboardInterrupt:
        run.stop("paused", "Interrupted.")
        raise


def drive(run: Run) -> None:
    with log_stops(run):
        reason = search(run)
        if run.options.kind == "compare" and champion(run):
            raise Paused(AWAITS_JOINT_LOOK)
        finish(run, reason)


def _is_unfinished(run: Run) -> bool:
    slots = run.state["slots"].values()
    done = sum(bool(slot.keys() & {"idle", "verdict"}) for slot in slots)
    return bool(run.state["round"]) and done < max(len(run.seats), len(slots))


def _urgency(trouble: HeldapartError) -> int:
    return next(
        i for i, kind in enumerate((BadInput, Blocked, Paused, object)) if isinstance(trouble, kind)
    )


@contextlib.contextmanager
def _starter(run: Run) -> Iterator[Callable[[str], Callable[[], Proof]]]:
    """Starts a proof and returns the way to wait for it. A paired one waits for its turn."""
    if is_paired(run) or len(run.seats) == 1:
        yield lambda name: functools.partial(prove, run, name)
        return
    pool = ThreadPoolExecutor(run.executor.width)
    try:
        yield lambda name: pool.submit(prove, run, name).result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

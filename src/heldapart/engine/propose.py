"""The Mage's half of a round: briefs go out, and proposals are logged by κ as they come back."""

import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from heldapart.core.brief import Brief, Feedback
from heldapart.core.errors import HeldapartError, OverBudget
from heldapart.core.files import read_text
from heldapart.engine.run import Run
from heldapart.engine.search.pareto import Entry, choose_parent
from heldapart.engine.seating import Seat

_MOST_REASONING = 20_000


def brief_for(run: Run, seat: Seat, view: Mapping[str, Any], round: int) -> tuple[Brief, Entry]:
    """Made from the state as the round began, so no finder sees another's work."""
    evaluator, config = run.evaluator, run.harness.config
    archive = view["archive"] if seat.mage.explores else []
    parent = choose_parent(
        config.objective, view["frontier"], archive, seat.finder, round, view["dry"], len(run.seats)
    )
    skills = run.harness.personas
    brief = Brief(
        name=config.name,
        goal=config.goal,
        objective=config.objective,
        parent=run.harness.baseline
        if parent["id"] == "baseline"
        else run.load(parent["candidate"]),
        metrics=parent["shown"],
        examples=evaluator.examples,
        round=round,
        finder=seat.finder,
        rules=f"{evaluator.gate.describe()} {config.gap.heldApartRule}".strip(),
        constraints=evaluator.rules.constraints,
        baseline=run.state.get("metrics") or parent["shown"],
        frontier=[entry["shown"] for entry in view["frontier"]],
        history=[Feedback(**told) for told in view["history"]],
        killed=[Feedback(**told) for told in view["killed"]],
        counterexamples=run.retired(),
        context=run.harness.context,
        personas={name: read_text(run.harness.files[file]) for name, file in skills.items()},
        noisy=bool(evaluator.noisy) or evaluator.rules.uses_accuracy,
    )
    return brief, parent


def propose(run: Run, troubles: list[HeldapartError]) -> Iterator[str]:
    """The ids of this round's proposals, as they arrive. On a resume, the logged ones come first.

    A finder that cannot work adds to `troubles`, and the others finish, since they are paid for.
    """
    round, slots = run.state["round"], run.state["slots"]
    names = {f"{round}.{seat.finder.index + 1}": seat for seat in run.seats}
    logged = [name for name in names if name in slots]
    jobs = []
    lead = None
    for name, seat in names.items():
        if name not in logged:
            brief, parent = brief_for(run, seat, run.state["view"], round)
            if lead is None:
                lead = _advice(run, brief)
            jobs.append(_job(run, name, seat, replace(brief, lead=lead), parent))
    arrivals = _at_once(jobs)
    yield from logged
    for outcome in arrivals:
        if isinstance(outcome, str):
            yield outcome
        elif isinstance(outcome, HeldapartError):
            troubles.append(outcome)
        else:
            raise outcome


def _advice(run: Run, brief: Brief) -> str:
    try:
        advice = run.critic.advise(brief)
    except OverBudget:
        return ""
    return f"{advice.kind}: {advice.lead}" if advice else ""


def _job(run: Run, name: str, seat: Seat, brief: Brief, parent: Entry) -> Callable[[], str]:
    def job() -> str:
        proposal = seat.mage.propose(brief)
        if proposal is None:
            run.journal.log("idle", {"id": name}, name)
            return name
        data = {
            "id": name,
            "finder": seat.finder.name,
            "mage": seat.name,
            "blind": seat.mage.blind,
            "parent": parent["candidate"],
            "reasoning": proposal.reasoning[:_MOST_REASONING],
            "error": proposal.error,
            "calls": [dict(call) for call in proposal.calls],
            "candidate": None,
        }
        with run.journal.transaction(sync=not proposal.calls):  # else its calls are on disk
            if proposal.candidate and not proposal.error:
                data["candidate"] = run.ledger.put_candidate(proposal.candidate)
            run.journal.log("proposed", data, name)
            if data["candidate"] and run.state["standing"]:
                kind = "prove" if run.options.kind == "prove" else "standing"
                run.journal.log("decided", {"id": name, "accept": True, "kind": kind}, name)
        return name

    return job


def _at_once(jobs: list[Callable[[], str]]) -> Iterator[str | BaseException]:
    """Start all the jobs. Daemon threads, so that Ctrl-C need not wait for a model."""
    done: queue.SimpleQueue[str | BaseException] = queue.SimpleQueue()

    def work(job: Callable[[], str]) -> None:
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

"""Reading runs: what `status`, the console and a finished `run` all show."""

from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

from heldapart.core.errors import BadInput
from heldapart.core.figures import change
from heldapart.core.objective import Metrics
from heldapart.core.terminal import RATIOS
from heldapart.engine.state import AWAITS_DECISION, RunState
from heldapart.ledger import locks
from heldapart.ledger.journal import Journal, Spend
from heldapart.ledger.memory import Delivery
from heldapart.ledger.store import Ledger


class OnFront(TypedDict):
    kappa: str | None
    """None while it is provisional."""
    metrics: Metrics


class Unjudged(TypedDict):
    id: str
    accept: bool
    via: str | None
    reason: str


@dataclass(frozen=True)
class Best:
    kappa: str
    metrics: Metrics


@dataclass(frozen=True)
class Summary:
    """Where a run stands."""

    run: str
    status: str
    """`done`, `paused` or `blocked`; or `running`, or `interrupted` if its process died."""
    baseline: Metrics
    best: Best | None
    """The best validated result."""
    verdicts: dict[str, int]
    reason: str
    """Why it stopped."""
    name: str
    kind: str
    harness: str
    objective: dict[str, list[str]]
    mages: list[str]
    rounds: int
    waiting: list[str]
    """The proposals that wait for a decision."""
    frontier: list[OnFront]
    """The Pareto front, best first."""
    claim: str | None
    installed: bool
    """Whether the artefact is not the user's to overwrite, so that `apply` needs a folder."""
    against: Metrics
    """The baseline's figures to set beside the best's: from the same witnesses, if it has any."""
    spend: Spend
    budget: dict[str, float]
    isolation: str
    seconds: float
    created: str
    updated: str
    decided: list[Unjudged] = field(default_factory=list, kw_only=True)
    """The decisions that have no verdict yet."""
    change: str = ""
    """From `against` to the best, in words. Empty without a win."""
    branch: str | None = None
    """The git branch that it ended in, if it was to make one."""
    pull_request: str | None = None
    """The file that holds the text for that branch's pull request."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def find_run(ledger: Ledger, text: str) -> Journal[RunState]:
    """The run whose id starts with `text`."""
    found = ledger.runs(text, 3) if text else []
    if len(found) != 1:
        problem = f"`{text}` is ambiguous: {', '.join(found)}." if found else f"No run `{text}`."
        raise BadInput(problem, "`heldapart status` lists the runs.")
    return Journal(ledger, found[0], RunState)


def all_runs(ledger: Ledger, most: int | None = None) -> list[Journal[RunState]]:
    """Newest first."""
    return [Journal(ledger, run, RunState) for run in ledger.runs(most=most)]


def summarise(journal: Journal[RunState]) -> Summary:
    ledger = journal.ledger
    is_dead = journal.state.status == "running" and not locks.is_live(ledger.folder, journal.run)
    if is_dead:
        journal.refresh()  # it may have stopped in good order just now
    state, opened, certified = journal.state, journal.state.opened, journal.state.certified
    best = Best(certified.result, certified.proven) if certified.result else None
    front = [certified if e.candidate == certified.candidate else e for e in state.latest.frontier]
    against = opened.metrics | state.against | _start_on_last_draw(journal)
    delivery = Delivery.recall(ledger, journal.run) or Delivery(None)
    return Summary(
        run=journal.run,
        status="interrupted" if is_dead and state.status == "running" else state.status,
        baseline=opened.metrics,
        best=best,
        verdicts={verdict: count for verdict, count in state.verdicts.items() if count},
        reason=_reason(state),
        name=opened.name,
        kind=opened.options.kind,
        harness=opened.harness,
        objective=opened.objective.as_dict(),
        mages=opened.mages,
        rounds=state.round,
        waiting=list(map(str, state.waiting)) if state.status != "done" else [],
        decided=_decided(state),
        frontier=[{"kappa": entry.result, "metrics": entry.proven} for entry in front],
        claim=ledger.result(best.kappa).claim if best else None,
        against=against,
        installed=opened.installed,
        spend=state.spend.copy(),
        budget=opened.budget | opened.options.budget,
        isolation=opened.isolation,
        seconds=state.seconds,
        created=state.created,
        updated=state.updated,
        change=change(against, best.metrics, opened.objective) if best else "",
        branch=delivery.branch,
        pull_request=delivery.pull_request,
    )


def _reason(state: RunState) -> str:
    """A run may have parked for decisions that have been made since."""
    if state.status == "paused" and not state.waiting:
        return state.reason.replace(AWAITS_DECISION, "Every proposal is decided.")
    return state.reason


def _decided(state: RunState) -> list[Unjudged]:
    slots = () if state.status == "done" else state.slots.values()
    return [
        {"id": str(made.id), "accept": made.accept, "via": made.via, "reason": made.reason or ""}
        for slot in slots
        if (made := slot.decision) and not slot.verdict
    ]


def _start_on_last_draw(journal: Journal[RunState]) -> Metrics:
    """Each win was compared with the one before on a draw of its own, so the ratios are chained.

    The first win's `against` would set the difference between two draws beside the best's figures.
    """
    state, result_of = journal.state, journal.ledger.result
    if not state.certified.result:
        return {}
    win = result_of(state.certified.result)
    sampled = set(win.held) & set(state.opened.objective.factors) - {*RATIOS}
    start = {metric: win.against[metric] for metric in sampled}
    while start and win.beats and win.beats != state.opened.start.result:
        win = result_of(win.beats)
        start = {
            metric: value * win.against[metric] / win.metrics[metric]
            for metric, value in start.items()
            if win.metrics[metric] > 0 and win.against[metric] > 0
        }
    return start

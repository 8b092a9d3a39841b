"""Reading runs: what `status`, the console and a finished `run` all show."""

from dataclasses import asdict, dataclass
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.core.objective import Metrics
from heldapart.engine.state import RUN, fold, waiting
from heldapart.ledger import locks
from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Ledger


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
    frontier: list[dict[str, Any]]
    """The Pareto front, best first, as {"kappa", "metrics"}; a provisional entry has no κ."""
    claim: str | None
    installed: bool
    """Whether the artefact is not the user's to overwrite, so that `apply` needs a folder."""
    against: Metrics
    """The baseline's figures to set beside the best's: from the same witnesses, if it has any."""
    spend: dict[str, Any]
    budget: dict[str, float]
    isolation: str
    seconds: float
    created: str
    updated: str

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def find_run(ledger: Ledger, text: str) -> Journal:
    """The run whose id starts with `text`."""
    query = "SELECT run FROM runs WHERE run >= ? AND run < ? LIMIT 3"
    found = [run for (run,) in ledger.sql(query, text, text + "~")] if text else []
    if len(found) != 1:
        problem = f"`{text}` is ambiguous: {', '.join(found)}." if found else f"No run `{text}`."
        raise BadInput(problem, "`heldapart status` lists the runs.")
    journal = Journal(ledger, found[0], fold)
    if journal.state.get("type") != RUN:
        raise BadInput(f"Run {found[0]} is not in a format that this heldapart reads.")
    return journal


def all_runs(ledger: Ledger, most: int | None = None) -> list[Journal]:
    """Newest first."""
    rows = ledger.sql(
        "SELECT run FROM runs ORDER BY rowid DESC LIMIT ?", -1 if most is None else most
    )
    return [Journal(ledger, run, fold) for (run,) in rows]


def summarise(journal: Journal) -> Summary:
    ledger = journal.ledger
    is_dead = journal.state["status"] == "running" and not locks.is_live(ledger.folder, journal.run)
    if is_dead:
        journal.refresh()  # it may have stopped in good order just now
    state = journal.state
    certified = state["certified"]
    best = Best(certified["result"], certified["proven"]) if certified["result"] else None
    record = ledger.get(best.kappa) if best else None
    front = [
        certified if e["candidate"] == certified["candidate"] else e for e in state["frontier"]
    ]
    return Summary(
        run=journal.run,
        status="interrupted" if is_dead and state["status"] == "running" else state["status"],
        baseline=state["metrics"],
        best=best,
        verdicts={verdict: count for verdict, count in state["verdicts"].items() if count},
        reason=state["reason"],
        name=state["name"],
        kind=state["options"]["kind"],
        harness=state["harness"],
        objective=state["objective"],
        mages=state["mages"],
        rounds=state["round"],
        waiting=waiting(state) if state["status"] != "done" else [],
        frontier=[{"kappa": entry["result"], "metrics": entry["proven"]} for entry in front],
        claim=record["witness"]["claim"] if record else None,
        against=state["metrics"] | state["against"],
        installed=state["installed"],
        spend=dict(state["spend"]),
        budget=state["budget"] | state["options"]["budget"],
        isolation=state["isolation"],
        seconds=state["seconds"],
        created=state["created"],
        updated=state["updated"],
    )

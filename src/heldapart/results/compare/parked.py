"""Comparisons that have no record yet: listing them, and going on from what the ledger holds."""

import os
from dataclasses import asdict, dataclass, replace
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.engine.api import Watch
from heldapart.engine.config.interpreter import recall_python
from heldapart.engine.context import MODES, Options
from heldapart.engine.search.finders import FUNCTION
from heldapart.engine.summary import find_run
from heldapart.ledger import locks
from heldapart.ledger.journal import Journal, Tally
from heldapart.ledger.store import Ledger
from heldapart.results.compare.contest import Comparison, Contest
from heldapart.results.compare.events import Began, Joined
from heldapart.seats.human import Approver


@dataclass(frozen=True)
class Seat:
    mage: str
    """As the signed record will name it."""
    runs: list[str]
    """Those that have begun."""


@dataclass(frozen=True)
class OpenComparison:
    id: str
    name: str
    is_running: bool
    repeats: int
    seats: list[Seat]
    created: str

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def open_comparisons() -> list[OpenComparison]:
    """The comparisons that have begun a run and are not concluded, newest first."""
    with Ledger(create=False) as ledger:
        found = (_read(ledger, name) for name in ledger.unclosed("compare"))
        return [comparison for comparison in found if comparison]


def resume_comparison(
    id: str,
    approve: str | Approver | None = None,
    *,
    cluster: str | None = None,
    unsafe_no_sandbox: bool = False,
    watch: Watch | None = None,
) -> Comparison:
    """Carry on with the seats, harness and budget that it began with; sign it if every run ends."""
    with Ledger(create=False) as ledger:
        journal = Journal(ledger, f"compare:{id}", Tally)
        if not (known := _read(ledger, journal.run)):
            raise BadInput(f"There is no comparison `{id}` that has begun a run.")
        first = next(run for seat in known.seats for run in seat.runs)
        opened = find_run(ledger, first).state.opened
        saved, origin = opened.options, opened.origin or ""
        mages = _mages(journal, known)
        is_whole = all(len(seat.runs) == known.repeats for seat in known.seats)
        if not mages or not (is_whole or os.path.exists(origin)):
            raise BadInput(
                f"The ledger does not hold all that comparison {id} began with, such as a seat "
                "that is a Python function.",
                f"Give the same command again with --resume {id}, or the same call with resume=.",
            )
        python = recall_python(ledger, first)
        common = Options(None, approve, saved.rounds, saved.budget, saved.settings, cluster, python)
        common.unsafe, common.mode = unsafe_no_sandbox, MODES[saved.kind]
        options = [replace(common, mage=mage) for mage in mages]
        with locks.holding(ledger.folder, journal.run):
            contest = Contest(journal, origin, options, watch)
            labels = [seat.mage for seat in known.seats]
            return contest.report(contest.play(known.repeats), labels, labels, known.repeats)


def _read(ledger: Ledger, name: str) -> OpenComparison | None:
    opened = ledger.event(name, Began.KIND, Began.KEY)
    members = {str(e.key): Joined.from_dict(e.data) for e in ledger.events(name, 0, [Joined.KIND])}
    if not (opened and members):
        return None
    terms = Began.from_dict(opened.data).terms
    seats = [Seat(label, []) for label in terms["mages"]]
    for key, member in members.items():
        seats[int(key.partition(".")[0])].runs.append(member.run)
    return OpenComparison(
        id=name.partition(":")[2],
        name=find_run(ledger, next(iter(members.values())).run).state.opened.name,
        is_running=locks.is_live(ledger.folder, name),
        repeats=terms["repeats"],
        seats=seats,
        created=opened.at,
    )


def _mages(journal: Journal[Tally], comparison: OpenComparison) -> list[str] | None:
    began = journal.get(Began, Began.KEY)
    mages = (began.seats if began else ()) or [
        find_run(journal.ledger, seat.runs[0]).state.opened.options.mage if seat.runs else None
        for seat in comparison.seats
    ]
    return None if None in mages or FUNCTION in mages else list(map(str, mages))

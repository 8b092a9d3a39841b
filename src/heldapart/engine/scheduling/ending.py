"""Ending a parked run where it stands."""

from heldapart.core.errors import BadInput
from heldapart.engine.api import Watch, resumed
from heldapart.engine.context import MODES, Options
from heldapart.engine.loop import finish, log_stops
from heldapart.engine.summary import Summary, find_run, summarise
from heldapart.ledger import locks
from heldapart.ledger.events import Closed
from heldapart.ledger.store import Ledger

REASON = "it was ended with `heldapart end`"


def end(run: str, unsafe: bool, watch: Watch | None) -> Summary:
    """Only a provisional best needs the harness, so a run whose harness is broken can be ended."""
    with Ledger(create=False) as ledger:
        journal = find_run(ledger, run)
        with locks.holding(ledger.folder, journal.run):
            journal.refresh()
            state = journal.state
            if state.status == "done":
                return summarise(journal)
            if MODES[state.opened.options.kind].competes:
                raise BadInput(
                    f"Run {journal.run} is part of a comparison, whose runs end together.",
                    "Finish that with `heldapart compare --resume`.",
                )
            if state.latest.frontier[0].result or state.latest.frontier[0] == state.certified:
                with journal.transaction():
                    journal.record(Closed(REASON, ledger.secret_of(journal.run), state.seconds))
                    journal.save()
                return summarise(journal)
    options = Options(lambda brief: None, unsafe=unsafe)
    with resumed(run, options, watch, as_recorded=True) as live:
        if isinstance(live, Summary):
            return live
        with log_stops(live):
            finish(live, REASON)
        return summarise(live.journal)

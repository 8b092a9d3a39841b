"""`fsck`: checking a whole home. It mends nothing and writes nothing."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from heldapart.attestation import trust
from heldapart.attestation.keys import Key, key_path
from heldapart.core.errors import HeldapartError
from heldapart.core.terminal import short
from heldapart.engine.state import RunState
from heldapart.gap.accounts import Account
from heldapart.gap.seeds import commitment
from heldapart.ledger import fsck as structure
from heldapart.ledger.events import Called, Charged, Judged, Opened, Proposed, RunEvent, typed
from heldapart.ledger.store import Ledger
from heldapart.results.verify import examine
from heldapart.results.verify.steps import Verification
from heldapart.results.verify.stores import HomeStore

_MOST_PROBLEMS = 50  # of one kind


@dataclass(frozen=True)
class Health:
    problems: list[str]
    events: int
    objects: int
    records: int

    @property
    def ok(self) -> bool:
        return not self.problems

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


def fsck() -> Health:
    """Check the event log, every object, every chain, each run's state, and the key."""
    checks = [structure.database, structure.events, structure.objects, structure.runs]
    problems: list[str] = []
    counts = [0, 0, 0]
    try:
        with Ledger(create=False) as ledger, ledger.snapshot():
            for check in (*checks, _runs, _chains, _identity):
                problems += itertools.islice(_guarded(check(ledger)), _MOST_PROBLEMS)
            counts = [ledger.count("events"), ledger.count("objects"), ledger.count("records")]
    except HeldapartError as error:
        problems.append(str(error))
    return Health(list(dict.fromkeys(problems)), *counts)


def _guarded(problems: Iterator[str]) -> Iterator[str]:
    """Damaged data can trip a check anywhere; that is a finding, and the other checks go on."""
    try:
        yield from problems
    except HeldapartError as error:
        yield error.message
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        yield f"Some stored data is not in its format ({type(error).__name__}: {error})."


def _runs(ledger: Ledger) -> Iterator[str]:
    for run in ledger.runs():
        yield from _guarded(_run(ledger, run))


def _run(ledger: Ledger, run: str) -> Iterator[str]:
    (saved, folded), state = ledger.saved_state(run), RunState()
    charged, compared = 0, not saved
    if not any(ledger.events(run, kinds=[Opened.KIND])):
        yield f"Run {run} has lost its opening event."
        return
    for event in ledger.events(run):
        state.apply(event)
        if saved and event.id == folded:
            compared = state == RunState.from_dict(saved)
        for name in filter(None, _named(found := typed(event))):
            if not ledger.has(name):
                yield f"Object {short(name)}, which event {event.id} names, was removed."
        if isinstance(found, Charged) and found.run == run:
            charged = max(charged, found.number)
        if isinstance(found, Judged) and found.result and not ledger.has_record(found.result):
            yield f"Result {short(found.result)} was removed from its chain."
    if not compared:
        yield f"The saved state of run {run} is not what its events add up to."
    if commitment(ledger.secret_of(run)) != state.opened.commitment:
        yield f"The secret of run {run} is not the one that it committed to."
    if charged > Account(ledger, state.opened.account, finite=True).balance().attempts:
        yield f"The count of attempts on run {run}'s gate was set back."


def _named(event: RunEvent | None) -> list[str | None]:
    """The objects that have to be in the ledger for an event."""
    match event:
        case Opened():
            return [event.harness, event.baseline]
        case Proposed():
            return [event.candidate]
        case Judged():
            return [event.candidate, event.result, event.retired]
        case Called():
            return [event.request, event.reply]
    return []


def _chains(ledger: Ledger) -> Iterator[str]:
    """Newest first, so that one walk covers a whole chain."""
    store, walked, reported = HomeStore(ledger), set[str](), set[str]()
    for name, chain in ledger.records():
        if name in walked or chain in reported:
            continue
        try:
            verification = Verification(ledger.record(name), store)
            problems = examine(verification).problems
            walked |= verification.chain.signers.keys()
        except HeldapartError as error:
            problems = [error.message]
        if problems:
            reported.add(chain)
            yield f"Record {short(name)} does not verify. {problems[0]}"


def _identity(ledger: Ledger) -> Iterator[str]:
    if key_path().exists():
        if key_path().stat().st_mode & 0o077:
            yield f"Others can read {key_path()}. Run: chmod 600 {key_path()}"
        Key.read(key_path())
    trust.trusted()

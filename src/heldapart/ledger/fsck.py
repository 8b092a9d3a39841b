"""Checks of the ledger's own structure: the database, the event log and the objects."""

from collections.abc import Iterator

from heldapart.attestation.canonical import digest
from heldapart.core.terminal import short
from heldapart.ledger.store import Ledger, event_hash

_PAGE = 1000


def database(ledger: Ledger) -> Iterator[str]:
    for (finding,) in ledger.sql("PRAGMA integrity_check(10)"):
        if finding != "ok":
            yield f"The database is damaged: {finding}."


def events(ledger: Ledger) -> Iterator[str]:
    """Each event is checked against the stored hash before it, so one fault is reported once."""
    texts = ", ".join(
        f"CAST({name} AS BLOB)" for name in ("hash", "run", "kind", "key", "at", "data")
    )
    query = f"SELECT id, {texts} FROM events WHERE id > ? ORDER BY id LIMIT {_PAGE}"
    last, before = 0, ""
    if ledger.one("SELECT 1 FROM events WHERE id < 1"):
        yield "An event stands before the first."
    while rows := ledger.sql(query, last):
        for number, *row in rows:
            link, run, kind, key, at, data = (x and x.decode(errors="replace") for x in row)
            if number != last + 1:
                yield f"{_span(last + 1, number - 1)} removed."
            elif link != event_hash(before, run, kind, key, at, data):
                yield f"Event {number} ({kind}, run {run}) was edited, or is out of order."
            last, before = number, link
    heads = ledger.sql("SELECT id, hash FROM head")
    if len(heads) == 1 and isinstance(heads[0][0], int) and heads[0][0] > last:
        yield f"{_span(last + 1, heads[0][0])} removed from the end of the log."
    elif heads != [(last, before)]:
        yield "The log does not end with the event that the ledger last wrote."


def objects(ledger: Ledger) -> Iterator[str]:
    query = f"SELECT rowid, kappa FROM objects WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE}"
    last = 0
    while rows := ledger.sql(query, last):
        for last, name in rows:
            data = ledger.one("SELECT CAST(data AS BLOB) FROM objects WHERE rowid = ?", last)
            if digest(data) != name:
                yield f"Object {short(str(name))} was altered."


def runs(ledger: Ledger) -> Iterator[str]:
    lost = "SELECT run FROM events WHERE kind = 'attempt' EXCEPT SELECT run FROM runs"
    for (run,) in ledger.sql(lost):
        yield f"Run {run} was removed from the list of runs."


def _span(first: int, last: int) -> str:
    return f"Event {first} was" if first == last else f"Events {first} to {last} were"

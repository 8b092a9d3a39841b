"""Opening the database: its tables, its version and its durability."""

import os
import sqlite3
import time
from pathlib import Path

from heldapart.core.errors import BadInput

VERSION = 1
BUSY_SECONDS = 60

_TABLES = (
    # `private` marks banks and solver transcripts, which hold witnesses.
    """CREATE TABLE objects (
        kappa TEXT NOT NULL UNIQUE, private INTEGER NOT NULL, data BLOB NOT NULL)""",
    # Each event's hash covers the one before it. A key makes an event happen at most once.
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY, run TEXT NOT NULL, kind TEXT NOT NULL, key TEXT,
        at TEXT NOT NULL, data TEXT NOT NULL, hash TEXT NOT NULL)""",
    "CREATE INDEX events_of_run ON events (run, id)",
    "CREATE UNIQUE INDEX events_once ON events (run, kind, key)",
    # One row: the last event, so that cutting the log short shows.
    "CREATE TABLE head (id INTEGER NOT NULL, hash TEXT NOT NULL)",
    "INSERT INTO head VALUES (0, '')",
    # `state` is the fold of the run's events up to `folded`: a cache, rebuilt when null.
    """CREATE TABLE runs (
        run TEXT NOT NULL UNIQUE, secret TEXT, state TEXT, folded INTEGER NOT NULL DEFAULT 0)""",
    "CREATE TABLE records (kappa TEXT NOT NULL UNIQUE, chain TEXT NOT NULL, run TEXT)",
    "CREATE INDEX records_of_chain ON records (chain)",
    # What the Gap remembers across runs.
    """CREATE TABLE memory (
        kind TEXT NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (kind, key))
        WITHOUT ROWID""",
    "CREATE TABLE bank_rows (row INTEGER PRIMARY KEY, account TEXT NOT NULL)",
    "CREATE TABLE shown_rows (row INTEGER PRIMARY KEY)",
)


def connect(path: Path, create: bool) -> sqlite3.Connection:
    """The ledger at `path`. Without `create`, a missing one reads as empty and stays missing."""
    if create and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    db = sqlite3.connect(
        _address(path),
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        if "vfs=unix-none" in _address(path):
            db.execute("PRAGMA locking_mode = EXCLUSIVE")  # the index is then kept in memory
        # A charged attempt or a paid call has to outlast a power cut, not only a crash.
        db.execute("PRAGMA synchronous = FULL")
        if (found := _version(db)) > VERSION:
            raise BadInput(
                f"{path} is in ledger format {found}; this heldapart reads up to {VERSION}.",
                "Upgrade heldapart.",
            )
        if not found:
            _create(db)
    except BaseException:
        db.close()
        raise
    return db


def _address(path: Path) -> str:
    """Even a reader writes an index beside the ledger. In a read-only home it must do without."""
    if not path.exists():
        return ":memory:"
    address, log = path.absolute().as_uri(), path.with_name(f"{path.name}-wal")
    if os.access(path.parent, os.W_OK) and os.access(path, os.W_OK):
        return address
    if log.exists() and log.stat().st_size:  # a run is writing, or was when this was copied
        has_index = path.with_name(f"{path.name}-shm").exists()
        return (
            f"{address}?mode=ro&readonly_shm=1" if has_index else f"{address}?mode=ro&vfs=unix-none"
        )
    return f"{address}?immutable=1"


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _create(db: sqlite3.Connection) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # this pragma does not wait for other openers
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    db.execute("BEGIN IMMEDIATE")
    if not _version(db):
        for statement in _TABLES:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {VERSION}")
    db.execute("COMMIT")

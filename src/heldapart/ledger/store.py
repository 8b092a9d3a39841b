"""The ledger: events, objects and chains of records. Safe across threads and processes."""

import contextlib
import hashlib
import json
import re
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from heldapart.attestation.canonical import body, digest
from heldapart.attestation.records import RESULT
from heldapart.attestation.result import Result
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput, Blocked, HeldapartError, NotVerified
from heldapart.core.files import MB, home
from heldapart.core.terminal import short
from heldapart.ledger.schema import connect

_PAGE = 1000
_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    run: str
    kind: str
    key: str | None
    at: str
    data: dict[str, Any]


def event_hash(before: str, run: str, kind: str, key: str | None, at: str, data: str) -> str:
    return hashlib.sha256(_compact([before, run, kind, key, at, data]).encode()).hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Ledger:
    """The ledger of one home folder. With `create=False`, opening it writes nothing."""

    def __init__(self, folder: Path | None = None, *, create: bool = True) -> None:
        self.folder = folder or home()
        self.path = self.folder / "ledger.db"
        self.lock = threading.RLock()
        try:
            self._db = connect(self.path, create)
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.lock:
            self._db.close()

    def sql(self, statement: str, *values: Any) -> list[Any]:
        with self.lock:
            try:
                return self._db.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise self._explain(error) from None

    def one(self, statement: str, *values: Any) -> Any:
        """The first value of the first row, or None."""
        rows = self.sql(statement, *values)
        return rows[0][0] if rows else None

    @contextlib.contextmanager
    def transaction(self, *, sync: bool = True) -> Iterator[None]:
        """Everything written inside lasts, or nothing does. A nested one joins the outer one.

        Without `sync` it outlasts a crash at once, and a power cut from the next commit on: that
        is for what follows from the ledger's content, and would be written again as it was.
        """
        with self.lock:
            if self._db.in_transaction:
                yield
                return
            try:
                if not sync:
                    self.sql("PRAGMA synchronous = NORMAL")
                self.sql("BEGIN IMMEDIATE")
                yield
                self.sql("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.rollback()
                if not sync:
                    self.sql("PRAGMA synchronous = FULL")

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside see one state of the ledger, though a run may be writing."""
        with self.lock:
            self.sql("BEGIN")
            try:
                yield
            finally:
                self._db.rollback()

    def skip_syncing(self) -> None:
        """For a ledger that is only a cache."""
        self.sql("PRAGMA synchronous = OFF")

    def count(self, table: Literal["events", "objects", "records"]) -> int:
        return int(self.one(f"SELECT count(*) FROM {table}"))

    # Runs

    def add_run(self, run: str, secret: str) -> None:
        self.sql("INSERT INTO runs (run, secret) VALUES (?,?)", run, secret)

    def runs(self, prefix: str = "", most: int | None = None) -> list[str]:
        """The ids that start with `prefix`, newest first."""
        query = "SELECT run FROM runs WHERE run >= ? AND run < ? ORDER BY rowid DESC LIMIT ?"
        return [
            run for (run,) in self.sql(query, prefix, prefix + "~", -1 if most is None else most)
        ]

    def unclosed(self, kind: str) -> list[str]:
        """The journals named `kind:ID` that were opened and not closed, newest first."""
        query = (
            "SELECT run FROM events WHERE run > ? AND run < ? GROUP BY run "
            "HAVING NOT max(kind = 'closed') ORDER BY min(id) DESC"
        )
        return [run for (run,) in self.sql(query, f"{kind}:", f"{kind};")]

    def secret_of(self, run: str) -> str:
        return str(self.one("SELECT secret FROM runs WHERE run = ?", run) or "")

    def saved_state(self, run: str) -> tuple[Any, int]:
        """A run's cached fold, if it has one, and the id of the last event in it."""
        rows = self.sql("SELECT state, folded FROM runs WHERE run = ? AND state NOT NULL", run)
        return (json.loads(rows[0][0]), rows[0][1]) if rows else (None, 0)

    # Events

    def append(
        self, run: str, kind: str, data: Mapping[str, Any], key: str | None = None
    ) -> Event | None:
        """Add an event. None if the run already has one of this kind and key: the first stands."""
        with self.transaction():
            last, before = self.sql("SELECT id, hash FROM head")[0]
            row = (run, kind, key, now(), _compact(data))
            link = event_hash(before, *row)
            if not self.sql(
                "INSERT INTO events VALUES (?,?,?,?,?,?,?) "
                "ON CONFLICT (run, kind, key) DO NOTHING RETURNING id",
                last + 1,
                *row,
                link,
            ):
                return None
            self.sql("UPDATE head SET id = ?, hash = ?", last + 1, link)
        return _event((last + 1, *row))

    def event(self, run: str, kind: str, key: str) -> Event | None:
        rows = self.sql(f"{_EVENTS} WHERE run = ? AND kind = ? AND key = ?", run, kind, key)
        return _event(rows[0]) if rows else None

    def events(self, run: str, after: int = 0, kinds: Sequence[str] = ()) -> Iterator[Event]:
        """A run's events in order, a page at a time."""
        only = f"AND +kind IN ({','.join('?' * len(kinds))})" if kinds else ""
        query = f"{_EVENTS} WHERE run = ? AND id > ? {only} ORDER BY id LIMIT {_PAGE}"
        while rows := self.sql(query, run, after, *kinds):
            yield from map(_event, rows)
            if len(rows) < _PAGE:
                return
            after = rows[-1][0]

    def before_last(self, run: str, kind: str, count: int) -> int:
        """The id after which a run's last `count` events of a kind come."""
        query = "SELECT id FROM events WHERE run = ? AND +kind = ? ORDER BY id DESC"
        return int(self.one(f"{query} LIMIT 1 OFFSET ?", run, kind, count) or 0)

    def head(self) -> int:
        """The id of the newest event in the whole ledger."""
        return int(self.one("SELECT id FROM head"))

    # Objects

    def put_bytes(self, data: bytes, *, private: bool = False) -> str:
        name = digest(data)
        self.sql("INSERT OR IGNORE INTO objects VALUES (?,?,?)", name, private, data)
        return name

    def put(self, value: Any, *, private: bool = False) -> str:
        """Store a JSON value and return its κ."""
        return self.put_bytes(body(value), private=private)

    def put_files(self, files: Mapping[str, bytes]) -> str:
        """Store a set of files and return the κ of their tree."""
        return self.put_candidate(Candidate(files))

    def put_candidate(self, candidate: Candidate) -> str:
        with self.transaction():
            for name, kappa in candidate.tree["files"].items():
                data = candidate.files[name]
                self.sql("INSERT OR IGNORE INTO objects VALUES (?,0,?)", kappa, data)
            return self.put(candidate.tree)

    def put_large(self, path: Path, name: str, *, private: bool = False) -> None:
        """Store a file whose digest is `name` without holding it in memory."""
        with self.transaction(), path.open("rb") as file:
            if self.has(name):
                return
            insert = "INSERT INTO objects VALUES (?,?,zeroblob(?)) RETURNING rowid"
            row = self.one(insert, name, private, path.stat().st_size)
            hasher = hashlib.sha256()
            try:
                with self._db.blobopen("objects", "data", row) as blob:
                    while chunk := file.read(min(MB, len(blob) - blob.tell())):
                        blob.write(chunk)
                        hasher.update(chunk)
            except sqlite3.Error as error:
                raise self._explain(error) from None
            if "sha256:" + hasher.hexdigest() != name:
                raise BadInput(f"{path} changed while it was being read.", "Try again.")

    def copy_to(self, name: str, path: Path) -> None:
        """Write an object to a file without holding it in memory."""
        row = self.one("SELECT rowid FROM objects WHERE kappa = ?", name)
        if row is None:
            raise _absent(name)
        with self.lock, path.open("w+b") as file:
            with self._db.blobopen("objects", "data", row, readonly=True) as blob:
                while chunk := blob.read(MB):
                    file.write(chunk)
            file.seek(0)
            if "sha256:" + hashlib.file_digest(file, "sha256").hexdigest() != name:
                raise _altered(name)

    def has(self, name: str) -> bool:
        return self.one("SELECT 1 FROM objects WHERE kappa = ?", name) is not None

    def is_private(self, name: str) -> bool:
        return bool(self.one("SELECT private FROM objects WHERE kappa = ?", name))

    def unchecked_bytes(self, name: str) -> bytes | None:
        data: bytes | None = self.one(
            "SELECT CAST(data AS BLOB) FROM objects WHERE kappa = ?", name
        )
        return data

    def get_bytes(self, name: str) -> bytes:
        if (data := self.unchecked_bytes(name)) is None:
            raise _absent(name)
        if digest(data) != name:
            raise _altered(name)
        return bytes(data)

    def get(self, name: str) -> Any:
        return json.loads(self.get_bytes(name))

    def type_of(self, name: str) -> str:
        """The `type` that an object states. Empty for a file, or for other JSON."""
        try:
            found = self.get(name)
        except ValueError:
            return ""
        return str(found.get("type", "")) if isinstance(found, dict) else ""

    def diff(self, before: str | None, after: str | None) -> str | None:
        """Between two candidates, as git writes it. None unless both are at hand."""
        if not (before and after and self.has(before) and self.has(after)):
            return None
        return self.get_candidate(after).diff(self.get_candidate(before), like_git=True)

    def get_files(self, name: str) -> dict[str, bytes]:
        return dict(self.get_candidate(name).files)

    def get_candidate(self, name: str) -> Candidate:
        return Candidate.of_tree(self.get(name), self.get_bytes)

    def resolve(self, text: str) -> str:
        """The κ that starts with `text`, as git finds a commit. Records come before objects."""
        digits = text.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{4,64}", digits):
            raise BadInput(f"`{text}` is not a κ.", "Give at least its first 4 hex digits.")
        start = "sha256:" + digits
        for table in ("records", "objects"):
            query = f"SELECT kappa FROM {table} WHERE kappa >= ? AND kappa < ? LIMIT 4"
            found = [row[0] for row in self.sql(query, start, start + "g")]
            if len(found) > 1:
                options = ", ".join(name[7 : 15 + len(digits)] for name in found)
                raise BadInput(f"`{text}` is ambiguous: {options}.", "Give more digits.")
            if found:
                return str(found[0])
        raise _absent(text)

    # Chains of signed records

    def add_record(self, record: Mapping[str, Any], chain: str, run: str | None = None) -> None:
        with self.transaction():
            self.sql("INSERT OR IGNORE INTO records VALUES (?,?,?)", self.put(record), chain, run)

    def record(self, name: str) -> dict[str, Any]:
        """A stored record, with its `kappa`."""
        if not self.has_record(name):
            if not self.has(name):
                raise _absent(name)
            raise BadInput(f"{name} is not a signed record.", "`heldapart log` lists those.")
        return {**self.get(name), "kappa": name}

    def chain(self, name: str | None) -> Iterator[dict[str, Any]]:
        """A record and those before it, along `prior`."""
        while name:
            yield (record := self.record(name))
            name = record.get("prior")

    def result(self, name: str) -> Result:
        if (record := self.record(name)).get("type") != RESULT:
            raise BadInput(f"{short(name)} is not a result, so it has no files.")
        return Result.from_dict(record)

    def has_record(self, name: str) -> bool:
        return self.one("SELECT 1 FROM records WHERE kappa = ?", name) is not None

    def run_that_signed(self, name: str) -> str | None:
        """None for a record that was imported, or that no run signed."""
        run: str | None = self.one("SELECT run FROM records WHERE kappa = ?", name)
        return run

    def records(self, most: int | None = None) -> list[tuple[str, str]]:
        """Each record's κ and chain, newest first."""
        return self.sql("SELECT kappa, chain FROM records ORDER BY rowid DESC LIMIT ?", most or -1)

    def tip(self, chain: str) -> str | None:
        """The newest record of a chain."""
        query = "SELECT kappa FROM records WHERE chain = ? ORDER BY rowid DESC LIMIT 1"
        found: str | None = self.one(query, chain)
        return found

    # The Gap's memory

    def recall(self, kind: str, key: str) -> Any:
        data = self.one("SELECT data FROM memory WHERE kind = ? AND key = ?", kind, key)
        return None if data is None else json.loads(data)

    def remember(self, kind: str, key: str, value: Any) -> None:
        self.sql("INSERT OR REPLACE INTO memory VALUES (?,?,?)", kind, key, _compact(value))

    def _explain(self, error: sqlite3.Error) -> HeldapartError:
        name = getattr(error, "sqlite_errorname", "")
        if name in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            return BadInput(
                f"{self.path} is damaged: {error}.",
                "Restore it from a backup, or set HELDAPART_HOME to another folder.",
            )
        if name.startswith("SQLITE_READONLY"):
            advice = "It can be read and verified. To write, set HELDAPART_HOME to a copy of it."
            return Blocked(f"{self.path} is read-only.", advice)
        return Blocked(
            f"{self.path}: {error}.",
            "Nothing that was recorded is lost. Free some space or mend the cause, then go on.",
        )


_EVENTS = "SELECT id, run, kind, key, at, data FROM events"


def _event(row: Sequence[Any]) -> Event:
    return Event(row[0], row[1], row[2], row[3], row[4], json.loads(row[5]))


def _absent(name: str) -> BadInput:
    return BadInput(f"`{name}` is not in this ledger.", "`heldapart log` lists its results.")


def _altered(name: str) -> NotVerified:
    return NotVerified(f"The ledger's copy of {name} was altered.", "Run `heldapart fsck`.")

"""The rows of banks: one bank's, indexed for a run, and what a home remembers of all of them.

A row has a number in its bank, an id from its input, and a group that it shares with near copies.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from typing import Literal

from heldapart.core.errors import Blocked
from heldapart.ledger.store import Ledger

_PAGE = 5000


class RowIndex:
    """Distinct rows, from (id, group, text), in a temporary file that has no name."""

    def __init__(self, rows: Iterable[tuple[int, int, str]], name: str) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect("", check_same_thread=False)
        try:
            self._db.execute("CREATE TABLE rows (n INTEGER PRIMARY KEY, id UNIQUE, grp, data)")
            self._db.executemany("INSERT OR IGNORE INTO rows (id, grp, data) VALUES (?,?,?)", rows)
        except sqlite3.Error as error:
            raise Blocked(f"{name} could not be indexed in a temporary file: {error}.") from None
        self.size: int = self._db.execute("SELECT count(*) FROM rows").fetchone()[0]

    def close(self) -> None:
        self._db.close()

    def ids(self) -> Iterator[list[tuple[int, int, int]]]:
        """Every row's (number, id, group), a page at a time."""
        for start in range(0, self.size, _PAGE):
            query = "SELECT n, id, grp FROM rows WHERE n > ? AND n <= ?"
            yield self._db.execute(query, (start, start + _PAGE)).fetchall()

    def texts(self, numbers: Iterable[int]) -> list[str]:
        query = "SELECT data FROM json_each(?) AS j JOIN rows ON n = j.value ORDER BY j.key"
        with self._lock:
            return [data for (data,) in self._db.execute(query, (json.dumps(list(numbers)),))]


def among(
    ledger: Ledger, table: Literal["shown_rows", "bank_rows"], ids: Iterable[int]
) -> set[int]:
    """Those of `ids` that were ever shown to a Mage, or ever sealed in a bank."""
    query = f"SELECT row FROM json_each(?) JOIN {table} ON row = value"
    return {row for (row,) in ledger.sql(query, json.dumps(list(ids)))}


def mark_shown(ledger: Ledger, ids: list[int]) -> None:
    ledger.sql("INSERT OR IGNORE INTO shown_rows SELECT value FROM json_each(?)", json.dumps(ids))


def accounts(ledger: Ledger, groups: list[int]) -> list[str]:
    query = "SELECT DISTINCT account FROM json_each(?) JOIN bank_rows ON row = value"
    return [name for (name,) in ledger.sql(query, json.dumps(groups))]


def put_on_account(ledger: Ledger, groups: list[int], account: str) -> None:
    query = "INSERT OR IGNORE INTO bank_rows SELECT value, ? FROM json_each(?)"
    ledger.sql(query, account, json.dumps(groups))

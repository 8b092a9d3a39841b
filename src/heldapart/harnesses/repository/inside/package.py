"""What one process has learnt of the package under test, and where the change lies in it."""

import os
from collections.abc import Iterable

from .entries import Arguments, Entries, Entry, Listener
from .history import History
from .process import Process


class Package:
    def __init__(self, here: Process, listener: Listener) -> None:
        self.here, self.plan = here, here.plan
        names = os.environ.get("HELDAPART_PACKAGES", "").split()
        self.entries = Entries(here.intercepted, names, listener, self.plan["only"])
        self.history = History()
        self.used: dict[Entry, list[Arguments]] = {}
        """Arguments with which the tests themselves have called each method."""
        self.changed, self.affected = set(self.plan["changed"]), set(self.plan["affected"])
        self._near = set(self.plan["near"])

    def near(self, marks: Iterable[str]) -> set[int]:
        """Those of the marks that lie in a changed or an affected function."""
        return self._near.intersection(self.here.numbers(marks))

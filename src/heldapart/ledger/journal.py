"""One run's events, and the state that they fold into."""

import contextlib
import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from heldapart.ledger.store import Event, Ledger

_SNAPSHOT_EVERY = 200

State = dict[str, Any]


class Journal:
    """Writes a run's events and keeps `state` equal to their fold, whoever else writes too."""

    def __init__(
        self,
        ledger: Ledger,
        run: str,
        fold: Callable[[State, Event], None] = lambda state, event: None,
        watch: Callable[[Event], None] | None = None,
    ) -> None:
        self.ledger, self.run = ledger, run
        self.state: State = {}
        self._fold = fold
        self._watch = None
        self._last: int = 0
        self._writing: bool = False
        self._load()
        self._watch = watch

    def log(self, kind: str, data: Mapping[str, Any], key: str | None = None) -> bool:
        """Add an event. False if one of this kind and key stands already."""
        with self.transaction():
            event = self.ledger.append(self.run, kind, data, key)
            if event:
                self._take(event)
            if self._unsaved >= _SNAPSHOT_EVERY:
                self.save()
        return event is not None

    def find(self, kind: str, key: str) -> dict[str, Any] | None:
        event = self.ledger.event(self.run, kind, key)
        return event.data if event else None

    @contextlib.contextmanager
    def transaction(self, *, sync: bool = True) -> Iterator[None]:
        """One transaction. The watcher hears of its events only once they are committed."""
        with self.ledger.lock:
            if self._writing:
                yield
                return
            try:
                with self.ledger.transaction(sync=sync):
                    self._writing = True
                    self._catch_up()
                    yield
            except BaseException:
                self._load()  # the fold ran ahead of what was kept
                raise
            finally:
                self._writing = False
            self._announce()

    def refresh(self) -> None:
        """Take in what another process wrote, such as a decision made in the console."""
        with self.ledger.lock:
            self._catch_up()
            self._announce()

    def save(self) -> None:
        """Cache the fold, so that opening a long run does not read it all."""
        self.ledger.sql(
            "UPDATE runs SET state = ?, folded = ? WHERE run = ?",
            *(json.dumps(self.state), self._last, self.run),
        )
        self._unsaved = 0

    def _load(self) -> None:
        self._writing, self._unsaved = False, 0
        self._news: list[Event] = []
        rows = self.ledger.sql("SELECT state, folded FROM runs WHERE run = ?", self.run)
        saved, folded = rows[0] if rows else (None, 0)
        state, self._last = (json.loads(saved), folded) if saved else ({}, 0)
        for event in self.ledger.events(self.run, self._last):
            self._fold(state, event)
            self._last = event.id
            self._unsaved += 1
        self.state = state

    def _catch_up(self) -> None:
        for event in self.ledger.events(self.run, self._last):
            self._take(event)

    def _take(self, event: Event) -> None:
        self._fold(self.state, event)
        self._last = event.id
        self._unsaved += 1
        if self._watch:
            self._news.append(event)

    def _announce(self) -> None:
        news, self._news = self._news, []
        for event in news:
            try:
                if self._watch:
                    self._watch(event)
            except Exception as error:
                # Raised here, it would reach whoever logged, and might be taken for a verdict.
                self._watch = None
                with contextlib.suppress(OSError):
                    warnings.warn(f"`watch` raised {error!r}, and is dropped.", stacklevel=1)

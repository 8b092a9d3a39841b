"""One run's events, and the state that they fold into."""

import contextlib
import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NotRequired, Self, TypedDict, TypeVar

from heldapart.ledger.events import (
    Called,
    CallFailed,
    ProposalEvent,
    ProposalId,
    Proposed,
    RunEvent,
    typed,
)
from heldapart.ledger.store import Event, Ledger

_SNAPSHOT_EVERY = 200


class Spend(TypedDict):
    calls: int
    tokens: int
    money: float | None
    """None once a call of unknown price was made."""
    uncounted_calls: NotRequired[int]
    """Calls whose tokens no server stated. They add nothing to `tokens`."""
    uncounted_bound: NotRequired[int]
    """The most tokens that those can have taken, which a token budget counts."""


@dataclass
class Tally:
    """The least state that a journal keeps: what its calls to models have cost."""

    spend: Spend = field(default_factory=lambda: Spend(calls=0, tokens=0, money=0.0))

    def apply(self, event: Event) -> None:
        call = typed(event) if event.kind in (Called.KIND, CallFailed.KIND) else None
        if isinstance(call, Called | CallFailed) and call.usage is not None:
            before, money = self.spend["money"], call.money
            self.spend = spend = self.spend | Spend(
                calls=self.spend["calls"] + 1,
                tokens=self.spend["tokens"] + sum(call.usage.values()),
                money=None if before is None or money is None else round(before + money, 12),
            )
            if call.bound is not None:
                spend["uncounted_calls"] = spend.get("uncounted_calls", 0) + 1
                spend["uncounted_bound"] = spend.get("uncounted_bound", 0) + call.bound

    def to_dict(self) -> dict[str, Any]:
        return {"spend": self.spend}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(saved["spend"])


State = TypeVar("State", bound=Tally, covariant=True)
E = TypeVar("E", bound=RunEvent)


def proposal_of(ledger: Ledger, run: str, id: str | None) -> Proposed | None:
    """None if the run was made in another home."""
    event = ledger.event(run, Proposed.KIND, str(id))
    return Proposed.from_dict(event.data) if event else None


class Journal(Generic[State]):
    """Writes a run's events and keeps `state` equal to their fold, whoever else writes too."""

    def __init__(
        self,
        ledger: Ledger,
        run: str,
        kind: type[State],
        watch: Callable[[Event], None] | None = None,
    ) -> None:
        self.ledger, self.run, self._kind, self._watch = ledger, run, kind, watch
        self.state: State
        self._writing: bool
        self._last: int
        self._load()

    def record(self, event: RunEvent, key: str | None = None) -> bool:
        """Add an event. False if it has happened to that proposal, or under that key, already."""
        key = str(event.id) if isinstance(event, ProposalEvent) else key
        return self.log(event.KIND, event.to_dict(), key)

    def get(self, kind: type[E], key: ProposalId | str) -> E | None:
        data = self.find(kind.KIND, str(key))
        return None if data is None else kind.from_dict(data)

    def all(self, kind: type[E]) -> Iterator[E]:
        return (kind.from_dict(e.data) for e in self.ledger.events(self.run, kinds=[kind.KIND]))

    def log(self, kind: str, data: Mapping[str, Any], key: str | None = None) -> bool:
        """Add an event of any kind. False if one of this kind and key stands already."""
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
        saved = json.dumps(self.state.to_dict())
        self.ledger.sql(
            "UPDATE runs SET state = ?, folded = ? WHERE run = ?", saved, self._last, self.run
        )
        self._unsaved = 0

    def _load(self) -> None:
        self._writing = False
        self._unsaved = 0
        self._news: list[Event] = []
        saved, self._last = self.ledger.saved_state(self.run)
        state = self._kind.from_dict(saved) if saved else self._kind()
        for event in self.ledger.events(self.run, self._last):
            state.apply(event)
            self._last = event.id
            self._unsaved += 1
        self.state = state

    def _catch_up(self) -> None:
        for event in self.ledger.events(self.run, self._last):
            self._take(event)

    def _take(self, event: Event) -> None:
        self.state.apply(event)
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

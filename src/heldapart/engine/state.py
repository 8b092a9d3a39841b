"""A run's state: the fold of its events. Its size does not grow with them.

`to_dict` is cached in the ledger, so its keys are a stored format.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

from heldapart.core.brief import Feedback
from heldapart.core.errors import BadInput
from heldapart.core.objective import Metrics, Objective, Verdict
from heldapart.engine.search import pareto
from heldapart.engine.search.strategy import BestThenArchive, Strategy
from heldapart.gap.feedback import NOT_VALIDATED
from heldapart.ledger import events
from heldapart.ledger.events import Decided, Entry, Judged, Opened, ProposalId, Proposed
from heldapart.ledger.journal import Tally
from heldapart.ledger.store import Event

RUN = "heldapart.run/1"
AWAITS_DECISION = "A proposal waits for your decision."

_HISTORY, _OLDER_FAILURES, _RETIRED = 12, 40, 200
_FAILURES = (NOT_VALIDATED, Verdict.FAILED, Verdict.NO_GAIN, Verdict.DECLINED)
_SAVED_AS_THEY_ARE = (
    "spend status reason round gained verdicts against last secret seconds created updated"
)


class LastVerdict(TypedDict):
    verdict: str
    reason: str
    metrics: Metrics
    result: str | None


@dataclass(frozen=True)
class View:
    """What the search has learnt so far: all of the state that a brief is made from."""

    frontier: Sequence[Entry]
    """The best first."""
    strategy: Strategy
    history: Sequence[Feedback] = ()
    older_failures: Sequence[Feedback] = ()
    retired: Sequence[str] = ()
    """The κs of the counterexamples."""
    dry: int = 0

    def after(self, event: Judged, objective: Objective) -> "View":
        history, older = (*self.history, event.told), self.older_failures
        if len(history) > _HISTORY and (oldest := history[0]).outcome in _FAILURES:
            older = (*older, replace(oldest, detail=oldest.detail[:200]))[-_OLDER_FAILURES:]
        retired, frontier = self.retired, self.frontier
        if event.retired and event.retired not in retired:
            retired = (*retired, event.retired)[-_RETIRED:]
        if event.entry:
            frontier = tuple(pareto.joined(objective, frontier, event.entry, bool(event.leads)))
        strategy = self.strategy.observe(event)
        return View(frontier, strategy, history[-_HISTORY:], older, retired, self.dry)

    def to_dict(self) -> dict[str, Any]:
        return self.strategy.to_dict() | {
            "frontier": [entry.to_dict() for entry in self.frontier],
            "history": [vars(feedback) for feedback in self.history],
            "killed": [vars(feedback) for feedback in self.older_failures],
            "retired": self.retired,
            "dry": self.dry,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], objective: Objective) -> "View":
        frontier = tuple(map(Entry.from_dict, saved["frontier"]))
        strategy = BestThenArchive.from_dict(objective, saved)
        history, older = (tuple(Feedback(**f) for f in saved[key]) for key in ("history", "killed"))
        return cls(frontier, strategy, history, older, tuple(saved["retired"]), saved["dry"])

    @classmethod
    def first(cls, start: Entry, objective: Objective) -> "View":
        return cls((start,), BestThenArchive(objective))


@dataclass
class Slot:
    """One finder's turn in a round."""

    proposed: Proposed | None = None
    idle: bool = False
    """Whether the finder had nothing to offer."""
    decision: Decided | None = None
    verdict: str | None = None
    view: View | None = None
    """What the finder works from, if that is not the view of the newest round."""

    @property
    def is_done(self) -> bool:
        return self.idle or bool(self.verdict)

    def to_dict(self) -> dict[str, Any]:
        parts = {"idle": self.idle, "verdict": self.verdict}
        nested = {"decision": self.decision, "view": self.view}
        saved = parts | {key: part.to_dict() for key, part in nested.items() if part}
        made = self.proposed.to_dict() if self.proposed else {}
        return made | {key: value for key, value in saved.items() if value}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], objective: Objective) -> "Slot":
        return cls(
            proposed=Proposed.from_dict(saved) if "id" in saved else None,
            idle="idle" in saved,
            decision=Decided.from_dict(saved["decision"]) if "decision" in saved else None,
            verdict=saved.get("verdict"),
            view=View.from_dict(saved["view"], objective) if "view" in saved else None,
        )


@dataclass
class RunState(Tally):
    """The fields without a default are there once the run has opened."""

    opened: Opened = field(init=False)
    """With the options of the last resume, and whether an approval stands now."""
    latest: View = field(init=False)
    view: View = field(init=False)
    """As the newest round began."""
    certified: Entry = field(init=False)
    """The best version that has a result, or the start."""
    status: str = "new"
    reason: str = ""
    round: int = 0
    gained: bool = False
    """Whether this round has brought a gain."""
    slots: dict[ProposalId, Slot] = field(default_factory=dict)
    """Each finder's latest turn. One that has none here is at work on the newest round."""
    fruitless: dict[int, int] = field(default_factory=dict, compare=False)
    """For each finder, how many turns on the present frontier have brought no gain."""
    verdicts: dict[str, int] = field(default_factory=dict)
    against: Metrics = field(default_factory=dict)
    """The start's figures on the witnesses of the first win."""
    last: LastVerdict | None = None
    secret: str | None = None
    seconds: float = 0
    created: str = ""
    updated: str = ""

    @property
    def dry_rounds(self) -> int:
        """How many rounds in a row, the current one included, brought no gain."""
        return 0 if self.gained or not self.round else self.latest.dry + 1

    @property
    def waiting(self) -> list[ProposalId]:
        """The proposals that wait for the person."""
        undecided = (s.proposed for s in [*self.slots.values()] if not (s.decision or s.verdict))
        return [proposed.id for proposed in undecided if proposed and proposed.candidate]

    def turn_of(self, finder: int) -> tuple[ProposalId, Slot]:
        turns = (turn for turn in [*self.slots.items()] if turn[0].finder == finder)
        return next(turns, (ProposalId(self.round, finder), Slot()))

    def view_of(self, id: ProposalId) -> View:
        """It stays the same for the whole turn, so a resumed finder gets the same brief."""
        return self.slots.get(id, Slot()).view or self.view

    def apply(self, event: Event) -> None:
        super().apply(event)
        self.created, self.updated = self.created or event.at, event.at
        self.seconds = event.data.get("elapsed", self.seconds)
        if event.kind == Opened.KIND:
            _check_version(event.data)
        match events.typed(event):
            case Opened() as opened:
                self.opened, self.certified = opened, opened.start
                self.latest = self.view = View.first(opened.start, opened.objective)
                self.status = "running"
            case events.RoundBegan() as began:
                self._begin(began)
            case events.CaughtUp(id):
                self.slots.pop(self.turn_of(id.finder)[0])
                self.slots[id] = Slot(
                    view=replace(self.latest, dry=self.fruitless.get(id.finder, 0))
                )
            case events.Idled(id):
                self.slots.setdefault(id, Slot()).idle = True
                self._end_turn(id, False)
            case Proposed(id) as proposed:
                self.slots.setdefault(id, Slot()).proposed = proposed
                self.latest = replace(self.latest, strategy=self.latest.strategy.observe(proposed))
            case Decided(id) as decided:
                self.slots[id].decision = decided
                if decided.kind == "standing":
                    self.opened = replace(self.opened, standing=True)
            case Judged() as judged:
                self._count(judged)
            case events.Stopped(status, reason):
                self.status, self.reason = status, reason
                if status == Verdict.BLOCKED:
                    self.verdicts[status] = 1
            case events.Resumed(options, standing):
                self.status, self.reason = "running", ""
                self.opened = replace(self.opened, options=options, standing=standing)
                self.verdicts.pop(Verdict.BLOCKED, None)
            case events.Closed(reason, secret):
                self.status, self.reason, self.secret = "done", reason, secret

    def _begin(self, event: events.RoundBegan) -> None:
        self.slots |= {ProposalId(self.round, finder): Slot() for finder in event.behind}
        self.slots = {
            id: slot if slot.is_done else replace(slot, view=self.view_of(id))
            for id, slot in self.slots.items()
            if id.round < self.round or not slot.is_done
        }
        self.latest = self.view = replace(self.latest, dry=self.dry_rounds)
        self.round, self.gained = event.round, False

    def _end_turn(self, id: ProposalId, has_gained: bool) -> None:
        if has_gained:
            self.gained, self.fruitless = True, {}
        elif self.view_of(id).frontier == self.latest.frontier:
            self.fruitless[id.finder] = self.fruitless.get(id.finder, 0) + 1
        self.slots[id].view = None

    def _count(self, event: Judged) -> None:
        self.verdicts[event.verdict] = self.verdicts.get(event.verdict, 0) + 1
        self.last = LastVerdict(
            verdict=event.verdict, reason=event.reason, metrics=event.metrics, result=event.result
        )
        if event.result:
            self.against = self.against or event.against or {}
        if event.entry and (event.id.sealed or (event.result and event.leads)):
            self.certified = event.entry
        if event.id.sealed:
            self.verdicts[Verdict.PROVISIONAL] -= 1
        else:
            self.slots[event.id].verdict = event.verdict
            self.latest = self.latest.after(event, self.opened.objective)
            self._end_turn(event.id, bool(event.entry))

    def to_dict(self) -> dict[str, Any]:
        simple = {k: v for k in _SAVED_AS_THEY_ARE.split() if (v := getattr(self, k)) is not None}
        return (
            self.opened.to_dict()
            | self.latest.to_dict()
            | simple
            | {
                "certified": self.certified.to_dict(),
                "fruitless": self.fruitless,
                "view": self.view.to_dict() if self.round else {},
                "slots": {str(id): slot.to_dict() for id, slot in self.slots.items()},
            }
        )

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        _check_version(saved)
        state = cls(**{key: saved.get(key) for key in _SAVED_AS_THEY_ARE.split()})  # type: ignore[arg-type]
        state.opened, state.certified = Opened.from_dict(saved), Entry.from_dict(saved["certified"])
        objective = state.opened.objective
        state.latest = View.from_dict(saved, objective)
        state.view = View.from_dict(saved["view"] or saved, objective)
        state.slots = {
            ProposalId.parse(k): Slot.from_dict(v, objective) for k, v in saved["slots"].items()
        }
        # Release 1 counted dry rounds for all the finders together.
        older = dict.fromkeys(range(1, 65), 0 if state.gained else state.latest.dry)
        state.fruitless = {int(k): count for k, count in saved.get("fruitless", older).items()}
        return state


def _check_version(opened: Mapping[str, Any]) -> None:
    if opened.get("type") != RUN:
        raise BadInput("A run is not in a format that this heldapart reads.", "Upgrade heldapart.")

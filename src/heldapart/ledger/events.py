"""The events of a run. Their kinds, keys and fields are a stored format: add, never rename."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

from heldapart.attestation.result import CallNames, RaceResult
from heldapart.core.brief import Feedback
from heldapart.core.errors import BadInput
from heldapart.core.objective import Metrics, Objective
from heldapart.ledger.store import Event


class ProposalId(NamedTuple):
    """Written `3.1` for the first finder in round 3, and `3.1/sealed` for its sealed test."""

    round: int
    finder: int
    sealed: bool = False

    def __str__(self) -> str:
        return f"{self.round}.{self.finder}{'/sealed' if self.sealed else ''}"

    @classmethod
    def parse(cls, text: str) -> "ProposalId":
        try:
            round, finder = map(int, text.removesuffix("/sealed").split("."))
        except ValueError:
            raise BadInput(f"There is no proposal `{text}`.", "An id looks like 3.1.") from None
        return cls(round, finder, text.endswith("/sealed"))

    @property
    def proposal(self) -> "ProposalId":
        return ProposalId(self.round, self.finder)


@dataclass(frozen=True)
class Stored:
    """A record that is kept as JSON. A field with a default is left out while it has that value."""

    def to_dict(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {f.name: _json(v) for f, v in values if f.default is MISSING or v != f.default}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        known = (field for field in fields(cls) if field.name in data)
        return cls(**{field.name: _typed(field.type, data[field.name]) for field in known})


@dataclass(frozen=True)
class Entry(Stored):
    """A version on the frontier."""

    id: str
    """`baseline`, `start` or the id of its proposal."""
    candidate: str
    product: str
    metrics: Metrics
    """What ranks it."""
    shown: Metrics
    """What a Mage may see: measured on the examples."""
    proven: Metrics
    """What its result states."""
    result: str | None


@dataclass(frozen=True)
class Archived(Stored):
    """A version that is right and no better, kept as a possible parent."""

    id: str
    candidate: str
    shown: Metrics
    sketch: list[int]
    visits: int | None = None


@dataclass(frozen=True)
class SavedOptions(Stored):
    """What a resume takes over."""

    kind: str
    mage: str | None
    rounds: int | None
    budget: dict[str, float]
    settings: dict[str, Any]


@dataclass(frozen=True)
class RunEvent(Stored):
    """An event in the ledger. Each kind is a frozen dataclass that names its `KIND`."""

    KIND: ClassVar[str]


@dataclass(frozen=True)
class Called(RunEvent):
    """A model's answer, under the caller's key."""

    KIND = "call"
    role: str
    model: str
    prompt: str
    request: str
    reply: str
    ending: str
    usage: dict[str, int]
    money: float | None
    estimated: bool
    """Whether the server stated no usage, so that `money` is an upper bound."""
    seconds: float
    bound: int | None = None
    """The most tokens that it can have taken, if none were stated."""
    warning: str = ""


@dataclass(frozen=True)
class CallFailed(RunEvent):
    """One attempt at a call. It has `usage` only if it may have been billed."""

    KIND = "call-failed"
    role: str
    model: str
    prompt: str
    key: str
    status: int | None
    error: str | None = None
    """Left out where it may quote a witness."""
    pause: float | None = None
    """Seconds until the next attempt."""
    usage: dict[str, int] | None = None
    money: float | None = None
    estimated: bool = False
    bound: int | None = None


@dataclass(frozen=True)
class Opened(RunEvent):
    """The harness, the baseline, the options and the commitment to the secret."""

    KIND = "opened"
    type: str
    name: str
    harness: str
    baseline: str
    metrics: Metrics
    objective: Objective
    start: Entry
    installed: bool
    isolation: str
    warnings: list[str]
    mages: list[str]
    budget: dict[str, float]
    options: SavedOptions
    standing: bool
    origin: str | None
    commitment: str
    account: str
    shown: str | None = None
    """The κ of the list of a bank's rows that are examples."""
    given: str | None = None
    """The κ of the candidate, for `prove`."""
    caveats: Sequence[str] | None = None
    """The gate's own warnings, which every result repeats. None in a run from release 1."""


@dataclass(frozen=True)
class RoundBegan(RunEvent):
    """The first finder begins this round, and with it all that have finished the one before."""

    KIND = "round"
    round: int
    elapsed: float
    behind: Sequence[int] = ()
    """The finders that have yet to propose in the round before."""


@dataclass(frozen=True)
class ProposalEvent(RunEvent):
    """It happens at most once for each proposal: the first stands."""

    id: ProposalId


@dataclass(frozen=True)
class CaughtUp(ProposalEvent):
    """A finder begins a round that another began earlier."""

    KIND = "turn"


@dataclass(frozen=True)
class Idled(ProposalEvent):
    """A finder had nothing to offer."""

    KIND = "idle"


@dataclass(frozen=True)
class Proposed(ProposalEvent):
    KIND = "proposed"
    finder: str
    mage: str
    blind: bool
    parent: str
    reasoning: str
    error: str
    calls: list[CallNames]
    candidate: str | None


@dataclass(frozen=True)
class Decided(ProposalEvent):
    KIND = "decided"
    accept: bool
    kind: str
    """`single`, `standing` or `prove`."""
    via: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Charged(ProposalEvent):
    """The attempt was paid for and its seed fixed, before its draw."""

    KIND = "attempt"
    candidate: str
    product: str
    run: str
    number: int
    level: float


@dataclass(frozen=True)
class Judged(ProposalEvent):
    KIND = "verdict"
    candidate: str | None
    verdict: str
    reason: str
    metrics: Metrics
    shown: Metrics
    result: str | None
    elapsed: float
    told: Feedback
    entry: Entry | None = None
    """For a win; `leads` says whether it is the new best."""
    leads: bool | None = None
    against: Metrics | None = None
    """The figures that `metrics` compare with: for a result, the ones that it was signed with."""
    details: dict[str, Any] | None = None
    """Of the gate's proof."""
    warnings: list[str] | None = None
    retired: str | None = None
    """The κ of a counterexample that becomes an example."""
    archive: Archived | None = None
    races: list[RaceResult] | None = None
    """The paired measurements, won or not."""


@dataclass(frozen=True)
class Stopped(RunEvent):
    KIND = "stopped"
    status: str
    reason: str
    elapsed: float


@dataclass(frozen=True)
class Resumed(RunEvent):
    KIND = "resumed"
    options: SavedOptions
    standing: bool


@dataclass(frozen=True)
class Closed(RunEvent):
    KIND = "closed"
    reason: str
    secret: str
    elapsed: float


KINDS: dict[str, type[RunEvent]] = {
    kind.KIND: kind
    for kind in (*RunEvent.__subclasses__(), *ProposalEvent.__subclasses__())
    if kind is not ProposalEvent
}
_READERS: dict[object, Callable[[Any], Any]] = {
    ProposalId: ProposalId.parse,
    Objective: Objective.of,
    Feedback: lambda data: Feedback(**data),
    SavedOptions: SavedOptions.from_dict,
    Entry: Entry.from_dict,
    Entry | None: Entry.from_dict,
    Archived | None: Archived.from_dict,
}


def typed(event: Event) -> RunEvent | None:
    """An event of a run as its own type. None for a kind that this version does not know."""
    return KINDS[event.kind].from_dict(event.data) if event.kind in KINDS else None


def _typed(kind: object, value: Any) -> Any:
    return _READERS[kind](value) if value is not None and kind in _READERS else value


def _json(value: Any) -> Any:
    match value:
        case Stored():
            return value.to_dict()
        case ProposalId():
            return str(value)
        case Objective():
            return value.as_dict()
        case Feedback():
            return vars(value)
    return value

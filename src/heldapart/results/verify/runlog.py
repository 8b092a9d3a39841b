"""The part of a run's events that may be published.

Each field is named in a type here. No free text is among them, since a reason or an error may quote
a path on this machine or a row of a private file.
"""

from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, cast

from heldapart.attestation.canonical import kappa
from heldapart.attestation.chain import refuse_newer
from heldapart.attestation.records import check_record
from heldapart.attestation.result import CallNames, is_kappa, is_metrics, is_share
from heldapart.core.errors import NotVerified
from heldapart.core.objective import Metrics
from heldapart.ledger.store import Ledger

RUN_LOG = "heldapart.runlog/1"
CALLS = "heldapart.calls/1"

_KINDS = ("opened", "proposed", "attempt", "verdict", "closed")

_Part = TypeVar("_Part")


class LoggedOpening(TypedDict):
    name: str
    harness: str
    baseline: str
    metrics: Metrics
    commitment: str


class LoggedVerdict(TypedDict):
    verdict: str | None
    metrics: Metrics
    result: str | None


class LoggedProposal(LoggedVerdict):
    id: str
    finder: str
    mage: str
    parent: str
    candidate: str | None
    calls: list[CallNames]


class LoggedAttempt(TypedDict):
    id: str
    candidate: str
    number: int
    level: float


class LoggedCall(TypedDict):
    key: str
    role: str
    model: str
    prompt: str
    request: str
    reply: str
    ending: str
    usage: dict[str, int]
    money: float | None
    seconds: float


class Transcripts(TypedDict):
    type: str
    calls: list[LoggedCall]


class UnsignedLog(LoggedOpening):
    type: str
    run: str
    opened: str
    closed: str | None
    secret: str | None
    proposals: list[LoggedProposal]
    attempts: list[LoggedAttempt]
    calls: str | None


@dataclass(frozen=True, slots=True)
class RunLog:
    """What the checks need of a log, with its types made sure of."""

    run: str
    signer: str | None
    """None for a run of this home, which is read from its events."""
    commitment: str
    secret: str | None
    baseline: Metrics
    attempts: list[tuple[int, str, float]]
    """Number, candidate and level, in the order of their charging."""
    candidates: list[str]
    results: dict[str, str]
    """The candidate of each result that the run signed."""
    calls: str | None

    @classmethod
    def of(cls, run: str, log: Any, signed: bool) -> "RunLog":
        try:
            refuse_newer(log["type"], RUN_LOG, f"The log of run {run}")
            made = cls(
                run,
                check_record(log) if signed else None,
                log["commitment"],
                log["secret"],
                log["metrics"],
                [(a["number"], a["candidate"], a["level"]) for a in log["attempts"]],
                [p["candidate"] for p in log["proposals"] if p["candidate"]],
                {p["result"]: p["candidate"] for p in log["proposals"] if p["result"]},
                log["calls"],
            )
            if (log["type"], log["run"]) != (RUN_LOG, run) or not made._is_well_typed():
                raise ValueError
        except NotVerified as error:
            raise NotVerified(f"The log of run {run}: {error.message}") from None
        except (LookupError, TypeError, ValueError):
            raise NotVerified(f"The log of run {run} is not a {RUN_LOG} of that run.") from None
        return made

    def _is_well_typed(self) -> bool:
        return (
            all(map(is_kappa, [self.commitment, *self.candidates]))
            and (self.calls is None or is_kappa(self.calls))
            and (self.secret is None or len(bytes.fromhex(self.secret)) > 0)
            and is_metrics(self.baseline)
            and all(type(n) is int and is_share(level) for n, _, level in self.attempts)
        )


def log_of(ledger: Ledger, run: str) -> UnsignedLog | None:
    """The log of a run of this home."""
    opened = closed = None
    proposals: dict[str, LoggedProposal] = {}
    attempts: dict[int, LoggedAttempt] = {}
    for event in ledger.events(run, kinds=_KINDS):
        if event.kind == "opened":
            if "harness" not in event.data:  # a sitting or a comparison
                return None
            opened = event
        elif event.kind == "proposed":
            made = _picked(LoggedProposal, {"calls": [], "metrics": {}} | event.data)
            proposals[made["id"]] = made
        elif event.kind == "attempt" and event.data["run"] == run:
            paid = _picked(LoggedAttempt, event.data)
            attempts.setdefault(paid["number"], paid)
        elif event.kind == "verdict" and (id := event.data["id"].partition("/")[0]) in proposals:
            proposals[id] = {**proposals[id], **_picked(LoggedVerdict, event.data)}
        elif event.kind == "closed":
            closed = event
    if opened is None:
        return None
    calls = calls_of(ledger, run)
    return {
        **_picked(LoggedOpening, opened.data),
        "type": RUN_LOG,
        "run": run,
        "opened": opened.at,
        "closed": closed.at if closed else None,
        "secret": closed.data["secret"] if closed else None,
        "proposals": list(proposals.values()),
        "attempts": list(attempts.values()),
        "calls": kappa(calls) if calls else None,
    }


def calls_of(ledger: Ledger, run: str) -> Transcripts | None:
    """The list of a run's transcripts. It leaves a home only with them."""
    events = ledger.events(run, kinds=["call"])
    calls = [_picked(LoggedCall, event.data | {"key": event.key}) for event in events]
    return Transcripts(type=CALLS, calls=calls) if calls else None


def read_calls(listing: Any, run: str) -> list[LoggedCall]:
    calls = listing.get("calls") if isinstance(listing, dict) else None
    if not isinstance(calls, list) or not all(
        isinstance(call, dict)
        and isinstance(call.get("key"), str)
        and is_kappa(call.get("request"))
        and is_kappa(call.get("reply"))
        for call in calls
    ):
        raise NotVerified(f"The list of run {run}'s transcripts is not a {CALLS}.")
    return calls


def _picked(part: type[_Part], data: dict[str, Any]) -> _Part:
    """The fields that a TypedDict names. To load whole events would slow `verify` by a tenth."""
    return cast(_Part, {name: data.get(name) for name in part.__annotations__})

"""The part of a run's events that may be published.

Each field is picked by name. No free text is among them, since a reason or an error may quote a
path on this machine or a row of a private file.
"""

from dataclasses import dataclass
from typing import Any

from heldapart.attestation.canonical import kappa
from heldapart.attestation.chain import refuse_newer
from heldapart.attestation.records import Record, check_record
from heldapart.attestation.result import is_kappa, is_metrics, is_share
from heldapart.core.errors import NotVerified
from heldapart.core.objective import Metrics
from heldapart.ledger.store import Ledger

RUN_LOG = "heldapart.runlog/1"
CALLS = "heldapart.calls/1"

_KINDS = ("opened", "proposed", "attempt", "verdict", "closed")
_OF_A_CALL = ("role", "model", "prompt", "request", "reply", "ending", "usage", "money", "seconds")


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


def log_of(ledger: Ledger, run: str) -> Record | None:
    """The unsigned log of a run of this home."""
    log: Record = {}
    proposals: dict[str, Record] = {}
    attempts: dict[int, Record] = {}
    for event in ledger.events(run, kinds=_KINDS):
        data = event.data
        if event.kind == "opened" and "harness" in data:
            log = _picked(data, "name", "harness", "baseline", "metrics", "commitment")
            log |= {"type": RUN_LOG, "run": run, "opened": event.at, "closed": None, "secret": None}
        elif event.kind == "proposed":
            proposals[data["id"]] = _picked(data, "id", "finder", "mage", "parent", "candidate")
            proposals[data["id"]] |= {"calls": data.get("calls", []), "verdict": None}
            proposals[data["id"]] |= {"metrics": {}, "result": None}
        elif event.kind == "attempt" and data["run"] == run:
            attempts.setdefault(data["number"], _picked(data, "id", "candidate", "number", "level"))
        elif event.kind == "verdict" and (proposal := proposals.get(data["id"].partition("/")[0])):
            proposal |= _picked(data, "verdict", "metrics", "result")
        elif event.kind == "closed":
            log |= {"closed": event.at, "secret": data["secret"]}
    if "harness" not in log:
        return None
    calls = calls_of(ledger, run)
    return log | {
        "proposals": list(proposals.values()),
        "attempts": list(attempts.values()),
        "calls": calls and kappa(calls),
    }


def calls_of(ledger: Ledger, run: str) -> Record | None:
    """The list of a run's transcripts. It leaves a home only with them."""
    calls = [
        {"key": event.key, **_picked(event.data, *_OF_A_CALL)}
        for event in ledger.events(run, kinds=["call"])
    ]
    return {"type": CALLS, "calls": calls} if calls else None


def read_calls(listing: Any, run: str) -> list[Record]:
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


def _picked(data: dict[str, Any], *keys: str) -> Record:
    return {key: data.get(key) for key in keys}

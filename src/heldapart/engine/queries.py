"""The verbs that read the ledger, and the person's decisions from outside a run."""

import contextlib
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypedDict, cast

from heldapart.attestation.records import RESULT, Signed
from heldapart.attestation.result import CallNames, Result
from heldapart.core.brief import Decision, Pending
from heldapart.core.errors import BadInput, HeldapartError
from heldapart.core.figures import Change, before_and_after
from heldapart.core.objective import Metrics
from heldapart.engine.approval import pending_of, record_decision
from heldapart.engine.search.diagnoses import Profiles, around
from heldapart.engine.state import RunState
from heldapart.engine.summary import Summary, all_runs, find_run, summarise
from heldapart.ledger.events import Called, CallFailed, Decided, Judged, ProposalId, Proposed, typed
from heldapart.ledger.journal import Journal, proposal_of
from heldapart.ledger.store import Event, Ledger


class Attempted(Change):
    """One verdict. The change goes from `against`, the incumbent's figures, to `metrics`."""

    id: str
    verdict: str
    reason: str
    metrics: Metrics
    shown: Metrics
    """Measured on the examples."""
    result: str | None
    candidate: str | None
    against: Metrics | None
    event: int
    at: str


class Offered(TypedDict):
    id: str
    mage: str
    candidate: str | None
    calls: list[CallNames]
    """The model calls that the Mage says it made, each with `request` and `reply`."""


class ProposalDetail(Change):
    """The members from `verdict` on are None until it has one."""

    run: str
    id: str
    finder: str
    mage: str
    reasoning: str
    candidate: str | None
    parent: str
    diff: str | None
    decision: dict[str, Any] | None
    verdict: str | None
    reason: str | None
    metrics: Metrics | None
    shown: Metrics | None
    result: str | None
    details: dict[str, Any] | None
    warnings: list[str] | None


class Shown(TypedDict):
    """All but the record are None unless it is a result. The diff is from the baseline."""

    record: Signed
    change: str | None
    percentage: str | None
    diff: str | None
    reasoning: str | None
    profiles: Profiles | None


def status(run: str | None = None, *, most: int | None = None) -> list[Summary]:
    """The runs, newest first; or the one whose id starts with `run`."""
    with Ledger(create=False) as ledger:
        return [summarise(j) for j in ([find_run(ledger, run)] if run else all_runs(ledger, most))]


def pending(run: str | None = None) -> list[Pending]:
    """The proposals that wait for a decision, in one run or in all."""
    with Ledger(create=False) as ledger:
        journals = [find_run(ledger, run)] if run else all_runs(ledger)
        return [
            pending_of(journal, name)
            for journal in journals
            if journal.state.status != "done"
            for name in journal.state.waiting
        ]


def decide(run: str, proposal: str, decision: Decision, *, via: str = "function") -> bool:
    """Accept or decline a waiting proposal. False if someone decided first; that stands."""
    with Ledger(create=False) as ledger:
        return record_decision(find_run(ledger, run), ProposalId.parse(proposal), decision, via)


def attempts(run: str, *, after: int = 0, latest: int | None = None) -> list[Attempted]:
    """A run's verdicts in order. Pass the last one's `event` as `after` to get only newer ones."""
    with Ledger(create=False) as ledger:
        journal = find_run(ledger, run)
        if latest is not None:
            after = max(after, ledger.before_last(journal.run, Judged.KIND, latest))
        return [_attempted(journal, e) for e in ledger.events(journal.run, after, [Judged.KIND])]


def proposals(run: str) -> list[Offered]:
    """A run's proposals in order."""
    with Ledger(create=False) as ledger:
        return [
            Offered(id=str(made.id), mage=made.mage, candidate=made.candidate, calls=made.calls)
            for made in find_run(ledger, run).all(Proposed)
        ]


@dataclass(frozen=True)
class Call:
    """One attempt to call a model."""

    key: str
    """What the call was for. Failed attempts share it with the one that was answered."""
    role: str
    model: str
    request: str | None
    """The κ of the stored request; like `reply`, None if the attempt failed."""
    reply: str | None
    text: str | None
    """What the model said. None if the attempt failed, or if the reply holds witnesses."""


def calls(run: str) -> list[Call]:
    """A run's calls to models in order, failed attempts included."""
    found = []
    with Ledger(create=False) as ledger:
        for event in ledger.events(find_run(ledger, run).run, kinds=[Called.KIND, CallFailed.KIND]):
            match typed(event):
                case Called(role=role, model=model, request=request, reply=reply):
                    text = None
                    with contextlib.suppress(HeldapartError):  # lost or altered, which fsck reports
                        text = None if ledger.is_private(reply) else ledger.get(reply)["text"]
                    found.append(Call(str(event.key), role, model, request, reply, text))
                case CallFailed() as failed:
                    found.append(Call(failed.key, failed.role, failed.model, None, None, None))
    return found


def files(kappa: str) -> dict[str, bytes]:
    """The files of a result, or of a candidate or a baseline, by their relative paths."""
    with Ledger(create=False) as ledger:
        name = ledger.resolve(kappa)
        if (kind := ledger.type_of(name)) == RESULT:
            return ledger.get_files(ledger.result(name).candidate)
        if not kind.startswith("heldapart.tree/"):
            raise BadInput(f"{kappa} is neither a result nor a candidate, so it has no files.")
        return ledger.get_files(name)


def proposal(run: str, id: str) -> ProposalDetail:
    """One proposal: its reasoning, its diff against its parent, its decision and its verdict."""
    with Ledger(create=False) as ledger:
        journal, key = find_run(ledger, run), ProposalId.parse(id).proposal
        if (made := journal.get(Proposed, key)) is None:
            raise BadInput(f"Run {journal.run} has no proposal `{id}`.")
        judged = journal.get(Judged, key._replace(sealed=True)) or journal.get(Judged, key)
        return {
            "run": journal.run,
            "id": str(key),
            "finder": made.finder,
            "mage": made.mage,
            "reasoning": made.reasoning,
            "candidate": made.candidate,
            "parent": made.parent,
            "diff": ledger.diff(made.parent, made.candidate),
            "decision": journal.find(Decided.KIND, str(key)),
            "verdict": judged.verdict if judged else None,
            "reason": judged.reason if judged else None,
            "metrics": judged.metrics if judged else None,
            "shown": judged.shown if judged else None,
            "result": judged.result if judged else None,
            "details": judged.details if judged else None,
            "warnings": judged.warnings if judged else None,
            **_change(journal, judged),
        }


def profiles(run: str) -> Profiles:
    """Where the time went before a run and after its best win."""
    with Ledger(create=False) as ledger:
        journal = find_run(ledger, run)
        start, best = journal.state.opened.start, journal.state.certified
        return around(ledger, journal.run, start.candidate, best.candidate if best != start else "")


def log(start: str | None = None, *, most: int | None = None) -> list[Signed]:
    """Signed records, newest first: all of them, or the chain of a result or a harness."""
    with Ledger(create=False) as ledger:
        if start is None:
            return [cast(Signed, ledger.record(name)) for name, _ in ledger.records(most)]
        chain = ledger.chain(_chain_end(ledger, start))
        return [cast(Signed, one) for one in islice(chain, None if (most or 0) < 0 else most)]


def show(kappa: str) -> Shown:
    """A signed record, with what it changed and why."""
    with Ledger(create=False) as ledger:
        record = cast(Signed, ledger.record(ledger.resolve(kappa)))
        if record.get("type") != RESULT:
            return Shown(
                record=record,
                change=None,
                percentage=None,
                diff=None,
                reasoning=None,
                profiles=None,
            )
        result = Result.from_dict(record)
        proposed = proposal_of(ledger, result.run, result.proposal)
        return {
            "record": record,
            **before_and_after(result.against, result.metrics, result.objective),
            "diff": ledger.diff(result.baseline, result.candidate),
            "reasoning": proposed.reasoning if proposed else None,
            "profiles": around(ledger, result.run, result.baseline, result.candidate),
        }


def _attempted(journal: Journal[RunState], event: Event) -> Attempted:
    judged = Judged.from_dict(event.data)
    return {
        "id": str(judged.id),
        "verdict": judged.verdict,
        "reason": judged.reason,
        "metrics": judged.metrics,
        "shown": judged.shown,
        "result": judged.result,
        "candidate": judged.candidate,
        "against": judged.against,
        "event": event.id,
        "at": event.at,
        **_change(journal, judged),
    }


def _change(journal: Journal[RunState], judged: Judged | None) -> Change:
    before, after = (judged.against or {}, judged.metrics) if judged else ({}, {})
    return before_and_after(before, after, journal.state.opened.objective)


def _chain_end(ledger: Ledger, text: str) -> str | None:
    """`text` is a record's κ, a harness's κ or name, or a run."""
    for journal in all_runs(ledger):
        if text == journal.state.opened.name or (len(text) >= 4 and journal.run.startswith(text)):
            return ledger.tip(journal.state.opened.harness)
    name = ledger.resolve(text)
    return ledger.tip(name) or name

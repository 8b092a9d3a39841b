"""The verbs that read the ledger, and the person's decisions from outside a run."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from heldapart.attestation.records import RESULT
from heldapart.attestation.result import Result
from heldapart.core.brief import Decision, Pending
from heldapart.core.errors import BadInput, HeldapartError
from heldapart.core.figures import before_and_after
from heldapart.engine.approval import pending_of, record_decision
from heldapart.engine.search.diagnoses import around, profile_of
from heldapart.engine.state import RunState
from heldapart.engine.summary import Summary, all_runs, find_run, summarise
from heldapart.ledger.events import Decided, Judged, ProposalId, Proposed
from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Ledger

_OF_A_PROPOSAL = (
    "finder mage reasoning candidate parent verdict reason metrics shown result details warnings"
)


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


def attempts(run: str, *, after: int = 0, latest: int | None = None) -> list[dict[str, Any]]:
    """A run's verdicts in order. Pass the last one's `event` as `after` to get only newer ones.

    `shown` is measured on the examples. `change` goes from `against`, the incumbent's figures,
    to `metrics`, and `percentage` is the objective's part of it.
    """
    keys = ("id", "verdict", "reason", "metrics", "shown", "result", "candidate")
    with Ledger(create=False) as ledger:
        journal = find_run(ledger, run)
        run = journal.run
        if latest is not None:
            after = max(after, ledger.before_last(run, Judged.KIND, latest))
        events = ledger.events(run, after, ["verdict"])
        return [
            {key: e.data[key] for key in keys}
            | {"against": e.data.get("against"), "event": e.id, "at": e.at}
            | _change(journal, e.data)
            for e in events
        ]


def proposals(run: str) -> list[dict[str, Any]]:
    """A run's proposals in order, as {"id", "mage", "candidate", "calls"}.

    `calls` are the model calls that the Mage says it made, each with `request` and `reply`.
    """
    with Ledger(create=False) as ledger:
        events = ledger.events(find_run(ledger, run).run, kinds=["proposed"])
        return [{key: e.data[key] for key in ("id", "mage", "candidate", "calls")} for e in events]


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
        for event in ledger.events(find_run(ledger, run).run, kinds=["call", "call-failed"]):
            data, reply, text = event.data, event.data.get("reply"), None
            if reply and not ledger.is_private(reply):
                with contextlib.suppress(HeldapartError):  # lost or altered, which fsck reports
                    text = ledger.get(reply)["text"]
            key = event.key or data["key"]
            found.append(Call(key, data["role"], data["model"], data.get("request"), reply, text))
    return found


def files(kappa: str) -> dict[str, bytes]:
    """The files of a result, or of a candidate or a baseline, by their relative paths."""
    with Ledger(create=False) as ledger:
        name, found = ledger.resolve(kappa), None
        with contextlib.suppress(ValueError):
            found = ledger.get(name)
        kind = str(found.get("type")) if isinstance(found, dict) else ""
        if found and kind == RESULT:
            return ledger.get_files(Result.from_dict(ledger.record(name)).candidate)
        if not kind.startswith("heldapart.tree/"):
            raise BadInput(f"{kappa} is neither a result nor a candidate, so it has no files.")
        return ledger.get_files(name)


def proposal(run: str, id: str) -> dict[str, Any]:
    """One proposal: its reasoning, its diff against its parent, its decision and its verdict."""
    with Ledger(create=False) as ledger:
        journal, key = find_run(ledger, run), ProposalId.parse(id).proposal
        if (made := journal.get(Proposed, key)) is None:
            raise BadInput(f"Run {journal.run} has no proposal `{id}`.")
        judged = journal.get(Judged, key._replace(sealed=True)) or journal.get(Judged, key)
        found = made.to_dict() | (judged.to_dict() if judged else {})
        return {name: found.get(name) for name in _OF_A_PROPOSAL.split()} | {
            "id": str(key),
            **_change(journal, found),
            "run": journal.run,
            "decision": journal.find(Decided.KIND, str(key)),
            "diff": _diff(ledger, made.parent, made.candidate),
        }


def profiles(run: str) -> dict[str, dict[str, Any] | None]:
    """Where the time went `before` a run and `after` its best win, as {"seconds", "targets"}.

    Each is None if the gate made no profile of that version.
    """
    with Ledger(create=False) as ledger:
        journal = find_run(ledger, run)
        start, best = journal.state.opened.start, journal.state.certified
        before = profile_of(ledger, journal.run, start.candidate)
        after = profile_of(ledger, journal.run, best.candidate) if best != start else None
    return {
        "before": before.as_dict() if before else None,
        "after": after.as_dict() if after else None,
    }


def log(start: str | None = None, *, most: int | None = None) -> list[dict[str, Any]]:
    """Signed records, newest first: all of them, or the chain of a result or a harness."""
    with Ledger(create=False) as ledger:
        if start is None:
            return [ledger.record(name) for name, _ in ledger.records(most)]
        name: str | None = _chain_end(ledger, start)
        records: list[dict[str, Any]] = []
        while name and len(records) != most:
            records.append(ledger.record(name))
            name = records[-1].get("prior")
        return records


def show(kappa: str) -> dict[str, Any]:
    """A signed record as {"record", "diff", "reasoning"}. A result's diff is from the baseline."""
    with Ledger(create=False) as ledger:
        record = ledger.record(ledger.resolve(kappa))
        if record.get("type") != RESULT:
            keys = ("change", "percentage", "diff", "reasoning", "profiles")
            return {"record": record} | dict.fromkeys(keys)
        result = Result.from_dict(record)
        proposed = ledger.event(result.run, "proposed", str(result.proposal))
        return {
            "record": record,
            **before_and_after(result.against, result.metrics, result.objective),
            "diff": _diff(ledger, result.baseline, result.candidate),
            "reasoning": proposed.data["reasoning"] if proposed else None,
            "profiles": around(ledger, record["trace"]),
        }


def _change(journal: Journal[RunState], verdict: Mapping[str, Any]) -> dict[str, str]:
    before, after = verdict.get("against") or {}, verdict.get("metrics") or {}
    return before_and_after(before, after, journal.state.opened.objective)


def _chain_end(ledger: Ledger, text: str) -> str | None:
    """`text` is a record's κ, a harness's κ or name, or a run."""
    for journal in all_runs(ledger):
        if text == journal.state.opened.name or (len(text) >= 4 and journal.run.startswith(text)):
            return ledger.tip(journal.state.opened.harness)
    name = ledger.resolve(text)
    return ledger.tip(name) or name


def _diff(ledger: Ledger, before: str, after: str | None) -> str | None:
    if not (after and ledger.has(after) and ledger.has(before)):
        return None
    return ledger.get_candidate(after).diff(ledger.get_candidate(before), like_git=True)

"""What the exported page carries: the chain, the result's files, and its run up to the result."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from heldapart.attestation.records import RESULT
from heldapart.attestation.result import Result, is_kappa, is_metrics
from heldapart.core.errors import BadInput
from heldapart.core.figures import before_and_after
from heldapart.core.files import MB
from heldapart.core.objective import Metrics, Objective, Verdict
from heldapart.engine.search.diagnoses import around
from heldapart.ledger.events import Judged, Opened, typed
from heldapart.ledger.journal import proposal_of
from heldapart.ledger.store import Ledger
from heldapart.results.verify.stores import HomeStore

PAGE = "heldapart.page/1"
MOST_FILES = 16 * MB
MOST_PROPOSALS = 300
MOST_DIFFS = 4 * MB

_PUBLISHED = ("id", "verdict", "reason", "metrics", "shown", "result")
# Any other verdict's reason may quote an example, which can be a row of a private file.
_EXPLAINED = (Verdict.VALIDATED, Verdict.MIRAGE, Verdict.PROVISIONAL, Verdict.UNPROVEN)


@dataclass(frozen=True)
class _Row:
    """One verdict of the run."""

    id: str
    verdict: str
    result: str | None
    metrics: Metrics
    shown: Metrics
    reason: str = ""
    against: Metrics | None = None
    logged: Mapping[str, Any] | None = None
    """For an imported run, its proposal as the log has it. Anyone may have written that."""


_History = tuple[Metrics, list[_Row]]
"""The baseline's figures, and the rows."""
_Json = dict[str, object]
"""A part of the page's data, which is only written here. docs/formats.md lists its members."""


def content_of(ledger: Ledger, kappa: str) -> _Json:
    chain = []
    for record in ledger.chain(kappa):
        chain.append(record)
        if (prior := record.get("prior")) and not ledger.has(prior):
            raise BadInput(
                f"The chain of {kappa} leads to {prior}, which is not in this ledger.",
                "Import a bundle that holds the whole chain.",
            )
    content: _Json = {"type": PAGE, "chain": chain, "attempts": []}
    if chain[0].get("type") == RESULT:
        head, *_ = results = [Result.from_dict(record) for record in chain]
        changes = {r.kappa: before_and_after(r.against, r.metrics, r.objective) for r in results}
        content["changes"] = changes
        content["profiles"] = around(ledger, head.run, head.baseline, head.candidate)
        content |= _files(ledger, head) | _run(ledger, results)
    return content


def _files(ledger: Ledger, result: Result) -> _Json:
    """The baseline and the candidate, unless they are absent or too large for a page."""
    if not (ledger.has(result.baseline) and ledger.has(result.candidate)):
        return {}
    trees = {"baseline": ledger.get(result.baseline), "candidate": ledger.get(result.candidate)}
    blobs, room = {}, MOST_FILES
    for name in sorted({name for tree in trees.values() for name in tree["files"].values()}):
        data = ledger.get_bytes(name)
        if (room := room - len(data)) < 0:
            return {}
        blobs[name] = base64.b64encode(data).decode()
    return {"trees": trees, "blobs": blobs}


def _run(ledger: Ledger, chain: Sequence[Result]) -> _Json:
    """The run up to the result. Later wins are left out, since the page could not check them."""
    head, signed = chain[0], {result.kappa: result for result in chain}
    baseline, every = _from_events(ledger, head) or _from_log(ledger, head) or _from_chain(chain)
    rows, attempts = [], []
    for row in every:
        if won := signed.get(row.result or ""):
            row = replace(row, metrics=won.metrics, reason=won.claim)
        elif row.verdict == Verdict.VALIDATED:
            continue
        rows.append(row)
        attempts.append({key: getattr(row, key) for key in _PUBLISHED})
        if not won:
            attempts[-1].update(before_and_after(row.against or {}, row.metrics, head.objective))
    front = [{"metrics": metrics} for metrics in _pareto_front(head.objective, rows)]
    return {
        "run": {"objective": head.goal, "baseline": baseline, "frontier": front},
        "attempts": attempts,
        "proposals": _proposals(ledger, head.run, rows),
    }


def _from_events(ledger: Ledger, result: Result) -> _History | None:
    baseline, rows = {}, []
    for event in map(typed, ledger.events(result.run, kinds=[Opened.KIND, Judged.KIND])):
        if isinstance(event, Opened):
            baseline = event.metrics
        elif isinstance(event, Judged):
            # A gate's own search may start from a bank's rows, and its finding would quote one.
            may_quote = event.details and result.source in ("bank", "census")
            reason = event.reason if event.verdict in _EXPLAINED and not may_quote else ""
            row = _Row(str(event.id), event.verdict, event.result, event.metrics, event.shown)
            rows.append(replace(row, reason=reason, against=event.against))
            if event.result == result.kappa:
                return baseline, rows
    return None


def _from_log(ledger: Ledger, result: Result) -> _History | None:
    """For an imported result. The log in its bundle has the metrics, but no reasons."""
    if (data := HomeStore(ledger).log_bytes(result.run, result.signer)) is None:
        return None
    log, rows = json.loads(data), []
    for made in log["proposals"]:
        if made.get("verdict") in tuple(Verdict) and is_metrics(metrics := made.get("metrics")):
            name = str(made.get("id"))
            rows.append(_Row(name, made["verdict"], made["result"], metrics, metrics, logged=made))
            if made["result"] == result.kappa:
                return log["metrics"], rows
    return None


def _from_chain(chain: Sequence[Result]) -> _History:
    """With no log of the run, only its signed results are known."""
    wins = [result for result in reversed(chain) if result.run == chain[0].run]
    rows = [_Row(str(win.proposal), Verdict.VALIDATED, win.kappa, win.metrics, {}) for win in wins]
    return wins[0].against, rows


def _pareto_front(objective: Objective, rows: Sequence[_Row]) -> list[Metrics]:
    front: list[Metrics] = []
    for won in (row.metrics for row in rows if row.verdict == Verdict.VALIDATED):
        if not any(objective.covers(old, won) for old in front):
            front = [*(old for old in front if not objective.covers(won, old)), won]
    return front


def _proposals(ledger: Ledger, run: str, rows: Sequence[_Row]) -> _Json:
    """Reasoning and diffs while there is room: wins, then mirages, then the rest, newest first."""
    found: _Json = {}
    room, priority = MOST_DIFFS, {Verdict.VALIDATED.value: 0, Verdict.MIRAGE.value: 1}
    newest_first = rows[::-1]
    for row in sorted(newest_first, key=lambda row: priority.get(row.verdict, 2))[:MOST_PROPOSALS]:
        name = row.id.partition("/")[0]
        own = None if row.logged else proposal_of(ledger, run, name)
        if "finder" not in (made := own.to_dict() if own else row.logged or {}):
            continue
        sides = [made.get("parent"), made.get("candidate")]
        diff = ledger.diff(*sides) if all(map(is_kappa, sides)) else None
        reasoning = own.reasoning if own else None
        if (room := room - len(diff or "") - len(reasoning or "")) < 0:
            break
        who = {key: str(made.get(key)) for key in ("finder", "mage")}
        found[name] = {**who, "reasoning": reasoning, "diff": diff}
    return found

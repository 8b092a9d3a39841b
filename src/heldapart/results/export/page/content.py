"""What the exported page carries: the chain, the result's files, and its run up to the result."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any

from heldapart.attestation.records import RESULT, Record
from heldapart.attestation.result import is_kappa, is_metrics
from heldapart.core.errors import BadInput
from heldapart.core.figures import before_and_after
from heldapart.core.files import MB
from heldapart.core.objective import Metrics, Objective, Verdict
from heldapart.engine.search.diagnoses import around
from heldapart.ledger.store import Ledger
from heldapart.results.verify.stores import HomeStore

PAGE = "heldapart.page/1"
MOST_FILES = 16 * MB
MOST_PROPOSALS = 300
MOST_DIFFS = 4 * MB

_ATTEMPT_FIELDS = ("id", "verdict", "reason", "metrics", "shown", "result")
# Any other verdict's reason may quote an example, which can be a row of a private file.
_EXPLAINED = (Verdict.VALIDATED, Verdict.MIRAGE, Verdict.PROVISIONAL, Verdict.UNPROVEN)

Data = dict[str, Any]
History = tuple[Metrics, list[Data]]
"""The baseline's figures, and a row for each attempt."""


def content_of(ledger: Ledger, kappa: str) -> Data:
    chain = [ledger.record(kappa)]
    while prior := chain[-1].get("prior"):
        if not ledger.has(prior):
            raise BadInput(
                f"The chain of {kappa} leads to {prior}, which is not in this ledger.",
                "Import a bundle that holds the whole chain.",
            )
        chain.append(ledger.record(prior))
    content: Data = {"type": PAGE, "chain": chain, "attempts": []}
    if chain[0].get("type") == RESULT:
        content["changes"] = {
            record["kappa"]: _change(record["trace"], record["trace"]["objective"])
            for record in chain
        }
        content["profiles"] = around(ledger, chain[0]["trace"])
        content |= _files(ledger, chain[0]["trace"]) | _run(ledger, chain)
    return content


def _change(measured: Mapping[str, Any], objective: Mapping[str, list[str]]) -> Data:
    before = measured["against"] if is_metrics(measured.get("against")) else {}
    return before_and_after(before, measured["metrics"], Objective.of(objective))


def _files(ledger: Ledger, trace: Mapping[str, Any]) -> Data:
    """The baseline and the candidate, unless they are absent or too large for a page."""
    sides = ("baseline", "candidate")
    if not all(ledger.has(trace[side]) for side in sides):
        return {}
    trees = {side: ledger.get(trace[side]) for side in sides}
    blobs, room = {}, MOST_FILES
    for name in sorted({name for tree in trees.values() for name in tree["files"].values()}):
        data = ledger.get_bytes(name)
        if (room := room - len(data)) < 0:
            return {}
        blobs[name] = base64.b64encode(data).decode()
    return {"trees": trees, "blobs": blobs}


def _run(ledger: Ledger, chain: Sequence[Record]) -> Data:
    """The run up to the result. Later wins are left out, since the page could not check them."""
    signed, trace = {record["kappa"]: record for record in chain}, chain[0]["trace"]
    baseline, rows = (
        _history_from_events(ledger, chain[0])
        or _history_from_log(ledger, chain[0])
        or _history_from_chain(chain)
    )
    rows = [row for row in rows if row["verdict"] != Verdict.VALIDATED or row["result"] in signed]
    for row in rows:
        if record := signed.get(row["result"]):
            row |= {"metrics": record["trace"]["metrics"], "reason": record["witness"]["claim"]}
    front = _pareto_front(Objective.of(trace["objective"]), rows)
    return {
        "run": {"objective": trace["objective"], "baseline": baseline, "frontier": front},
        "attempts": [
            {key: row[key] for key in _ATTEMPT_FIELDS}
            | ({} if row["result"] in signed else _change(row, trace["objective"]))
            for row in rows
        ],
        "proposals": _proposals(ledger, trace["run"], rows),
    }


def _history_from_events(ledger: Ledger, result: Record) -> History | None:
    baseline, rows = {}, []
    for event in ledger.events(result["trace"]["run"], kinds=["opened", "verdict"]):
        if event.kind == "opened":
            baseline = event.data["metrics"]
            continue
        rows.append({key: event.data[key] for key in _ATTEMPT_FIELDS})
        rows[-1]["against"] = event.data.get("against")
        # A gate's own search may start from the rows of a bank, and its finding would quote one.
        may_quote = event.data.get("details") and result["witness"]["source"] in ("bank", "census")
        if event.data["verdict"] not in _EXPLAINED or may_quote:
            rows[-1]["reason"] = ""
        if event.data["result"] == result["kappa"]:
            return baseline, rows
    return None


def _history_from_log(ledger: Ledger, result: Record) -> History | None:
    """For an imported result. The log in its bundle has the metrics, but no reasons."""
    data = HomeStore(ledger).log_bytes(result["trace"]["run"], result["identity"]["did"])
    if data is None:
        return None
    log, rows = json.loads(data), []
    for proposal in log["proposals"]:
        if proposal.get("verdict") in tuple(Verdict) and is_metrics(proposal.get("metrics")):
            rows.append(
                proposal
                | {"id": str(proposal.get("id")), "reason": "", "shown": proposal["metrics"]}
            )
            if proposal["result"] == result["kappa"]:
                return log["metrics"], rows
    return None


def _history_from_chain(chain: Sequence[Record]) -> History:
    """With no log of the run, only its signed results are known."""
    run = chain[0]["trace"]["run"]
    wins = [r for r in reversed(chain) if r.get("type") == RESULT and r["trace"]["run"] == run]
    won = {"verdict": Verdict.VALIDATED.value, "shown": {}}
    rows = [won | {"id": r["trace"]["proposal"], "result": r["kappa"]} for r in wins]
    return wins[0]["trace"]["against"], rows


def _pareto_front(objective: Objective, rows: Sequence[Data]) -> list[Data]:
    front: list[Metrics] = []
    for won in (row["metrics"] for row in rows if row["verdict"] == Verdict.VALIDATED):
        if not any(objective.covers(old, won) for old in front):
            front = [*(old for old in front if not objective.covers(won, old)), won]
    return [{"metrics": metrics} for metrics in front]


def _proposals(ledger: Ledger, run: str, rows: Sequence[Data]) -> Data:
    """Reasoning and diffs while there is room: wins, then mirages, then the rest, newest first."""
    found: Data = {}
    room = MOST_DIFFS
    priority = {Verdict.VALIDATED: 0, Verdict.MIRAGE: 1}
    newest_first = rows[::-1]
    for row in sorted(newest_first, key=lambda row: priority.get(row["verdict"], 2))[
        :MOST_PROPOSALS
    ]:
        name = row["id"].partition("/")[0]
        event = None if "finder" in row else ledger.event(run, "proposed", name)
        if "finder" not in (made := event.data if event else row):
            continue
        sides, diff = [made.get("parent"), made.get("candidate")], None
        if all(is_kappa(side) and ledger.has(str(side)) for side in sides):
            before, after = (ledger.get_candidate(str(side)) for side in sides)
            diff = after.diff(before, like_git=True)
        reasoning = event.data["reasoning"] if event else None
        if (room := room - len(diff or "") - len(reasoning or "")) < 0:
            break
        found[name] = {key: str(made.get(key)) for key in ("finder", "mage")}
        found[name] |= {"reasoning": reasoning, "diff": diff}
    return found

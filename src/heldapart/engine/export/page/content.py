"""What the exported page carries: the chain, the result's files, and its run up to the result."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from heldapart.attestation.records import RESULT, Record
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.files import MB
from heldapart.core.objective import Objective, Verdict
from heldapart.engine.state import SEALED
from heldapart.ledger.store import Ledger

PAGE = "heldapart.page/1"
MOST_FILES = 16 * MB
MOST_PROPOSALS = 300
MOST_DIFFS = 4 * MB

_TELLING = (Verdict.VALIDATED, Verdict.MIRAGE)

Data = dict[str, Any]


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
        content |= _files(ledger, chain[0]["trace"]) | _run(ledger, chain)
    return content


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
    """The run as it stood when the result was signed, since the chain vouches for no later win.

    Of a run that was made elsewhere, only its signed wins are known.
    """
    signed, trace = {record["kappa"]: record for record in chain}, chain[0]["trace"]
    keys = ("id", "verdict", "reason", "metrics", "shown", "result")
    baseline, attempts = None, []
    for event in ledger.events(trace["run"], kinds=["opened", "verdict"]):
        if event.kind == "opened":
            baseline = event.data["metrics"]
            continue
        attempts.append({key: event.data[key] for key in keys})
        if record := signed.get(event.data["result"]):
            attempts[-1]["metrics"] = record["trace"]["metrics"]
        if event.data["result"] == chain[0]["kappa"]:
            break
    else:
        wins = [r for r in chain if r.get("type") == RESULT and r["trace"]["run"] == trace["run"]]
        baseline, attempts = wins[-1]["trace"]["against"], [_win(r) for r in reversed(wins)]
    front = _front(Objective.of(trace["objective"]), attempts)
    return {
        "run": {"objective": trace["objective"], "baseline": baseline, "frontier": front},
        "attempts": attempts,
        "proposals": _proposals(ledger, trace["run"], attempts),
    }


def _win(record: Record) -> Data:
    trace = record["trace"]
    return {
        "id": trace["proposal"],
        "verdict": Verdict.VALIDATED.value,
        "reason": record["witness"]["claim"],
        "metrics": trace["metrics"],
        "shown": trace["metrics"],
        "result": record["kappa"],
    }


def _front(objective: Objective, attempts: Sequence[Data]) -> list[Data]:
    front: list[dict[str, float]] = []
    for won in (attempt["metrics"] for attempt in attempts if attempt["result"]):
        if not any(objective.covers(old, won) for old in front):
            front = [*(old for old in front if not objective.covers(won, old)), won]
    return [{"metrics": metrics} for metrics in front]


def _proposals(ledger: Ledger, run: str, attempts: Sequence[Data]) -> Data:
    """Reasoning and diffs while there is room: wins and mirages first, and of those the newest."""
    found, room = {}, MOST_DIFFS
    in_turn = sorted(reversed(attempts), key=lambda attempt: attempt["verdict"] not in _TELLING)
    for attempt in in_turn[:MOST_PROPOSALS]:
        name = attempt["id"].removesuffix(SEALED)
        if (event := ledger.event(run, "proposed", name)) is None:
            continue
        sides, diff = [event.data["parent"], event.data["candidate"]], None
        if all(side and ledger.has(side) for side in sides):
            before, after = (Candidate(ledger.get_files(side)) for side in sides)
            diff = after.diff(before)
        if (room := room - len(diff or "") - len(event.data["reasoning"])) < 0:
            break
        found[name] = {key: event.data[key] for key in ("finder", "mage", "reasoning")}
        found[name]["diff"] = diff
    return found

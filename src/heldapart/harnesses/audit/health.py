"""benchmarks/: one record for each cycle, the health score, and the report on its trend."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import date
from statistics import median
from typing import Any

from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import STATUSES, Critique
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.findings import SEVERITIES
from heldapart.harnesses.audit.folder import Folder, parse_stored, today, write_text
from heldapart.harnesses.audit.manifest import FORMAT, Manifest
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import MB, BadInput, read_text

HISTORY = "benchmarks/history.jsonl"
Record = dict[str, Any]

BACKLOG = {"blocker": 100, "major": 20, "minor": 5, "style": 1}

_SHAPE = {"cycle": int, "date": str, "health": int | float, "checks": dict, "critiques": dict}


def history(folder: Folder) -> list[Record]:
    path, records = folder.path / HISTORY, []
    for n, line in enumerate(read_text(path, 64 * MB).split("\n") if path.exists() else (), 1):
        if line.strip():
            records.append(record := parse_stored(line, f"{path}, line {n}"))
            if not all(isinstance(record.get(key), kind) for key, kind in _SHAPE.items()):
                raise BadInput(f"{path}, line {n}: not the record of a cycle.", "Restore it.")
    return records


def current_cycle(folder: Folder) -> int:
    """The number of the cycle that has not ended yet."""
    return max((int(record["cycle"]) for record in history(folder)), default=0) + 1


def append(folder: Folder, record: Record) -> None:
    path = folder.path / HISTORY
    before = read_text(path, 64 * MB).strip() if path.exists() else ""
    write_text(path, f"{before}\n{json.dumps(record, ensure_ascii=False)}\n".lstrip())


def health(manifest: Manifest, states: Sequence[str], critiques: Sequence[Critique]) -> float:
    """pass rate × (1 - w_b × blockers - w_m × majors), each critique times its canon weight."""
    weights = {"blocker": manifest.health.blocker, "major": manifest.health.major}
    canon = {target.id: target.canon_weight for target in manifest.targets}
    penalty = sum(
        weights.get(c.severity, 0) * max((canon.get(name, 1) for name in c.scope), default=1)
        for c in critiques
        if c.is_live
    )
    pass_rate = states.count("pass") / len(states) if states else 0
    return round(pass_rate * max(0, 1 - penalty), 4)


def backlog(board: Board, critiques: Sequence[Critique]) -> int:
    """Every fault and every critique that is not closed, by severity. Each fix lowers it."""
    faults = sum(BACKLOG.get(found.severity, 1) * found.count for found in board.findings)
    return faults + sum(BACKLOG[critique.severity] for critique in critiques if critique.is_live)


def measure(folder: Folder, suite: Suite, board: Board, critiques: Critiques) -> Record:
    states, earlier = list(board.states.values()), history(folder)
    everyone = list(critiques.all.values())
    idle = sum(board.states[name] == "not-checked" for name in board.idle)
    # Having no pins or mirrors to compare is no fault of the suite's.
    sound = [
        "pass" if name in board.idle and s != "fail" else s for name, s in board.states.items()
    ]
    score, left = health(folder.manifest, sound, everyone), backlog(board, everyone)
    left_before = earlier[-1].get("backlog") if earlier else None
    statuses = Counter(critique.status for critique in critiques.all.values())
    blocking = {f.check for f in board.findings if f.severity == "blocker"}

    def found(check: str) -> int:
        return sum(finding.check == check for finding in board.findings)

    def subjects(check: str) -> int:
        return len({finding.key for finding in board.findings if finding.check == check})

    return {
        "format": FORMAT,
        "cycle": current_cycle(folder),
        "date": today(),
        "manifest_hash": folder.manifest_hash,
        "checks": {
            "pass": states.count("pass"),
            "fail": states.count("fail"),
            "not_checked": states.count("not-checked"),
            "idle": idle,
            "blockers": len(blocking),
        },
        "findings": len(board.causes),
        "critiques": {status: statuses[status] for status in STATUSES},
        "register": {
            "namespaces": suite.registers.namespaces,
            "collisions": subjects("AP-REG-001"),
            "orphans": subjects("AP-REG-003"),
        },
        "drift": {
            "mirror_divergences": found("AP-MIR-001"),
            "stale_pins": found("AP-PIN-002"),
            "phantom_versions": subjects("AP-VER-003"),
        },
        "health": score,
        "change": round(score - earlier[-1]["health"], 4) if earlier else None,
        "backlog": left,
        "backlog_change": None if left_before is None else left - left_before,
    }


def ledger_figures(critiques: Critiques) -> Record:
    """How many critiques stand where, and the median days that each step took."""
    everyone = list(critiques.all.values())
    waiting = [c for c in everyone if c.status == "open" and not c.mirage]
    to_accept = [days(c.date, c.triaged) for c in everyone if c.triaged and c.status != "rejected"]
    to_resolve = [days(c.triaged, c.resolved) for c in everyone if c.triaged and c.resolved]
    return {
        "critiques": {status: len(critiques.with_status(status)) for status in STATUSES},
        "open_by_severity": {s: sum(c.severity == s for c in waiting) for s in SEVERITIES},
        "mirages": len(critiques.with_status("open")) - len(waiting),
        "acceptance_lag_days": median(to_accept) if to_accept else None,
        "resolution_lag_days": median(to_resolve) if to_resolve else None,
    }


def oldest_open(critiques: Critiques, most: int = 3) -> list[Critique]:
    waiting = (critique for critique in critiques.with_status("open") if not critique.mirage)
    return sorted(waiting, key=lambda critique: (critique.date, critique.id))[:most]


def days(since: str, until: str) -> int:
    return (date.fromisoformat(until) - date.fromisoformat(since)).days

"""The end of a cycle: one signed chronicle, one line of history, and the report."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from heldapart.harnesses.audit import health
from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import FINAL, Critique
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.events import CycleClosed
from heldapart.harnesses.audit.folder import Folder, as_yaml, today, write_text
from heldapart.harnesses.audit.health import Record
from heldapart.harnesses.audit.reviewing import scores
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.writing import inert, markdown_table, paragraphs
from heldapart.kit import NotVerified, check_record, digest, kappa, plural, read_text

CHRONICLE = "heldapart.chronicle/1"
_BARS = "▁▂▃▄▅▆▇█"


def close_cycle(folder: Folder, suite: Suite, board: Board, critiques: Critiques) -> Record:
    earlier = health.history(folder)
    record = health.measure(folder, suite, board, critiques)
    record["reviewers"] = scores.scores(folder, critiques)
    reported = {name for old in earlier for name in old.get("resolved", ())}
    resolved = [c for c in critiques.with_status("resolved") if c.id not in reported]
    record["resolved"] = [critique.id for critique in resolved]
    body = _chronicle(folder, record, board, critiques, resolved)
    before = earlier[-1].get("chronicle", {}) if earlier else {}
    name = f"chronicles/{record['date']}_audit_cycle_{record['cycle']:04}.md"
    content = {"type": CHRONICLE, "name": name, "text": digest(body.encode())}
    with folder.log() as log:
        for old in earlier:  # earlier cycles may have run on another machine
            if "chronicle" in old:
                log.add(old["chronicle"])
        signed = log.append(content | {"figures": kappa(record), "prior": before.get("kappa")})
        log.note(CycleClosed(record["cycle"], signed["kappa"]))
    record["chronicle"], signer = signed, signed["identity"]["did"]
    front = {"cycle": record["cycle"], "kappa": signed["kappa"], "signer": signer}
    if licence := folder.manifest.licences.files.get("narrative"):
        front["license"] = licence
    write_text(folder.path / name, f"---\n{as_yaml(front)}---\n{body}")
    health.append(folder, record)
    write_text(folder.path / "benchmarks/REPORT.md", _report([*earlier, record], critiques))
    return record


def problems(folder: Folder, critiques: Critiques) -> Iterator[str]:
    """Chronicles and lines of history that are not as they were signed."""
    prior, records = None, health.history(folder)
    for path in folder.path.glob(f"chronicles/*_audit_cycle_{health.current_cycle(folder):04}.md"):
        yield f"{folder.name_of(path)} has no line in {health.HISTORY}."
    for status in FINAL if records else ():
        if len(critiques.with_status(status)) < records[-1]["critiques"].get(status, 0):
            yield f"A critique that was {status} by cycle {records[-1]['cycle']} is gone."
    for record in records:
        figures, cycle = dict(record), record["cycle"]
        if not isinstance(signed := figures.pop("chronicle", None), dict):
            if prior:
                yield f"Cycle {cycle} in {health.HISTORY} has no signature."
            continue
        try:
            check_record(signed)
        except NotVerified:
            yield f"The signature of cycle {cycle} in {health.HISTORY} was altered."
            return
        if signed.get("figures") != kappa(figures) or signed.get("prior") != prior:
            yield f"{health.HISTORY} was edited at cycle {cycle}."
        path = folder.path / "chronicles" / Path(str(signed.get("name"))).name
        text = read_text(path) if path.is_file() else ""
        if digest(re.sub(r"(?s)\A---\n.*?\n---\n", "", text).encode()) != signed.get("text"):
            yield f"{folder.name_of(path)} was {'edited' if text else 'removed'}."
        prior = signed["kappa"]


def trend(record: Record) -> str:
    since = f"from cycle {record['cycle'] - 1}"
    said = f"Health is {record['health']:g}, {_moved(record.get('change'), since)}."
    if "backlog" in record:
        said += f" The backlog is {record['backlog']:,}, {_moved(record['backlog_change'], since)}."
    return said


def _moved(change: float | None, since: str) -> str:
    if change is None:
        return "the first measure"
    return (
        f"{'up' if change > 0 else 'down'} {abs(change):,} {since}"
        if change
        else f"unchanged {since}"
    )


def _chronicle(
    folder: Folder, record: Record, board: Board, critiques: Critiques, resolved: Sequence[Critique]
) -> str:
    checks, held = record["checks"], record["critiques"]
    if checks["blockers"]:
        verdict = f"The suite is blocked by {plural(checks['blockers'], 'check')}."
    elif board.unreached:
        verdict = "The suite was not seen whole."
    elif board.findings or held["open"] or held["accepted"]:
        verdict = "No check blocks the suite, and work remains."
    else:
        verdict = "Nothing was found."
    faults = board.faults
    states = [(name, state, f"{faults[name]:,}") for name, state in board.states.items()]
    return paragraphs(
        f"# Audit cycle {record['cycle']} of {inert(folder.manifest.suite)}, {record['date']}",
        f"{verdict} {trend(record)}",
        f"Of {plural(len(states), 'check')} on {plural(board.files, 'file')}, "
        f"{checks['pass']} pass, {checks['fail']} fail, {checks['idle']} had nothing to compare "
        f"and {checks['not_checked'] - checks['idle']} could not see everything.",
        f"Not reached: {inert(', '.join(board.unreached))}." if board.unreached else "",
        markdown_table(("check", "state", "faults"), states),
        f"Critiques: {', '.join(f'{n} {status}' for status, n in held.items())}.",
        *(f"Resolved: {c.id}, {inert(c.claim)} ({inert(c.verified_by[0])})" for c in resolved),
        *(f"Still open: {c.id}, {inert(c.claim)}" for c in health.oldest_open(critiques)),
        folder.manifest.style.signature,
    )


def _report(records: Sequence[Record], critiques: Critiques) -> str:
    last = records[-1]
    bars = "".join(_BARS[max(0, min(7, int(record["health"] * 8)))] for record in records)
    cycles = [
        [r["cycle"], r["date"], f"{r['health']:g}", r.get("backlog", "")]
        + [r["checks"].get(state) for state in ("pass", "fail")]
        + [r["critiques"].get(status) for status in ("open", "accepted", "resolved")]
        for r in records
    ]
    oldest = [
        f"- {c.id} ({c.severity}, {plural(health.days(c.date, today()), 'day')}): {inert(c.claim)}"
        for c in health.oldest_open(critiques)
    ]
    header = ("cycle", "date", "health", "backlog", "pass", "fail", "open", "accepted", "resolved")
    return paragraphs(
        "# Health of the suite",
        trend(last),
        f"Trend: {bars}",
        markdown_table(header, cycles),
        "## The oldest open critiques",
        "\n".join(oldest) or "None is open.",
        "## Reviewers",
        markdown_table(scores.COLUMNS, scores.rows(last["reviewers"]))
        if last["reviewers"]
        else "No model has reviewed the suite.",
    )

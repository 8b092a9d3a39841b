"""The three reports, and the summary for a terminal, in the source's language."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.coverage.evidence import effect_of, rules
from heldapart.harnesses.audit.coverage.plain import is_report
from heldapart.harnesses.audit.coverage.verdict import FORMAT, Verdict
from heldapart.harnesses.audit.findings import Finding, as_table, where
from heldapart.harnesses.audit.folder import write_text
from heldapart.harnesses.audit.writing import inert, markdown_table, paragraphs
from heldapart.kit import BadInput, Line, clip

_STYLES = {"pass": "good", "conditional-pass": "warn"}
_ROWS = 10


def write_reports(verdict: Verdict, folder: Path) -> list[Path]:
    sections, say = _sections(verdict), verdict.evidence.say
    reports = {
        "coverage-audit.md": ("Lossless Coverage And Invocation Validity Audit", [*sections]),
        "distortion-risk-log.md": ("Distortion Risk Log", ["Audit Result", "Distortion Risks"]),
        "invocation-validity-audit.md": (
            "Invocation Validity Audit",
            ["Audit Result", "Invocation Validity Summary", "Simulation-Only Exclusions"],
        ),
    }
    for path in (folder / name for name in reports):
        if path.exists() and not is_report(path):
            raise BadInput(f"{path} was not written by this audit.", "Move it, or use -o DIR.")
    for name, (title, chosen) in reports.items():
        body = (f"## {n}. {say(key)}\n\n{sections[key]}" for n, key in enumerate(chosen, 1))
        header = f"---\nformat: {FORMAT}\nresult: {verdict.result}\n---"
        write_text(folder / name, paragraphs(header, f"# {say(title)}", *body))
    return [folder / name for name in reports]


def as_lines(verdict: Verdict, written: Sequence[Path]) -> list[Line]:
    headline, *rest = _result(verdict)
    shown = [replace(f, advice=_decision(f)) if _is_open(f) else f for f in verdict.findings]
    if any(map(_is_open, verdict.findings)):
        rest.append(verdict.evidence.say("to-accept"))
    return [
        *as_table(shown, (), _ROWS)[:-1],
        (_STYLES.get(verdict.result, "bad"), headline),
        *rest,
        *(("dim", gap.reason) for gap in verdict.not_checked),
        f"{verdict.evidence.say('reports')} {', '.join(map(str, written))}",
    ]


def _is_open(finding: Finding) -> bool:
    return effect_of(finding.check) == "condition"


def _decision(finding: Finding) -> str:
    return f"{finding.advice} [{finding.fingerprint}]"


def _result(verdict: Verdict) -> list[str]:
    say, placed = verdict.evidence.say, verdict.trace.placed.values()
    tally = say("tally").format(
        kept=sum(p.status == "preserved" for p in placed), blocks=len(placed)
    )
    is_audited = any(one.status != "not-audited" for one in placed)
    next_ = f"{say('held' if verdict.downstream == 'blocked' else 'yours')} {say('disposal')}"
    return [say(verdict.branch), tally, next_] if is_audited else [say(verdict.branch), next_]


def _sections(verdict: Verdict) -> dict[str, str]:
    say, data = verdict.evidence.say, verdict.as_dict()

    def listed(findings: Sequence[Finding], text: Callable[[Finding], str]) -> str:
        return "\n".join(
            f"- {inert(where('', f.path, f.line))}: {inert(text(f), 600)} (`{f.check}`)"
            for f in findings
        )

    def found_in(*sections: str) -> str:
        own = [f for f in verdict.findings if rules()[f.check]["section"] in sections]
        return listed(own, lambda finding: finding.message)

    def matrix(header: str, rows: list[list[str]]) -> str:
        return markdown_table(header.split(), rows) if rows else ""

    def place(row: dict[str, Any]) -> list[str]:
        return [row["id"], where("", row["path"], row["line"])]

    blocks = [
        [*place(b), clip(b["text"], 60), b["status"], ", ".join(b["documents"])]
        for b in data["blocks"]
    ]
    traced = {True: "traced", False: "untraced"}
    units = [
        [*place(u), ", ".join(u["blocks"]), ", ".join(u["topics"]), traced[u["traced"]]]
        for u in data["units"]
    ]
    invocations = [[i["id"], i["path"], i["carrier"], i["state"]] for i in data["invocations"]]
    open_ = [f for f in verdict.findings if _is_open(f)]
    repairs = [f for f in verdict.findings if not _is_open(f)]
    accepted = listed(verdict.accepted, lambda finding: finding.message)
    parts = {
        "Audit Result": [*_result(verdict), *(gap.reason for gap in verdict.not_checked)],
        "Invocation Validity Summary": [
            matrix("participant record carrier status", invocations) or say("no-invocations"),
            found_in("invocations"),
        ],
        "Source Block Coverage Matrix": [matrix("block place text status documents", blocks)],
        "Material Unit Traceability Matrix": [
            matrix("unit place blocks topics status", units),
            found_in("units"),
        ],
        "Missing Or Unclear Blocks": [found_in("blocks")],
        "Distortion Risks": [found_in("distortions")],
        "Downstream Routing Risks": [found_in("downstream")],
        "Simulation-Only Exclusions": [found_in("exclusions")],
        "Required Repairs": [listed(repairs, lambda f: f"{f.message} {f.advice}")],
        "Human Decisions Needed": [
            listed(open_, lambda f: f"{f.message} {_decision(f)}"),
            accepted and f"{say('accepted')}\n\n{accepted}",
        ],
    }
    return {name: "\n\n".join(filter(None, texts)) or say("none") for name, texts in parts.items()}

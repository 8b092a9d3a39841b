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
    return [
        *as_table(shown, (), _ROWS)[:-1],
        (_STYLES.get(verdict.result, "bad"), headline),
        *rest,
        *[verdict.evidence.say("to-accept")] * any(map(_is_open, verdict.findings)),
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
    downstream = say("held" if verdict.downstream == "blocked" else "yours")
    return [say(verdict.branch), *[tally] * is_audited, f"{downstream} {say('disposal')}"]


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

    def matrix(name: str, **columns: Callable[[Any], object]) -> str:
        rows = [[cell(row) for cell in columns.values()] for row in data[name]]
        return markdown_table([*columns], rows) if rows else ""

    blocks = matrix(
        "blocks",
        block=lambda row: row["id"],
        place=lambda row: where("", row["path"], row["line"]),
        text=lambda row: clip(row["text"], 60),
        status=lambda row: row["status"],
        documents=lambda row: ", ".join(row["documents"]),
    )
    units = matrix(
        "units",
        unit=lambda row: row["id"],
        place=lambda row: where("", row["path"], row["line"]),
        blocks=lambda row: ", ".join(row["blocks"]),
        topics=lambda row: ", ".join(row["topics"]),
        status=lambda row: "traced" if row["traced"] else "untraced",
    )
    invocations = matrix(
        "invocations",
        participant=lambda row: row["id"],
        record=lambda row: row["path"],
        carrier=lambda row: row["carrier"],
        status=lambda row: row["state"],
    )
    open_ = [f for f in verdict.findings if _is_open(f)]
    repairs = [f for f in verdict.findings if not _is_open(f)]
    accepted = listed(verdict.accepted, lambda finding: finding.message)
    parts = {
        "Audit Result": [*_result(verdict), *(gap.reason for gap in verdict.not_checked)],
        "Invocation Validity Summary": [
            invocations or say("no-invocations"),
            found_in("invocations"),
        ],
        "Source Block Coverage Matrix": [blocks],
        "Material Unit Traceability Matrix": [units, found_in("units")],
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

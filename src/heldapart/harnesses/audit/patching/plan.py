"""plans/cycle-NNNN-plan.md: what to patch, worst first, by target, with the names of branches."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.critiques.triage import concerning, files_of
from heldapart.harnesses.audit.findings import Finding, rank
from heldapart.harnesses.audit.folder import Folder, slug, write_text
from heldapart.harnesses.audit.writing import inert, paragraphs
from heldapart.kit import plural

_PLACES_SHOWN = 25


@dataclass(frozen=True)
class Step:
    id: str
    """Of an accepted critique, or of a failed check."""
    severity: str
    target: str
    branch: str
    title: str
    resolves_with: list[str]
    places: list[str]


def branch_of(critique: Critique, cycle: int) -> str:
    return f"audit/{cycle:04}/{critique.id}-{slug(critique.claim)}"


def write_plan(
    folder: Folder, cycle: int, critiques: Critiques, board: Board
) -> tuple[Path, list[dict[str, Any]]]:
    steps, planned = [], set()
    for critique in critiques.with_status("accepted"):
        findings = concerning(critique, board)
        planned |= set(findings)
        targets = [name.partition("/")[0] for name in files_of(critique, findings)]
        for target in dict.fromkeys(targets or critique.scope or [""]):
            places = [finding.one_line for finding in findings if finding.target == target]
            quotes = [f'{e.place}: "{e.quote}"' for e in critique.evidence if e.target == target]
            branch, checks = branch_of(critique, cycle), list(critique.resolves_with)
            severity, title = critique.severity, critique.claim
            steps.append(
                Step(critique.id, severity, target, branch, title, checks, places or quotes)
            )
    failed: dict[tuple[str, str], list[Finding]] = {}
    for finding in board.findings:
        if finding not in planned:
            failed.setdefault((finding.check, finding.target), []).append(finding)
    for (check, target), findings in failed.items():
        branch, title = f"audit/{cycle:04}/{slug(check)}", board.checks[check].reason
        places = [finding.one_line for finding in findings]
        steps.append(Step(check, findings[0].severity, target, branch, title, [check], places))
    steps.sort(key=lambda step: rank(step.severity))
    path = folder.path / "plans" / f"cycle-{cycle:04}-plan.md"
    write_text(path, _text(cycle, steps))
    return path, [asdict(step) for step in steps]


def _text(cycle: int, steps: list[Step]) -> str:
    parts = [
        f"# Plan for cycle {cycle}",
        f"{plural(len(steps), 'step')}, worst first. Merging is left to a person."
        if steps
        else "Nothing to patch: no critique is accepted, and no check fails.",
    ]
    for target in dict.fromkeys(step.target for step in steps):
        parts.append(f"## {inert(target.strip('.')) or 'The audit folder'}")
        for step in (step for step in steps if step.target == target):
            hidden = len(step.places) - _PLACES_SHOWN
            parts += [
                f"### {step.id} ({step.severity}): {inert(step.title)}",
                f"Branch: `{step.branch}`",
                f"Resolves with: {inert('; '.join(step.resolves_with))}",
                "\n".join(f"- {inert(place, 500)}" for place in step.places[:_PLACES_SHOWN]),
                f"And {hidden:,} more: see `heldapart audit check --all`." if hidden > 0 else "",
            ]
    return paragraphs(*parts)

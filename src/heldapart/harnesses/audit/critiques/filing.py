"""Putting a new critique into open/, unless it has been said before."""

from collections.abc import Iterator, Sequence
from typing import Any

from heldapart.harnesses.audit.critiques.critique import FINAL, Critique, Evidence
from heldapart.harnesses.audit.critiques.evidence import twin, why_mirage
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.findings import Finding, by_cause
from heldapart.harnesses.audit.folder import today
from heldapart.harnesses.audit.registers import REGISTRY
from heldapart.harnesses.audit.suite import Suite

_MAX_EVIDENCE, _MAX_LINES = 200, 20


def file_critique(critiques: Critiques, suite: Suite, **fields: Any) -> dict[str, str]:
    """Returns the critique's id, and the outcome: new, mirage, merged, or repeats-STATUS."""
    new = Critique(id=critiques.next_id(), date=today(), **fields)
    new = new.but(scope=new.scope or tuple(dict.fromkeys(e.target for e in new.evidence)))
    new = new.but(mirage="" if new.check else why_mirage(suite, new))
    earlier = twin(new, critiques.all.values())
    if not earlier:
        critiques.add(new)
        return {"id": new.id, "outcome": "mirage" if new.mirage else "new"}
    if earlier.status in FINAL:
        return {"id": earlier.id, "outcome": f"repeats-{earlier.status}"}
    finder = new.model or new.check
    if not new.mirage and finder not in (earlier.model, earlier.check, *earlier.also_found_by):
        critiques.update(earlier.but(also_found_by=(*earlier.also_found_by, finder)))
    return {"id": earlier.id, "outcome": "mirage" if new.mirage else "merged"}


def from_findings(findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    """The fields of a critique for each cause."""
    for first in by_cause(findings):
        group = first.members or (first,)
        places = [first.place, *first.related]
        evidence = [
            Evidence(target=p.target, path=p.path, line=p.line, quote=p.evidence)
            for p in dict.fromkeys(places)
            if p.target != REGISTRY
        ]
        claim = first.message if first.members else f"{first.path}: {first.message}"
        if first.check == "AP-REG-001":
            ids = sorted({m.key.rpartition("/")[2] for f in group for m in f.members or (f,)})
            claim = f"{', '.join(ids)} {'are each' if ids[1:] else 'is'} bound to different claims"
        lines = (f.one_line for f in group)
        yield {
            "source": "check",
            "check": first.check,
            "about": subject_of(first),
            "scope": [first.target] if not evidence else [],
            "severity": first.severity,
            "claim": claim,
            "evidence": evidence[:_MAX_EVIDENCE],
            "body": "\n\n".join([*dict.fromkeys(lines)][:_MAX_LINES]),
        }


def subject_of(finding: Finding) -> str:
    return finding.cause or finding.key or finding.fingerprint


def mark_mirages(critiques: Critiques, suite: Suite) -> None:
    """Look again at critiques that were filed or corrected by hand."""
    for critique in critiques.with_status("open"):
        is_by_hand = critique.evidence and "format" not in critique.model_fields_set
        if critique.check:  # a check may rightly point at a file that is missing
            if critique.mirage:
                critiques.update(critique.but(mirage=""))
        elif critique.source in ("human", "external") or critique.mirage or is_by_hand:
            reached = not {e.target for e in critique.evidence} & set(suite.unreached)
            if reached and (why := why_mirage(suite, critique)) != critique.mirage:
                critiques.update(critique.but(mirage=why))

"""The human seat: a person accepts or rejects each critique. Nothing here is called by a model."""

import re
from collections.abc import Sequence
from typing import Any

from heldapart.harnesses.audit.board import Board, run_board
from heldapart.harnesses.audit.checks.catalogue import Checks, checks_of, named
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.evidence import (
    cited_in_body,
    located,
    squeezed,
    why_mirage,
)
from heldapart.harnesses.audit.critiques.remedies import missing_files, register_state
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.findings import Finding
from heldapart.harnesses.audit.folder import today
from heldapart.harnesses.audit.manifest import Manifest
from heldapart.harnesses.audit.registers import REGISTRY
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Ledger, kappa


def reject(critiques: Critiques, critique: Critique, reason: str) -> Critique:
    """Reject an open critique, or withdraw an accepted one."""
    if not reason.strip():
        raise BadInput("A rejection needs a reason.", "Later reviewers are measured against it.")
    return critiques.advance(critique.but(reason=reason.strip(), triaged=today()), "rejected")


def accept(
    critiques: Critiques,
    suite: Suite,
    critique: Critique,
    resolves_with: Sequence[str] = (),
    reason: str = "",
    recurring: bool = False,
) -> Critique:
    """`resolves_with` holds ids of checks, and in words whatever else is to be done."""
    if critique.mirage and critique.status == "open":
        raise BadInput(
            f"{critique.id} is a mirage: {critique.mirage}",
            "Reject it, or correct the evidence in its file.",
        )
    checks = checks_of(critiques.folder)
    steps = [_step(checks, text) for text in (*critique.resolves_with, *resolves_with)]
    steps += [critique.check] if critique.check in checks else []
    critique = critique.but(
        resolves_with=tuple(dict.fromkeys(steps)), reason=reason.strip(), triaged=today()
    )
    own = {name: checks[name] for name in critique.resolves_with if name in checks}
    findings = concerning(critique, run_board(suite, own)) if own else []
    if not findings and critique.check not in own:
        critique = _anchored(suite, critique)
    earlier = recurs(critiques, critique)
    if (recurring or earlier) and not findings and not critique.check:
        cause = f"is of the same class as {earlier.id} (`{earlier.kind}`)" if earlier else "recurs"
        lack = f"{', '.join(own)} does not find it" if own else "none is named"
        raise BadInput(
            f"{critique.id} {cause}, so it needs a check that finds it, and {lack}.",
            "Add one under `checks:` or `plugins:` in manifest.yaml, and name it with `--check`.",
        )
    names = [name for name in files_of(critique, findings) if not name.startswith(f"{REGISTRY}/")]
    names += missing_files(suite, critique)
    files = {name: suite.by_name[name].data if name in suite.by_name else b"" for name in names}
    with Ledger() as ledger:  # so that a fix made in place can be compared with what was there
        documents = ledger.put_files(files)
    facts = {"documents": documents, "findings": len(findings), "checks": list(own)}
    facts |= {"rules": _rules(suite.manifest, own)} if findings else {}
    facts |= {"subject": subject(critique)} if findings or critique.evidence else {}
    facts |= {"register": state} if (state := register_state(suite, critique)) else {}
    return critiques.advance(critique, "accepted", **facts)


def subject(critique: Critique) -> str:
    """The κ of the fields that say what `verify` is to look at."""
    places = [[e.name, e.line, squeezed(e.quote)] for e in critique.evidence]
    return kappa([critique.check, critique.about, list(critique.scope), places])


def recurs(critiques: Critiques, critique: Critique) -> Critique | None:
    """An earlier critique of the same class that a person found to be right."""
    if critique.check or not critique.kind:
        return None
    upheld = critiques.with_status("accepted", "resolved")
    return next((c for c in upheld if c.kind == critique.kind and c.id != critique.id), None)


def concerning(critique: Critique, board: Board) -> list[Finding]:
    """What its named checks find in its files; or, if it quotes none, in its scope."""
    files, scope = set(critique.files), set(critique.scope)

    def is_about(finding: Finding) -> bool:
        places = [(finding.target, finding.path), *((p.target, p.path) for p in finding.related)]
        if finding.check == critique.check and critique.about:
            if critique.about == finding.cause:
                return True  # wherever it stands
            if critique.about not in (finding.key, finding.fingerprint):
                return False
        if files:
            return any(f"{target}/{path}" in files for target, path in places)
        return not scope or any(target in scope for target, _ in places)

    return [f for f in board.findings if f.check in critique.resolves_with and is_about(f)]


def files_of(critique: Critique, findings: Sequence[Finding]) -> list[str]:
    """The files that a patch for it may change."""
    names = [f"{finding.target}/{finding.path}" for finding in findings]
    names += [f"{p.target}/{p.path}" for finding in findings for p in finding.related]
    return sorted({*critique.files, *names})


def _anchored(suite: Suite, critique: Critique) -> Critique:
    """With no check to find it, only its places can show that it was mended."""
    seen = [e for e in critique.evidence if e.quote and e.target not in suite.unreached]
    if seen and not any(located(suite, evidence, anywhere=True) for evidence in seen):
        raise BadInput(
            f"Nothing that {critique.id} quotes is there now. {why_mirage(suite, critique)}",
            "Reject it, or correct the evidence in its file.",
        )
    critique = critique.but(evidence=critique.evidence or cited_in_body(suite, critique))
    steps = [f"patch {name}" for name in critique.files or critique.scope] or ["patch"]
    return critique.but(resolves_with=critique.resolves_with or tuple(steps))


def _rules(manifest: Manifest, own: Checks) -> dict[str, Any]:
    """The settings under which its checks found it. Loosening them later mends nothing."""
    rules = manifest.model_dump(mode="json", include={"claims", "style", "licences"})
    rules["checks"] = {n: c.model_dump(mode="json") for n, c in manifest.checks.items() if n in own}
    rules["waivers"] = [w.model_dump(mode="json") for w in manifest.waivers if w.check in own]
    return rules


def _step(checks: Checks, text: str) -> str:
    text = text.strip()
    is_check = text.lower() in map(str.lower, checks) or re.fullmatch(r"\w+-\w+-\d+", text)
    return named(checks, text) if is_check else text

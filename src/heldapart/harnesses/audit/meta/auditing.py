"""One audit of one domain on this machine: what is wrong, what is fine, and what was looked at."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from heldapart.harnesses.audit.board import in_scope, run_board
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.findings import NotChecked, in_order, run_checks, where
from heldapart.harnesses.audit.folder import MANIFEST, OUTPUT, Folder
from heldapart.harnesses.audit.meta.checks import contracts, references, structures
from heldapart.harnesses.audit.meta.domain import Domain, data_of
from heldapart.harnesses.audit.meta.markdown import is_web, outline
from heldapart.harnesses.audit.meta.reports import Audit, directed
from heldapart.harnesses.audit.meta.review import UNREVIEWED
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput

CHECKS = (
    contracts.contracts_resolve,
    references.references_resolve,
    structures.duplicates,
    structures.dead_declarations,
    structures.stale_registers,
)


def audit_domain(domain: Domain) -> Audit:
    findings, gaps = run_checks(CHECKS, domain)
    confirmed = [
        (name, one.document.path, " ".join(one.text.split()))
        for name, look in (("I1", contracts.contracts), ("I2", references.references))
        for one in domain.looked_up(look)
        if not one.problem
    ]
    links = (to for document in domain.matching(PROSE) for _, to in outline(document).links)
    if web := sum(is_web(to) and not to.startswith("file:") for to in links):
        gaps.append(NotChecked("", "", f"Web links are not followed: {web:,}.", "I2"))
    gaps.append(UNREVIEWED)
    covered = {one.id: [d.path for d in domain.matching(one.scope)] for one in CHECKS}
    audit = Audit(findings, covered, confirmed, [*gaps, *domain.unread])
    manifest = domain.by_path.get(MANIFEST)
    if not manifest or "targets" not in data_of(manifest):
        return audit
    try:
        return _with_suite(audit, domain.root)
    except BadInput as error:  # other tools have a manifest.yaml with targets too
        gap = NotChecked("", MANIFEST, f"It was not run as a suite's manifest: {error}")
        return replace(audit, not_checked=[*audit.not_checked, gap])


def left_out_by_suite(root: Path) -> list[str]:
    """In a suite's folder: what that audit writes, and what it excludes from the folder itself."""
    folder = Folder(root)
    try:
        targets = folder.manifest.targets
    except BadInput:
        return []
    own = (t for t in targets if t.path and (root / t.path).resolve() == folder.path)
    return [*(f"/{written}" for written in OUTPUT), *(g for target in own for g in target.exclude)]


def _with_suite(audit: Audit, root: Path) -> Audit:
    """A suite audit's folder adds that audit's checks."""
    folder = Folder(root)
    suite, checks = Suite.read(folder), checks_of(folder)
    board = run_board(suite, checks)
    blind = {(gap.check, where(gap.target, gap.path)) for gap in board.not_checked}
    covered: Mapping[str, list[str]] = {
        name: [path for path in in_scope(suite, one).by_name if (name, path) not in blind]
        for name, one in checks.items()
        if not any(g.check == name and not (g.path or g.idle) for g in board.not_checked)
    }
    found = [replace(finding, advice=directed(finding.advice)) for finding in board.findings]
    return replace(
        audit,
        findings=in_order([*audit.findings, *found]),
        covered={**audit.covered, **covered},
        not_checked=[*audit.not_checked, *board.not_checked],
    )

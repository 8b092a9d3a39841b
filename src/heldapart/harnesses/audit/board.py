"""The check board: every check run over the suite, and how each one stands."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from heldapart.harnesses.audit.checks.catalogue import Checks
from heldapart.harnesses.audit.checks.pins import claimed
from heldapart.harnesses.audit.findings import (
    Check,
    Finding,
    NotChecked,
    as_json,
    by_cause,
    in_order,
    nothing_to_compare,
    where,
)
from heldapart.harnesses.audit.folder import Folder, write_json
from heldapart.harnesses.audit.manifest import FORMAT
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.registers import REGISTRY
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.targets import pins
from heldapart.harnesses.audit.targets.cids import Cid
from heldapart.harnesses.audit.waivers import waive
from heldapart.kit import BadInput, HeldapartError, now

LAST_CHECK = "benchmarks/last-check.json"


@dataclass(frozen=True)
class Board:
    checks: Checks
    findings: list[Finding]
    """One for each place."""
    not_checked: list[NotChecked]
    waived: list[tuple[Finding, str]]
    notes: list[str]
    files: int

    @property
    def unreached(self) -> list[str]:
        return [gap.target for gap in self.not_checked if not gap.path and not gap.check]

    @cached_property
    def states(self) -> dict[str, str]:
        """A check passes only if it saw everything, compared something and found nothing."""
        states = dict.fromkeys(self.checks, "pass")
        states |= dict.fromkeys(self._blind | self.idle, "not-checked")
        return states | {finding.check: "fail" for finding in self.findings}

    @cached_property
    def _blind(self) -> set[str]:
        unread = [gap.path for gap in self.not_checked if not gap.check]
        return {gap.check for gap in self.not_checked if gap.check and not gap.idle} | {
            name
            for name, one in self.checks.items()
            if self.unreached or (one.scope != ("*",) and any(map(matcher(one.scope), unread)))
        }

    @cached_property
    def causes(self) -> list[Finding]:
        """The findings as they are reported: one for each cause."""
        return by_cause(self.findings)

    @property
    def idle(self) -> set[str]:
        """The checks that read everything, and had nothing to compare."""
        return {gap.check for gap in self.not_checked if gap.idle} - self._blind

    @property
    def faults(self) -> Counter[str]:
        """How many faults each check found."""
        counts: Counter[str] = Counter()
        for finding in self.findings:
            counts[finding.check] += finding.count
        return counts

    def only(self, targets: Sequence[str]) -> "Board":
        """What concerns these targets. A clash with another target still does."""
        wanted = set(targets)
        findings = [f for f in self.findings if wanted & {f.target, *(p.target for p in f.related)}]
        gaps = [g for g in self.not_checked if g.target in (*targets, REGISTRY) or g.idle]
        waived = [pair for pair in self.waived if pair[0].target in targets]
        return replace(self, findings=findings, not_checked=gaps, waived=waived)

    def as_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            **as_json(self.causes, self.not_checked),
            "checks": [
                {"id": c.id, "severity": c.severity, "reason": c.reason, "state": self.states[c.id]}
                for c in self.checks.values()
            ],
            "waived": [{**finding.as_dict(), "reason": why} for finding, why in self.waived],
            "notes": self.notes,
            "files": self.files,
        }

    def save(self, folder: Folder) -> None:
        write_json(folder.path / LAST_CHECK, {**self.as_dict(), "at": now()})


def with_pins(suite: Suite, checks: Checks) -> Suite:
    """The suite, with the answers of the manifest's gateways. The only use of a network."""
    if "AP-PIN-001" not in checks:
        return suite
    cids = filter(Cid.parse, claimed(in_scope(suite, checks["AP-PIN-001"])))
    answers = pins.probe(set(cids) - set(suite.pins), suite.manifest.all_gateways)
    return replace(suite, pins={**suite.pins, **answers})


def run_board(suite: Suite, checks: Checks) -> Board:
    found: list[Finding] = []
    gaps = list(suite.unread)
    for one in checks.values():
        results = _run(one, scoped := in_scope(suite, one))
        if not (results or scoped.documents or one.id.startswith("AP-PIN")):  # pins need no file
            results = [replace(nothing_to_compare("no file is in its scope."), check=one.id)]
        found += [result for result in results if isinstance(result, Finding)]
        gaps += [result for result in results if isinstance(result, NotChecked)]
    standing, waived, notes = waive(suite, in_order(found), list(checks))
    notes += [
        f"{where(d.target, d.path)} is not UTF-8; it was read as {d.encoding}. "
        "If that is wrong, save it as UTF-8."
        for d in suite.documents
        if not d.encoding.startswith("utf-")
    ]
    gaps.sort(key=lambda gap: (bool(gap.path or gap.check), not gap.check))
    return Board(checks, standing, gaps, waived, notes, len(suite.documents))


def in_scope(suite: Suite, one: Check[Suite]) -> Suite:
    own, reads = suite.manifest.checks.get(one.id), matcher(one.scope)
    roles = {role.lower() for role in own.roles} if own else set()
    targets = {t.id for t in suite.manifest.targets if not roles or t.role in roles}
    documents = [d for d in suite.documents if d.target in targets and reads(d.path)]
    return replace(suite, documents=documents)


def _run(one: Check[Suite], suite: Suite) -> list[Finding | NotChecked]:
    try:
        return list(one(suite))
    except HeldapartError:
        raise
    except Exception as error:
        if one.function.__module__.startswith(f"{__package__}."):
            raise
        problem = f"{type(error).__name__}: {error}"
        raise BadInput(f"The check {one.id} raised {problem}.", "Mend the plug-in.") from None

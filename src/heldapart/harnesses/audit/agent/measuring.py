"""Counting. Each dimension stands against its own threshold, and none is averaged into another."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from heldapart.harnesses.audit.agent.checks import CHECKS
from heldapart.harnesses.audit.agent.contract import CAPABILITIES, Contract, Dimension
from heldapart.harnesses.audit.agent.definition import Definition
from heldapart.harnesses.audit.findings import Finding, NotChecked, in_order
from heldapart.harnesses.audit.reading.documents import quoted
from heldapart.kit import home


@dataclass(frozen=True)
class Count:
    threshold: int
    findings: list[Finding]
    not_checked: list[NotChecked]
    markers: Mapping[str, int]
    """Each thing that is required, and the first line that has it; 0 if none has."""

    @property
    def count(self) -> int:
        return sum(finding.count for finding in self.findings)

    @property
    def excess(self) -> int:
        return max(0, self.count - self.threshold)

    def as_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "threshold": self.threshold,
            "passes": not self.excess,
            "lines": sorted({finding.line for finding in self.findings}),
            "markers": {name: line or None for name, line in self.markers.items()},
        }


Counts = dict[str, Count]


def measure(one: Definition, contract: Contract) -> Counts:
    return {name: _count(one, name, rules) for name, rules in contract.dimensions.items()}


def is_compliant(counts: Counts) -> bool:
    return not any(count.excess for count in counts.values())


def findings_of(counts: Counts) -> list[Finding]:
    return [finding for count in counts.values() for finding in count.findings]


def capabilities(one: Definition, contract: Contract) -> tuple[str, list[NotChecked]]:
    """The mode, and what the contract needs that this audit lacks."""
    nearest = next(path for path in (home(), *home().parents) if path.exists())
    lacks = {
        "search": "" if one.around.is_listed else "the definition's folder cannot be listed",
        "persistence": "" if os.access(nearest, os.W_OK) else "nothing can be archived, or fixed",
        "execution": "the definition is read and never run, so its behaviour is not observed",
        "oracle": "no authority is asked, so doubtful practices are left unresolved",
        "web-research": "whether its advice is still current is not researched",
    }
    gaps = [
        NotChecked("", one.document.path, f"No {name}: {lacks[name]}.")
        for name in CAPABILITIES
        if name in contract.needs and lacks.get(name)
    ]
    return "degraded" if gaps else "full", gaps


def _count(one: Definition, name: str, rules: Dimension) -> Count:
    required = {
        marker: rule
        for marker, rule in rules.require.items()
        if not rule.when or one.first(rule.when)
    }
    markers = {marker: one.first(rule.phrases) for marker, rule in required.items()}
    results = [*_forbidden(one, rules), *(r for check in rules.checks for r in CHECKS[check](one))]
    absent = [marker for marker, line in markers.items() if not line]
    least = len(markers) if rules.least is None else min(rules.least, len(markers))
    if least == len(markers):
        for marker in absent:
            rule = required[marker]
            line = one.first(rule.when) or 1
            results.append(one.fault(line, marker, f"It has no {marker}.", rule.advice))
    elif (short := least - len(markers) + len(absent)) > 0:
        message = f"It needs {short} more of these: {', '.join(absent)}."
        advice = " ".join(required[marker].advice for marker in absent)
        results.append(replace(one.fault(1, "markers", message, advice), count=short))
    found = [result for result in results if isinstance(result, Finding)]
    is_over = sum(finding.count for finding in found) > rules.most
    return Count(
        rules.most,
        in_order(replace(f, check=name, severity="blocker" if is_over else "minor") for f in found),
        [replace(result, check=name) for result in results if isinstance(result, NotChecked)],
        markers,
    )


def _forbidden(one: Definition, rules: Dimension) -> Iterator[Finding | NotChecked]:
    for name, rule in rules.forbid.items():
        for line, found in one.uses(rule.phrases) if not rule.when or one.first(rule.when) else ():
            message = f"{name}: {quoted(found[0].rstrip('.,;)'))}."
            yield one.fault(line, name, message, rule.advice, found.start())

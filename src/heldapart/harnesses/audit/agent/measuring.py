"""Counting. Each dimension stands against its own threshold, and none is averaged into another."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from heldapart.harnesses.audit.agent.checks import CHECKS
from heldapart.harnesses.audit.agent.contract import (
    CAPABILITIES,
    Contract,
    Dimension,
    Rule,
    pattern_of,
)
from heldapart.harnesses.audit.agent.definition import Definition, reference_pages
from heldapart.harnesses.audit.agent.instructions import (
    is_illustration,
    is_in_container,
    is_instruction,
    programs,
)
from heldapart.harnesses.audit.findings import Finding, NotChecked, in_order
from heldapart.harnesses.audit.meta.markdown import fields_of
from heldapart.harnesses.audit.patching.preservation import words
from heldapart.harnesses.audit.reading.documents import quoted
from heldapart.kit import home


@dataclass(frozen=True)
class Count:
    threshold: int
    findings: list[Finding]
    not_checked: list[NotChecked]
    markers: Mapping[str, int]
    """Each thing that is required, and the first line that has it; 0 if none has."""
    notes: list[Finding] = field(default_factory=list)
    """Matters of taste, and guesses. They are reported, and not counted."""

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
            "notes": sorted({note.line for note in self.notes}),
            "markers": {name: line or None for name, line in self.markers.items()},
        }


Counts = dict[str, Count]


def measure(one: Definition, contract: Contract, count_notes: bool = True) -> Counts:
    """A fix has to answer for the notes too."""
    dimensions = contract.dimensions.items()
    return {name: _count(one, name, rules, count_notes) for name, rules in dimensions}


def is_compliant(counts: Counts) -> bool:
    return not any(count.excess for count in counts.values())


def findings_of(counts: Counts) -> list[Finding]:
    return [finding for count in counts.values() for finding in count.findings + count.notes]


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


def _count(one: Definition, name: str, rules: Dimension, count_notes: bool) -> Count:
    required = {marker: rule for marker, rule in rules.require.items() if _start(one, rule)}
    markers = {marker: one.first(rule.phrases) for marker, rule in required.items()}
    results = [*_forbidden(one, rules), *(r for check in rules.checks for r in CHECKS[check](one))]
    absent = [marker for marker, line in markers.items() if not line]
    least = len(markers) if rules.least is None else min(rules.least, len(markers))
    if least == len(markers):
        for marker in absent:
            rule = required[marker]
            message = f"It has no {marker}."
            if rule.when_it_needs_tools:
                names = ", ".join(f"`{name}`" for name in [*_tools(one)][:5])
                message = f"It runs {names}, and does not say what must be installed."
            fault = one.fault(_start(one, rule), marker, message, rule.advice)
            results.append(_weighed(fault, rule))
    elif (short := least - len(markers) + len(absent)) > 0 and (pages := reference_pages(one)):
        reason = f"It leaves its content to `{pages[0]}`, which is not audited."
        results.append(NotChecked("", one.document.path, reason))
    elif short > 0:
        message = f"It needs {short} more of these: {', '.join(absent)}."
        advice = " ".join(required[marker].advice for marker in absent)
        fault = replace(one.fault(1, "markers", message, advice), count=short)
        results.append(_weighed(fault, *required.values()))
    found = [result for result in results if isinstance(result, Finding)]
    notes = [replace(f, check=name) for f in found if f.severity and not count_notes]
    found = [f for f in found if count_notes or not f.severity]
    is_over = sum(finding.count for finding in found) > rules.most
    return Count(
        rules.most,
        in_order(replace(f, check=name, severity="blocker" if is_over else "minor") for f in found),
        [replace(result, check=name) for result in results if isinstance(result, NotChecked)],
        markers,
        in_order(replace(note, cause=note.cause and f"{note.cause} note") for note in notes),
    )


def _weighed(fault: Finding, *rules: Rule) -> Finding:
    return replace(fault, severity="minor") if all(rule.note for rule in rules) else fault


def _start(one: Definition, rule: Rule) -> int:
    """The line that makes a rule hold for a definition; 0 if it does not hold."""
    if pattern_of(rule.unless_about).search(_subject(one)):
        return 0
    if rule.when_it_needs_tools:
        return min(_tools(one).values(), default=0)
    return one.first(rule.when) if rule.when else 1


def _subject(one: Definition) -> str:
    fields = fields_of(one.document)
    return re.sub(r"[-/_]", " ", f"{fields.get('name', '')} {fields.get('description', '')}")


def _tools(one: Definition) -> dict[str, int]:
    """Each program with its first block's line. One that the skill is about needs no notice."""
    subject = set(re.findall(r"\w+", _subject(one).lower()))
    tools: dict[str, int] = {}
    for line, name in programs(one.document):
        if not subject.issuperset(re.split("[-_]", name)):
            tools.setdefault(name, line)
    return tools


def _forbidden(one: Definition, rules: Dimension) -> Iterator[Finding | NotChecked]:
    own_name = str(fields_of(one.document).get("name"))
    for name, rule in rules.forbid.items():
        for line, found in one.uses(rule.phrases) if _start(one, rule) else ():
            # A skill whose own name holds the phrase, as `block-no-verify` does, is about it.
            is_its_subject = (slug := "-".join(words(found[0]))).count("-") and slug in own_name
            is_mention = rule.only_instructions and (
                is_its_subject or not is_instruction(one.document, line, found)
            )
            if rule.only_with and not pattern_of(rule.only_with).search(found.string):
                continue
            if rule.skip_illustrations and is_illustration(one.document, line, found):
                continue
            if not (
                is_mention or is_in_container(found) or pattern_of(rule.unless).search(found.string)
            ):
                phrase = found[0].rstrip(".,;)\"'")
                message = f"{name}: {quoted(phrase)}."
                finding = one.fault(line, name, message, rule.advice, found.start())
                yield _weighed(replace(finding, cause=f"{one.document.path} {name}"), rule)

"""The contract in the Swordsman's seat: a census of the rules that a fix must keep."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from heldapart.harnesses.audit.agent.contract import DIMENSIONS, Contract, pattern_of
from heldapart.harnesses.audit.agent.definition import Definition, Surroundings
from heldapart.harnesses.audit.agent.measuring import Counts, findings_of, measure
from heldapart.harnesses.audit.patching.preservation import words
from heldapart.harnesses.audit.reading.documents import Document, quoted
from heldapart.kit import (
    Answer,
    BadInput,
    Candidate,
    CandidateFault,
    Case,
    Gate,
    Settings,
    Setup,
    Subject,
)

KEPT = 0.9
"""The share of the words outside the findings that a fix keeps."""

_FAILING_FAST = {"stop", "report", "abort", "halt", "fail", "exit", "ask", "tell", "say"}
_VERSION = re.compile(r"""(?m)^ *version: *["']?v?(\d{1,9}(?:\.\d{1,9})*)""")


class FixOptions(Settings):
    contract: Contract
    around: Surroundings


class FixGate(Gate):
    Options = FixOptions
    census = True
    uses_baseline = False
    runs_candidate = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._contract: Contract = self.options.contract
        self._before = self._read(setup.baseline.files)
        self._counts = measure(self._before, self._contract)

    def describe(self) -> str:
        rules = "The gate counts the findings again, on seven dimensions. It refuses a fix that "
        rules += "raises any count, adds a fallback, leaves a stub, or drops other text. "
        rules += "Delete an offending path outright; keep one way of doing each thing."
        if self._contract.fixes.raise_version:
            rules += " Raise `version`, if it has one."
        return rules

    def cases(self, baseline: Subject) -> tuple[Sequence[Case], Sequence[Case]]:
        rules = ["no fallback", "no stub", *DIMENSIONS, "text kept", "version"]
        cases = [Case(rule, True) for rule in rules]
        return cases, cases

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterator[Answer]:
        after = self._read(candidate.files)
        counts = measure(after, self._contract)
        for rule in inputs:
            if broken := self._broken(rule, after, counts):
                raise CandidateFault(broken)
            yield Answer(True)

    def judge(self, case: Case, answer: Answer) -> bool:
        return answer.value is True

    def measure(self, candidate: Subject) -> dict[str, float]:
        """`excess` only steers the search. Compliance is still decided on each dimension alone."""
        counts = measure(self._read(candidate.files), self._contract)
        excess = sum(count.excess for count in counts.values())
        return {"excess": excess, **{name: count.count for name, count in counts.items()}}

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        baseline, fixes = self.setup.baseline, self._contract.fixes
        added = {"a fallback": fixes.fallbacks[:1], "a stub": fixes.stubs[:1]}
        return {
            name: baseline.with_text(f"{baseline.text()}\n\n# More\n\n{phrases[0].strip('^*')}\n")
            for name, phrases in added.items()
            if phrases
        } | ({"a blank": baseline.with_text("")} if self._others() else {})

    def _read(self, files: Mapping[str, bytes]) -> Definition:
        ((name, data),) = files.items()
        with contextlib.suppress(ValueError, BadInput):
            if (document := Document("", name, data)).encoding.startswith("utf-"):
                return Definition(document, self.options.around)
        raise CandidateFault("it is not text in UTF-8")

    def _broken(self, rule: str, after: Definition, counts: Counts) -> str:
        fixes = self._contract.fixes
        if rule in counts:
            was, now = self._counts[rule].count, counts[rule].count
            return f"it worsens {rule}, from {was} to {now}" if now > was else ""
        if rule == "text kept":
            lost = self._others() - Counter(words("\n".join(after.visible)))
            is_kept = lost.total() <= (1 - KEPT) * self._others().total()
            return "" if is_kept else f"it drops {lost.total()} words outside the findings"
        if rule == "version":
            old, new = _version(self._before), _version(after)
            is_due = fixes.raise_version and old and after.lines != self._before.lines
            return "it does not raise `version`" if is_due and new <= old else ""
        phrases = fixes.fallbacks if rule == "no fallback" else fixes.stubs
        added = _lines_with(after, phrases) - _lines_with(self._before, phrases)
        fast = _FAILING_FAST if rule == "no fallback" else set()
        is_more = added and _hits(after, phrases, fast) - _hits(self._before, phrases, fast)
        return f"it adds a {rule[3:]}: {quoted(next(iter(added)))}" if is_more else ""

    def _others(self) -> Counter[str]:
        at_fault = {finding.line for finding in findings_of(self._counts)}
        lines = (line for n, line in enumerate(self._before.visible, 1) if n not in at_fault)
        return Counter(words("\n".join(lines)))


def _lines_with(one: Definition, phrases: tuple[str, ...]) -> Counter[str]:
    return Counter(filter(pattern_of(phrases).search, one.lines))


def _hits(one: Definition, phrases: tuple[str, ...], failing_fast: set[str]) -> Counter[str]:
    """Each phrase with the word after it, so that one fallback cannot be traded for another."""
    followed = (
        (found[0].lower(), "".join(words(found.string[found.end() : found.end() + 40])[:1]))
        for _, found in one.uses(phrases)
    )
    return Counter(f"{phrase} {word}" for phrase, word in followed if word not in failing_fast)


def _version(one: Definition) -> tuple[int, ...]:
    stated = _VERSION.search(one.document.front_matter)
    return tuple(map(int, stated[1].split("."))) if stated else ()

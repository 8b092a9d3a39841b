"""Holding a critique's quotations against the documents, and critiques against each other."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from heldapart.harnesses.audit.critiques.critique import Critique, Evidence
from heldapart.harnesses.audit.critiques.store import WORDING_CHECKS
from heldapart.harnesses.audit.reading.documents import quoted
from heldapart.harnesses.audit.reading.likeness import Scales, wording
from heldapart.harnesses.audit.suite import Suite

SLACK = 2
"""Lines by which a citation may be off."""
_LEAST = 4  # characters; a shorter quotation is found anywhere
_SAME_CLAIM = 0.8
_REFERENCE = re.compile(r"(?<![\w./-])([\w./-]{1,300})`?(?::|#L|,? \(?lines? )(\d{1,9})")
_TYPOGRAPHY = str.maketrans("‘’“”—–", "''\"\"--", "*`\ufe0f")


def located(suite: Suite, evidence: Evidence, anywhere: bool = False) -> range | None:
    """The lines that hold the quotation: at the cited place, or else nearest to it."""
    document, wanted = suite.by_name.get(evidence.name), squeezed(evidence.quote)
    if not document or not wanted:
        return None
    lines = document.text.split("\n")
    first = 0 if anywhere else max(0, evidence.line - 1 - SLACK)
    last = len(lines) if anywhere else evidence.line + SLACK + len(wanted)
    window = [squeezed(line) for line in lines[first:last]]
    text, spans = "".join(window), []
    starts = [*accumulate(map(len, window), initial=0)]
    at = text.find(wanted)
    while at >= 0:
        start, end = (first + bisect_right(starts, n) for n in (at, at + len(wanted) - 1))
        spans.append(range(start, end + 1))
        at = text.find(wanted, starts[start - first])
    nearest = min(spans, key=lambda span: abs(span.start - evidence.line), default=None)
    return nearest if nearest and (anywhere or nearest.start <= evidence.line + SLACK) else None


def why_mirage(suite: Suite, critique: Critique) -> str:
    """Empty if every quotation is at its cited place."""
    if critique.source == "review" and not critique.evidence:
        return "It quotes no evidence."
    for evidence in critique.evidence:
        if evidence.target in suite.unreached:
            continue
        if evidence.name not in suite.by_name:
            return f"There is no file {evidence.name}."
        if critique.source == "review" and len(squeezed(evidence.quote)) < _LEAST:
            return f"It quotes next to nothing at {evidence.place}."
        if evidence.quote and not located(suite, evidence):
            elsewhere = located(suite, evidence, anywhere=True)
            more = f" It is at line {elsewhere.start}." if elsewhere else ""
            return f"{quoted(evidence.quote)} is not at {evidence.place}.{more}"
    return ""


def cited_in_body(suite: Suite, critique: Critique) -> tuple[Evidence, ...]:
    """The places that its prose names as PATH:LINE or `PATH line N`, where one file fits."""
    targets = critique.scope or [target.id for target in suite.manifest.targets]
    places = []
    for path, line in _REFERENCE.findall(critique.body):
        names = [path] if path in suite.by_name else [f"{target}/{path}" for target in targets]
        found = [suite.by_name[name] for name in names if name in suite.by_name]
        if len(found) == 1 and 1 <= int(line) <= len(found[0].text.splitlines()):
            places.append(Evidence(target=found[0].target, path=found[0].path, line=int(line)))
    return tuple(dict.fromkeys(places))


def twin(critique: Critique, others: Iterable[Critique]) -> Critique | None:
    """An earlier critique that says the same. A mirage never stands in for a real one."""
    eligible = (other for other in others if critique.mirage or not other.mirage)
    return next((other for other in eligible if _same(critique, other)), None)


def _same(one: Critique, other: Critique) -> bool:
    if one.check and other.check:
        is_there = bool(set(one.files) & set(other.files)) or not (one.files or other.files)
        if other.status == "resolved" and one.evidence:  # other words are a fault that came back
            is_there = not _quotations(one).isdisjoint(_quotations(other))
        if other.status == "rejected" and one.check in WORDING_CHECKS:
            return False  # what that rejection covers is no finding now, so this is a new place
        return (one.check, one.about) == (other.check, other.about) and is_there
    scales, claims = Scales(), (wording(one.claim), wording(other.claim))
    if any(_overlap(a, b) for a in one.evidence for b in other.evidence):
        return scales.alike(*claims) or bool(one.kind and one.kind == other.kind)
    if one.evidence and other.evidence:
        return False
    return bool(set(one.scope) & set(other.scope)) and scales.share(*claims) >= _SAME_CLAIM


def _quotations(critique: Critique) -> set[tuple[str, str]]:
    return {(evidence.name, squeezed(evidence.quote)) for evidence in critique.evidence}


def _overlap(one: Evidence, other: Evidence) -> bool:
    """The same line, or the same words after the lines have moved."""
    short, long = sorted((squeezed(one.quote), squeezed(other.quote)), key=len)
    is_same_text = short in long and (len(short) >= 20 or abs(one.line - other.line) <= SLACK)
    return one.name == other.name and (one.line == other.line or is_same_text)


def squeezed(text: str) -> str:
    """Without what a faithful quotation may differ in: spacing, emphasis, the shape of quotes."""
    return re.sub(r"\s+", "", unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY))

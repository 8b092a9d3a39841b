"""Findings that may stand: waived with a reason, or already known to a baseline."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldapart.harnesses.audit.critiques.store import dismissal
from heldapart.harnesses.audit.findings import Finding, Place, where
from heldapart.harnesses.audit.folder import read_json, write_json
from heldapart.harnesses.audit.manifest import FORMAT, Waiver
from heldapart.harnesses.audit.reading.documents import Document, without_code
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput

_MARK = re.compile("audit: ?allow")
_INLINE = re.compile(
    r"(?:<!--|//|/\*) ?audit: ?allow(-file)? +([\w-]+(?:, ?[\w-]+)*):?(.{0,500}?)(?:-->|\*/|$)"
)
WHOLE_FILE = 0


def inline(document: Document) -> dict[tuple[str, int], str]:
    """The reason, which may be empty, under each waived check and line."""

    def scan() -> Iterator[tuple[tuple[str, int], str]]:
        for number, line in document.lines_with(_MARK) if document.holds("audit:") else ():
            for found in _INLINE.finditer(without_code(line)):
                stands_alone = not line[: found.start()].strip()
                at = WHOLE_FILE if found[1] else number + stands_alone
                reason = line[found.start(3) : found.end(3)].strip(" :-")
                yield from (((name.strip().upper(), at), reason) for name in found[2].split(","))

    return document.once("waivers", lambda: dict(scan()))


def waive(
    suite: Suite, findings: Sequence[Finding], ran: Sequence[str]
) -> tuple[list[Finding], list[tuple[Finding, str]], list[str]]:
    """What stands, what is waived and why, and notes on waivers that do nothing."""
    used: set[Waiver] = set()

    def reason(finding: Finding, place: Finding | Place) -> str:
        for waiver in suite.manifest.waivers:
            if _covers(waiver, finding, place):
                used.add(waiver)
                return waiver.reason
        document = suite.by_name.get(f"{place.target}/{place.path}")
        marks, name = inline(document) if document else {}, finding.check.upper()
        return marks.get((name, place.line)) or marks.get((name, WHOLE_FILE), "")

    standing, waived = [], []
    for finding in findings:
        # A clash between places is settled by waiving either side of it.
        others = [reason(finding, place) for place in finding.related]
        why = reason(finding, finding) or _dismissed(suite, finding)
        if why := why or (others[0] if others and all(others) else ""):
            waived.append((finding, why))
        else:
            standing.append(finding)
    notes = [
        f"{where(d.target, d.path, line)}: the waiver of {name} gives no reason, so it is ignored."
        for d in suite.documents
        for (name, line), why in inline(d).items()
        if not why
    ]
    notes += [
        f"manifest.yaml: a waiver of {waiver.check} matches no finding: {waiver.reason}"
        for waiver in suite.manifest.waivers
        if waiver not in used and waiver.check in ran and not suite.unreached
    ]
    return standing, waived, notes


def _dismissed(suite: Suite, finding: Finding) -> str:
    """A rejected critique is about one id, or about all the clashes of a folder."""
    file, subjects = where(finding.target, finding.path), (finding.key, finding.cause)
    names = (dismissal(finding.check, about, file, finding.evidence) for about in subjects)
    return next((suite.dismissed[name] for name in names if name in suite.dismissed), "")


def _covers(waiver: Waiver, finding: Finding, place: Finding | Place) -> bool:
    return (
        waiver.check == finding.check
        and waiver.target in ("", place.target)
        and (not waiver.path or matcher(waiver.path)(place.path))
        and waiver.fingerprint in ("", finding.fingerprint, finding.cause_fingerprint)
    )


@dataclass(frozen=True)
class Baseline:
    """How many faults each fingerprint stood for."""

    counts: Counter[str]

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        """A saved baseline, or the JSON of an earlier check."""
        if not path.exists():
            raise BadInput(f"{path}: no such baseline.", "Write one with `--write-baseline`.")
        try:
            rows = read_json(path)["findings"]
            counts: Counter[str] = Counter()
            for row in rows:
                counts.update(dict(row.get("members") or {row["fingerprint"]: row.get("count", 1)}))
            return cls(Counter({name: int(count) for name, count in counts.items()}))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise BadInput(
                f"{path} is no baseline.", "Write one with `--write-baseline`."
            ) from None

    @staticmethod
    def write(path: Path, findings: Sequence[Finding]) -> None:
        kept = ("fingerprint", "count", "check", "target", "path")
        rows = [{name: getattr(finding, name) for name in kept} for finding in findings]
        write_json(path, {"format": FORMAT, "findings": rows})

    def is_new(self, finding: Finding) -> bool:
        return finding.count > self.counts[finding.fingerprint]

"""What every auditor speaks: checks, their findings, and a report as a table or JSON."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from heldapart.kit import Line, table

Severity = Literal["blocker", "major", "minor", "style"]
SEVERITIES: tuple[Severity, ...] = ("blocker", "major", "minor", "style")
"""Worst first."""

MAX_EVIDENCE = 300
_WIDTH, _PLACES = 120, 4
_STYLES = {"blocker": "bad", "major": "warn"}

Subject = TypeVar("Subject")


@dataclass(frozen=True, slots=True)
class Place:
    """Another place that bears on a finding."""

    target: str
    path: str
    line: int
    evidence: str = ""


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault at one place. A `Check` fills in `check`, and `severity` unless it is given."""

    target: str
    path: str
    """Relative to the target, with `/`."""
    line: int
    """From 1. A finding on a whole file stands at line 1."""
    message: str
    evidence: str = ""
    """The text at fault, quoted."""
    check: str = ""
    severity: Severity | Literal[""] = ""
    key: str = ""
    """What tells it from the check's other findings in the file; the evidence if empty."""
    count: int = 1
    """How many faults it stands for, when a check reports once for each file."""
    advice: str = ""
    related: tuple[Place, ...] = ()
    occurrence: int = 0
    """Numbers the findings that would otherwise share a fingerprint. Set by `in_order`."""
    lines: tuple[int, ...] = ()
    """Every line at fault, when there are more than `line`."""
    cause: str = ""
    """Findings of one check with the same cause are reported as one. See `by_cause`."""
    members: tuple["Finding", ...] = ()
    """The findings that `by_cause` merged into this one."""

    @property
    def fingerprint(self) -> str:
        """Stays the same when lines move, spacing changes, or the folder is somewhere else."""
        if self.members:
            return self.cause_fingerprint
        what = " ".join((self.key or self.evidence or self.message).split())
        return _hash(self.check, self.target, self.path, what, str(self.occurrence))

    @property
    def cause_fingerprint(self) -> str:
        """Stays the same while some of the cause's places are mended."""
        return _hash(self.check, self.cause) if self.cause else ""

    @property
    def place(self) -> Place:
        return Place(self.target, self.path, self.line, self.evidence)

    @property
    def one_line(self) -> str:
        return f"{where(self.target, self.path, self.line)}: {self.message}"

    def as_dict(self) -> dict[str, Any]:
        names = ("check", "severity", "target", "path", "line", "message", "advice", "count")
        return {name: getattr(self, name) for name in names} | {
            "evidence": self.evidence[:MAX_EVIDENCE],
            "related": [asdict(place) for place in self.related],
            "fingerprint": self.fingerprint,
            "members": {member.fingerprint: member.count for member in self.members},
        }


@dataclass(frozen=True, slots=True)
class NotChecked:
    """Something that could not be looked at, which is never the same as passing."""

    target: str
    path: str
    reason: str
    check: str = ""
    """Empty when no check could look."""
    idle: bool = False
    """The check could read everything, and found nothing of its kind to compare."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def nothing_to_compare(why: str) -> NotChecked:
    return NotChecked("", "", f"Nothing to compare: {why}", idle=True)


@dataclass(frozen=True)
class Check(Generic[Subject]):
    """A pure function from what is audited to what is wrong with it."""

    id: str
    severity: Severity
    reason: str
    """Why it matters, in one line."""
    function: Callable[[Subject], Iterable[Finding | NotChecked]]
    scope: tuple[str, ...] = ("*",)
    """Globs of the files that it reads."""

    def __call__(self, subject: Subject) -> Iterator[Finding | NotChecked]:
        for found in self.function(subject):
            if isinstance(found, Finding):
                yield replace(found, check=self.id, severity=found.severity or self.severity)
            else:
                yield replace(found, check=self.id)


def check(
    id: str, severity: Severity, reason: str, scope: Sequence[str] = ("*",)
) -> Callable[[Callable[[Subject], Iterable[Finding | NotChecked]]], Check[Subject]]:
    """Make a `Check` of the function below."""
    if severity not in SEVERITIES:
        raise ValueError(f"the severity of {id} must be one of {', '.join(SEVERITIES)}")
    return lambda function: Check(id, severity, reason, function, tuple(scope))


def rank(severity: str) -> int:
    """0 for a blocker, and more for what matters less."""
    return next((n for n, name in enumerate(SEVERITIES) if name == severity), len(SEVERITIES))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first, then by place, each with a fingerprint of its own."""
    seen: Counter[str] = Counter()
    numbered = []
    for found in sorted(
        findings, key=lambda f: (rank(f.severity), f.check, f.target, f.path, f.line, f.message)
    ):
        first = replace(found, occurrence=0) if found.occurrence else found
        earlier = seen[name := first.fingerprint]
        numbered.append(replace(found, occurrence=earlier) if earlier else first)
        seen[name] += 1
    return numbered


def by_cause(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each cause, with its other places under `related`.

    Waivers, baselines and the gate of a patch work on single places, so this comes last.
    """
    groups: dict[object, list[Finding]] = {}
    for n, found in enumerate(findings):
        groups.setdefault((found.check, found.cause) if found.cause else n, []).append(found)
    return [_merged(group) if len(group) > 1 else group[0] for group in groups.values()]


def _merged(group: list[Finding]) -> Finding:
    places: dict[tuple[str, str, int], Place] = {}
    for place in [found.place for found in group] + [p for found in group for p in found.related]:
        places.setdefault((place.target, place.path, place.line), place)
    related, count = tuple(places.values())[1:], sum(found.count for found in group)
    # A second fault on the first one's line has no other place to be listed under.
    message = " ".join(dict.fromkeys(f.message for f in group if f.place == group[0].place))
    return replace(group[0], message=message, related=related, count=count, members=tuple(group))


def run_checks(
    checks: Iterable[Check[Subject]], subject: Subject
) -> tuple[list[Finding], list[NotChecked]]:
    results = [result for one in checks for result in one(subject)]
    return (
        in_order(result for result in results if isinstance(result, Finding)),
        [result for result in results if isinstance(result, NotChecked)],
    )


def tally(findings: Iterable[Finding]) -> dict[str, int]:
    counts = Counter(found.severity for found in findings)
    return {severity: counts[severity] for severity in SEVERITIES}


def as_json(findings: Sequence[Finding], not_checked: Sequence[NotChecked] = ()) -> dict[str, Any]:
    return {
        "findings": [found.as_dict() for found in findings],
        "not_checked": [gap.as_dict() for gap in not_checked],
        "counts": tally(findings),
    }


def as_table(
    findings: Sequence[Finding], not_checked: Sequence[NotChecked] = (), most: int | None = None
) -> list[Line]:
    """Findings under their check's name, at most `most` for each; then what was not checked."""
    lines: list[Line] = []
    groups: dict[tuple[str, str], list[Finding]] = {}
    for found in findings:
        groups.setdefault((found.severity, found.check), []).append(found)
    for (severity, name), group in groups.items():
        lines.append((_STYLES.get(severity, "bold"), f"{name}  {severity}  ({len(group):,})"))
        rows = [(where(f.target, f.path, f.line), _in_full(f, most)) for f in group[:most]]
        lines += [*_indented(rows), *_more(len(group) - len(rows)), ""]
    if idle := [(gap.check, gap.reason) for gap in not_checked if gap.idle]:
        lines += [("bold", f"Checks that did not apply  ({len(idle)})"), *_indented(idle), ""]
    if not_checked := [gap for gap in not_checked if not gap.idle]:
        lines.append(("warn", f"Not checked  ({len(not_checked):,})"))
        rows = [
            (" ".join(filter(None, (gap.check, where(gap.target, gap.path)))), gap.reason)
            for gap in not_checked[:most]
        ]
        lines += [*_indented(rows), *_more(len(not_checked) - len(rows)), ""]
    return [*lines, in_sum(findings)]


def _in_full(found: Finding, most: int | None) -> str:
    names = (where(place.target, place.path, place.line) for place in found.related)
    others = [name for name in names if name not in found.message]
    if most and len(others) > _PLACES:
        others[_PLACES:] = [f"and {len(others) - _PLACES:,} more"]
    also = f"Also at {', '.join(others)}." if others else ""
    return " ".join(filter(None, (found.message, also, found.advice)))


def in_sum(findings: Iterable[Finding]) -> str:
    counts = ", ".join(f"{n:,} {severity}" for severity, n in tally(findings).items() if n)
    return f"Findings: {counts or 'none'}."


def where(target: str, path: str, line: int = 0) -> str:
    return "/".join(filter(None, (target, path))) + (f":{line}" if line and path else "")


def _hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:20]


def _indented(rows: Sequence[tuple[str, str]]) -> list[Line]:
    """Two columns where they fit on a screen; else each message under its place."""
    lines: list[Line] = [f"  {line}" for line in table(("", ""), rows)[1:]]
    if all(len(line) <= _WIDTH for line in lines):
        return lines
    return [
        f"{indent}{' '.join(text.split())}"
        for place, message in rows
        for indent, text in (("  ", place), ("      ", message))
    ]


def _more(hidden: int) -> list[Line]:
    return [("dim", f"  and {hidden:,} more")] if hidden else []

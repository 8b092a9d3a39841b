"""Holding some tokens fixed and letting others vary. No I/O, and no dependence on input order."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.harnesses.audit.findings import rank
from heldapart.harnesses.audit.meta.reports import DIMENSIONS, Point, Report, Statement
from heldapart.kit import BadInput, kappa

META = "heldapart.audit-meta/1"
CLASSES = {
    "systemwide": "every participant found it",
    "host_specific": "some found it; the others looked and did not",
    "inverse": "a defect for some, and confirmed as fine by another",
    "divergent": "the same place breaks different rules",
    "unverifiable": "someone never looked there",
}

Row = dict[str, Any]


@dataclass(frozen=True)
class Aggregation:
    name: str
    fixed: tuple[str, ...]
    varies: tuple[str, ...]
    verdict: bool = True

    def __post_init__(self) -> None:
        if self.verdict and len(self.varies) != 1:
            raise ValueError(f"{self.name}: a verdict needs exactly one dimension to vary")

    @property
    def uncontrolled(self) -> list[str]:
        return [name for name in DIMENSIONS if name not in (*self.fixed, *self.varies)]

    def groups(self, reports: Iterable[Report]) -> dict[tuple[str, ...], list[Report]]:
        groups: dict[tuple[str, ...], list[Report]] = {}
        for report in sorted(reports, key=lambda report: report.tokens.values):
            groups.setdefault(_tokens(report, self.fixed), []).append(report)
        return groups

    def participants(self, reports: Iterable[Report]) -> list[str]:
        return sorted({self.participant(report) for report in reports})

    def participant(self, report: Report) -> str:
        return " / ".join(_tokens(report, self.varies))


AGGREGATIONS = {
    one.name: one
    for one in (
        Aggregation("interrater", ("time", "domain", "system"), ("auditor",)),
        Aggregation("cross-system-rater", ("time", "domain", "auditor"), ("system",)),
        Aggregation("cross-system", ("time", "domain"), ("system",)),
        Aggregation("cross-domain", ("time", "system", "auditor"), ("domain",)),
        Aggregation("timeseries", ("system", "domain"), ("time",)),
        Aggregation("timeseries-rater", ("system", "domain", "auditor"), ("time",)),
        Aggregation("full-system", ("time", "system"), ("domain", "auditor"), verdict=False),
    )
}


class Witness:
    """One participant. Its reports are pooled over a dimension that is not controlled."""

    def __init__(self, reports: Sequence[Report]) -> None:
        self.reports = reports
        self.raised = {point: s for r in reversed(reports) for point, s in r.raised.items()}
        self.rules: dict[tuple[str, str], set[str]] = {}
        for finding in self.raised.values():
            self.rules.setdefault(_place(finding), set()).add(finding.check)

    def stance(self, point: Point) -> str:
        if point in self.raised:
            return "found"
        if any(point in report.confirmed for report in self.reports):
            return "confirmed"
        looked = any(point[1] in report.covered.get(point[0], ()) for report in self.reports)
        return "clear" if looked else "unseen"


def aggregate(aggregation: Aggregation, reports: Iterable[Report]) -> dict[str, Any]:
    """The answer for one group of reports: a verdict, or else an inventory."""
    ((key, group),) = aggregation.groups(reports).items()
    meta: dict[str, Any] = {
        "type": META,
        "aggregation": aggregation.name,
        "fixed": dict(zip(aggregation.fixed, key, strict=True)),
        "varies": list(aggregation.varies),
        "uncontrolled": aggregation.uncontrolled,
        "participants": aggregation.participants(group),
        "inputs": [
            {**r.tokens.model_dump(), "revision": r.revision, "signer": r.identity.did}
            | {"report": r.kappa}
            for r in group
        ],
    }
    if not aggregation.verdict:
        meta |= {"inventory": [_cell(report) for report in group], "refused": _refusal(aggregation)}
    else:
        rows = classify(aggregation, group)
        counts = Counter(row["class"] for row in rows)
        meta |= {"classes": {name: counts[name] for name in CLASSES}, "findings": rows}
        if aggregation.varies == ("auditor",):
            reviewed = [row for row in rows if row["source"] == "review"]
            meta["raters"] = _raters(meta["participants"], rows)
            meta["raters_on_reviews"] = _raters(meta["participants"], reviewed)
    return meta | {"kappa": kappa(meta)}


def classify(aggregation: Aggregation, group: Sequence[Report]) -> list[Row]:
    if not aggregation.verdict:
        raise BadInput(_refusal(aggregation))
    witnesses = {
        name: Witness([report for report in group if aggregation.participant(report) == name])
        for name in aggregation.participants(group)
    }
    if aggregation.varies == ("domain",):
        rows = _by_rule(witnesses)
    else:
        first = {
            p: s for witness in reversed(witnesses.values()) for p, s in witness.raised.items()
        }
        rows = [_by_place(first[point], witnesses) for point in sorted(first)]
    if aggregation.varies == ("time",):
        rows = [row | {"trend": _trend(list(row["stances"].values()))} for row in rows]
    return sorted(rows, key=lambda row: ([*CLASSES].index(row["class"]), rank(row["severity"])))


def _by_place(finding: Statement, witnesses: Mapping[str, Witness]) -> Row:
    stances = {name: witness.stance(finding.point) for name, witness in witnesses.items()}
    rules = {name: witness.rules.get(_place(finding), set()) for name, witness in witnesses.items()}
    of_finders = set().union(*(rules[name] for name in stances if stances[name] == "found"))
    for name, stance in stances.items():
        if stance in ("clear", "confirmed") and rules[name] - of_finders:
            stances[name] = "other-rule"
    for stance, name, why in (
        ("unseen", "unverifiable", "never looked at by"),
        ("other-rule", "divergent", "breaks another rule for"),
        ("confirmed", "inverse", "confirmed as fine by"),
        ("clear", "host_specific", "looked at and not found by"),
    ):
        if stance in stances.values():
            return _row(finding, name, stances, f"; {why} {_who(stances, stance)}")
    return _row(finding, "systemwide", stances)


def _by_rule(witnesses: Mapping[str, Witness]) -> list[Row]:
    """Domains share no place, so a rule can be seen in all of them but never seen absent."""
    broken = {name: {s.check: s for s in w.raised.values()} for name, w in witnesses.items()}
    rows = []
    for rule in sorted({rule for found in broken.values() for rule in found}):
        stances = {name: "found" if rule in found else "unseen" for name, found in broken.items()}
        example = next(found[rule] for found in broken.values() if rule in found)
        if others := _who(stances, "unseen"):
            why = f"; {others} could never have covered a place in another domain"
            rows.append(_row(example, "unverifiable", stances, why))
        else:
            rows.append(_row(example, "systemwide", stances))
    return rows


def _row(finding: Statement, name: str, stances: Mapping[str, str], more: str = "") -> Row:
    reason = f"found by {_who(stances, 'found')}{more}"
    return {"class": name, "reason": reason, "stances": stances, **finding.model_dump()}


def _trend(stances: Sequence[str]) -> str:
    """From the windows, oldest first. Nothing is new or resolved unless someone looked."""
    seen = [stance == "found" for stance in stances if stance != "unseen"]
    if stances[-1] == "unseen" or len(seen) < 2:
        return "unverifiable"
    if not seen[-1]:
        return "resolved"
    spells = sum(found for found, _ in itertools.groupby(seen))
    return "persistent" if all(seen) else "recurring" if spells > 1 else "new"


def _raters(names: Sequence[str], rows: Sequence[Row]) -> dict[str, Any]:
    """Only points that somebody raised count, and only where all concerned had looked."""

    def share(among: Sequence[str]) -> dict[str, Any]:
        stances = ([row["stances"][name] for name in among] for row in rows)
        raised = [one for one in stances if "found" in one and "unseen" not in one]
        shared = sum(set(one) == {"found"} for one in raised)
        value = round(shared / len(raised), 4) if raised else None
        return {"shared": shared, "raised": len(raised), "value": value}

    pairs = itertools.combinations(names, 2)
    return {
        "positive_unanimity": share(names),
        "jaccard": [{"pair": list(pair), **share(pair)} for pair in pairs],
    }


def _cell(report: Report) -> Row:
    return {
        "domain": report.tokens.domain,
        "auditor": report.tokens.auditor,
        "files": len(frozenset().union(*report.covered.values())),
        "confirmed": len(report.confirmed),
        "findings": dict(sorted(Counter(finding.check for finding in report.findings).items())),
    }


def _refusal(aggregation: Aggregation) -> str:
    varied = " and ".join(aggregation.varies)
    return f"No verdict: {varied} both vary, so a difference cannot be traced to either."


def _place(finding: Statement) -> tuple[str, str]:
    """A line by its words, since its number may differ between copies."""
    return finding.path, " ".join(finding.evidence.split()) or finding.subject


def _who(stances: Mapping[str, str], stance: str) -> str:
    return ", ".join(name for name, taken in stances.items() if taken == stance)


def _tokens(report: Report, dimensions: Sequence[str]) -> tuple[str, ...]:
    return tuple(getattr(report.tokens, name) for name in dimensions)

"""The branch rules, from the evidence to one result. The first that holds decides:

1. evidence that an audit needs is missing: blocked;
2. an invocation is missing, unproven or simulated: fail;
3. a packet or prompt was never answered: blocked;
4. source is lost, altered or untraceable: fail;
5. blocks are placed, but their own words are absent: fail, on a condition;
6. something is left for the person to decide: conditional pass;
7. pass. Even that never approves disposing of the source.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.harnesses.audit.coverage.evidence import Evidence, Route, Spot, effect_of
from heldapart.harnesses.audit.coverage.headings import heading_findings
from heldapart.harnesses.audit.coverage.matching import sentences, tokens
from heldapart.harnesses.audit.coverage.tracing import Placed, Trace
from heldapart.harnesses.audit.findings import Finding, NotChecked, as_json, in_order

FORMAT = "heldapart.coverage/1"
BRANCHES = {
    "no-evidence": "blocked",
    "invalid": "fail",
    "waiting": "blocked",
    "fail": "fail",
    "conditional-fail": "conditional-fail",
    "overclaim": "conditional-pass",
    "condition": "conditional-pass",
}

_INVOCATION_RULES = {
    "missing": "invocation-missing",
    "unproven": "invocation-unproven",
    "simulated": "simulation-included",
    "not-executed": "not-executed",
    "excluded": "simulation-excluded",
}
_CALLS_FOR_ACTION = re.compile(
    r"task|action|todo|decision|experiment|tool|product|任务|行动|待办|决策|决定|实验|工具",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Verdict:
    evidence: Evidence
    trace: Trace
    findings: list[Finding]
    accepted: list[Finding]

    @property
    def branch(self) -> str:
        effects = {effect_of(finding.check) for finding in self.findings}
        return next((result for effect, result in BRANCHES.items() if effect in effects), "pass")

    @property
    def result(self) -> str:
        return "fail" if self.branch == "conditional-fail" else self.branch

    @property
    def downstream(self) -> str:
        is_held = any(effect_of(finding.check) != "condition" for finding in self.findings)
        return "blocked" if is_held else "needs-approval"

    @property
    def not_checked(self) -> list[NotChecked]:
        evidence = self.evidence
        absent = {
            "no-frame": True,
            "no-invocations": not evidence.invocations,
            "no-downstream": evidence.handoffs is None,
            "no-original": evidence.is_workspace and not evidence.original,
        }
        return [NotChecked("", "", evidence.say(key)) for key in absent if absent[key]]

    def as_dict(self) -> dict[str, Any]:
        evidence, topics = self.evidence, _topics_of(self.evidence)
        blocks = [
            {key: getattr(placed.block, key) for key in ("id", "path", "line", "text")}
            | {"status": placed.status, "documents": sorted(placed.kept_in or placed.echoed_in)}
            for placed in self.trace.placed.values()
        ]
        units = [
            {"id": u.id, "path": u.path, "line": u.line, "blocks": list(u.blocks)}
            | {
                "topics": topics.get(u.id, []),
                "traced": any(b in self.trace.placed for b in u.blocks),
            }
            for u in self.trace.units
        ]
        return {
            "type": FORMAT,
            "result": self.result,
            "conditional": self.branch.startswith("conditional"),
            "language": evidence.language,
            "source_disposal": "not-approved",
            "downstream": self.downstream,
            "invocations": [
                {key: getattr(one, key) for key in ("id", "path", "state", "carrier")}
                for one in evidence.invocations
            ],
            "blocks": blocks,
            "units": units,
            **as_json(self.findings, self.not_checked),
            "accepted": [finding.as_dict() for finding in self.accepted],
        }


def judge(evidence: Evidence) -> Verdict:
    found = [*_invocations(evidence), *_inputs(evidence)]
    trace = Trace(evidence)
    if any(effect_of(finding.check) == "no-evidence" for finding in found):
        for placed in trace.placed.values():
            placed.status = "not-audited"
    else:
        found += [*trace.findings, *_blocks(evidence, trace), *heading_findings(evidence)]
        if evidence.is_workspace:
            found += [*_unmapped(evidence, trace), *_units(evidence, trace), *_handoffs(evidence)]
    found = in_order(found)
    accepted = [finding for finding in found if _is_accepted(evidence, finding)]
    standing = [finding for finding in found if not _is_accepted(evidence, finding)]
    if standing:  # a claim that the source may go stands only beside a full pass
        standing += [finding for finding in accepted if finding.check == "disposal-claimed"]
        accepted = [finding for finding in accepted if finding.check != "disposal-claimed"]
    standing = in_order([*standing, *_overclaims(evidence, standing)])
    order = [*BRANCHES]
    return Verdict(
        evidence, trace, sorted(standing, key=lambda f: order.index(effect_of(f.check))), accepted
    )


def _is_accepted(evidence: Evidence, finding: Finding) -> bool:
    """A person may accept a risk, but never a loss or an invalid invocation."""
    may = effect_of(finding.check) == "condition" or finding.check == "disposal-claimed"
    return may and bool({finding.key.lower(), finding.fingerprint} & evidence.accepted)


def _invocations(evidence: Evidence) -> Iterator[Finding]:
    for one in evidence.invocations:
        if rule := _INVOCATION_RULES.get(one.state):
            yield evidence.finding(rule, one, id=one.id, name=one.lacks)


def _inputs(evidence: Evidence) -> Iterator[Finding]:
    for name in evidence.missing:
        yield evidence.finding("input-missing", Spot(name), name=name)
    for block in evidence.blocks:
        if not tokens(block.text):
            yield evidence.finding("summaries-only", block, id=block.id)
    if evidence.is_workspace and not evidence.units:
        rule = "units-missing" if evidence.derived else "units-pending"
        yield evidence.finding(rule, Spot("material-units.md"))
    for gate in evidence.unconfirmed:
        yield evidence.finding("gate-unconfirmed", Spot("run-notes.md"), id=gate)


def _blocks(evidence: Evidence, trace: Trace) -> Iterator[Finding]:
    routes = _routes_of_blocks(evidence)
    bare = {d.name: d.path for d in evidence.derived if evidence.is_workspace and not d.layer}
    for name, path in bare.items():
        yield evidence.finding("layer-missing", Spot(path), id=name)
    for name, placed in trace.placed.items():
        own = routes.get(name, [])
        placed.echoed_in |= {
            bare[topic] for route in own for topic in route.topics if topic in bare
        }
        placed.status = _status(placed, own)
        if placed.status == "excluded":
            yield evidence.finding("block-excluded", own[0], id=name, quote=own[0].exclusion)
        elif placed.status not in ("preserved", "altered"):
            where, quote = ", ".join(sorted(placed.echoed_in)), " ".join(placed.lost)
            rule = f"block-{placed.status}"
            yield evidence.finding(rule, placed.block, id=name, name=where, quote=quote)


def _status(placed: Placed, routes: Sequence[Route]) -> str:
    if not placed.lost:
        return "preserved"
    if routes and all(route.exclusion for route in routes):
        return "excluded"
    if placed.is_altered and len(placed.lost) == 1:
        return "altered"
    return "partial" if placed.kept_in else "summarised" if placed.echoed_in else "unplaced"


def _unmapped(evidence: Evidence, trace: Trace) -> Iterator[Finding]:
    for block in evidence.original:
        if lost := [text for text in sentences(block.text) if not trace.is_in_source(text)]:
            yield evidence.finding("block-unmapped", block, quote=" ".join(lost))


def _units(evidence: Evidence, trace: Trace) -> Iterator[Finding]:
    routed = {route.id for route in evidence.routes if route.topics or route.exclusion}
    paths = {document.name: document.path for document in evidence.derived}
    sources = {name: [name] for name in trace.placed} | {u.id: [*u.blocks] for u in evidence.units}
    for unit in evidence.units:
        for name in (name for name in unit.blocks if name not in trace.placed):
            yield evidence.finding("citation-dangling", unit, id=name)
        if not unit.blocks:
            yield evidence.finding("unit-untraced", unit, id=unit.id)
        elif unit.id not in routed and not routed.issuperset(unit.blocks):
            yield evidence.finding("unit-unrouted", unit, id=unit.id)
    used = {name for unit in evidence.units for name in unit.blocks}
    for name, placed in trace.placed.items():
        if used and name not in used and placed.status != "excluded":
            yield evidence.finding("unit-absent", placed.block, id=name)
    for route in evidence.routes:
        rows = [trace.placed[name] for name in sources.get(route.id, ()) if name in trace.placed]
        if route.id not in sources and evidence.units:
            yield evidence.finding("citation-dangling", route, id=route.id)
        for topic in route.topics if rows else ():
            if not any(paths.get(topic) in row.kept_in | row.echoed_in for row in rows):
                yield evidence.finding("route-untraced", route, id=route.id, name=topic)
        if route.is_doubtful:
            yield evidence.finding(
                "low-confidence", route, id=route.id, name=", ".join(route.topics)
            )


def _handoffs(evidence: Evidence) -> Iterator[Finding]:
    handoffs, topics = evidence.handoffs or [], _topics_of(evidence)
    served = {topic for one in handoffs for topic in one.topics}
    acted_on = {topic for one in handoffs if not one.is_writing for topic in one.topics}
    known = {document.name for document in evidence.derived}
    for one in handoffs:
        if not one.topics or not known.issuperset(one.topics):
            yield evidence.finding("downstream-unsupported", one, id=one.id)
    for document in evidence.derived if evidence.handoffs is not None else ():
        if document.name not in served:
            yield evidence.finding("downstream-missing", Spot(document.path), id=document.name)
    for unit in evidence.units:
        own = set(topics.get(unit.id, ()))
        if own and _CALLS_FOR_ACTION.search(unit.kind) and not own & acted_on:
            rule = "writing-bias" if own & served else "downstream-missing"
            yield evidence.finding(rule, unit, id=unit.id, name=unit.kind)


def _overclaims(evidence: Evidence, found: Sequence[Finding]) -> Iterator[Finding]:
    """A failure holds back every task; an open decision, those on its own topic."""
    has_failed = any(effect_of(f.check) not in ("condition", "overclaim") for f in found)
    topics, names = _topics_of(evidence), {d.path: d.name for d in evidence.derived}
    doubted = {topic for f in found for topic in (names.get(f.path), *topics.get(f.key, ()))}
    for one in evidence.handoffs or ():
        if one.is_ready and (has_failed or evidence.unconfirmed or doubted & set(one.topics)):
            yield evidence.finding("downstream-overclaim", one, id=one.id)


def _routes_of_blocks(evidence: Evidence) -> dict[str, list[Route]]:
    blocks = {unit.id: unit.blocks for unit in evidence.units}
    routes: dict[str, list[Route]] = {}
    for route in evidence.routes:
        for name in blocks.get(route.id, [route.id]):
            routes.setdefault(name, []).append(route)
    return routes


def _topics_of(evidence: Evidence) -> dict[str, list[str]]:
    """For each routed id, its topics. A unit with no route of its own follows its blocks."""
    topics: dict[str, list[str]] = {}
    for route in evidence.routes:
        topics.setdefault(route.id, []).extend(route.topics)
    for unit in evidence.units:
        topics.setdefault(unit.id, [t for name in unit.blocks for t in topics.get(name, ())])
    return topics

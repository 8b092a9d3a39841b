"""Findings as SARIF, for code scanning."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from heldapart.harnesses.audit.findings import (
    MAX_EVIDENCE,
    Check,
    Finding,
    NotChecked,
    Place,
    where,
)

SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_SARIF_LEVELS = {"blocker": "error", "major": "warning", "minor": "note", "style": "note"}
_SARIF_PLACES = 100  # GitHub shows no more
_SARIF_RESULTS, _SARIF_DESCRIPTION = 25_000, 1000  # GitHub takes no more


def as_sarif(
    findings: Sequence[Finding],
    checks: Sequence[Check[Any]] = (),
    not_checked: Sequence[NotChecked] = (),
    waived: Sequence[tuple[Finding, str]] = (),
    roots: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """SARIF 2.1.0. `roots` gives each target's folder inside the repository that uploads it.

    GitHub code scanning ignores `suppressions`, so a waived finding is a notice and no result. It
    reads only the fingerprint `primaryLocationLineHash`, and shows only the related locations
    that the message links to.
    """

    def location(place: Finding | Place) -> dict[str, Any]:
        root = (roots or {}).get(place.target, place.target)
        path = "/".join(part for part in (root, place.path) if part not in ("", ".")) or "."
        line = max(place.line, 1)
        region: dict[str, Any] = {"startLine": line, "startColumn": 1, "endLine": line}
        if place.evidence:
            region["snippet"] = {"text": place.evidence[:MAX_EVIDENCE]}
        uri = quote(path, errors="backslashreplace")
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}

    def result(found: Finding) -> dict[str, Any]:
        related = dict(enumerate(found.related[:_SARIF_PLACES], 1))
        links = [f"[{_escaped(where('', p.path, p.line))}]({n})" for n, p in related.items()]
        text = _escaped(f"{found.message} {found.advice}")
        return {
            "ruleId": found.check,
            "level": _SARIF_LEVELS.get(found.severity, "note"),
            "message": {"text": f"{text} Also at {', '.join(links)}." if links else text},
            "locations": [location(found)],
            "relatedLocations": [{"id": n, **location(place)} for n, place in related.items()],
            "partialFingerprints": {
                "primaryLocationLineHash": f"{found.fingerprint}:1",
                "heldapart/v1": found.fingerprint,
            },
            "suppressions": [],
            "properties": {"severity": found.severity, "target": found.target},
        }

    rules = [
        {
            "id": one.id,
            "shortDescription": {"text": one.reason[:_SARIF_DESCRIPTION]},
            "fullDescription": {"text": one.reason[:_SARIF_DESCRIPTION]},
            "help": {"text": f"{one.reason} Mend the place, or add a waiver to manifest.yaml."},
            "defaultConfiguration": {"level": _SARIF_LEVELS[one.severity]},
        }
        for one in checks
    ]
    said = [("warning", f"Not checked: {_about(gap)}") for gap in not_checked]
    said += [("note", f"Waived: {f.check} {where(f.target, f.path)}: {why}") for f, why in waived]
    if unlisted := len(findings[_SARIF_RESULTS:]):
        said.append(
            ("warning", f"The last {unlisted:,} findings are left out, for GitHub's limit.")
        )
    notices = [{"level": level, "message": {"text": _escaped(text)}} for level, text in said]
    run = {
        "tool": {"driver": {"name": "heldapart audit", "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": [result(found) for found in findings[:_SARIF_RESULTS]],
    }
    return {"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _about(gap: NotChecked) -> str:
    return f"{gap.check} {where(gap.target, gap.path)}: {gap.reason}".lstrip(": ")


def _escaped(text: str) -> str:
    """A SARIF viewer reads square brackets as a link."""
    return re.sub(r"[][\\]", r"\\\g<0>", text.strip())

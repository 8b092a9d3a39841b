"""The check classes that take judgement. A model reads; every quotation is then looked up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.evidence import why_mirage
from heldapart.harnesses.audit.findings import Finding, NotChecked, in_order
from heldapart.harnesses.audit.folder import today
from heldapart.harnesses.audit.manifest import Manifest, Target
from heldapart.harnesses.audit.meta.domain import KINDS, Domain, fault, lines_of
from heldapart.harnesses.audit.meta.reports import REALITY, RULE, Audit
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reviewing.packs import assemble
from heldapart.harnesses.audit.reviewing.prompts import Header, Prompt
from heldapart.harnesses.audit.reviewing.replies import SCHEMA, answer_rules, read_reply
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import Blocked, Request, Sitting, read_text

JUDGED = ("I3", "I4", "I5", "K1", "K2", "K4")
UNREVIEWED = NotChecked("", "", "These take a reviewer: add --model.", " ".join(JUDGED))
VERSION = "1.0"

_TARGET = "domain"
_DIRECTION = re.compile(r"change (reality|the rule)\W*(.+)", re.IGNORECASE | re.DOTALL)
_SECRETS = ("!.env", "!.env.*", "!*.pem", "!*.key", "!*secret*", "!*credential*", "!id_*")
_SUFFIXES = ("md", "txt", "py", "js", "ts", "sh", "go", "rs", "toml", "y*ml", "json")
_WORTH_READING = [f"*.{suffix}" for suffix in _SUFFIXES]


@dataclass(frozen=True)
class Review:
    domain: Domain
    suite: Suite
    request: Request
    shown: list[str]
    """The files that the reviewer sees whole."""

    @classmethod
    def of(cls, domain: Domain, found: Sequence[Finding]) -> "Review":
        rules = [glob for globs in KINDS.values() for glob in globs]
        manifest = Manifest.model_validate(
            {
                "suite": "a system",
                "targets": [Target(id=_TARGET, path=".")],
                "review": {"files": {"system-review": [*rules, *_WORTH_READING, *_SECRETS]}},
            }
        )
        suite = Suite(manifest, [Document(_TARGET, d.path, d.data) for d in domain.documents])
        text = read_text(Path(__file__).with_name("system-review.md")).strip()
        prompt = Prompt("system-review", Header(version=VERSION), text)
        pack = assemble(suite, prompt, Board({}, list(found), [], [], [], 0), [])
        whole = {p.name for p in pack.parts if f"{p.name} (in part)" not in pack.missing}
        rules_of_reply = answer_rules(f"one of {', '.join(JUDGED)}")
        request = Request(f"{text}\n\n{rules_of_reply}", pack.text(), prompt.id, SCHEMA)
        return cls(domain, suite, request, sorted(name.partition("/")[2] for name in whole))

    def ask(self, model: str) -> str:
        with Sitting("audit-review") as sitting:
            calls = sitting.calls
            reply = calls.ask(calls.model(model), self.request, role="reviewer", key="system")
        if not reply.complete:
            raise Blocked(f"The reply of {model} is {reply.ending}, so no report was written.")
        return reply.text

    def added_to(self, audit: Audit, reply: str) -> Audit:
        """Raises ValueError if the reply is of another shape."""
        rows, invalid = read_reply(reply, self.suite)
        critiques = []
        for row in rows:
            try:
                critiques.append(self._finding(row))
            except ValueError as error:
                invalid.append(f"“{row['claim']}”: {error}")
        # Counting a reply of the wrong form as a look would turn its findings into "not found".
        if invalid and not any(map(_is_classed, rows)):
            raise ValueError(invalid[0])
        gaps = [gap for gap in audit.not_checked if gap != UNREVIEWED]
        gaps += [NotChecked("", "", f"A critique was set aside: {why}.") for why in invalid]
        if unseen := len(self.domain.documents) - len(self.shown):
            gaps.append(NotChecked("", "", f"Files not shown whole to the reviewer: {unseen:,}."))
        covered = {**audit.covered, **dict.fromkeys(JUDGED, self.shown)}
        return replace(audit, critiques=in_order(critiques), covered=covered, not_checked=gaps)

    def _finding(self, row: dict[str, Any]) -> Finding:
        critique = Critique(id="CRIT-0000-0000", date=today(), **row)
        kind, direction = critique.kind[:2].upper(), _DIRECTION.search(critique.body)
        if why := why_mirage(self.suite, critique):
            raise ValueError(why)
        if not (direction and _is_classed(row)):
            raise ValueError("it names no class, or no direction")
        # Two models cite the sides of a contradiction in either order, and quote more or less.
        places = sorted(self._place(one.path, one.line, one.quote) for one in critique.evidence)
        (path, line), by_path = places[0], self.domain.by_path
        advice = f"{REALITY if direction[1].lower() == 'reality' else RULE} {direction[2]}"
        found = fault(by_path[path], line, "", critique.claim, " ".join(advice.split()))
        related = tuple(by_path[p].place(n, lines_of(by_path[p])[n - 1]) for p, n in places[1:])
        return replace(found, check=kind, severity=critique.severity, related=related)

    def _place(self, path: str, line: int, quote: str) -> tuple[str, int]:
        """Models miscount lines, so the nearest one that holds the quotation is taken."""
        lines, start = lines_of(self.domain.by_path[path]), quote.strip().partition("\n")[0]
        holding = [n for n, text in enumerate(lines, 1) if start in text]
        return path, min(holding, key=lambda n: abs(n - line), default=min(line, len(lines)))


def _is_classed(row: dict[str, Any]) -> bool:
    return row["kind"][:2].upper() in JUDGED and bool(_DIRECTION.search(row["body"]))

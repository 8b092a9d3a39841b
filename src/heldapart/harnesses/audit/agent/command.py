"""Audit agent and skill definitions on seven dimensions, each against its own threshold.

With --fix, a Mage proposes, you decide, and the counts are taken again, for at most three cycles.
Exit status: 0 compliant, 1 requires correction, 3 a fix waits for you, 4 blocked.
"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.agent.contract import DIMENSIONS, Contract, load_contract
from heldapart.harnesses.audit.agent.definition import (
    Definition,
    definitions_in,
    skills_in,
    surroundings,
)
from heldapart.harnesses.audit.agent.measuring import (
    Counts,
    capabilities,
    findings_of,
    is_compliant,
    measure,
)
from heldapart.harnesses.audit.findings import NotChecked, as_json, as_table, by_cause
from heldapart.harnesses.audit.folder import as_yaml
from heldapart.harnesses.audit.meta import samples
from heldapart.harnesses.audit.meta.markdown import read_document
from heldapart.harnesses.audit.meta.reports import Audit, add_publishing, published
from heldapart.kit import BadInput, Blocked, Line, Output, Paused, short, table

FORMAT = "heldapart.agent-audit/1"

_ROWS = 20


@dataclass(frozen=True)
class Audited:
    path: Path
    counts: Counts
    mode: str
    not_checked: list[NotChecked]
    definition: Definition | None = None

    @property
    def recommendation(self) -> str | None:
        if not self.definition:
            return None
        return "compliant" if is_compliant(self.counts) else "requires-correction"

    def as_dict(self) -> dict[str, Any]:
        return {
            "path": self.path.as_posix(),
            "recommendation": self.recommendation,
            "capability_mode": self.mode,
            "dimensions": {name: count.as_dict() for name, count in self.counts.items()},
        }


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a definition, or a folder of them")
    add("--sample", action="store_true", help="audit a sample, laid out in agent-sample/")
    add("--contract", default="default", metavar="NAME", help="default, strict, or your own file")
    add("--show-contract", action="store_true", help="print the contract in force, as YAML")
    add("--skills", action="append", type=Path, default=[], metavar="DIR", help="more skills")
    add("--index", type=Path, metavar="FILE", help="the index that binds agents' letters")
    add("--fix", action="store_true", help="run the loop on one definition, and write the result")
    add("--mage", metavar="SPEC", help="who proposes fixes; `heldapart list` has the seats")
    add("--approve", choices=("ask", "all", "pause"), help="default: ask on a terminal, else pause")
    add("--unsafe-no-sandbox", action="store_true", help="as for `heldapart run`")
    add_publishing(parser)


def main(args: argparse.Namespace) -> Output:
    contract = load_contract(args.contract)
    if args.show_contract:
        data = {"extends": "nothing", **contract.model_dump(mode="json", exclude_none=True)}
        return Output(data, as_yaml(data))
    if args.sample == bool(args.paths):
        raise BadInput("Name a definition or a folder, or else use --sample.")
    if (args.mage or args.approve) and not args.fix:
        raise BadInput("`--mage` and `--approve` are for a fix.", "Add --fix.")
    if args.sample:
        place = samples.lay_out("agent")
        args.paths = [place / "release-notes/SKILL.md"]
        args.mage = args.mage or f"files:{place}/fixes"
    paths = list(dict.fromkeys(path for named in args.paths for path in _definitions(named)))
    skills = skills_in([*args.skills, *(path for path in args.paths if path.is_dir())])
    audits = [_audit(path, contract, skills, args, len(paths) == 1) for path in paths]
    fixed = _fix(args, audits, contract) if args.fix else None
    if fixed and fixed["kappa"]:
        audits = [_audit(paths[0], contract, skills, args, True)]

    findings = [finding for audit in audits for finding in findings_of(audit.counts)]
    gaps = [gap for audit in audits for gap in audit.not_checked]
    covered = [audit.path.as_posix() for audit in audits if audit.definition]
    report = Audit(findings, dict.fromkeys(DIMENSIONS, covered), not_checked=gaps)
    results = {audit.recommendation for audit in audits}
    code = 1 if "requires-correction" in results else Blocked.exit_code if None in results else 0
    if fixed and fixed["status"] != "done":
        code = (Paused if fixed["status"] == "paused" else Blocked).exit_code
    data = {"type": FORMAT, "ok": not code, "definitions": [audit.as_dict() for audit in audits]}
    data |= {
        **as_json(by_cause(findings), gaps),
        "fix": fixed,
        "report": published(args, "agents", report),
    }
    lines = [
        *as_table(by_cause(findings), _merged(gaps), _ROWS)[:-1],
        *_summary(audits),
        *_fix_lines(fixed),
    ]
    return Output(data, lines, code)


def _definitions(named: Path) -> list[Path]:
    if not named.exists():
        raise BadInput(f"{named}: no such file or folder.", "Check the path.")
    if found := definitions_in(named) if named.is_dir() else [named]:
        return found
    raise BadInput(f"{named} holds no SKILL.md, agents/*.md or *.agent.md.", "Name the files.")


def _audit(
    path: Path, contract: Contract, skills: list[str], args: argparse.Namespace, is_alone: bool
) -> Audited:
    """Among several, one that cannot be read is blocked, and the others are still audited."""
    try:
        document = read_document(path, path.as_posix())
        one = Definition(document, surroundings(path, document, skills, args.index))
        counts = measure(one, contract, count_notes=args.fix or contract.count_notes)
    except BadInput as error:
        if is_alone or (args.index and str(args.index) in error.message):
            raise
        return Audited(path, {}, "blocked", [NotChecked("", path.as_posix(), str(error))])
    mode, gaps = capabilities(one, contract)
    gaps += [gap for count in counts.values() for gap in count.not_checked]
    return Audited(path, counts, mode, gaps, one)


def _fix(
    args: argparse.Namespace, audits: list[Audited], contract: Contract
) -> dict[str, Any] | None:
    from heldapart.harnesses.audit.agent.fixing import fix

    audit, *others = audits
    if others or not audit.definition:
        raise BadInput(f"`--fix` takes one definition, not {len(audits)}.", "Name its file.")
    if is_compliant(audit.counts):
        return None
    if not args.mage:
        raise BadInput("A fix needs a Mage.", "Add --mage anthropic:MODEL, manual or files:DIR.")
    options = {"approve": args.approve, "unsafe_no_sandbox": args.unsafe_no_sandbox}
    return fix(audit.path, audit.definition, contract, args.mage, **options)


def _merged(gaps: list[NotChecked]) -> list[NotChecked]:
    """What holds for several definitions is said once."""
    alike: dict[tuple[str, str], list[NotChecked]] = {}
    for gap in gaps:
        alike.setdefault((gap.check, gap.reason), []).append(gap)
    return [
        replace(first, path=f"({len(others) + 1:,} definitions)") if others else first
        for first, *others in alike.values()
    ]


def _summary(audits: list[Audited]) -> list[Line]:
    if len(audits) > 1:
        rows = [
            (a.path, a.recommendation or "not audited", a.mode, ", ".join(_over(a.counts)))
            for a in audits
        ]
        return table(("Definition", "Result", "Mode", "Over the threshold"), rows)
    (audit,) = audits
    cells = [
        (name, c.count, c.threshold, "fail" if c.excess else "pass", _seen(c.markers))
        for name, c in audit.counts.items()
    ]
    said = f"{audit.path}: {audit.recommendation}. Capability mode: {audit.mode}."
    style = "good" if is_compliant(audit.counts) else "bad"
    return [
        *table(("Dimension", "Count", "At most", "Result", "Present"), cells),
        "",
        (style, said),
    ]


def _over(counts: Counts) -> list[str]:
    return [f"{name} {c.count} > {c.threshold}" for name, c in counts.items() if c.excess]


def _seen(markers: Mapping[str, int]) -> str:
    return ", ".join(f"{name} (line {line})" for name, line in markers.items() if line)


def _fix_lines(fixed: dict[str, Any] | None) -> list[Line]:
    if not fixed:
        return []
    lines: list[Line] = ["", ("bold", f"Fix, in run {fixed['run']}:")]
    for n, cycle in enumerate(fixed["cycles"], 1):
        why = "" if cycle["verdict"] == "validated" else f": {cycle['reason']}"
        lines.append(f"  cycle {n}  {cycle['verdict']}{why}")
    if fixed["status"] != "done":
        again = "Decide with `heldapart review`, if it waits for that; then run this command again."
        return [*lines, ("warn", f"{fixed['status'].capitalize()}: {fixed['reason']}"), again]
    if not fixed["kappa"]:
        return [*lines, ("warn", f"Nothing was changed: {fixed['reason']}.")]
    shown = f"Written; `heldapart show {short(fixed['kappa'])}` has the diff."
    return [*lines, ("good", shown), f"The original is in {fixed['archive']}"]

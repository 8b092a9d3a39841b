"""Check that derived documents kept all of their source.

    heldapart audit coverage SOURCE DERIVED...   plain Markdown; files or folders
    heldapart audit coverage WORKSPACE           a folder with 00-source-map.md
    heldapart audit coverage --run RUN           a run's invocations, baseline and best result

Exit status: 0 pass, 1 fail, 3 conditional pass (you have decisions to make), 4 blocked.
"""

import argparse
from pathlib import Path

from heldapart.harnesses.audit.coverage import invocations
from heldapart.harnesses.audit.coverage.evidence import Evidence, effect_of, rules
from heldapart.harnesses.audit.coverage.plain import read_plain, read_run
from heldapart.harnesses.audit.coverage.reports import as_lines, write_reports
from heldapart.harnesses.audit.coverage.verdict import Verdict, judge
from heldapart.harnesses.audit.coverage.workspace import read_workspace
from heldapart.harnesses.audit.meta import samples
from heldapart.harnesses.audit.meta.reports import Audit, add_publishing, published
from heldapart.kit import BadInput, Blocked, Output, Paused, progress

_EXIT = {"pass": 0, "fail": 1, "conditional-pass": Paused.exit_code, "blocked": Blocked.exit_code}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="SOURCE DERIVED..., or a WORKSPACE")
    add("--run", metavar="RUN", help="audit this run's ledger, alone or beside the files")
    add("--sample", action="store_true", help="audit a sample, laid out in coverage-sample/")
    add("--accept", action="append", default=[], metavar="ID", help="accept an open decision")
    add("-o", "--output", type=Path, metavar="DIR", help="for the three reports (default: audits/)")
    add_publishing(parser)


def main(args: argparse.Namespace) -> Output:
    if args.sample and args.paths:
        raise BadInput("`--sample` takes no paths.")
    paths = [samples.lay_out("coverage")] if args.sample else args.paths
    evidence = _evidence(paths, args.run)
    evidence.invocations += invocations.from_ledger(args.run) if args.run else []
    evidence.accepted |= {name.lower() for name in args.accept}
    verdict = judge(evidence)
    settled = {name for f in verdict.accepted for name in (f.key.lower(), f.fingerprint)}
    for name in (name for name in args.accept if name.lower() not in settled):
        progress(("warn", f"--accept {name} settles nothing: no open decision has that name."))
    beside = paths[0] if evidence.is_workspace else Path()
    written = write_reports(verdict, args.output or beside / "audits")
    data = {**verdict.as_dict(), "reports": [str(path) for path in written]}
    data["report"] = published(
        args, paths[0].resolve().name if paths else args.run, _audit(verdict)
    )
    return Output(data, as_lines(verdict, written), _EXIT[verdict.result])


def _evidence(paths: list[Path], run: str | None) -> Evidence:
    if len(paths) > 1:
        return read_plain(paths[0], paths[1:])
    if paths and paths[0].is_dir():
        return read_workspace(paths[0])
    if run and not paths:
        return read_run(run)
    if paths and not paths[0].exists():
        raise BadInput(f"{paths[0]}: no such file or folder.", "Check the path.")
    raise BadInput(
        "Name a source and the documents made from it, or a workspace folder.",
        "To see one audited, use --sample.",
    )


def _audit(verdict: Verdict) -> Audit:
    """An audit that lacked its evidence has covered nothing."""
    is_blind = any(effect_of(finding.check) == "no-evidence" for finding in verdict.findings)
    covered = dict.fromkeys(() if is_blind else rules(), verdict.evidence.files)
    return Audit(verdict.findings, covered, not_checked=verdict.not_checked)

"""Check a result and its chain: by κ, or from a result file, a bundle, or a City Key (JSON or PNG).

It works offline, runs nothing and writes nothing. That shows who signed what. To see that the
result is true, add --replay and --fresh: someone else's gate then runs in a sandbox too.
"""

import argparse
from typing import TYPE_CHECKING

import heldapart
from heldapart.cli import flags
from heldapart.core.terminal import Line, Output, plural, wrapped

if TYPE_CHECKING:
    from heldapart.results.verify.report import Report

_MARKS = {"passed": ("", "ok"), "failed": ("bad", "FAILED"), "unchecked": ("warn", "not checked")}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("what", metavar="κ|FILE")
    add("--signer", metavar="DID", action="append", help="fail unless this key signed it")
    add("--replay", action="store_true", help="prove the candidate again on the recorded draw")
    add("--fresh", action="store_true", help="prove it on witnesses from your own randomness")
    add("--harness", metavar="H", help="prove it with your own harness, not the signer's")
    add("--from", dest="source", metavar="DIR|URL", help="read from here, not from your ledger")
    flags.add_python(parser)


def main(args: argparse.Namespace) -> Output:
    report = heldapart.verify(
        args.what,
        args.signer,
        replay=args.replay,
        fresh=args.fresh,
        harness=args.harness,
        source=args.source,
        python=args.python,
    )
    return Output(report.as_dict(), [*steps(report), "", *_verdict(report)], 0 if report.ok else 1)


def steps(report: "Report") -> list[Line]:
    lines: list[Line] = []
    for step in report.steps:
        style, mark = _MARKS[step.status]
        start = f"{step.number} {step.name:<12}{mark:<12}"
        lines += [(style, line) for line in wrapped(step.detail, start, " " * len(start))]
    return lines


def _verdict(report: "Report") -> list[Line]:
    if not report.ok:
        return [("bad", "Not verified.")]
    if not report.signer:
        return [("warn", "Intact, and unsigned.")]
    sentence = "Verified, from an unknown signer" if report.trust == "unknown" else "Verified"
    if count := len(report.unchecked):
        sentence += f"; {plural(count, 'step')} could not be checked in full"
    lines: list[Line] = [("warn" if count or report.trust == "unknown" else "good", f"{sentence}.")]
    if report.steps[-1].name == "improvement" and report.steps[-1].status == "passed":
        lines.append(("dim", "Nothing was run. --replay and --fresh prove the candidate again."))
    return lines

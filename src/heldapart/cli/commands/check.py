"""Test a harness before a run: its contract, its gate, its witnesses and the sandbox.

It writes nothing to the ledger and calls no model. Exit status: 0 fit to run, perhaps with
warnings; 1 the gate cannot tell good from bad; 2 a broken config; 4 no sandbox.
"""

import argparse

from heldapart.authoring.check.checks import check
from heldapart.cli import flags
from heldapart.core.terminal import Line, Output, plural, wrapped

_STYLES = {"ok": "", "note": "dim", "warning": "warn", "problem": "bad"}


def arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_harness(parser)
    flags.add_python(parser)
    flags.add_unsafe(parser)


def main(args: argparse.Namespace) -> Output:
    checked = check(
        args.harness,
        settings=flags.pairs(args.set, "--set"),
        python=args.python,
        unsafe_no_sandbox=args.unsafe_no_sandbox,
    )
    lines: list[Line] = [("bold", f"{checked.name}: {checked.objective}")]
    previous = ""
    for finding in checked.findings:
        topic = "" if finding.check == previous else finding.check
        previous = finding.check
        start, style = f"  {topic.capitalize():<10}{finding.severity:<9}", _STYLES[finding.severity]
        lines += [(style, line) for line in wrapped(finding.message, start, " " * len(start))]
    if not checked.ok:
        lines.append(("bad", "Not fit to run."))
    elif count := len(checked.warnings):
        lines.append(("warn", f"Fit to run, with {plural(count, 'warning')}."))
    else:
        lines.append(("good", "Fit to run."))
    return Output(checked.as_dict(), lines, 0 if checked.ok else 1)

"""Make a workload of a Python repository faster, and put the proven changes on a new branch.

heldapart optimize --workload 'python bench.py {seed}' --dry-run
heldapart optimize --workload 'python bench.py {seed}' --mage anthropic:MODEL --budget money=5
heldapart optimize --example demo

It profiles the workload at HEAD, briefs the Mage on the hottest code, and checks each proposal as
`vet` does. The work tree and the current branch stay as they are, and nothing is pushed. Defaults
for the flags go in [tool.heldapart] of pyproject.toml.
"""

import argparse
from typing import Any

import heldapart
from heldapart.cli import flags, report
from heldapart.core.errors import Blocked
from heldapart.core.terminal import Line, Output, field, progress, table
from heldapart.harnesses.repository.command import add_project_flags, project_settings


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_project_flags(parser)
    add("--branch", metavar="NAME", help="a new branch (default: heldapart/ and the result's κ)")
    add("--mage", metavar="SPEC", help="who proposes; `heldapart list` has the seats")
    add("--finders", type=int, metavar="N", help="proposals a round, each for its own target")
    flags.add_pace(parser)
    flags.add_settings(parser)
    flags.add_cluster(parser)
    flags.add_unsafe(parser)
    add("--dry-run", action="store_true", help="show the targets and the forecast, and stop")
    add("--example", metavar="DIR", help="write a small project there, and optimize that offline")


def main(args: argparse.Namespace) -> Output:
    options: dict[str, Any] = project_settings(args) | flags.loop_arguments(args)
    options |= {"mage": args.mage, "finders": args.finders, "branch": args.branch}
    options |= {"settings": flags.pairs(args.set, "--set"), "warn": _warn}
    if args.example:
        from heldapart.harnesses.repository.optimizing.example import write_example

        given = {name: value for name, value in options.items() if value is not None}
        options = write_example(args.example) | given
    try:
        if args.dry_run:
            return _planned(heldapart.optimize(**options, dry_run=True))
        return report.finished(heldapart.optimize(**options, watch=report.watch))
    except Blocked as block:
        output = report.never_opened(block)
        return Output({**output.data, "branch": None, "pull_request": None}, (), output.code)


def _warn(warning: str) -> None:
    progress(("warn", f"Warning: {warning}"))


def _planned(plan: dict[str, Any]) -> Output:
    rows = [
        (
            f"{target['share']:.1%}",
            f"{target['total']:.1%}",
            f"{target['calls']:,}",
            f"{target['path']}:{target['line']} {target['function']}",
            target["tests"],
            f"{target['lines'] - len(target['unreached'])} of {target['lines']}",
        )
        for target in plan["targets"]
    ]
    header = ("could save", "with callees", "calls", "target", "tests", "lines run")
    lines: list[Line] = [("bold", f"The workload takes {plan['seconds']:.3g} s."), ""]
    lines += [*table(header, rows), ""]
    for target in plan["targets"]:
        if unreached := ", ".join(map(str, target["unreached"])):
            lines += field("Not run", f"{target['function']}: line {unreached}")
    if any(target["unreached"] for target in plan["targets"]):
        lines += ["  A change to a line that no check runs is unproven. Add a test for it.", ""]
    return Output(plan, [*lines, *report.forecast_lines(plan)])

"""List the runs, newest first."""

import argparse
from typing import Any

import heldapart
from heldapart.cli import report
from heldapart.core.files import home
from heldapart.core.steps import published
from heldapart.core.terminal import Output, short, table
from heldapart.ledger.locks import doing


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", help="show one run")
    parser.add_argument("-n", type=int, metavar="N", help="only the newest N")


def main(args: argparse.Namespace) -> Output:
    runs = heldapart.status(args.run, most=args.n)
    steps = {run.run: doing(home(), run.run) for run in runs if run.status == "running"}
    data: dict[str, Any] = {
        "runs": [run.as_dict() | {"doing": steps.get(run.run, [])} for run in runs]
    }
    now = [f"Run {run} is {line}" for run, lines in steps.items() for line in lines]
    if not args.run:  # commands that have no run, or have not opened it yet
        others = [line for path in sorted(home().glob("steps/*.json")) for line in published(path)]
        data |= {"doing": others} if others else {}
        now += [f"Another command is {line}" for line in others]
    if args.run:
        return Output(data, [*report.summary(runs[0]), *now])
    if not runs:
        return Output(data, now or "No runs yet. Try: heldapart run shrink --approve all")
    rows = [
        (
            run.run,
            run.created[:16].replace("T", " "),
            run.name,
            f"{run.status}, {len(run.waiting)} to review" if run.waiting else run.status,
            sum(run.verdicts.values()),
            short(run.best.kappa) if run.best else "",
            run.change if run.best else "",
        )
        for run in runs
    ]
    header = ("run", "started (UTC)", "harness", "status", "tried", "best", "")
    return Output(data, [*table(header, rows), *now])

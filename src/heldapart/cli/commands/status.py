"""List the runs, newest first."""

import argparse

import heldapart
from heldapart.cli import report
from heldapart.core.terminal import Output, short, table


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", help="show one run")
    parser.add_argument("-n", type=int, metavar="N", help="only the newest N")


def main(args: argparse.Namespace) -> Output:
    runs = heldapart.status(args.run, most=args.n)
    data = {"runs": [run.as_dict() for run in runs]}
    if args.run:
        return Output(data, report.summary(runs[0]))
    if not runs:
        return Output(data, "No runs yet. Try: heldapart run shrink --approve all")
    rows = [
        (
            run.run,
            run.created[:16].replace("T", " "),
            run.name,
            f"{run.status}, {len(run.waiting)} to review" if run.waiting else run.status,
            sum(run.verdicts.values()),
            short(run.best.kappa) if run.best else "",
            report.change(run.against, run.best.metrics) if run.best else "",
        )
        for run in runs
    ]
    return Output(
        data, table(("run", "started (UTC)", "harness", "status", "tried", "best", ""), rows)
    )

"""Carry on after a pause, a block or a crash. No finished call or verdict is repeated."""

import argparse

import heldapart
from heldapart.cli import flags, report
from heldapart.core.errors import Blocked
from heldapart.core.terminal import Output, progress, short


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="its id, or the start of it")
    parser.add_argument("--mage", metavar="SPEC", help="another seat from here on")
    flags.add_loop(parser)
    parser.add_argument(
        "--as-recorded",
        action="store_true",
        help="if the harness was edited, go on with the copy in the ledger",
    )


def main(args: argparse.Namespace) -> Output:
    options = flags.loop_arguments(args)
    if args.mage or args.rounds is not None or args.budget:
        _warn_if_ended(args.run)
    try:
        return report.finished(
            heldapart.resume(
                args.run, args.mage, as_recorded=args.as_recorded, watch=report.watch, **options
            )
        )
    except Blocked as block:
        return report.never_opened(block)


def _warn_if_ended(name: str) -> None:
    (run,) = heldapart.status(name)
    if run.status == "done":
        start = short(run.best.kappa if run.best else run.harness)
        progress(
            ("warn", f"Run {run.run} has ended and published its secret, so it cannot go on."),
            ("warn", f"`heldapart run {start}` with these flags starts from where it got to."),
        )

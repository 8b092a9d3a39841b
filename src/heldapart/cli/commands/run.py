"""The loop: a Mage proposes, you decide, the gate proves, and each win is signed."""

import argparse

import heldapart
from heldapart.cli import flags, report
from heldapart.core.errors import Blocked
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_harness(parser)
    parser.add_argument(
        "--mage", metavar="SPEC", help="who proposes; `heldapart list` has the seats"
    )
    flags.add_loop(parser)
    parser.add_argument("--dry-run", action="store_true", help="forecast calls and cost, and stop")


def main(args: argparse.Namespace) -> Output:
    settings, options = flags.pairs(args.set, "--set"), flags.loop_arguments(args)
    try:
        if args.dry_run:
            return report.forecast(args, args.mage, settings, options["budget"])
        return report.finished(
            heldapart.run(args.harness, args.mage, settings=settings, watch=report.watch, **options)
        )
    except Blocked as block:
        return report.never_opened(block)

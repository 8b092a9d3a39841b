"""End a parked run for good. Its wins stand, and proposals that still wait are dropped.

A provisional best meets the sealed bank first, and a run of `optimize` makes its branch.
"""

import argparse

import heldapart
from heldapart.cli import flags, report
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="its id, or the start of it")
    flags.add_unsafe(parser)


def main(args: argparse.Namespace) -> Output:
    return report.finished(
        heldapart.end(args.run, unsafe_no_sandbox=args.unsafe_no_sandbox, watch=report.watch)
    )

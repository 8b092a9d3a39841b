"""Write a result over your files, and keep a backup. A run itself never changes them.

It refuses if the files changed since the run, or belong to the standard library or a package.
"""

import argparse

import heldapart
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kappa", metavar="κ", help="the result; it may be shortened")
    parser.add_argument("-o", "--output", metavar="DIR", help="write into this folder instead")


def main(args: argparse.Namespace) -> Output:
    done = heldapart.apply(args.kappa, args.output)
    lines = [f"Wrote {done.folder}/{name}" for name in done.written]
    lines += [f"The old files are in {done.backup}"] if done.backup else []
    return Output(done.as_dict(), lines or f"{done.folder} holds this result already.")

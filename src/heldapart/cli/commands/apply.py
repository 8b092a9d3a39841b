"""Write a result over your files, and keep a backup. A run itself never changes them.

It refuses if the files changed since the run, or belong to the standard library or a package.
"""

import argparse

import heldapart
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kappa", metavar="κ", help="the result; it may be shortened")
    parser.add_argument("-o", "--output", metavar="DIR", help="write into this folder instead")
    parser.add_argument(
        "--branch",
        nargs="?",
        const=True,
        metavar="NAME",
        help="make a new git branch instead, with one commit a win, and change none of your files",
    )


def main(args: argparse.Namespace) -> Output:
    done = heldapart.apply(args.kappa, args.output, branch=args.branch)
    if done.branch:
        said = f"Made the branch {done.branch} in {done.folder}. Nothing was pushed."
        return Output(done.as_dict(), [said, f"The pull request's text is in {done.pull_request}"])
    lines = [f"Wrote {done.folder}/{name}" for name in done.written]
    lines += [f"The old files are in {done.backup}"] if done.backup else []
    return Output(done.as_dict(), lines or f"{done.folder} holds this result already.")

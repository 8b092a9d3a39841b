"""Verify a bundle and take it into your ledger. Nothing in it runs.

`show`, `log`, `apply` and `export` then know its results, and `run κ` goes on from one under your
own key, with the bundle's gate in a sandbox.
"""

import argparse

import heldapart
from heldapart.cli.commands.verify import steps
from heldapart.core.terminal import Line, Output, plural, short


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE")
    parser.add_argument("--signer", metavar="DID", help="refuse it unless this key signed it")


def main(args: argparse.Namespace) -> Output:
    done = heldapart.import_bundle(args.bundle, args.signer)
    name, new = short(done.kappa), plural(done.added, "new record")
    lines: list[Line] = [*steps(done.report), "", ("good", f"Imported {name}: {new}.")]
    if done.harness:
        lines.append(f"Prove it again: heldapart verify {name} --replay --fresh")
        lines.append(f"Go on from it:  heldapart run {name}")
    return Output(done.as_dict(), lines)

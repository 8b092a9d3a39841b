"""Check a result, its chain, a bundle or a City Key. It works offline and runs nothing."""

import argparse

import heldapart
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="κ|FILE")
    parser.add_argument("--signer", metavar="DID")


def main(args: argparse.Namespace) -> Output:
    report = heldapart.verify(args.what, signer=args.signer)
    lines = [f"{s.number} {s.name}: {s.status}. {s.detail}" for s in report.steps]
    return Output(report.as_dict(), lines, 0 if report.ok else 1)

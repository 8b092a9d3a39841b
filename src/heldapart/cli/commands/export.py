"""Write a result in a form that others can check."""

import argparse

import heldapart
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kappa", metavar="κ")
    parser.add_argument("--format", default="result", choices=["result", "html"])
    parser.add_argument("-o", "--output", metavar="FILE", required=True)


def main(args: argparse.Namespace) -> Output:
    heldapart.export(args.kappa, args.format, args.output)
    return Output({"path": args.output}, f"Wrote {args.output}.")

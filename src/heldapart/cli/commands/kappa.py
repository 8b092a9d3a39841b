"""Print the κ of any JSON file: the SHA-256 of its canonical form, without a top-level `kappa`."""

import argparse
from pathlib import Path

from heldapart.attestation.canonical import kappa, parse_json
from heldapart.core.files import MB, read_bytes
from heldapart.core.terminal import Output


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)


def main(args: argparse.Namespace) -> Output:
    name = kappa(parse_json(read_bytes(args.file, 64 * MB), args.file))
    return Output({"kappa": name}, name)

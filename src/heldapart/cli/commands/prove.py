"""Put one file or folder of your own through the gate. Exits 0 only if it is validated."""

import argparse

import heldapart
from heldapart.cli import flags, report
from heldapart.core.errors import Blocked
from heldapart.core.terminal import Line, Output, field, short


def arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_harness(parser)
    parser.add_argument("candidate", help="a file, or a folder of the artefact's files")
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="ID",
        help="accept a changed line that no check runs, by its id or as PATH:LINE; may be repeated",
    )
    flags.add_proving(parser)


def main(args: argparse.Namespace) -> Output:
    try:
        proved = heldapart.prove(
            args.harness,
            args.candidate,
            settings=flags.pairs(args.set, "--set"),
            accept=args.accept,
            cluster=args.cluster,
            python=args.python,
            unsafe_no_sandbox=args.unsafe_no_sandbox,
        )
    except Blocked as block:
        data: dict[str, object] = {
            "verdict": "blocked",
            "reason": str(block),
            "metrics": {},
            "kappa": None,
        }
        return Output(data, report.never_opened(block).text, block.exit_code)
    lines: list[Line] = [(report.STYLE.get(proved.verdict, "bold"), proved.verdict)]
    lines += field("Measured", proved.change)
    lines += field("Evidence" if proved.kappa else "Because", proved.reason)
    for warning in proved.warnings:
        lines += field("Warning", warning)
    if proved.kappa:
        lines += field("Result", proved.kappa)
        lines += field("Next", f"heldapart apply {short(proved.kappa)}")
    elif proved.verdict == "blocked":
        lines += field("Next", f"heldapart resume {proved.run}")
    return Output(proved.as_dict(), lines, {"validated": 0, "blocked": 4}.get(proved.verdict, 1))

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
            return _forecast(args, settings, options["budget"])
        return report.finished(
            heldapart.run(args.harness, args.mage, settings=settings, watch=report.watch, **options)
        )
    except Blocked as block:
        return report.never_opened(block)


def _forecast(
    args: argparse.Namespace, settings: dict[str, object], budget: dict[str, float]
) -> Output:
    from heldapart.engine.forecast import forecast

    found = forecast(args.harness, args.mage, args.rounds, budget, settings, args.unsafe_no_sandbox)
    money = (
        "unknown: give the seat a `price`"
        if found["money"] is None
        else report.dollars(found["money"])
    )
    tokens = "unknown" if found["tokens"] is None else f"{found['tokens']:,}"
    lines = [
        (
            "bold",
            f"Up to {found['rounds']} rounds of {found['finders']} finder(s). Nothing was called.",
        ),
        *(
            f"  {role['role']:<8}{role['calls']:,} calls to {role['model']}"
            + (
                f", about {role['prompt_tokens']:,} tokens in, {role['max_tokens']:,} out at most"
                if role["tokens"]
                else ""
            )
            for role in found["roles"]
        ),
        *report.field(
            "Expect",
            f"{found['calls']:,} calls; for those, at most {tokens} tokens and a cost of {money}",
        ),
        *(line for note in found["notes"] for line in report.field("Note", note)),
    ]
    return Output(found, lines)

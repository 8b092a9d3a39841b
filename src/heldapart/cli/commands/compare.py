"""Run seats side by side, with the same baseline, prompts and budget, blind to each other."""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import heldapart
from heldapart.cli import flags, report
from heldapart.core.errors import BadInput
from heldapart.core.files import write_atomic
from heldapart.core.terminal import Line, Output, field, progress, short, table

if TYPE_CHECKING:
    from heldapart.ledger.store import Event


def arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_harness(parser)
    parser.add_argument("--mage", action="append", default=[], metavar="SPEC", help="once a seat")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="runs for each seat")
    flags.add_loop(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write the table")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also write a plot")
    parser.add_argument("--resume", metavar="ID", help="carry on with a comparison that parked")
    parser.add_argument("--dry-run", action="store_true", help="forecast calls and cost, and stop")


def main(args: argparse.Namespace) -> Output:
    settings, options = flags.pairs(args.set, "--set"), flags.loop_arguments(args)
    if args.plot and args.plot.suffix.lower() not in ("", ".svg"):
        raise BadInput(f"--plot {args.plot}: the plot is an SVG file.", "End its name in .svg.")
    if args.dry_run:
        each = [report.forecast(args, mage, settings, options["budget"]) for mage in args.mage]
        lines: list[Line] = [f"Each seat runs {args.repeats} time(s). For one run:"]
        for mage, one in zip(args.mage, each, strict=True):
            lines += ["", mage, *one.text]
        seats = [{"mage": mage} | one.data for mage, one in zip(args.mage, each, strict=True)]
        return Output({"repeats": args.repeats, "seats": seats}, lines)
    options |= {"repeats": args.repeats, "resume": args.resume, "settings": settings}
    done = heldapart.compare(args.harness, args.mage, watch=_watcher(), **options)
    if not done.record:
        first = "mend that" if done.status == "blocked" else "do that"
        lines = [
            ("bold", f"Comparison {done.id} is {done.status}. {done.reason}"),
            *field("Next", "heldapart review" if "decision" in done.reason else first),
            *field("", f"then the same command again, with --resume {done.id}"),
        ]
        return Output(done.as_dict(), lines, report.EXIT[done.status])
    from heldapart.results.compare.render import as_csv, as_svg

    for path, render in ((args.csv, as_csv), (args.plot, as_svg)):
        try:
            if path:
                write_atomic(path, render(done.record))
        except BadInput as error:
            advice = f"The comparison is kept: name another file, and add --resume {done.id}"
            raise BadInput(error.message, advice) from None
    rows = [
        (
            seat["mage"],
            *(
                _cell(seat[key], "{:.0%}".format)
                for key in ("gain", "validated_rate", "mirage_rate")
            ),
            _cell(seat["cost_per_win"], report.dollars),
            _cell(seat["latency"], "{:.2g} s".format),
        )
        for seat in done.record["seats"]
    ]
    header = ("seat", "best gain", "validated", "mirages", "cost a win", "latency")
    footer = f"95% intervals in brackets. Signed: heldapart verify {short(done.record['kappa'])}"
    return Output(
        done.as_dict(), ["", *table(header, rows), "", done.record["conclusion"], ("dim", footer)]
    )


def _watcher() -> Callable[["Event"], None]:
    """Names the comparison as it starts, so that it can be resumed however it is stopped."""
    announced: set[str] = set()

    def watch(event: "Event") -> None:
        report.watch(event)
        if event.kind == "member" and (name := event.run.partition(":")[2]) not in announced:
            announced.add(name)
            progress(("dim", f"If this is stopped, give the same command with --resume {name}"))

    return watch


def _cell(found: Mapping[str, float], format_value: Callable[[float], str]) -> str:
    if found["value"] is None:
        return "-"
    bounds = (
        ""
        if found["low"] is None
        else f" ({format_value(found['low'])} to {format_value(found['high'])})"
    )
    return format_value(found["value"]) + bounds

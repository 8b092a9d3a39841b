"""List signed records, newest first: all of them, or one chain."""

import argparse

import heldapart
from heldapart.attestation.records import RESULT, Signed
from heldapart.core.terminal import Output, figures, short, table


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chain", nargs="?", help="a result's κ, a harness's name or κ, or a run")
    parser.add_argument("-n", type=int, metavar="N", help="only the newest N")


def main(args: argparse.Namespace) -> Output:
    records = heldapart.log(args.chain, most=args.n)
    if not records:
        return Output({"records": []}, "No results yet. Try: heldapart run shrink --approve all")
    header = ("κ", "signed (UTC)", "harness", "metrics", "mage", "prior")
    return Output({"records": records}, table(header, map(_row, records)))


def _row(record: Signed) -> tuple[str, ...]:
    trace = record["trace"] if record.get("type") == RESULT else {}
    return (
        short(record["kappa"]),
        str(record.get("created", ""))[:16].replace("T", " "),
        str(record.get("name", "")),
        figures(trace["metrics"]) if "metrics" in trace else str(record.get("type")),
        str(trace.get("mage", {}).get("seat", "")),
        short(record.get("prior") or ""),
    )

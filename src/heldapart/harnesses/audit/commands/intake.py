"""Fill the registers from the documents, and file what needs a person's decision.

Ids with one claim are entered. A collision is entered as disputed and filed as a critique.
Replies that were pasted for a `manual` review are taken in.
"""

import argparse

from heldapart.harnesses.audit.board import run_board, with_pins
from heldapart.harnesses.audit.checks.catalogue import checks_of, named
from heldapart.harnesses.audit.checks.claims import as_ranges
from heldapart.harnesses.audit.commands.common import open_folder
from heldapart.harnesses.audit.critiques.filing import file_critique, from_findings, mark_mirages
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.intake import fill_registers
from heldapart.harnesses.audit.reviewing.reviews import take_in
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import Blocked, Line, Output, clip, plural

_COLLISIONS = "AP-REG-001"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="append", default=[], metavar="ID", help="file this check's findings too"
    )


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    checks = checks_of(folder)
    wanted = {_COLLISIONS, *(named(checks, name) for name in args.check)}
    checks = {name: one for name, one in checks.items() if name in wanted}
    with folder.locked():
        suite = Suite.read(folder)
        if gap := next((gap for gap in suite.unread if not gap.path), None):
            raise Blocked(
                f"{gap.target} was not reached, so a collision with it would go unseen.", gap.reason
            )
        reviews = take_in(folder, suite)
        critiques = Critiques(folder)
        board = run_board(with_pins(suite, checks), checks)
        filed = [file_critique(critiques, suite, **one) for one in from_findings(board.findings)]
        filed += [outcome.model_dump() for entry in reviews for outcome in entry.outcomes]
        mark_mirages(critiques, suite)
        entered = fill_registers(folder, suite)
    new = [one["id"] for one in filed if one["outcome"] in ("new", "mirage")]
    lines: list[Line] = [
        f"Entered {plural(len(entered['entered']), 'claim')} and "
        f"{plural(len(entered['artifacts']), 'lineage')} in registry/."
    ]
    titles = {"disputed": "Disputed", "undefined": "Cited, never defined, not entered"}
    for key, title in titles.items():
        if entered[key]:
            lines.append(("warn", f"{title}: {clip(as_ranges(entered[key]), 300)}"))
    lines += [f"Filed {name}: {clip(critiques.all[name].claim)}" for name in new]
    lines += [
        ("warn", f"{one['id']} is resolved, but its fault is still there. Is its patch merged?")
        for one in filed
        if one["outcome"] == "repeats-resolved"
    ]
    lines += ["Next: heldapart audit triage"] if new else []
    return Output({**entered, "critiques": filed}, lines)

"""Run the checks. They read the targets and ask no model.

Exit status: 1 if a blocker is found (with --baseline: any new finding), else 4 if a target
could not be reached, else 0.
"""

import argparse
import json
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from heldapart.harnesses.audit.board import Board, run_board, with_pins
from heldapart.harnesses.audit.checks.catalogue import checks_of, named
from heldapart.harnesses.audit.commands.common import chosen_targets, open_folder
from heldapart.harnesses.audit.findings import SEVERITIES, as_table, rank
from heldapart.harnesses.audit.folder import Folder, write_json
from heldapart.harnesses.audit.registers import REGISTRY
from heldapart.harnesses.audit.sarif import as_sarif
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.waivers import Baseline
from heldapart.kit import BadInput, Blocked, Line, Output, plural, progress

_ROWS = 10


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", action="append", metavar="ID", help="report only on this target")
    add("--check", action="append", metavar="ID", help="run only this check")
    add("--format", choices=("table", "json", "sarif"), default="table")
    add("-o", "--output", type=Path, metavar="FILE", help="write the JSON or SARIF to a file")
    add("--all", action="store_true", help=f"show every finding, not {_ROWS} for each check")
    add("--baseline", type=Path, metavar="FILE", help="report and fail on new findings only")
    add("--write-baseline", type=Path, metavar="FILE", help="accept today's findings as known")
    add("--fail-on", choices=SEVERITIES, help="the least severity that fails (default: blocker)")
    add("--offline", action="store_true", help="ask no gateway; pins are then not checked")


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    if args.output and args.format == "table" and not args.json:
        raise BadInput("`-o` needs a format for the file.", "Add `--format sarif` or `--json`.")
    targets = [target.id for target in chosen_targets(folder, args.target)]
    baseline = Baseline.read(args.baseline) if args.baseline else None
    checks = checks_of(folder)
    checks = {name: checks[name] for name in [named(checks, n) for n in args.check or checks]}
    suite = Suite.read(folder)
    board = run_board(suite if args.offline else with_pins(suite, checks), checks)
    board = board.only(targets) if args.target else board
    try:
        board.save(folder)
    except BadInput as error:
        progress(("warn", str(error)))
    if args.write_baseline:
        Baseline.write(args.write_baseline, board.findings)
        baseline = Baseline.read(args.write_baseline)
    shown = board
    if baseline:
        shown = replace(board, findings=list(filter(baseline.is_new, board.findings)))
    known = len(board.causes) - len(shown.causes)
    least = rank(args.fail_on or ("style" if baseline else "blocker"))
    failed = any(rank(finding.severity) <= least for finding in shown.findings)
    code = 1 if failed else Blocked.exit_code if board.unreached else 0

    if args.format == "sarif":
        rules, gaps = list(checks.values()), board.not_checked
        data = as_sarif(shown.causes, rules, gaps, board.waived, _roots(folder))
    else:
        data = {"ok": not code, **shown.as_dict(), "known": known}
        data["checks"] = board.as_dict()["checks"] if baseline else data["checks"]
    if args.output:
        write_json(args.output, data)
    elif args.format != "table":
        return Output(data, json.dumps(data, indent=2), code)
    return Output(data, _text(board, shown, known, None if args.all else _ROWS), code)


def _text(board: Board, shown: Board, known: int, most: int | None) -> list[Line]:
    states = Counter(board.states.values())
    summary = (
        f"{plural(len(board.checks), 'check')} on {plural(board.files, 'file')}: "
        f"{states['pass']} pass, {states['fail']} fail, {states['not-checked']} not checked."
    )
    summary += f" Waived: {len(board.waived):,}." if board.waived else ""
    summary += f" Known from the baseline: {known:,}." if known else ""
    lines = as_table(shown.causes, board.not_checked, most)
    if any(isinstance(line, tuple) and line[0] == "dim" for line in lines):
        summary += " `--all` shows every row."
    return [*(("warn", note) for note in board.notes[:most]), *lines, summary]


def _roots(folder: Folder) -> dict[str, str]:
    """Where each local target lies in the repository around the audit, as code scanning asks."""
    around = (path for path in (folder.path, *folder.path.parents) if (path / ".git").exists())
    top = next(around, folder.path)
    paths = {target.id: target.local(folder.path) for target in folder.manifest.targets}
    return {
        name: os.path.relpath(path.resolve() if path.is_dir() else path.resolve().parent, top)
        for name, path in {**paths, REGISTRY: folder.path}.items()
        if path and path.resolve().is_relative_to(top)
    }

"""One turn of the loop: sync, check, review, triage, plan, verify, chronicle.

Each blocker is filed as a critique, to wait in triage.

A cycle that ends has exactly one signed chronicle, whatever it found. Patching is a command of its
own (`apply`). Exit status as for `check`; 3 while a `manual` reply is awaited.
"""

import argparse
from dataclasses import replace
from typing import Any

from heldapart.harnesses.audit import chronicle
from heldapart.harnesses.audit.board import run_board, with_pins
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.commands import review, triage, verify
from heldapart.harnesses.audit.commands.common import add_approve, open_folder, will_ask
from heldapart.harnesses.audit.critiques.filing import file_critique, from_findings, mark_mirages
from heldapart.harnesses.audit.critiques.store import Critiques, dismissed
from heldapart.harnesses.audit.findings import in_sum
from heldapart.harnesses.audit.health import current_cycle
from heldapart.harnesses.audit.patching.plan import write_plan
from heldapart.harnesses.audit.patching.runs import Patcher
from heldapart.harnesses.audit.reviewing.prompts import prompts
from heldapart.harnesses.audit.reviewing.reviews import Reviews, take_in
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.targets.sync import sync
from heldapart.kit import BadInput, Blocked, Line, NotVerified, Output, Paused, short


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--with-review", action="store_true", help="have --model review the suite")
    review.add_reviewers(parser)
    add_approve(parser)


def main(args: argparse.Namespace) -> Output:
    asks, folder = will_ask(args), open_folder(args)
    if (args.model or args.prompt) and not args.with_review:
        raise BadInput("`--model` and `--prompt` are for a review.", "Add `--with-review`.")
    models = review.models_of(args) if args.with_review else []
    checks, chosen = checks_of(folder), prompts(folder, args.prompt) if models else []
    with folder.locked():
        if problems := list(chronicle.problems(folder, Critiques(folder).require_intact())):
            raise NotVerified(" ".join(problems[:5]), "Restore it from version control.")
        sync(folder, folder.manifest.targets)
        suite = with_pins(Suite.read(folder), checks)

    board = run_board(suite, checks)
    board.save(folder)

    reviews = Reviews(folder, suite, board)
    entries = reviews.review(models, chosen) if models else []
    lines: list[Line] = review.described(reviews.place, entries)
    data: dict[str, Any] = {"reviews": [review.as_data(entry) for entry in entries]}
    if entries:
        data["share_read"] = reviews.share_read(chosen)
        lines.append(review.share_in_words(data["share_read"]))
    if not all(entry.read for entry in entries):
        return Output({**data, "status": "paused"}, lines, Paused.exit_code)
    with folder.locked():
        take_in(folder, suite)
        critiques = Critiques(folder)
        for fields in from_findings([f for f in board.findings if f.severity == "blocker"]):
            file_critique(critiques, suite, **fields)
        mark_mirages(critiques, suite)

    if asks:
        triage.ask(folder, suite)
        if (rejected := dismissed(folder)) != suite.dismissed:
            suite = replace(suite, dismissed=rejected)
            board = run_board(suite, checks)
            board.save(folder)

    with folder.locked():
        critiques = Critiques(folder).require_intact()
        plan, _ = write_plan(folder, current_cycle(folder), critiques, board)
        patcher = Patcher(critiques, suite, checks)
        verified = [patcher.verify(critique) for critique in critiques.with_status("accepted")]
        record = chronicle.close_cycle(folder, suite, board, critiques)

    signed, held = record["chronicle"], record["critiques"]
    unreached = (gap for gap in suite.unread if not gap.path)
    lines += [("warn", f"{gap.target} was not checked: {gap.reason}") for gap in unreached]
    lines += verify.described(verified) if verified else []
    lines += [
        f"{in_sum(board.causes)} Critiques: {', '.join(f'{n} {s}' for s, n in held.items())}.",
        ("bold", f"Cycle {record['cycle']}: {chronicle.trend(record)}"),
        f"Wrote {folder.name_of(plan)} and {signed['name']} ({short(signed['kappa'])}).",
    ]
    if held["open"]:
        lines.append("Next: heldapart audit triage")
    code = 1 if record["checks"]["blockers"] else Blocked.exit_code if board.unreached else 0
    about = {"status": "done", "verified": verified, "plan": folder.name_of(plan)}
    return Output({**record, **data, **about}, lines, code)

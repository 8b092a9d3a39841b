"""Have a model read the suite. Its critiques go to critiques/open/, for a person to triage.

With --planted N it reads a scratch copy with N planted defects instead, which measures its recall.
Exit status 3 while a `manual` reply is awaited, 4 if no reply could be used.
"""

import argparse
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.board import run_board
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.commands.common import open_folder, will_ask
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.reviewing import scores
from heldapart.harnesses.audit.reviewing.prompts import prompts
from heldapart.harnesses.audit.reviewing.records import Entry
from heldapart.harnesses.audit.reviewing.reviews import Reviews, brief_of
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Blocked, Line, Output, Paused

_MOST_PLANTED = 50


def arguments(parser: argparse.ArgumentParser) -> None:
    add_reviewers(parser)
    parser.add_argument("--planted", type=int, metavar="N", help="measure recall on N defects")
    parser.add_argument("--approve", help=argparse.SUPPRESS)


def add_reviewers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        "--mage",
        action="append",
        metavar="SPEC",
        help="anthropic:MODEL, openai:MODEL, litellm:MODEL, manual or a named seat; repeatable",
    )
    parser.add_argument("--prompt", action="append", metavar="NAME", help="default: all of them")


def models_of(args: argparse.Namespace) -> list[str]:
    if not args.model:
        raise BadInput("A review needs a reviewer.", "Add `--model anthropic:MODEL` or `manual`.")
    return list(dict.fromkeys(args.model))


def main(args: argparse.Namespace) -> Output:
    will_ask(args)
    folder, models = open_folder(args), models_of(args)
    if args.planted is not None and not 1 <= args.planted <= _MOST_PLANTED:
        raise BadInput(f"`--planted` takes a number from 1 to {_MOST_PLANTED}.")
    chosen = prompts(folder, args.prompt)
    Critiques(folder).require_intact()
    suite = Suite.read(folder)
    reviews = Reviews(folder, suite, run_board(suite, checks_of(folder)))
    if args.planted:
        entries = reviews.measure(models, chosen, args.planted)
    else:
        entries = reviews.review(models, chosen)
    code = Blocked.exit_code if all(e.invalid and not e.outcomes for e in entries) else 0
    code = Paused.exit_code if not all(entry.read for entry in entries) else code
    data: dict[str, Any] = {
        "reviews": [as_data(entry) for entry in entries],
        "not_reached": suite.unreached,
    }
    lines = described(reviews.place, entries)
    if not args.planted:
        lines.append(share_in_words(share := reviews.share_read(chosen)))
        data["share_read"] = share
    lines += [("warn", f"Not reached, so not reviewed: {name}") for name in suite.unreached]
    return Output(data, lines, code)


def share_in_words(share: float) -> str:
    more = " The next cycle reads what changed, then what is unread." if share < 1 else ""
    return f"Reviews have read {math.floor(share * 100)}% of the suite so far.{more}"


def as_data(entry: Entry) -> dict[str, Any]:
    recall = entry.planted and scores.recall(entry.planted.found, entry.planted.defects)
    return {**entry.model_dump(mode="json", exclude={"subject", "shown"}), "recall": recall}


def described(place: Path, entries: Sequence[Entry]) -> list[Line]:
    lines: list[Line] = []
    for entry in entries:
        counts = Counter(outcome.outcome for outcome in entry.outcomes)
        said = ", ".join(f"{n} {outcome}" for outcome, n in counts.items()) or "no critiques"
        if entry.planted:
            said = f"found {scores.in_words(as_data(entry)['recall'])} planted defects"
        elif not entry.read:
            said = f"give the model {brief_of(place, entry)}, paste its answer into "
            said += f"{place / entry.reply}, and run this again"
        lines.append(f"{entry.model}, {entry.prompt}: {said}.")
        lines += [("warn", f"  Not usable: {problem}.") for problem in entry.invalid]
    return lines

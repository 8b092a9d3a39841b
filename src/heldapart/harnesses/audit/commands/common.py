"""What the sub-commands share."""

import argparse
import contextlib
import sys

from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.manifest import Target
from heldapart.kit import BadInput, HeldapartError, unknown


def open_folder(args: argparse.Namespace) -> Folder:
    folder = Folder.find(args.folder)
    _ = folder.manifest
    with contextlib.suppress(HeldapartError, OSError):  # checks also run with no home to write to
        folder.announce()
    return folder


def chosen_targets(folder: Folder, names: list[str] | None) -> list[Target]:
    known = {target.id: target for target in folder.manifest.targets}
    for name in names or ():
        if name not in known:
            raise unknown("target", name, known)
    return [known[name] for name in dict.fromkeys(names or known)]


def add_approve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--approve",
        choices=("ask", "pause", "all"),
        help="ask about each open critique (default on a terminal), or leave them open; "
        "`all` is refused",
    )


def will_ask(args: argparse.Namespace) -> bool:
    if args.approve == "all":
        raise BadInput(
            "`--approve all` is refused: triage is never automatic.",
            "A person decides each critique, with `heldapart audit triage` or in the console.",
        )
    return bool(args.approve == "ask" or (not args.approve and sys.stdin and sys.stdin.isatty()))

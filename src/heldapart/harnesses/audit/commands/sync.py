"""Fetch the targets into workspace/: clone repositories, save sites, fetch and hash pins.

A local folder is read in place. Exit status 4 if a target cannot be reached.
"""

import argparse

from heldapart.harnesses.audit.commands.common import chosen_targets, open_folder
from heldapart.harnesses.audit.targets.sync import sync
from heldapart.kit import Blocked, Output, table


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", action="append", metavar="ID", help="only this target")


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    with folder.locked():
        results = sync(folder, chosen_targets(folder, args.target))
    failed = any(result["state"] == "unreachable" for result in results)
    text = table(("target", "state", ""), [list(result.values()) for result in results])
    return Output({"targets": results}, text, Blocked.exit_code if failed else 0)

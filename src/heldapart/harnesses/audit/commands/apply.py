"""Have a seat patch each accepted critique, in a scratch copy. No target is written to.

Each is a run that minimises findings, with the checks as its gate. It yields a patch in
plans/patches/ and, for a git target, a branch in a scratch clone. Merging is yours.
"""

import argparse

from heldapart.harnesses.audit.commands.common import add_folder, open_folder
from heldapart.harnesses.audit.commands.verify import chosen, described, patcher
from heldapart.kit import Blocked, Output, Paused, progress


def arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    add = parser.add_argument
    add("critiques", nargs="*", metavar="ID", help="default: every accepted critique")
    add("--mage", "--model", required=True, metavar="SPEC", help="cmd:COMMAND, a model, or manual")
    add("--rounds", type=int, default=3, metavar="N", help="tries for each critique (default: 3)")
    add(
        "--approve",
        choices=("all", "ask", "pause"),
        default="all",
        help="whether each proposal waits for you (default: all, as none is run or merged)",
    )
    add("--unsafe-no-sandbox", action="store_true", help="run a `cmd:` seat unconfined")


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    work = patcher(folder)
    options = {"approve": args.approve, "unsafe_no_sandbox": args.unsafe_no_sandbox}
    outcomes = []
    for critique in chosen(work, args.critiques):
        progress(("dim", f"Patching {critique.id}"))
        outcomes.append(work.apply(critique, args.mage, args.rounds, **options))
    states = {outcome["state"] for outcome in outcomes}
    code = 0 if states <= {"patched"} else 1
    code = (
        Blocked.exit_code
        if "blocked" in states
        else Paused.exit_code
        if "paused" in states
        else code
    )
    lines = described(outcomes)
    lines += ["Then run this command again."] if "paused" in states else []
    lines += ["Next: heldapart audit verify"] if "patched" in states else []
    return Output({"critiques": outcomes}, lines, code)

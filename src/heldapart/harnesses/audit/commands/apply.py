"""Have a seat patch each accepted critique, in a scratch copy. No target is written to.

Each is a run that minimises findings, with the checks as its gate. It yields a patch in
plans/patches/ and, for a git target, a branch in a scratch clone. Merging is yours.
"""

import argparse

from heldapart.harnesses.audit.commands.common import open_folder
from heldapart.harnesses.audit.commands.verify import chosen, described, patcher
from heldapart.kit import BadInput, Blocked, Output, Paused, progress

_CODES = {"refused": BadInput.exit_code, "blocked": Blocked.exit_code, "paused": Paused.exit_code}
_WHEN_PAUSED = (
    "Then run this command again. `heldapart review` shows a proposal that waits; "
    "`--approve all` sends each to the checks unasked."
)


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("critiques", nargs="*", metavar="ID", help="default: every accepted critique")
    add("--mage", "--model", required=True, metavar="SPEC", help="cmd:COMMAND, a model, or manual")
    add("--rounds", type=int, default=3, metavar="N", help="tries for each critique (default: 3)")
    add(
        "--approve",
        choices=("all", "ask", "pause"),
        help="whether each proposal waits for you (default: ask on a terminal, else pause)",
    )
    add("--unsafe-no-sandbox", action="store_true", help="run a `cmd:` seat unconfined")


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    work = patcher(folder)
    options = {"approve": args.approve, "unsafe_no_sandbox": args.unsafe_no_sandbox}
    critiques, outcomes = chosen(work, args.critiques), []
    for critique in critiques:
        progress(("dim", f"Patching {critique.id}"))
        try:
            outcomes.append(work.apply(critique, args.mage, args.rounds, **options))
        except BadInput as error:  # files too large for the seat must not hold up the others
            if len(critiques) == 1:
                raise
            outcomes.append({"critique": critique.id, "state": "refused", "reason": str(error)})
    states = {outcome["state"] for outcome in outcomes}
    code = next(
        (n for state, n in _CODES.items() if state in states), int(not states <= {"patched"})
    )
    lines = described(outcomes)
    lines += [_WHEN_PAUSED] if "paused" in states else []
    lines += ["Next: heldapart audit verify"] if "patched" in states else []
    return Output({"critiques": outcomes}, lines, code)

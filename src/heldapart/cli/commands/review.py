"""Decide the proposals that wait for you. None of their code has run yet.

On a terminal it asks about each one. Elsewhere it shows them, and a flag decides.
"""

import argparse
import functools

import heldapart
from heldapart.core.brief import Decision, Pending
from heldapart.core.errors import BadInput
from heldapart.core.terminal import Line, Output, progress
from heldapart.seats import human


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", help="one run; by default, every run")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--accept-all", action="store_true", help="accept all that wait now")
    choice.add_argument("--accept", metavar="ID", help="accept one proposal, such as 1.1")
    choice.add_argument("--decline", metavar="ID", help="decline one proposal")
    parser.add_argument("--reason", default="", help="why it is declined; the Mage is told")


def main(args: argparse.Namespace) -> Output:
    waiting = heldapart.pending(args.run)
    if named := args.accept or args.decline:
        waiting = [p for p in waiting if p.id == named]
        if len(waiting) != 1:
            problem = "waits in several runs" if waiting else "is not waiting"
            raise BadInput(f"Proposal `{named}` {problem}.", "See `heldapart review RUN`.")
    decided, standing = [], set()
    for one in waiting:
        decision: Decision | None = None
        if args.accept_all or named or one.run in standing:
            decision = Decision(not args.decline, args.reason)
        elif human.on_a_terminal():
            decision = human.ask(one, functools.partial(_is_decided, one))
        if decision and heldapart.decide(one.run, one.id, decision, via="terminal"):
            decided.append({"run": one.run, "id": one.id, "accept": decision.accept})
            standing |= {one.run} if decision.standing else set()
        elif _is_decided(one):
            progress(("note", f"Proposal {one.id} was decided elsewhere first, and that stands."))
        else:
            break
    left = heldapart.pending(args.run)
    lines: list[Line] = [
        line for one in left if not human.on_a_terminal() for line in human.present(one)
    ]
    lines += [
        f"{'Accepted' if d['accept'] else 'Declined'} {d['id']} of run {d['run']}." for d in decided
    ]
    if left:
        lines.append(
            f"{len(left)} waiting. Decide with: heldapart review {left[0].run} "
            "--accept ID | --decline ID --reason TEXT | --accept-all"
        )
    lines += [f"Next: heldapart resume {run}" for run in dict.fromkeys(d["run"] for d in decided)]
    listed = [
        {
            "run": p.run,
            "id": p.id,
            "finder": p.finder,
            "mage": p.mage,
            "reasoning": p.reasoning,
            "diff": p.diff,
        }
        for p in left
    ]
    return Output({"decided": decided, "pending": listed}, lines or "No proposal is waiting.")


def _is_decided(one: Pending) -> bool:
    return one.id not in heldapart.status(one.run)[0].waiting

"""The human seat. Nothing that a model wrote runs before it has decided."""

import os
import select
import sys
from collections.abc import Callable

from heldapart.core.brief import Decision, Pending
from heldapart.core.errors import BadInput
from heldapart.core.terminal import Line, coloured_diff, progress

Approver = Callable[[Pending], Decision | bool | str | None]
"""Returns True to accept, False or a reason to decline, or None to pause."""


def on_a_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def from_function(approver: Approver, pending: Pending) -> Decision | None:
    answer = approver(pending)
    if answer is None or isinstance(answer, Decision):
        return answer
    if isinstance(answer, str):
        return Decision(False, answer)
    if not isinstance(answer, bool):
        raise BadInput(f"`approve` returned {answer!r}.", "Return True, False, a reason, or None.")
    return Decision(answer)


def present(pending: Pending) -> list[Line]:
    title = f"Proposal {pending.id} of run {pending.run}, by {pending.finder} ({pending.mage})"
    reasoning = (pending.reasoning or "(no reasoning given)").split("\n")
    return [
        ("bold", title),
        *(f"  {line}" for line in reasoning),
        "",
        *coloured_diff(pending.diff),
        "",
    ]


def ask(pending: Pending, decided_elsewhere: Callable[[], bool]) -> Decision | None:
    """Show a proposal and ask. None if the person pauses, or decides in the console instead."""
    progress("", *present(pending))
    while True:
        reply = _read("[a]ccept, [d]ecline, accept a[l]l, [p]ause? ", decided_elsewhere)
        word, _, reason = (reply or "").partition(" ")
        word = word.lower()
        if reply is None or word in ("p", "pause", "q"):
            return None
        if word in ("l", "all") or reply.lower() == "accept all":
            return Decision(True, standing=True)
        if word in ("a", "accept", "y", "yes"):
            return Decision(True)
        if word in ("d", "decline", "n", "no"):
            why = reason or _read("Why? The Mage will be told: ", decided_elsewhere)
            return None if why is None else Decision(False, why)


def _read(prompt: str, decided_elsewhere: Callable[[], bool]) -> str | None:
    print(prompt, end="", file=sys.stderr, flush=True)
    line = b""
    while not line.endswith(b"\n"):
        if not select.select([sys.stdin], [], [], 0.2)[0]:
            if decided_elsewhere():
                progress("")
                return None
        elif byte := os.read(sys.stdin.fileno(), 1):  # unbuffered, or select would miss a line
            line += byte
        else:
            progress("")
            return line.decode(errors="replace").strip() or None
    return line.decode(errors="replace").strip()

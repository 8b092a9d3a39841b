"""A pull request in Markdown: the gain, the ideas, and what was and was not checked."""

import re
import shlex
import textwrap
from collections.abc import Sequence

from heldapart.attestation.result import Result
from heldapart.core.markdown import markdown_block, markdown_code, markdown_table, markdown_text
from heldapart.core.profile import Profile
from heldapart.core.terminal import clean, clip, short, some
from heldapart.engine.search.diagnoses import profile_of
from heldapart.ledger.memory import Branch
from heldapart.ledger.store import Ledger
from heldapart.results.deliver.wins import Checkout, Win, gain_of, interval_of, title_of, wins_of

_MOST_WINS, _MOST_IDEA, _MOST_PATHS, _MOST_TARGETS = 20, 2000, 8, 5


def render(ledger: Ledger, kappa: str) -> bytes:
    made = Branch.recall(ledger, kappa)
    text = text_of(ledger, wins_of(ledger, kappa), made.name if made else None)
    return text.encode(errors="replace")


def text_of(ledger: Ledger, wins: Sequence[Win], branch: str | None) -> str:
    last = wins[-1].result
    checkout = Checkout.recall(ledger, last.harness)
    interval = f" ({interval_of(wins)})" if interval_of(wins) else ""
    parts = [
        f"# {markdown_text(title_of(wins))}",
        f"**Result: {markdown_text(gain_of(wins))}**{interval}.",
    ]
    if ledger.has(last.harness):
        parts.append(f"The goal: {_prose(str(ledger.get(last.harness)['config'].get('goal')))}")
    parts.append("## Changes")
    if wins[:-_MOST_WINS]:
        parts.append(f"These are the last {_MOST_WINS} of {len(wins):,}.")
    for number, win in list(enumerate(wins, 1))[-_MOST_WINS:]:
        parts += _change(number, win, len(wins))
    before = profile_of(ledger, wins[0].result.run, last.baseline)
    after = profile_of(ledger, last.run, last.candidate)
    if before and after and before.targets:
        parts += _profiles(before, after)
    whole = "The whole change was checked against the original. " if wins[1:] else ""
    parts += ["## What was checked", whole + _prose(last.claim)]
    parts += ["## What was not checked", "\n".join(f"- {n}" for n in _limits(wins, checkout))]
    parts += ["## Check it again", *_commands(last, checkout, branch)]
    parts.append(f"Result {markdown_code(last.kappa)}, signed by {markdown_code(last.signer)}.")
    return "\n\n".join(parts) + "\n"


def _change(number: int, win: Win, count: int) -> list[str]:
    parts = [f"### {number}. {some(map(markdown_code, win.paths), _MOST_PATHS)}"]
    if count > 1:
        measured = markdown_text("; ".join(filter(None, [win.gain, interval_of([win])])))
        parts.append(
            f"Against the version before: {measured}. {markdown_code(short(win.result.kappa))}"
        )
    if win.idea:
        cut = win.idea[:_MOST_IDEA] + ("…" if win.idea[_MOST_IDEA:] else "")
        lines = (textwrap.fill(clean(line), 90) for line in cut.splitlines())
        parts += [
            f"The idea, as {markdown_code(win.result.seat)} put it:",
            markdown_block("\n".join(lines), "text"),
        ]
    return parts


def _profiles(before: Profile, after: Profile) -> list[str]:
    sides = [
        {(t.path, t.function): t.share * p.seconds for t in p.targets} for p in (before, after)
    ]
    names = dict.fromkeys([*list(sides[0])[:_MOST_TARGETS], *list(sides[1])[:2]])
    rows = [
        [
            markdown_text(f"{path}: {function}"),
            *(_time(side.get((path, function))) for side in sides),
        ]
        for path, function in names
    ]
    rows.append(["The whole workload", _time(before.seconds), _time(after.seconds)])
    about = (
        "From one profiled run of each version, so these are rough. A function's time includes the "
        "libraries that it calls; a dash means that it is not among the hottest."
    )
    return ["## Where the time goes", markdown_table(["Function", "Before", "After"], rows), about]


def _time(seconds: float | None) -> str:
    return "–" if seconds is None else f"{seconds * 1000:,.0f} ms"


def _limits(wins: Sequence[Win], checkout: Checkout | None) -> list[str]:
    last = wins[-1].result
    notes = (last.proof or {}).get("notes")
    found = [*(last.warnings or ()), *(notes if isinstance(notes, list) else ())]
    found += checkout.notes if checkout else ()
    found.append("Behaviour on inputs unlike those above, and the code's style.")
    if last.races:
        python = f", under Python {last.python}" if last.python else ""
        found.append(f"Other workloads and other machines: it was measured on one{python}.")
    if any(win.idea for win in wins):
        found.append("The proposer's account of its idea. Only the code was tested.")
    if any(win.result.approval == "standing" for win in wins):
        found.append("Proposals were accepted in advance, so no person need have read this diff.")
    return [_prose(str(note)) for note in dict.fromkeys(map(str, found))]


def _commands(last: Result, checkout: Checkout | None, branch: str | None) -> list[str]:
    parts = []
    if checkout and checkout.check:
        line = checkout.check.replace("..{head}", f"..{shlex.quote(branch or 'HEAD')}", 1)
        parts += ["From the project's folder, with fresh inputs:", markdown_block(line, "sh")]
    name = short(last.kappa)
    lines = [
        f"heldapart export {name} --format bundle -o {name}.zip  # the author",
        f"heldapart verify {name}.zip --replay --fresh  # a reviewer",
    ]
    return [*parts, "From the signed result:", markdown_block("\n".join(lines), "sh")]


def _prose(text: str) -> str:
    """What a sentence quotes in backticks stays code, and all else is plain text."""
    parts = re.split(r"`([^`]+)`", clip(text, 4000))
    return "".join(
        markdown_code(part) if i % 2 else markdown_text(part) for i, part in enumerate(parts)
    )

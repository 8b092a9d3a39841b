"""A run's chronicle: a short account in Markdown, made from its events, even if it won nothing."""

import re
from collections import Counter

from heldapart.core.errors import BadInput
from heldapart.core.markdown import markdown_table, markdown_text
from heldapart.core.objective import Verdict
from heldapart.core.terminal import clip, figures, plural, short
from heldapart.engine.state import RunState
from heldapart.engine.summary import find_run
from heldapart.ledger.events import Judged, Proposed
from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Ledger

_ROWS = 12  # of each table
_PATH = re.compile(r"(?<![\w./])/(?:[\w.@+-]+/){2,}")


def chronicle(ledger: Ledger, what: str) -> str:
    """`what` is a run's id, or the κ of a result that the run signed."""
    journal = _find(ledger, what)
    state, best = journal.state, journal.state.certified
    ended = "It stopped because" if state.status == "done" else "It has not closed yet:"
    counts = Counter({verdict: n for verdict, n in state.verdicts.items() if n})
    lines = [
        f"# Chronicle of run {journal.run}: {_escaped(state.opened.name)}",
        "",
        f"- Objective: {_escaped(state.opened.objective)}",
        f"- Mage: {_escaped(', '.join(state.opened.mages))}",
        f"- Began {state.created[:19]}Z, and took {plural(state.round, 'round')} "
        f"in {state.seconds:,.1f} s",
        f"- Verdicts: {', '.join(f'{n:,} {v}' for v, n in counts.most_common()) or 'none'}",
        f"- Sandbox: {_escaped(state.opened.isolation)}",
        "",
        f"{ended} {_escaped(state.reason.rstrip('.') or state.status, 300)}.",
        "",
        "## Outcome",
        "",
    ]
    start = _escaped(figures(state.opened.start.proven))
    if best.result and best.result != state.opened.start.result:
        claim = ledger.result(best.result).claim
        lines += [f"From {start} to {_escaped(figures(best.proven))}. {_escaped(claim, 1000)}", ""]
        lines += [f"The result is `{best.result}`.", ""]
    else:
        lines += [f"No win: nothing was shown to be better than {start}.", ""]
    lines += _proposals(journal)
    lines += ["## The Gap", "", f"Committed to `{state.opened.commitment}` before any proposal."]
    if secret := state.secret:
        lines.append(f"The secret, from which every seed follows, was `{secret}`.")
    return "\n".join(lines) + "\n"


def _find(ledger: Ledger, what: str) -> Journal[RunState]:
    try:
        return find_run(ledger, what)
    except BadInput as error:
        try:
            name = ledger.resolve(what)
        except BadInput:
            raise error from None
    if not (run := ledger.run_that_signed(name)):
        raise BadInput(f"{short(name)} was not signed by a run of this home.", "Name a run.")
    return find_run(ledger, run)


def _proposals(journal: Journal[RunState]) -> list[str]:
    """A table of the latest wins, one of mirages, and one of the other verdicts."""
    kinds: dict[str, list[Judged]] = {"Wins": [], "Mirages": [], "Other ends": []}
    titles = {Verdict.VALIDATED.value: "Wins", Verdict.MIRAGE.value: "Mirages"}
    totals: Counter[str] = Counter()
    for event in journal.all(Judged):
        title = titles.get(event.verdict, "Other ends")
        kinds[title] = [*kinds[title], event][-_ROWS:]
        totals[title] += 1
    lines: list[str] = []
    for title, verdicts in kinds.items():
        if not verdicts:
            continue
        lines += [f"## {title}", ""]
        if totals[title] > _ROWS:
            lines += [f"The last {_ROWS} of {totals[title]:,}.", ""]
        header = ["Proposal", "Idea", "Measured", "Result" if title == "Wins" else "Why"]
        rows = ([*map(_escaped, _row(journal, verdict))] for verdict in verdicts)
        lines += [markdown_table(header, rows), ""]
    return lines


def _row(journal: Journal[RunState], data: Judged) -> list[str]:
    proposed = journal.get(Proposed, data.id.proposal)
    why = data.reason if data.verdict == Verdict.MIRAGE else f"{data.verdict}: {data.reason}"
    if data.details is not None and journal.state.opened.shown:
        why = f"{data.verdict}, by the gate's own checks"  # their finding may quote a bank's row
    outcome = short(data.result) if data.result else why
    return [str(data.id), proposed.reasoning if proposed else "", figures(data.metrics), outcome]


def _escaped(value: object, most: int = 140) -> str:
    """One line of plain text, with Markdown escaped and local paths removed."""
    return markdown_text(clip(_PATH.sub("…/", str(value)[: 8 * most]), most))

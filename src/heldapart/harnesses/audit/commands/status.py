"""Show the critiques, how long they wait, the health and the reviewers.

Exit status 1 if a closed critique, a chronicle or the history has been edited.
"""

import argparse

from heldapart.harnesses.audit import chronicle, health
from heldapart.harnesses.audit.commands.common import open_folder
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.reviewing import scores
from heldapart.kit import Line, Output, clip, table


def main(args: argparse.Namespace) -> Output:
    folder = open_folder(args)
    critiques, records = Critiques(folder), health.history(folder)
    figures, reviewers = health.ledger_figures(critiques), scores.scores(folder, critiques)
    problems = [*critiques.problems(), *chronicle.problems(folder, critiques)]
    waiting = critiques.with_status("open", "accepted")

    lines: list[Line] = [
        ("bold", chronicle.trend(records[-1]) if records else "No cycle has run yet."),
        f"Critiques: {_counts(figures['critiques'])}.",
    ]
    if figures["critiques"]["open"]:
        lines.append(
            f"Open: {_counts({**figures['open_by_severity'], 'mirage': figures['mirages']})}."
        )
    for step in ("acceptance", "resolution"):
        if (lag := figures[f"{step}_lag_days"]) is not None:
            lines.append(f"Median days to {step}: {lag:g}.")
    if waiting:
        rows = [
            (c.id, c.severity, "mirage" if c.mirage else c.status, c.date, clip(c.claim, 70))
            for c in waiting
        ]
        lines += ["", *table(("id", "severity", "status", "filed", "claim"), rows)]
    lines += ["", *table(scores.COLUMNS, scores.rows(reviewers))] if reviewers else []
    lines += [("bad", problem) for problem in problems]
    data = {
        "ok": not problems,
        "cycles": len(records),
        "health": records[-1]["health"] if records else None,
        "backlog": records[-1].get("backlog") if records else None,
        **figures,
        "waiting": [
            c.model_dump(include={"id", "severity", "status", "claim", "mirage"}) for c in waiting
        ],
        "reviewers": reviewers,
        "problems": problems,
    }
    return Output(data, lines, int(bool(problems)))


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in counts.items())

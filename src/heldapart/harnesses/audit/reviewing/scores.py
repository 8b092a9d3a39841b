"""Which reviewers are worth running on this suite."""

from collections import Counter
from typing import Any

from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.reviewing.records import every_entry
from heldapart.kit import rate_interval

COLUMNS = ("model", "reviews", "gain", "noise", "mirages", "undecided", "recall (95% interval)")


def scores(folder: Folder, critiques: Critiques) -> list[dict[str, Any]]:
    """Gain: what a model was first to find, and a person upheld.

    Noise: what it said again after a person had rejected it.
    """
    counts: dict[str, Counter[str]] = {}
    for _, entry in every_entry(folder):
        if not entry.read:
            continue
        count = counts.setdefault(entry.model, Counter())
        if entry.planted:
            count.update(planted=entry.planted.defects, found=entry.planted.found)
            continue
        count["reviews"] += 1
        for name, outcome in {(one.id, one.outcome) for one in entry.outcomes}:
            critique = critiques.all.get(name)
            if outcome == "new" and critique:
                count[
                    {"open": "undecided", "rejected": "rejected"}.get(critique.status, "gain")
                ] += 1
            count["noise"] += outcome == "repeats-rejected"
            count["mirages"] += outcome == "mirage"
    names = ("reviews", "gain", "noise", "rejected", "mirages", "undecided")
    return [
        {
            "model": model,
            **{n: count[n] for n in names},
            "recall": recall(count["found"], count["planted"]),
        }
        for model, count in counts.items()
    ]


def recall(found: int, planted: int) -> dict[str, Any] | None:
    if not planted:
        return None
    interval = [round(end, 4) for end in rate_interval(found, planted, 0.05)]
    return {
        "found": found,
        "planted": planted,
        "rate": round(found / planted, 4),
        "interval": interval,
    }


def in_words(figures: dict[str, Any] | None) -> str:
    if not figures:
        return "not measured"
    low, high = figures["interval"]
    return f"{figures['found']} of {figures['planted']} ({low:.0%} to {high:.0%})"


def rows(scored: list[dict[str, Any]]) -> list[list[Any]]:
    return [[*(one[name] for name in COLUMNS[:-1]), in_words(one["recall"])] for one in scored]

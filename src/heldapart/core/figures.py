"""Before-and-after figures. The terminal, JSON, the console and the Mage all get them from here."""

import math
from collections.abc import Mapping
from typing import TypedDict

from heldapart.core.objective import Objective
from heldapart.core.terminal import figures


class Change(TypedDict):
    change: str
    """From one version's figures to another's, in words."""
    percentage: str
    """The objective's part of that. Empty if it has none."""


def share(before: float, after: float) -> str:
    """The change as a percentage, with as many digits as it takes to be neither 0 nor -100."""
    percent = (after - before) / abs(before) * 100
    distance = min(abs(percent), abs(percent + 100) or 1)
    digits = max(1, min(12, 1 - math.floor(math.log10(distance)))) if 0 < distance < 0.1 else 1
    return f"{percent:+,.{digits}f}%"


def change(
    before: Mapping[str, float], after: Mapping[str, float], objective: Objective | None = None
) -> str:
    """Such as "nodes 1,551 → 590 (-62.0%)". Pass figures that were measured on the same inputs."""
    before, after = dict(before), dict(after)
    factors = set(objective.factors) if objective else set()
    if objective and len(factors) > 1 and factors <= before.keys() & after.keys():
        before["product"], after["product"] = objective.value(before), objective.value(after)
    parts = []
    for name, new in after.items():
        old = before.get(name, new)
        shown = figures({name: new})
        if old != new:
            is_ratio = "×" in shown
            start = figures({name: old})
            shown = shown if is_ratio and old == 1 else f"{start} → {_number(shown, start, new)}"
            shown += f" ({share(old, new)})" if old else ""
        parts.append(shown)
    return ", ".join(parts)


def before_and_after(
    before: Mapping[str, float], after: Mapping[str, float], objective: Objective
) -> Change:
    percentage = ""
    if before.keys() & after.keys() >= set(objective.factors):
        old, new = objective.value(before), objective.value(after)
        percentage = share(old, new) if old and old != new else ""
    return {"change": change(before, after, objective), "percentage": percentage}


def _number(shown: str, start: str, value: float) -> str:
    """The figure without its name; in full, where rounding would make it look unchanged."""
    return repr(value) if shown == start else shown.rpartition(" ")[2]

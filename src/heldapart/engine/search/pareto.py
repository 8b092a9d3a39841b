"""The frontier: the best version or, for a product of metrics, the Pareto front. Pure."""

from collections.abc import Sequence

from heldapart.core.objective import Metrics, Objective
from heldapart.core.terminal import figure
from heldapart.ledger.events import Entry

_FRONT = 32


def beaten(
    objective: Objective,
    front: Sequence[Entry],
    parent: Entry | None,
    metrics: Metrics,
    margin: float,
) -> Entry | None:
    """The entry that a candidate improves on: the best, or its parent if it widens the front."""
    if objective.improves(metrics, front[0].metrics, margin):
        return front[0]
    if any(objective.covers(entry.metrics, metrics) for entry in front):
        return None
    is_product = len(objective.factors) > 1
    return (
        parent
        if is_product and parent and objective.improves(metrics, parent.metrics, margin)
        else None
    )


def why_no_gain(objective: Objective, metrics: Metrics, best: Metrics) -> str:
    """A change that wins one factor and loses the product is called a cliff."""
    new, old = figure(objective.value(metrics)), figure(objective.value(best))
    gains = objective.gains(metrics, best)
    if objective.improves(metrics, best):
        return f"{new} against {old} is less of a gain than the margin"
    if gains and len(objective.factors) > 1:
        return f"cliff: it improves {' and '.join(gains)}, but the product goes from {old} to {new}"
    return f"{' × '.join(objective.factors)} {new} is no better than {old}"


def joined(objective: Objective, front: Sequence[Entry], entry: Entry, leads: bool) -> list[Entry]:
    """The Pareto front with a new entry, the best product first."""
    if len(objective.factors) <= 1:
        return [entry]
    kept = [old for old in front if not objective.covers(entry.metrics, old.metrics)]
    first, *rest = [entry, *kept] if leads else [*kept, entry]
    rest.sort(key=lambda e: objective.cost(objective.value(e.metrics)))
    return [first, *rest][:_FRONT]

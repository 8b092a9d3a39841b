"""What a run has spent, folded from its events. Light to import: every status reads it."""

from heldapart.ledger.journal import State
from heldapart.ledger.store import Event

NOTHING = {"calls": 0, "tokens": 0, "money": 0.0}


def fold(state: State, event: Event) -> None:
    """Keeps `state["spend"]`. Its money is None once a call of unknown price was made."""
    spend = state.get("spend") or state.setdefault("spend", dict(NOTHING))
    if event.kind in ("call", "call-failed") and "usage" in event.data:
        before, money = spend["money"], event.data["money"]
        state["spend"] = {
            "calls": spend["calls"] + 1,
            "tokens": spend["tokens"] + sum(event.data["usage"].values()),
            "money": None if before is None or money is None else round(before + money, 12),
        }

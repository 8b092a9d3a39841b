"""A run's state: the fold of its events. It is plain JSON, and its size does not grow with them.

| event    | key   | says                                                                     |
|----------|-------|--------------------------------------------------------------------------|
| opened   |       | the harness, the baseline, the options and the commitment to the secret  |
| round    | n     | a round begins; its finders all see the state as it is now               |
| call     | …     | a model was called (`models.calls`)                                      |
| proposed | id    | a finder's candidate, by κ. An id is `round.finder`                      |
| idle     | id    | a finder had nothing to offer                                            |
| decided  | id    | the person accepted or declined it                                       |
| attempt  | id    | it was charged, and its seed fixed, before its draw                      |
| verdict  | id    | what came of it; `id/sealed` for the sealed look at a provisional one    |
| stopped  |       | paused or blocked, and why                                               |
| resumed  |       | it goes on, perhaps with other options                                   |
| closed   |       | it is done, why, and the secret                                          |
"""

from collections.abc import Callable
from typing import Any

from heldapart.core.objective import Objective, Verdict
from heldapart.engine.search import pareto as frontier
from heldapart.gap.feedback import NOT_VALIDATED
from heldapart.ledger.journal import State
from heldapart.ledger.store import Event
from heldapart.models.spend import fold as fold_spend

RUN = "heldapart.run/1"
SEALED = "/sealed"

_HISTORY, _KILLED, _RETIRED = 12, 40, 200
_VIEW = ("frontier", "archive", "history", "killed", "retired", "dry")

Data = dict[str, Any]


def fold(state: State, event: Event) -> None:
    fold_spend(state, event)
    state["updated"] = event.at
    state["seconds"] = event.data.get("elapsed", state.get("seconds", 0))
    if step := _STEPS.get(event.kind):
        step(state, event.data)
    state.setdefault("created", event.at)


def waiting(state: State) -> list[str]:
    """The proposals that wait for the person."""
    return [
        name
        for name, slot in state["slots"].items()
        if slot.get("candidate") and "decision" not in slot and "verdict" not in slot
    ]


def _opened(state: State, data: Data) -> None:
    state.update(data, status="running", reason="", round=0, dry=0, gained=False, verdicts={})
    state.update(frontier=[data["start"]], certified=data["start"], slots={}, view={})
    state.update(archive=[], history=[], killed=[], retired=[], against={})


def _round(state: State, data: Data) -> None:
    state.update(round=data["round"], dry=dry_rounds(state), gained=False, slots={})
    # The lists are replaced and never changed, so this view of them stays as it is.
    state["view"] = {key: state[key] for key in _VIEW}


def dry_rounds(state: State) -> int:
    """How many rounds in a row, the current one included, brought no gain."""
    return 0 if state["gained"] or not state["round"] else int(state["dry"]) + 1


def _proposed(state: State, data: Data) -> None:
    state["slots"][data["id"]] = dict(data)
    state["archive"] = [
        entry | {"visits": entry["visits"] + 1} if entry["candidate"] == data["parent"] else entry
        for entry in state["archive"]
    ]


def _idle(state: State, data: Data) -> None:
    state["slots"][data["id"]] = {"idle": True}


def _decided(state: State, data: Data) -> None:
    state["slots"][data["id"]]["decision"] = data
    state["standing"] = state["standing"] or data["kind"] == "standing"


def _verdict(state: State, data: Data) -> None:
    counts, verdict = state["verdicts"], data["verdict"]
    counts[verdict] = counts.get(verdict, 0) + 1
    objective, entry = Objective.of(state["objective"]), data.get("entry")
    state["last"] = {key: data.get(key) for key in ("verdict", "reason", "metrics", "result")}
    state["against"] = state["against"] or data.get("against", {})
    if data["id"].endswith(SEALED):
        counts[Verdict.PROVISIONAL.value] -= 1
        state["certified"] = entry or state["certified"]
        return
    state["slots"][data["id"]]["verdict"] = verdict
    history = [*state["history"], data["told"]]
    if len(history) > _HISTORY:
        oldest = history.pop(0)
        if oldest["outcome"] in (NOT_VALIDATED, Verdict.FAILED, Verdict.NO_GAIN, Verdict.DECLINED):
            state["killed"] = [*state["killed"], oldest | {"detail": oldest["detail"][:200]}][
                -_KILLED:
            ]
    state["history"] = history
    if data.get("retired") and data["retired"] not in state["retired"]:
        state["retired"] = [*state["retired"], data["retired"]][-_RETIRED:]
    if entry:
        state["frontier"] = frontier.joined(objective, state["frontier"], entry, data["leads"])
        state["gained"] = True
        if entry["result"] and data["leads"]:
            state["certified"] = entry
    if data.get("archive"):
        state["archive"] = frontier.archived(objective, state["archive"], data["archive"])


def _stopped(state: State, data: Data) -> None:
    state.update(status=data["status"], reason=data["reason"])
    if data["status"] == Verdict.BLOCKED:
        state["verdicts"][Verdict.BLOCKED.value] = 1


def _resumed(state: State, data: Data) -> None:
    state.update(status="running", reason="", options=data["options"])
    state["verdicts"].pop(Verdict.BLOCKED.value, None)
    state["standing"] = data["standing"]


def _closed(state: State, data: Data) -> None:
    state.update(status="done", reason=data["reason"], secret=data["secret"])


_STEPS: dict[str, Callable[[State, Data], None]] = {
    "opened": _opened,
    "round": _round,
    "proposed": _proposed,
    "idle": _idle,
    "decided": _decided,
    "verdict": _verdict,
    "stopped": _stopped,
    "resumed": _resumed,
    "closed": _closed,
}

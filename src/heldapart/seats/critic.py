"""The critic: says why proposals failed and where to look next. It advises and never decides.

It reads `Brief.history` alone, so it knows no more about the witnesses than the Mage does.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from heldapart.attestation.canonical import digest
from heldapart.core.brief import Brief, Feedback
from heldapart.core.errors import Blocked, OverBudget
from heldapart.core.terminal import clip
from heldapart.models.calls import Calls, Model, Request
from heldapart.prompts.briefing import outcome
from heldapart.prompts.library import prompt

KINDS = ("structural", "probe-limited", "noise", "mis-gated")
_LATEST = 8
_ALIKE = 3
"""Different candidates that one rule has to stop before the gate is suspected."""
_GATE_RULES = (
    *("ModuleNotFoundError", "PermissionError", "past its bound", "EVOLVE-BLOCK"),
    *("took more than", "ran out of memory", "started more than", "wrote more than"),
)
_CAUSES = {
    "wrong": "probe-limited",
    "failed": "structural",
    "no-gain": "structural",
    "bound": "structural",
    "timing": "noise",
    "unreached": "mis-gated",
    "unchecked": "mis-gated",
    "evidence": "mis-gated",
}
_LEADS = {
    "wrong": "It passed the examples and was wrong on a hidden case. List the inputs that they "
    "leave out (empty, extreme, repeated, invalid) and make a change that holds for those too.",
    "failed": "It stopped at the check that its outcome names, so its gain was never measured. "
    "The idea may be sound: trace the change by hand against that failure, and mend it.",
    "no-gain": "No wrong answer was found, but it measured no better than the version before. "
    "Drop that idea, and change the method or take another part.",
    "bound": "No wrong answer was found, but it was not shown to keep to a constraint of the "
    "objective. Make a change that stays well inside those bounds.",
    "timing": "No wrong answer was found; the gain, if any, could not be told from the noise. Keep "
    "what it did, and add a change with a larger effect.",
    "unchecked": "No wrong answer was found, but the gate could not check the change, for the "
    "reason that its outcome gives. Put the idea in a form that it can check.",
    "unreached": "No wrong answer was found, but no check ran some of the changed lines. Send "
    "the change again without touching those: restore a line that was deleted or reworded, and "
    "drop a new branch, or let its cases fall through to the old code.",
    "evidence": "No wrong answer was found, but there were too few cases to confirm it. The idea "
    "may be sound; a larger gain needs fewer cases.",
}
_SCHEMA = {
    "type": "object",
    "properties": {
        "classes": {"type": "array", "items": {"type": "string", "enum": list(KINDS)}},
        "lead": {"type": "string"},
    },
    "required": ["classes", "lead"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Advice:
    kind: str
    """The class of the last failure if its cause is known, else the commonest class."""
    lead: str
    classes: tuple[str, ...] = ()
    """The class of each of them, oldest first."""


class Critic:
    """Works by rules, or asks the model that `spec` names and falls back on the rules."""

    def __init__(self, spec: str | None, calls: Calls) -> None:
        self._calls = calls
        self._model = calls.model(spec) if spec else None

    def advise(self, brief: Brief) -> Advice | None:
        """None while nothing has failed since the last win."""
        failures = _since_last_win(brief.history)[-_LATEST:]
        if not failures:
            return None
        return (self._model and self._ask(self._model, brief, failures)) or _rules(brief, failures)

    def _ask(self, model: Model, brief: Brief, failures: Sequence[Feedback]) -> Advice | None:
        listed = "\n".join(
            f"{n}.{outcome(f)[1:]}" + (f" (cause: {f.cause})" if f.cause else "")
            for n, f in enumerate(failures, 1)
        )
        noise = ", measured with noise" if brief.noisy else ""
        user = f"Goal: {brief.goal}\nObjective: {brief.objective}{noise}\n\nFailures:\n{listed}"
        critic = prompt("critic")
        request = Request(critic.text, user, critic.version, _SCHEMA, max_tokens=4000)
        # The same failures get the same advice, and are paid for once.
        key = f"critic/{digest(user.encode(errors='replace'))}"
        try:
            said = self._calls.ask(model, request, role="critic", key=key).json()
            classes, lead = tuple(said["classes"]), said["lead"]
        except (ValueError, LookupError, TypeError, Blocked, OverBudget):
            return None
        fitting = len(classes) == len(failures) and all(kind in KINDS for kind in classes)
        if not (fitting and isinstance(lead, str) and lead.strip()):
            return None
        if any(map(_contradicts, classes, failures)):
            return None
        return Advice(_leading(failures, classes), clip(lead, 500), classes)


def _contradicts(kind: str, failure: Feedback) -> bool:
    """Whether a class goes against what the gate found. A wrong answer may be structural too."""
    is_fair = (failure.cause, kind) == ("wrong", "structural")
    return not is_fair and _CAUSES.get(failure.cause, kind) != kind


def _since_last_win(history: Sequence[Feedback]) -> list[Feedback]:
    wins = [i for i, f in enumerate(history) if f.outcome in ("validated", "provisional")]
    return list(history[wins[-1] + 1 if wins else 0 :])


def _leading(failures: Sequence[Feedback], classes: Sequence[str]) -> str:
    """Of equally common classes, the latest."""
    if failures[-1].cause in _CAUSES:
        return classes[-1]
    return Counter(reversed(classes)).most_common(1)[0][0]


def _rules(brief: Brief, failures: Sequence[Feedback]) -> Advice:
    classes = tuple(_class(failure, failures, brief.noisy) for failure in failures)
    kind = _leading(failures, classes)
    latest = [f for f, found in zip(failures, classes, strict=True) if found == kind][-1]
    return Advice(kind, _lead(kind, latest, brief.noisy), classes)


def _class(failure: Feedback, failures: Sequence[Feedback], noisy: bool) -> str:
    if failure.cause in _CAUSES:
        return _CAUSES[failure.cause]
    if failure.outcome == "not-validated":
        return "probe-limited"
    if failure.outcome == "no-gain" and noisy:
        return "noise"
    if failure.outcome == "failed" and failure.candidate:
        for rule in (rule for rule in _GATE_RULES if rule in failure.detail):
            stopped = {f.candidate for f in failures if f.outcome == "failed" and rule in f.detail}
            if len(stopped) >= _ALIKE:
                return "mis-gated"
    return "structural"


def _lead(kind: str, latest: Feedback, noisy: bool) -> str:
    detail = clip(latest.detail, 300)
    if latest.cause in _LEADS:
        return _LEADS[latest.cause]
    if kind == "probe-limited" and noisy:
        return (
            "The hidden cases do not say whether it was wrong or its gain was unclear. Aim for a "
            "larger gain, with a change that also holds for inputs that the examples leave out."
        )
    if kind == "probe-limited":
        return (
            "Passing the examples has not been enough. List the inputs that they leave out "
            "(empty, extreme, repeated, invalid) and make a change that holds for those too."
        )
    if kind == "noise":
        return "Small changes vanish in the measurement's noise. Try one with a large effect."
    if kind == "mis-gated":
        return f"One rule of the gate has stopped several proposals. Work within it: {detail}"
    if latest.outcome == "declined":
        return f"Start from the person's objection: {detail or 'they want a different approach'}"
    if latest.outcome == "no-gain":
        return "Rewording has gained nothing. Change the method, or remove a whole part."
    return f"Make a smaller change, and trace it by hand against this first: {detail}"

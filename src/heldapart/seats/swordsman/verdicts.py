"""How the `call` gate compares one answer with one case."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from heldapart.behaviour import nodes
from heldapart.behaviour.builtin import ATOMS, snapshot
from heldapart.behaviour.compare import Difference, difference
from heldapart.behaviour.face import face
from heldapart.behaviour.rules import Comparison, numbers
from heldapart.behaviour.state import RANDOM_STATES
from heldapart.core.cases import UNSTATED, Answer, Case
from heldapart.core.plain import New, Record
from heldapart.sandbox.inside.answers import AFTER
from heldapart.sandbox.observed import value_of
from heldapart.seats.swordsman.equality import same, shown

Observation = dict[str, Any]
STATED = "stated"
"""In the effects of a case whose answer is stated: the baseline's own value, or None if the
baseline gives another answer, so that its effects say nothing."""
BUILT = "built"
"""There too: the face of a stated answer that holds objects."""
_UNEVENTFUL: tuple[Observation, ...] = ({}, {"timed": True}, {"repeats": {"again": None}})


@dataclass(frozen=True)
class Judge:
    rules: Comparison
    check: Callable[[Case, Any], bool] | None = None
    """Takes the place of comparing the values."""

    def difference(self, case: Case, answer: Answer) -> Difference | None:
        """None if the answer is right."""
        expected, got = case.effects, {"timed": True} if answer.effects is None else answer.effects
        is_stated = expected is None or STATED in expected
        if got in _UNEVENTFUL and not self.check and _is_quietly_right(case, answer):
            return None
        if not (is_stated or self.check) and _is_identical(case, answer):
            return None
        if expected and expected.get(STATED) and not self.check:  # the baseline's own answer passes
            effects = {name: part for name, part in expected.items() if name != STATED}
            if _is_identical(Case(None, expected[STATED][0], case.raises, effects), answer):
                return None
        found = self._compare(case, answer, expected or {}, got, is_stated, self.rules)
        if found and (self.rules.tolerance or self.rules.absolute):
            rules = replace(self.rules, scale=_scale(case))
            found = self._compare(case, answer, expected or {}, got, is_stated, rules)
        return found

    def _compare(
        self,
        case: Case,
        answer: Answer,
        expected: Observation,
        got: Observation,
        is_stated: bool,
        rules: Comparison,
    ) -> Difference | None:
        is_timed = "timed" in got or "timed" in expected
        if is_stated or is_timed or self.check:
            if found := self._outcome(case, answer, expected, is_stated, rules):
                return found
            if AFTER in got and (found := _left_in_arguments(expected, got[AFTER], rules)):
                return found
            if is_timed or (is_stated and not expected.get(STATED)):
                return None
        value = expected[STATED][0] if is_stated else case.expected
        old, new = _whole(expected, value), _whole(got, answer.value)
        if self.check:
            return difference(old, new, replace(rules, results=False))
        found = difference(old, new, rules)
        if found and is_stated and found.aspect == "value":  # near the stated answer is enough
            return difference(old, new, replace(rules, results=False))
        return found

    def _outcome(
        self, case: Case, answer: Answer, expected: Observation, is_stated: bool, rules: Comparison
    ) -> Difference | None:
        """The value or the exception alone. An iterator that raises counts as its exception."""
        got = answer.effects or {}
        wanted = case.raises or (None if is_stated else _lazily_raised(expected))
        raised = answer.raised or _lazily_raised(got)
        if wanted or raised:
            return None if wanted == raised else _wrong(case, answer, raised)
        if self.check:
            return None if self.check(case, answer.value) else _rejected(answer)
        if BUILT in expected:
            return difference({"returned": expected[BUILT]}, _result(got, answer.value), rules)
        if not is_stated:
            return difference(_result(expected, case.expected), _result(got, answer.value), rules)
        if "timed" in got and holds_objects(case.expected):
            return None  # only the sandbox can build them, and it did for the witnesses
        close = rules.for_answer(face(answer.value)).close if rules.absolute else rules.close
        if same(case.expected, answer.value, rules.tolerance or rules.absolute, close):
            return None
        return _wrong(case, answer, None)


def _changed_arguments(effects: Observation | None) -> list[Any]:
    """The faces of the arguments that a call changed."""
    if not effects or "arguments" not in effects:
        return []
    unchanged = effects.get("unchanged", ())
    return [after for name, after in effects["arguments"].items() if name not in unchanged]


def draws_at_random(case: Case) -> bool:
    """Whether the baseline used a global random generator."""
    return any(name in RANDOM_STATES for name in (case.effects or {}).get("interpreter", ()))


def works_in_place(case: Case) -> bool:
    """Whether the baseline changed arguments of built-in types, and left built-in data in them."""
    changed = [value_of(after) for after in _changed_arguments(case.effects)]
    return bool(changed) and snapshot(changed, is_tree=True) is not None


def _left_in_arguments(expected: Observation, after: Any, rules: Comparison) -> Difference | None:
    """A timed call sends its arguments as it left them, without their names."""

    def faces(given: Any) -> list[Any]:
        return [face(part) for part in (given.values() if type(given) is dict else given)]

    if AFTER in expected and snapshot(expected[AFTER], is_tree=True) == snapshot(
        after, is_tree=True
    ):
        return None
    got = faces(after)
    for wanted in faces(expected[AFTER]) if AFTER in expected else _changed_arguments(expected):
        if all(difference({"returned": wanted}, {"returned": one}, rules) for one in got):
            sentence = f"leaves its arguments as {shown(after)} while timed; the baseline does not"
            return Difference("arguments", "arguments", "", shown(after), sentence)
    return None


def holds_objects(value: Any) -> bool:
    if type(value) in ATOMS:
        return False
    if isinstance(value, dict):
        return any(map(holds_objects, (*value, *value.values())))
    if isinstance(value, list | tuple | set | frozenset):
        return snapshot(value, is_tree=True) is None and any(map(holds_objects, value))
    return isinstance(value, New)


def _is_same_atom(case: Case, answer: Answer) -> bool:
    return (
        type(case.expected) is type(answer.value) in (int, str, bool)
        and case.expected == answer.value
        and not (case.raises or answer.raised)
    )


def _is_quietly_right(case: Case, answer: Answer) -> bool:
    """The commonest case of all: the very value, and neither side did anything else."""
    if not _is_same_atom(case, answer):
        return False
    old, new = case.effects, answer.effects
    if old is None or STATED not in old:
        return old is None or old == new
    if (own := old[STATED]) is None:
        return len(old) == 1
    return (
        type(own[0]) is type(answer.value)
        and own[0] == answer.value
        and old == {**(new or {}), STATED: own}
    )


def _is_identical(case: Case, answer: Answer) -> bool:
    """The common case, at C speed. Pickles tell 1 from True, and one order of keys from another."""
    old, new = case.effects, answer.effects
    if old != new or case.raises != answer.raised:
        return False
    if old in _UNEVENTFUL and _is_same_atom(case, answer):
        return True
    if case.raises or "returned" in old:
        return snapshot(old, is_tree=True) == snapshot(new, is_tree=True)
    taken = snapshot((case.expected, old), is_tree=True)
    return taken is not None and taken == snapshot((answer.value, new), is_tree=True)


def _whole(effects: Observation, value: Any) -> Observation:
    """The sandbox sends built-in data once, as the value."""
    if "returned" in effects or "raised" in effects:
        return effects
    return {**effects, "returned": face(value)}


def _result(effects: Observation, value: Any) -> Observation:
    """A timed call drains its iterator before anything is read, so there only the items count."""
    returned = _whole(effects, value)["returned"]
    if nodes.form_of(returned) == nodes.ITERATOR and isinstance(value, Record):
        returned = face(value["content"])
    return {"returned": returned}


def _lazily_raised(effects: Observation) -> str | None:
    if "raised" in effects:
        return str(effects["raised"]["type"])
    returned = effects.get("returned")
    if nodes.form_of(returned) != nodes.ITERATOR:
        return None
    end = nodes.attributes_of(returned).get("end")
    return str(end[2]) if nodes.form_of(end) == nodes.VALUE and end[1] == "raises" else None  # type: ignore[index]


def _scale(case: Case) -> float:
    """The largest finite float of the call, or else its largest integer."""
    call = face([case.input, None if case.expected is UNSTATED else case.expected], probe=True)
    floats = [abs(n) for n in numbers(call, float) if math.isfinite(n)]
    return max([*floats, *map(abs, numbers(face(case.input), int))], default=0)


def _wrong(case: Case, answer: Answer, raised: str | None) -> Difference:
    before = f"raising {case.raises}" if case.raises else shown(case.expected)
    after = (
        f"raises {raised}: {answer.detail[-400:]}".rstrip(": ")
        if raised
        else f"gives {shown(answer.value)}"
    )
    aspect = "exception" if raised or case.raises else "value"
    return Difference(aspect, "result", before, after, f"{after}; the right answer is {before}")


def _rejected(answer: Answer) -> Difference:
    after = shown(answer.value)
    return Difference("value", "result", "", after, f"gives {after}, which `check` rejects")

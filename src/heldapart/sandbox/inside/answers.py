"""Making a call in the child, and packing what came of it as plain data."""

from heldapart.behaviour import calls
from heldapart.behaviour.answering import Answerer
from heldapart.behaviour.iterators import is_iterator
from heldapart.core.plain import NotPlain, Record, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

AFTER = "after"
"""In a timed call's observation: its arguments as it left them, if that is part of its work."""
_MESSAGE = 1000  # characters of an exception's message


class Replies:
    """Answers that travel together."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.errors: dict[int, tuple[str | None, str, bool]] = {}
        self.observations: list[Any] = []

    def add_fault(self, why: str) -> None:
        self.errors[len(self.values)] = (None, why, False)
        self.values.append(None)

    def add_error(self, error: BaseException) -> None:
        if isinstance(error, MemoryError):
            return self.add_fault("ran out of memory")
        self.errors[len(self.values)] = (type(error).__name__, message_of(error), _is_outer(error))
        return self.values.append(None)

    def message(self) -> "list[Any]":
        if self.observations:
            return [self.values, self.errors, self.observations]
        return [self.values, self.errors]


class Calls:
    """Calls whose inputs and results are plain data, and of which nothing else is noted."""

    in_place = False

    def loaded(self, function: "Any") -> None:
        self.function = function

    def built(self, inputs: "list[Any]") -> "list[Any]":
        return inputs

    def settle(self, result: "Any") -> "tuple[Any, bool]":
        """The result with its work done, and whether it was an iterator."""
        return (list(result), True) if hasattr(type(result), "__next__") else (result, False)

    def answer(self, given: "Any", replies: Replies) -> None:
        try:
            result = self.function(**given) if type(given) is dict else self.function(*given)
        except BaseException as error:
            self.add_error(error, replies)
        else:
            self.add_result(result, replies)

    def add_error(self, error: BaseException, replies: Replies) -> None:
        replies.add_error(error)

    def add_result(self, result: "Any", replies: Replies) -> None:
        try:
            replies.values.append(encode(result))
        except NotPlain as error:
            replies.add_fault(f"returned {error}, which cannot cross as plain data")
        except BaseException as error:
            replies.add_error(error)


class ObservedCalls(Calls):
    """The `call` gate's calls: objects cross, and each answer comes with an observation."""

    def __init__(self, job: "dict[str, Any]", workspace: str) -> None:
        plan = job["observing"]
        self._is_timed, self._max_items = job["pin"] or not plan["effects"], plan["max_items"]
        self.in_place = plan["in_place"]
        self._answerer = Answerer(plan, workspace, self._is_timed)

    def loaded(self, function: "Any") -> None:
        self._answerer.loaded(calls.as_function(function))
        self.function = self._answerer.bare_function()

    def built(self, inputs: "list[Any]") -> "list[Any]":
        return [self._built(given) for given in inputs]

    def _built(self, given: "Any") -> "Any":
        try:
            return calls.build(given)
        except calls.CannotBuild as error:
            return _raising(error.args[0])

    def settle(self, result: "Any") -> "tuple[Any, bool]":
        return calls.settle(result, self._max_items)

    def answer(self, given: "Any", replies: Replies) -> None:
        try:
            if self._is_timed:
                args, kwargs = self._answerer.caller.arguments(given)
                result, was_iterator = self.settle(self.function(*args, **kwargs))
                self.add_result(iter(result) if was_iterator else result, replies)
            else:
                self._observe(given, replies)
        except calls.CannotBuild as error:
            self.add_error(error.args[0], replies)
        except BaseException as error:
            self.add_error(error, replies)

    def add_error(self, error: BaseException, replies: Replies) -> None:
        replies.add_error(error)
        replies.observations.append({"timed": True})

    def add_result(self, result: "Any", replies: Replies) -> None:
        items = list(result) if is_iterator(result) else None
        seen = self._answerer.describe(result if items is None else iter(items))
        value, seen["opaque"] = _plain(result, items)
        replies.values.append(value)
        replies.observations.append(seen)

    def _observe(self, given: "Any", replies: Replies) -> None:
        seen, (error, value, is_opaque) = self._answerer.observe(given, _packed)
        if is_opaque and (name := self._answerer.blank_type(seen.get("returned"))):
            replies.add_fault(f"returned a value of type {name}, which shows nothing to compare")
        elif error is None:
            replies.values.append(value)
        else:
            replies.add_error(error)
        replies.observations.append({**seen, "opaque": True} if is_opaque else seen)


def _raising(error: BaseException) -> "Any":
    """Arguments whose unpacking raises what building them did."""
    raise error
    yield


def _packed(
    result: "Any", error: BaseException | None, drained: "Mapping[int, list[Any]]"
) -> "tuple[BaseException | None, Any, bool]":
    items = drained.get(id(result)) if drained else None
    if len(drained) > (items is not None):  # other iterators, which have been used up
        return error, None, True
    value, is_opaque = _plain(result, items)
    return error, value, is_opaque


def _plain(result: "Any", items: "list[Any] | None") -> "tuple[Any, bool]":
    """The result as plain data, and whether it has to be made from its face instead."""
    try:
        return encode(result if items is None else Record(kind="iterator", content=items)), False
    except (NotPlain, AttributeError):
        return None, True


def _is_outer(error: BaseException) -> bool:
    causes = (error, error.__context__, getattr(error, "reason", None))
    return isinstance(error, ImportError) or any(isinstance(e, OSError) and e.errno for e in causes)


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:_MESSAGE]
    except Exception:
        return ""

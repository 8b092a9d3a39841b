"""Recipes for a running program's objects: how each was constructed, and what was done to it since.

A copy of an object's fields would not do. A candidate may store other fields, and only its own
constructor and methods can fill those.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
import itertools
import types

from .calls import ITERATOR
from .face import face
from .iterators import is_iterator
from .recipes import NoRecipe, Recipes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MAX_OBJECTS = 200_000
_MAX_STEPS = 5000
_MAX_ITEMS = 10_000
_STATE_LIMIT = 500
_MUTATORS = ("__setitem__", "__delitem__", "__iadd__", "__isub__", "__ior__", "__call__")


class _History:
    def __init__(self, instance: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
        self.instance = instance  # keeps its id from being reused
        self.args, self.kwargs = args, kwargs
        self.steps: list[list[Any]] = []
        self.state: dict[str, Any] = {}
        self.read: list[Any] | None = None
        """The last call that changed nothing. In a candidate, it may fill a cache."""

    def add(self, step: list[Any]) -> None:
        if self.read:
            self.steps.append(self.read)
        elif step[0] == "__setattr__" and self.steps and self.steps[-1][:2] == step[:2]:
            self.steps.pop()
        self.steps.append(step)
        self.read = None


class Histories(Recipes):
    """Follows the instances of the classes that it is given."""

    def __init__(self, new: Callable[..., Any]) -> None:
        super().__init__(new)
        self._known: dict[int, _History] = {}
        self._busy: set[int] = set()

    def follow(self, kind: type) -> None:
        """Wrap a class's constructor and public methods."""
        fields = getattr(kind, "__dataclass_fields__", None)
        if issubclass(kind, enum.Enum | BaseException) or (
            fields and all(field.init for field in fields.values())
        ):
            return
        for name, member in list(vars(kind).items()):
            is_public = not name.startswith("_") or name in _MUTATORS
            if type(member) is types.FunctionType and (is_public or name == "__init__"):
                is_lazy = member.__code__.co_flags & (
                    inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
                )
                if not is_lazy:
                    setattr(kind, name, self._wrapped(name, member))

    def of_iterator(self, value: Any) -> Any:
        raise NoRecipe("an iterator inside another value")

    def of_argument(self, value: Any) -> tuple[Any, Any]:
        """A recipe, and what to pass on in the place of an iterator that making it has read."""
        if not is_iterator(value) or not hasattr(value, "__next__"):
            return self.of(value), value
        items = list(itertools.islice(value, _MAX_ITEMS))
        rest = itertools.chain(items, value)
        with contextlib.suppress(NoRecipe):
            return self.new(ITERATOR, [self.of(items)]), rest
        return NoRecipe("an iterator of values that cannot be made again"), rest

    def of_object(self, value: Any) -> Any:
        if (history := self._known.get(id(value))) is None:
            return super().of_object(value)
        self._catch_up(history)
        made = f"{type(value).__module__}:{type(value).__qualname__}"
        if "<" in made or made.startswith("__main__:"):
            raise NoRecipe(f"`{type(value).__qualname__}`, which cannot be imported")
        return self.new(made, history.args, history.kwargs, history.steps)

    def _state(self, instance: Any) -> dict[str, Any]:
        fields = self.layouts.of(instance).fields(instance)
        return {name: face(value, limit=_STATE_LIMIT) for name, value in fields.items()}

    def _catch_up(self, history: _History) -> None:
        """Note what was assigned or changed from outside the object's methods."""
        state = self._state(history.instance)
        fields = self.layouts.of(history.instance).fields(history.instance)
        for name in [name for name in state if state[name] != history.state.get(name, ...)]:
            history.add(["__setattr__", name, self.of(fields[name])])
        history.state = state

    def _wrapped(self, name: str, method: Any) -> Any:
        @functools.wraps(method)
        def followed(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
            if id(instance) in self._busy:  # what its own methods call is no step of its history
                return method(instance, *args, **kwargs)
            self._busy.add(id(instance))
            try:
                given = self._before(name, method, instance, args, kwargs)
                result = method(instance, *args, **kwargs)
                if given is not None:
                    self._after(name, instance, given, result)
                return result
            finally:
                self._busy.discard(id(instance))

        return followed

    def _before(
        self, name: str, method: Any, instance: Any, args: Any, kwargs: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]] | None:
        """The call's arguments as recipes. None if it cannot be a step."""
        try:
            if name == "__init__":
                return self.of(list(args)), self.of(kwargs)
            if (history := self._known.get(id(instance))) is None:
                return None
            self._catch_up(history)
            if kwargs:
                bound = inspect.signature(method).bind(instance, *args, **kwargs)
                if bound.kwargs:
                    return None
                args = bound.args[1:]
            return self.of(list(args)), {}
        except (NoRecipe, TypeError, RecursionError):
            return None

    def _after(
        self, name: str, instance: Any, given: tuple[list[Any], dict[str, Any]], result: Any
    ) -> None:
        state = self._state(instance)
        if name == "__init__":
            if len(self._known) < _MAX_OBJECTS:
                self._known[id(instance)] = _History(instance, *given)
                self._known[id(instance)].state = state
            return
        history = self._known[id(instance)]
        if len(history.steps) >= _MAX_STEPS:
            del self._known[id(instance)]
        elif state != history.state or result is None:  # a change may lie too deep to be seen
            history.add([name, *given[0]])
            history.state = state
        else:
            history.read = [name, *given[0]]

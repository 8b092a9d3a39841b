"""Calling a function on a case: building its arguments, and running what it returns."""

from __future__ import annotations

import importlib
import itertools
import types

from .face import MAX_ITEMS
from .iterators import Counted, finish, is_iterator, synchronous

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ITERATOR = "builtins:iter"
_COLLECTIONS = (list, tuple, set, frozenset)


class CannotBuild(Exception):
    """A recipe's maker raised the exception that is this one's cause."""


class Caller:
    """Calls one function. Inputs are plain data, in which a `New` stands for an object."""

    def __init__(self, function: Any, max_items: int = MAX_ITEMS) -> None:
        self.function, self._max_items = function, max_items

    def arguments(self, given: Any) -> tuple[list[Any], dict[str, Any]]:
        """(args, kwargs) for a list of arguments or a dict of keyword arguments."""
        built = build(given)
        return ([], built) if type(built) is dict else (built, {})

    def invoke(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        """The result with its work done: a coroutine has run, and an iterator's items exist."""
        result = finish(self.function(*args, **kwargs))
        if not is_iterator(result):
            return result
        items: list[Any] = []
        try:
            items.extend(itertools.islice(synchronous(result), self._max_items))
        except Exception as error:
            return _replay(items, error)
        return _replay(items, None)


def settle(result: Any, max_items: int) -> tuple[Any, bool]:
    """The result with its work done, and whether it was an iterator, whose items it then is."""
    result = finish(result)
    if not is_iterator(result):
        return result, False
    return list(itertools.islice(synchronous(result), max_items)), True


def _replay(items: list[Any], error: Exception | None) -> Any:
    yield from items
    if error:
        raise error


def build(value: Any) -> Any:
    """A copy of plain data with an object in the place of each recipe."""
    kind = type(value)
    if kind in _COLLECTIONS:
        return kind([build(item) for item in value])
    if kind is dict:
        return {build(key): build(item) for key, item in value.items()}
    if kind is bytearray or kind.__name__ == "ndarray":
        return value.copy()
    if kind.__name__ != "New":  # core.plain's, which this package cannot import
        return value
    args, kwargs = build(value.args), build(value.kwargs)
    try:
        maker = Counted if value.maker == ITERATOR else resolve(value.maker)
        made = maker if args is None else finish(maker(*args, **kwargs))
    except Exception as error:
        raise CannotBuild(error) from error
    for name, *args in build(value.then):
        try:
            if name == "__setattr__":
                _assign(made, *args)
            elif callable(step := getattr(made, name)):
                finish(step(*args))
        except Exception:  # a step that the object refuses is part of its history too
            continue
    return made


def _assign(made: Any, name: str, value: Any) -> None:
    """A class's own `__setattr__` sees a public name, as it may clear a cache."""
    if not name.startswith("_"):
        try:
            return setattr(made, name, value)
        except Exception:  # it is frozen
            pass
    return object.__setattr__(made, name, value)


def resolve(reference: str) -> Any:
    """What `module:name.name` refers to."""
    module, _, path = reference.partition(":")
    found: Any = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    return found


def as_function(member: Any) -> Any:
    """A property is called as a method with no arguments."""
    if callable(member) or not hasattr(type(member), "__get__"):
        return member

    def read(self: Any) -> Any:
        return getattr(self, getattr(getter, "__name__", ""))

    getter = getattr(member, "fget", None) or getattr(member, "func", None)
    if isinstance(getter, types.FunctionType):
        read.__wrapped__ = getter  # type: ignore[attr-defined]
    return read

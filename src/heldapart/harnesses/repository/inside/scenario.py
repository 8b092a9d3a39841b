"""A call, or the few calls that lead up to it, as something that can be edited and run again."""

import copy
import enum
import inspect
import operator
import pickle
import random
import re
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from ....behaviour.state import seed_generators
from ....behaviour.variants import Indexed, Once, is_array, outline, parts, realise, rebuilt
from .entries import CONSTRUCTORS, Entry
from .process import SCRATCH

LIMIT = 500
"""How many parts of one value are observed."""

_COMPARISONS = {f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_SCALARS = (str, bytes, int, float, bool, complex, range, type(None))
_CONSTANT = (*_SCALARS, type, ModuleType, enum.Enum, re.Pattern, slice, bytearray)
_CONTAINERS = (list, tuple, dict, set, frozenset, Once, Indexed)
_LONGEST_ITERATOR = 300


@dataclass(frozen=True)
class Earlier:
    """Stands for the result of an earlier step."""

    step: int


@dataclass(frozen=True)
class Step:
    entry: Entry
    function: Callable[..., Any]
    args: list[Any]
    kwargs: dict[str, Any]
    constructs: bool = False

    @classmethod
    def of(cls, entry: Entry, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Step | None":
        """The call as its caller wrote it. None for the middle of a subclass's constructor."""
        name = entry.name
        if name in CONSTRUCTORS and entry.owner and args:
            kind = type(args[0]) if name == "__init__" else args[0]
            if getattr(kind, name, None) is not entry.function:
                return None
            return cls(entry, kind, list(args[1:]), kwargs, constructs=True)
        function = entry.function
        if name in _COMPARISONS:
            function = getattr(operator, name)
        elif name == "__hash__":
            function = hashes_like_its_copy
        elif name == "__deepcopy__":
            function, args = copy.deepcopy, args[:1]
        elif entry.kind == "property":
            function = operator.attrgetter(name)
        elif entry.kind == "method" and args and hasattr(type(args[0]), name):
            function = _by_name(name)
        return cls(entry, function, list(args), kwargs)

    @property
    def parameters(self) -> list[inspect.Parameter]:
        signature = self.entry.signature
        if self.entry.name == "__call__" and self.args and hasattr(self.args[0], "__wrapped__"):
            inner = inspect.signature(self.args[0].__wrapped__).parameters.values()
            return [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY), *inner]
        found = list(signature.parameters.values()) if signature else []
        return found[1:] if self.constructs else found

    @property
    def observed(self) -> Callable[..., Any]:
        """The function for the observer, whose names for the arguments must not vary by version."""
        function = self.function

        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs)

        names = getattr(inspect.unwrap(self.entry.plain), "__globals__", {})
        shape = (lambda self: None) if self.has_receiver else (lambda: None)
        call.__wrapped__ = FunctionType(shape.__code__, names)  # type: ignore[attr-defined]
        return call

    @property
    def has_receiver(self) -> bool:
        is_bound = self.entry.kind in ("method", "classmethod", "property")
        return is_bound and not self.constructs


def _by_name(name: str) -> Callable[..., Any]:
    """An edited history may build an object of another class."""

    def method(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(receiver, name)(*args, **kwargs)

    return method


def hashes_like_its_copy(value: Any) -> bool | None:
    """A hash may change. That equal objects share it may not."""
    number, twin = hash(value), copy.deepcopy(value)
    return number == hash(twin) if value == twin else None


def agreement(result: Any, others: Sequence[Any]) -> list[Any]:
    """Whether each equals the result and, if so, hashes as it does."""
    is_hashable = type(result).__hash__ is not None
    equal = [result == other for other in others if type(other) is type(result)]
    twins = [other for other in others if type(other) is type(result) and result == other]
    return [equal, [hash(result) == hash(twin) for twin in twins if is_hashable]]


USES: dict[str, Callable[[Any], Any]] = {
    "pickle.loads(pickle.dumps({}))": lambda value: pickle.loads(pickle.dumps(value)),
    "pickle.loads(pickle.dumps({}, 0))": lambda value: pickle.loads(pickle.dumps(value, 0)),
    "copy.copy({})": copy.copy,
    "copy.deepcopy({})": copy.deepcopy,
    "weakref.ref({})() is not None": lambda value: weakref.ref(value)() is not None,
}
"""What any caller may do with an object, by how it is written."""


def with_iterators_read(value: Any) -> Any:
    """Arguments with a stand-in for each short iterator. This uses it up: call it in a fork."""
    if type(value) in (list, tuple, dict) and len(value) < 20:
        return rebuilt(value, [with_iterators_read(part) for part in parts(value)])
    if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
        items = list(islice(value, _LONGEST_ITERATOR))
        return Once(items) if len(items) < _LONGEST_ITERATOR else chain(items, value)
    return value


def holds_state(value: Any, depth: int = 0) -> bool:
    """Whether a call could change it in a way that a copy of the containers would not undo."""
    kind = type(value)
    if kind in _CONTAINERS:
        return depth > 8 or any(holds_state(part, depth + 1) for part in parts(value))
    if kind is FunctionType:
        return bool(value.__closure__)
    if kind is BuiltinFunctionType:
        return not isinstance(value.__self__, ModuleType | type | None)
    return not (issubclass(kind, _CONSTANT) or kind is Earlier or is_array(value))


def resolved(value: Any, results: Sequence[Any], as_lists: bool = False) -> Any:
    """A step's arguments, ready for the call."""

    def linked(part: Any, depth: int) -> Any:
        if type(part) is Earlier:
            return results[part.step]
        old = parts(part) if depth < 14 else ()
        new = [linked(inner, depth + 1) for inner in old]
        return part if all(map(operator.is_, new, old)) else rebuilt(part, new)

    return realise(linked(value, 0) if results else value, as_lists)


def fingerprint(value: Any, depth: int = 0) -> str:
    """A quick `outline` of the first few parts, which leaves out the sandbox's paths."""
    kind = type(value)
    if kind is str:
        return "a path" if SCRATCH in value else value[:200]
    if kind in (list, tuple, dict) and depth < 4:
        first = islice(chain.from_iterable(value.items()) if kind is dict else value, 12)
        return f"{len(value)}({','.join(fingerprint(part, depth + 1) for part in first)})"
    return outline(value)[:200] if kind in _SCALARS else ""


def names_a_path(value: Any) -> bool:
    return type(value) is str and SCRATCH in value


def masks(root: str) -> dict[str, str]:
    return {root: "<project>", SCRATCH: "<tmp>"}


def seed_for_a_call() -> Callable[[], None]:
    """Seed the global generators, and return what puts them back as the test had them."""
    state, numpy_random = random.getstate(), sys.modules.get("numpy.random")
    numpy_state = numpy_random.get_state() if hasattr(numpy_random, "get_state") else None  # type: ignore[union-attr]
    seed_generators()

    def put_back() -> None:
        random.setstate(state)
        if numpy_random and numpy_state:
            numpy_random.set_state(numpy_state)

    return put_back


def random_state() -> int:
    """A digest of the global generators. A call that moves them is not compared draw for draw."""
    numpy_random = sys.modules.get("numpy.random")
    state = numpy_random.get_state() if hasattr(numpy_random, "get_state") else ()  # type: ignore[union-attr]
    keys = (state[2], int(state[1][0])) if type(state) is tuple and state else ()
    return hash((random.getstate()[1], keys))

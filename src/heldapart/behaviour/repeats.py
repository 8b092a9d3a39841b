"""Making a call again, to find what the first one left behind.

`repeats` in an observation has these keys. None stands for "just as the first call".

    again      a second call with equal arguments; a method's instance is the same one
    altered    another, made while the earlier results were changed in place
    refilled   a call with argument objects that were used before and now hold another input;
               `expected` and `got` if it ends otherwise than that input's own call did
    methods    what the methods that take no argument return afterwards, by `self.name()`
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import operator

from .builtin import restore, snapshot
from .classes import is_instance, package_of
from .iterators import is_iterator
from .sharing import RESULT, Walker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .watch import Arguments, Observation, Watch, Watcher

_MAX_ALTERED = 30
_MARK = "<altered>"


class Ending:
    """A watched call as it ended. A result of built-in data is kept as a snapshot, which is many
    times quicker to take and to compare than its face."""

    def __init__(self, observer: Watcher, watch: Watch) -> None:
        self._face, self._seen = observer.reader(probe=False).face, watch.observation
        self._taken = None
        if not ("raised" in self._seen or "returned" in self._seen):
            self._taken = snapshot(watch.result, is_tree=True)
            if self._taken is None:
                self._seen = {**self._seen, "returned": self._face(watch.result)}

    def whole(self) -> Observation:
        if self._taken is None:
            return self._seen
        return {**self._seen, "returned": self._face(restore(self._taken))}

    def outcome(self) -> Observation:
        return {key: part for key, part in self.whole().items() if key in ("returned", "raised")}

    def is_like(self, other: Ending) -> bool:
        is_same = self._taken == other._taken and self._seen == other._seen
        return is_same or self.whole() == other.whole()

    def has_outcome_of(self, other: Ending) -> bool:
        is_same = self._taken is not None and self._taken == other._taken
        return is_same or self.outcome() == other.outcome()


def repeat(observer: Watcher, first: Watch, make_arguments: Callable[[], Arguments]) -> Observation:
    """Repeat the call that `first` watched."""
    layouts = observer.reader(probe=False).layouts
    expected = Ending(observer, first)

    def again(earlier: Watch | None) -> tuple[Watch, Observation | None]:
        args, kwargs = make_arguments()
        if first.args and _is_instance(first.args[0]):
            args = [first.args[0], *args[1:]]
        elif "self" in first.kwargs:
            kwargs = {**kwargs, "self": first.kwargs["self"]}
        watch = observer.watch(first.function, args, kwargs)
        watch.earlier, watch.thorough = earlier, first.thorough
        watch.reads_result = first.reads_result
        ending = Ending(observer, watch.run())
        return watch, None if ending.is_like(expected) else ending.whole()

    second, seen = again(first)
    found: Observation = {"again": seen}
    walker = Walker(layouts, {**first.drained, **second.drained})
    results, parts = (first.result, second.result), []
    if any(True for _ in walker.parts(results)):
        inputs = {id(part) for part in walker.parts((*first.args, *second.args))}
        own = (part for part in walker.parts(results) if id(part) not in inputs)
        parts = list(itertools.islice(own, _MAX_ALTERED))
    if parts:
        with contextlib.ExitStack() as undo:
            for part in parts:
                with contextlib.suppress(Exception):
                    _alter(part, layouts.of(part), undo)
            found["altered"] = again(None)[1]
    return found


def refill(used: Any, content: Any) -> bool:
    """Put another input into the lists, dicts, sets and arrays of `used`, if it has any."""
    if type(used) is not type(content) or len(used) != len(content):
        return False
    if type(used) is dict and used.keys() != content.keys():
        return False
    is_reused = False
    for key in used if type(used) is dict else range(len(used)):
        old, new = used[key], content[key]
        if type(old) is not type(new):
            used[key] = new
        elif type(old) in (list, bytearray):
            old[:], is_reused = new, True
        elif type(old) in (dict, set):
            old.clear()
            old.update(new)
            is_reused = True
        elif is_instance(old, "numpy", "ndarray") and (old.shape, old.dtype) == (
            new.shape,
            new.dtype,
        ):
            old[...], is_reused = new, True
        else:
            used[key] = new
    return is_reused


def read_methods(
    observer: Watcher, watch: Watch, readers: Sequence[tuple[str, Sequence[str]]]
) -> dict[str, Observation]:
    """Call the named methods of the result and of the arguments, which uses them up."""
    found = {}
    for label, value in {**watch.named, RESULT: watch.result}.items():
        classes = {kind.__name__ for kind in type(value).__mro__}
        for name in (name for owner, names in readers if owner in classes for name in names):
            call = observer.watch(operator.methodcaller(name), [value]).run()
            found[f"{label}.{name}()"] = Ending(observer, call).outcome()
    return found


def _is_instance(value: Any) -> bool:
    """Whether it is an object of the program's own, which may hold a cache."""
    package = package_of(type(value))
    return package not in ("builtins", "collections", "numpy", "pandas") and not is_iterator(value)


def _alter(part: Any, layout: Any, undo: contextlib.ExitStack) -> None:
    """Change a value as a caller might. It is undone, since it may be a constant of the module."""
    if isinstance(part, list | collections.deque | bytearray):
        part.append(part[0] if part else 0)
        undo.callback(part.pop)
    elif isinstance(part, dict):
        part[_MARK] = next(iter(part.values()), 0)
        undo.callback(part.pop, _MARK, None)
    elif isinstance(part, set):
        part.add(_MARK)
        undo.callback(part.discard, _MARK)
    elif is_instance(part, "numpy", "ndarray"):
        undo.callback(part.__setitem__, ..., part.copy())
        part[...] = part == 0
    elif is_instance(part, "pandas", "DataFrame"):
        part[_MARK] = 0
        undo.callback(part.pop, _MARK)
    elif is_instance(part, "pandas", "Series"):
        undo.callback(setattr, part, "name", part.name)
        part.name = _MARK
    else:
        for name, value in layout.public(layout.fields(part)).items():
            if type(value) in (int, float, str):
                setattr(part, name, value + (_MARK if type(value) is str else 1))
                undo.callback(setattr, part, name, value)

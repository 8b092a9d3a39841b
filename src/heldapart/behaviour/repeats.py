"""Making a call again, to find what the first one left behind.

`repeats` in an observation has these keys. None stands for "just as the first call".

    again      a second call with equal arguments; a method's instance is the same one
    altered    another, made while the earlier results were changed in place
"""

from __future__ import annotations

import collections
import contextlib

from .classes import is_instance, package_of
from .iterators import is_iterator
from .sharing import Walker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .observe import Arguments, Observation, Observer, Watch

_MAX_ALTERED = 30
_MARK = "<altered>"


def repeat(
    observer: Observer, first: Watch, make_arguments: Callable[[], Arguments]
) -> Observation:
    """Repeat the call that `first` watched."""
    layouts = observer.reader(probe=False).layouts
    expected = _comparable(observer, first)

    def again(earlier: Watch | None) -> tuple[Watch, Observation | None]:
        args, kwargs = make_arguments()
        if first.args and _is_instance(first.args[0]):
            args = [first.args[0], *args[1:]]
        watch = observer.watch(first.function, args, kwargs)
        watch.earlier, watch.thorough = earlier, first.thorough
        seen = watch.run().observation
        return watch, None if seen == expected else seen

    second, seen = again(first)
    found: Observation = {"again": seen}
    walker = Walker(layouts, {**first.drained, **second.drained})
    inputs = {id(part) for part in walker.parts((*first.args, *second.args))}
    parts = [part for part in walker.parts((first.result, second.result)) if id(part) not in inputs]
    if parts:
        with contextlib.ExitStack() as undo:
            for part in parts[:_MAX_ALTERED]:
                with contextlib.suppress(Exception):
                    _alter(part, layouts.of(part), undo)
            found["altered"] = again(None)[1]
    return found


def _comparable(observer: Observer, first: Watch) -> Observation:
    if "raised" in first.observation or "returned" in first.observation:
        return first.observation
    return {**first.observation, "returned": observer.reader(probe=False).face(first.result)}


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

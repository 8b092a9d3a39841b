"""How each object was built: the call that returned it, and the calls that then altered it.

Many faults need an object of a particular shape. Building it again from edited arguments gives
such objects through the public API alone, so each is one that a caller could have.
"""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ....behaviour.variants import copied, is_array, parts, rebuilt
from .scenario import Earlier, Step

_MOST_STEPS = 60
_MOST_PARTS = 3000
_MOST_OBJECTS = 5000
_PLAIN = (str, bytes, int, float, bool, complex, type(None), list, tuple, dict, set, frozenset)


class _Unrepeatable(Exception):
    """A call is too large to keep, or took an iterator that it has used up."""


@dataclass(eq=False)
class _Made:
    get: Callable[[], Any]
    steps: list[tuple[int, Step]] = field(default_factory=list)
    """In order, with their positions in time. The first returned the object."""


class History:
    def __init__(self) -> None:
        self._objects: dict[int, _Made] = {}
        self._count = 0

    def freeze(self, step: Step) -> Step | None:
        """A call with its arguments as they are now, and known objects as their histories."""
        try:
            args, kwargs = self._frozen([step.args, step.kwargs], [_MOST_PARTS], 0)
        except _Unrepeatable:
            if step.args:
                self._objects.pop(id(step.args[0]), None)
            return None
        return replace(step, args=args, kwargs=kwargs)

    def note(self, step: Step, args: tuple[Any, ...], result: Any) -> None:
        self._count += 1
        subject = self._known(args[0]) if args and not step.constructs else None
        if subject and (result is None or result is args[0]):  # so, by convention, it altered it
            subject.steps.append((self._count, step))
            if len(subject.steps) > _MOST_STEPS:
                del self._objects[id(args[0])]
        elif type(result) not in _PLAIN and not is_array(result) and not self._known(result):
            try:
                get: Callable[[], Any] = weakref.ref(result)
            except TypeError:
                get = lambda: result  # noqa: E731
            if len(self._objects) >= _MOST_OBJECTS:
                del self._objects[next(iter(self._objects))]
            self._objects[id(result)] = _Made(get, [(self._count, step)])

    def steps_to(self, last: Step) -> list[Step] | None:
        """The calls that build the objects which `last` takes, and then `last`. None if none do."""
        if not (frozen := self.freeze(last)):
            return None
        needed: dict[int, Step] = {}
        pending = [(self._count + 1, frozen)]
        for time, step in pending:
            for made in _objects_in([step.args, step.kwargs]):
                earlier = [(t, s) for t, s in made.steps if t < time and t not in needed]
                needed.update(earlier)
                pending += earlier
            if len(needed) > _MOST_STEPS:
                return None
        positions = {time: position for position, time in enumerate(sorted(needed))}

        def linked(value: Any) -> Any:
            if type(value) is _Made:
                return Earlier(positions[value.steps[0][0]])
            return (
                rebuilt(value, [linked(part) for part in parts(value)]) if parts(value) else value
            )

        steps = [*(needed[time] for time in sorted(needed)), frozen]
        return [replace(s, args=linked(s.args), kwargs=linked(s.kwargs)) for s in steps if needed]

    def _known(self, value: Any) -> _Made | None:
        made = self._objects.get(id(value))
        return made if made and made.get() is value else None

    def _frozen(self, value: Any, room: list[int], depth: int) -> Any:
        if type(value) in (list, tuple, dict):
            room[0] -= len(value)
            if room[0] < 0 or depth > 12:
                raise _Unrepeatable
            return rebuilt(value, [self._frozen(part, room, depth + 1) for part in parts(value)])
        if made := self._known(value):
            return made
        if issubclass(type(value), Iterator) or (is_array(value) and value.size > 100_000):
            raise _Unrepeatable
        return copied(value)


def _objects_in(value: Any) -> Iterator[_Made]:
    if type(value) is _Made:
        yield value
    for part in parts(value):
        yield from _objects_in(part)

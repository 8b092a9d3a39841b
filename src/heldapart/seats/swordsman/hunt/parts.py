"""The parts of a call's arguments. Unlike `behaviour.variants`, this looks into recipes too."""

from collections.abc import Iterator, Sequence
from typing import Any

from heldapart.behaviour import variants
from heldapart.core.plain import New
from heldapart.seats.swordsman.functions import as_arguments

Place = tuple[int | str, ...]
"""An argument's position or name, then a label a level. All items of a list share one place."""

_SCALARS = frozenset((int, float, str, bytes, bool, type(None)))
_SHORT_TUPLE = 4  # whose items may each mean something else


def arguments(given: Any) -> dict[int | str, Any]:
    (called,) = as_arguments([given])
    return dict(called) if type(called) is dict else dict(enumerate(called))


def with_argument(given: Any, key: int | str, new: Any) -> Any:
    changed = {**arguments(given), key: new}
    return changed if type(given) is dict else list(changed.values())


def walk(given: Any) -> Iterator[tuple[Place, Any]]:
    pending: list[tuple[Place, Any]] = [((key,), v) for key, v in arguments(given).items()]
    while pending:
        yield (found := pending.pop())
        place, value = found
        if type(value) not in _SCALARS:
            labels = zip(_labels(value), children(value), strict=False)
            pending += [((*place, label), child) for label, child in labels]


def children(value: Any) -> Sequence[Any]:
    """Of a recipe, what its maker and its methods get. Fields that are set directly are left."""
    if type(value) is not New:
        return variants.parts(value)
    steps = (given for step in value.then if step[0] != "__setattr__" for given in step[1:])
    return [*(value.args or ()), *value.kwargs.values(), *steps]


def at(value: Any, path: variants.Path) -> Any:
    for position in path:
        value = children(value)[position]
    return value


def replaced(value: Any, path: variants.Path, new: Any) -> Any:
    """Raises `TypeError` if the new part cannot be a key."""
    if not path:
        return new
    items = list(children(value))
    items[path[0]] = replaced(items[path[0]], path[1:], new)
    if type(value) is not New:
        return variants.rebuilt(value, items)
    rest = iter(items)
    return New(
        value.maker,
        [next(rest) for _ in value.args or ()],
        {name: next(rest) for name in value.kwargs},
        [s if s[0] == "__setattr__" else [s[0], *(next(rest) for _ in s[1:])] for s in value.then],
    )


def _labels(value: Any) -> Iterator[int | str]:
    if type(value) is New:
        yield from range(len(value.args or ()))
        yield from value.kwargs
        yield from (f"{step[0]}:{i}" for step in value.then for i in range(1, len(step)))
    elif type(value) is tuple and len(value) <= _SHORT_TUPLE:
        yield from range(len(value))
    while True:
        yield from ("key", "value") if type(value) is dict else ("item",)

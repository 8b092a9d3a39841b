"""Which mutable parts of a result are also somewhere else: in an argument, or in itself."""

from __future__ import annotations

import collections
import gc
import itertools
import sys
import types

from .builtin import ATOMS, is_flat
from .classes import FUNCTIONS, is_instance, package_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

    from .classes import Layouts

    Place = tuple[Any, Any]
    """(the place of the parent or None, a step from it)"""

RESULT = "result"
EARLIER = "earlier"
PRIVATE = ".<private>"
UNKNOWN = "?"
"""In the place of what an object keeps, where it was too large to search."""
MAX_PAIRS = 200
_MAX_PARTS = 20_000
_MAX_ITEMS = 500_000
_MUTABLE = frozenset((list, dict, set, bytearray))
_BUILT_IN = _MUTABLE | {tuple, frozenset}
_LIBRARIES = ("builtins", "collections", "numpy", "pandas", "unittest", "_pytest", "logging")


class Walker:
    """Finds the mutable parts of values, shallowest first. It runs none of the program's code."""

    def __init__(self, layouts: Layouts, drained: Mapping[int, list[Any]]) -> None:
        self._layouts, self._drained = layouts, drained

    def shared(self, others: Mapping[str, Any], result: Any, among_others: bool) -> list[list[str]]:
        """Pairs of paths that lead to one object: where it was met again, and where first.

        `others` are the arguments by name. Their private fields count as one place, `PRIVATE`.
        """
        if not (among_others or any(True for _ in self.parts(result))):
            return []
        if _are_apart([result, *others.values()]):
            return []
        seen: dict[int, tuple[Place, Any]] = {}
        pairs: list[list[str]] = []
        for name, value in others.items():
            found = self._walk(name, value, seen)
            pairs += found if among_others else []
        for name, value in others.items():
            if name != EARLIER and type(value) not in ATOMS:
                self._note_private(name, value, seen)
        return (self._walk(RESULT, result, seen) + pairs)[: MAX_PAIRS + 1]

    def parts(self, value: Any) -> Iterator[Any]:
        """Each mutable part of a value, once."""
        queue, met = collections.deque([value]), set[int]()
        while queue and len(met) < _MAX_PARTS:
            part = queue.popleft()
            if type(part) not in ATOMS and id(part) not in met:
                met.add(id(part))
                if self._is_mutable(part):
                    yield part
                queue.extend(child for _, child in self._children(part))

    def _walk(self, name: str, value: Any, seen: dict[int, tuple[Place, Any]]) -> list[list[str]]:
        pairs: list[list[str]] = []
        queue: collections.deque[tuple[Place, Any]] = collections.deque([((None, name), value)])
        visits: dict[int, int] = {}
        for _ in range(_MAX_PARTS):
            if not queue or len(pairs) > MAX_PAIRS:
                break
            place, part = queue.popleft()
            if type(part) in ATOMS:
                continue
            if self._is_mutable(part):
                first, other = seen.setdefault(_identity(part), (place, part))
                if first is not place and _overlap(part, other):
                    pairs.append([_path(place), _path(first)])
                    continue
            elif type(part) is not tuple:
                # Objects that count as constants may form a cycle. Twice shows what they share.
                visits[id(part)] = visits.get(id(part), 0) + 1
                if visits[id(part)] > 2:
                    continue
            queue.extend(((place, step), child) for step, child in self._children(part))
        return pairs

    def _note_private(self, name: str, value: Any, seen: dict[int, tuple[Place, Any]]) -> None:
        layout = self._layouts.of(value)
        if not layout.is_machinery and package_of(layout.kind) not in ("numpy", "pandas"):
            place = ((None, name), PRIVATE)
            for part in self.parts(tuple(layout.fields(value).values())):
                seen.setdefault(_identity(part), (place, part))

    def _is_mutable(self, value: Any) -> bool:
        kind = type(value)
        if kind is list or kind is dict or kind is tuple:
            return kind is not tuple
        if is_instance(value, "numpy", "ndarray"):
            return bool(value.flags.writeable and value.size)
        if package_of(kind) == "pandas":
            return kind.__name__ in ("DataFrame", "Series")
        return self._layouts.of(value).is_mutable and kind.__name__ not in ("mappingproxy", "Match")

    def _children(self, value: Any) -> Iterable[tuple[Any, Any]]:
        """(step, child). A step is an attribute with its dot, or an index or key in a tuple."""
        layout = self._layouts.of(value)
        base, children = layout.base, []
        if base is dict or base is collections.OrderedDict:
            if not is_flat(dict.values(value)):
                children = [((key,), child) for key, child in base.items(value)]
        elif base in (list, tuple, collections.deque) or id(value) in self._drained:
            items = self._drained.get(id(value)) or (list(base.__iter__(value)) if base else [])
            if not is_flat(items):
                children = [((index,), child) for index, child in enumerate(items[:_MAX_PARTS])]
        if layout.kind is base or layout.is_machinery or layout.is_iterator or callable(value):
            return children
        if package_of(layout.kind) in ("numpy", "pandas", "enum"):
            return children
        public = layout.public(layout.fields(value))
        return children + [(f".{name}", public[name]) for name in sorted(public)]


def kept(arguments: Mapping[str, Any], result: Any, layouts: Layouts) -> list[list[str]]:
    """Which of the program's objects refer to a container that was passed in, privately or not."""
    containers = {id(v): name for name, v in arguments.items() if type(v) in _MUTABLE}
    pairs = []
    for name, owner in {**arguments, RESULT: result}.items() if containers else ():
        if package_of(type(owner)) in _LIBRARIES or layouts.of(owner).is_iterator:
            continue
        level, met = [owner], {id(owner)}
        while level and len(met) < _MAX_PARTS:
            parts = {id(part): part for part in gc.get_referents(*level) if _is_data(part)}
            level = [part for key, part in parts.items() if key not in met]
            met |= parts.keys()
        pairs += [[name, held] for key, held in containers.items() if key in met]
        if level:
            pairs.append([name, UNKNOWN])
    return pairs


def _are_apart(level: list[Any]) -> bool:
    """Whether it is quickly seen that these are built-in data, with no mutable part met twice."""
    met: set[int] = set()
    left = _MAX_ITEMS
    while kinds := set(map(type, level)) - ATOMS:
        if not kinds <= _BUILT_IN:
            return False
        level = _of_types(level, kinds)
        mutable, before = _of_types(level, kinds & _MUTABLE), len(met)
        met.update(map(id, mutable))
        if len(met) < before + len(mutable) or (left := left - sum(map(len, level))) < 0:
            return False
        level = gc.get_referents(*level)
    return True


def _of_types(values: list[Any], kinds: set[type]) -> list[Any]:
    return list(itertools.compress(values, map(kinds.__contains__, map(type, values))))


def _is_data(value: object) -> bool:
    kind = type(value)
    return kind not in ATOMS and not issubclass(kind, (type, types.ModuleType, *FUNCTIONS))


def _identity(value: Any) -> int:
    """Views of one NumPy array count as that array."""
    while is_instance(value, "numpy", "ndarray") and is_instance(value.base, "numpy", "ndarray"):
        value = value.base
    return id(value)


def _overlap(one: Any, other: Any) -> bool:
    return one is other or bool(sys.modules["numpy"].shares_memory(one, other))


def _path(place: Place | None) -> str:
    steps = []
    while place:
        place, step = place
        steps.append(step if type(step) is str else f"[{_key(step[0])}]")
    return "".join(reversed(steps))


def _key(key: Any) -> str:
    if type(key) is tuple:
        return ", ".join(map(_key, key))
    is_short = type(key) in ATOMS and not (type(key) is int and key.bit_length() > 200)
    return repr(key)[:60] if is_short else "…"

"""A value as plain data, by its public face. `nodes` describes the format."""

from __future__ import annotations

import collections
import itertools

from .builtin import SCALARS, snapshot
from .classes import Layout, Layouts, type_name
from .iterators import is_iterator, synchronous
from .libraries import digest, known_face
from .nodes import (
    BELOW,
    BYTES,
    CUT,
    CYCLE,
    DEEP,
    ITERATOR,
    MAPPING,
    OBJECT,
    SEQUENCE,
    SET,
    VALUE,
    unread,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .nodes import Face

MAX_ITEMS = 100_000
"""How many items are taken from an iterator, which may have no end."""
_MAX_NODES = 5_000_000
_LAYER = 24  # levels of nesting; JSON's readers and writers recurse
_SAFE = 2**53
_PROPERTY_DEPTH = 3
_ITERATION_DEPTH = 4
_UNSIZED_ITEMS = 1000


def face(
    value: object,
    probe: bool = False,
    limit: int | None = None,
    roots: Mapping[str, str] | None = None,
) -> Face:
    """`value` as JSON. See `Reader` for the arguments."""
    return Reader(probe, limit, roots).face(value)


class Reader:
    """Reads faces.

    With `probe` it runs properties, `repr` and iteration, and drains iterators. Without, it runs
    none of the program's code and leaves those parts unread. `limit` is the number of items to
    read of one value. `roots` maps folders to the words that replace them in text.
    """

    def __init__(
        self,
        probe: bool = False,
        limit: int | None = None,
        roots: Mapping[str, str] | None = None,
        layouts: Layouts | None = None,
        max_items: int = MAX_ITEMS,
    ) -> None:
        self.probe, self.layouts = probe, layouts or Layouts()
        self.skipped = False
        """Whether probing would have read more."""
        self.drained: dict[int, list[Any]] = {}
        """What each iterator yielded, by its id."""
        self.failure: Exception | None = None
        """What the last iterator that failed has raised."""
        self.on_item: Callable[[], None] | None = None
        """Called once, after the first item that any iterator yields."""
        self._limit = self._left = limit or _MAX_NODES
        self._max_items = max_items
        self._roots = sorted((roots or {}).items(), key=lambda root: -len(root[0]))
        self._open: dict[int, int] = {}
        self._cyclic: dict[int, int] = {}
        self._cycles = 0
        self._layers: list[Any] = []
        self._alive: list[Any] = []
        self._computing: list[type] = []
        self._iterating: list[type] = []
        self._iterators: dict[int, Face] = {}

    def face(self, value: object) -> Face:
        """One whole value, with the limit counted afresh."""
        self._left, self._layers, self._cyclic = self._limit, [value], {}
        layers = [self.read(layer) for layer in self._layers]  # reading one may add others
        return layers[0] if len(layers) == 1 else [DEEP, "", layers]

    def read(self, value: Any) -> Face:
        """A part of the value that is being read."""
        kind = type(value)
        if kind is str:
            return self.text(value)
        if kind in SCALARS:
            is_big = kind is int and not -_SAFE < value < _SAFE
            return [VALUE, "int", self.text(hex(value))] if is_big else value
        key = id(value)
        if key in self._open or key in self._cyclic:
            self._cycles += 1
            which = self._cyclic.get(key) or self._open[key] - len(self._open)
            return [CYCLE, type_name(kind), which]
        if self._left <= 0:
            return unread()
        if len(self._open) >= _LAYER:
            self._cycles += 1  # what is above may be met again from below
            self._layers.append(value)
            return [BELOW, "", len(self._layers) - 1]
        self._open[key], cycles = len(self._open), self._cycles
        try:
            return self._node(value)
        except MemoryError:
            raise
        except Exception:  # half-built, closed, or changed by another thread
            return unread()
        finally:
            del self._open[key]
            if self._cycles != cycles:  # reading it in full each time could take exponential time
                self._cyclic[key] = len(self._cyclic) + 1
                self._alive.append(value)

    def take(self, wanted: int) -> int:
        """How many of `wanted` items the limit still allows."""
        allowed = max(min(wanted, self._left), 0)
        self._left -= allowed
        return allowed

    def text(self, text: str) -> str:
        for folder, word in self._roots:
            text = text.replace(folder, word)
        if len(text) > (most := self._limit * 20):
            return f"{text[:most]}… ({len(text)} characters, {digest(text)})"
        return text

    def items(self, values: list[Any]) -> list[Face]:
        kinds = set(map(type, values))
        is_flat = kinds <= SCALARS
        # A long list of containers leaves most of the limit for what is in them.
        count = self.take(len(values) if is_flat else min(len(values), self._left // 4 + 16))
        head = values[:count]
        if kinds <= {float, bool, type(None)} or (
            kinds == {int} and head and min(head) > -_SAFE and max(head) < _SAFE
        ):
            faces = head
        else:
            faces = [self.read(value) for value in head]
        if count < len(values):
            faces.append([CUT, "", [len(values) - count, self._digest(values[count:])]])
        return faces

    def _digest(self, rest: list[Any]) -> str | None:
        if len(rest) > 1_000_000 or snapshot(rest) is None:
            return None
        try:
            return digest(self.text(repr(rest)))
        except ValueError:  # an integer too long to print
            return None

    def _node(self, value: Any) -> Face:
        kind = type(value)
        if kind is list or kind is tuple or kind is dict or kind is set or kind is bytes:
            return self._content(value, kind, kind.__name__)
        layout = self.layouts.of(value)
        if (known := known_face(self, value, layout.name)) is not None:
            return known
        if layout.is_machinery:
            return [OBJECT, layout.name, None]
        if layout.is_iterator and is_iterator(value):
            return self._iterator(value)
        fields = layout.fields(value)
        attributes = self._stored(value, layout, fields)
        if layout.base:
            node = self._content(value, layout.base, layout.name)
        else:
            node = self._iterated(value, layout)
            attributes |= self._described(value, layout, fields, node[0] == OBJECT)
        attributes |= self._computed(value, layout, attributes)
        return [*node, attributes] if attributes else node

    def _content(self, value: Any, base: Any, name: str) -> Face:
        if base is dict or base is collections.OrderedDict:
            keys = self.items(list(base.keys(value)))
            return [MAPPING, name, [keys, self.items(list(base.values(value)))]]
        if base is set or base is frozenset:
            return [SET, name, self._members(list(base.__iter__(value)))]
        if base is bytes or base is bytearray:
            return [BYTES, name, self.text(base.hex(value))]
        if base is str or base is int or base is float:
            return [VALUE, name, self.read(base.__getnewargs__(value)[0])]
        return [SEQUENCE, name, self.items(list(base.__iter__(value)))]

    def _members(self, members: list[Any]) -> list[Face]:
        if SCALARS.issuperset(map(type, members)):
            return self.items(sorted(members, key=lambda m: hex(m) if type(m) is int else repr(m)))
        if len(members) > self._left // 4 + 16:  # which of them would be read is a matter of chance
            return [[CUT, "", [len(members), None]]]
        return sorted(self.items(members), key=repr)

    def _stored(self, value: Any, layout: Layout, fields: dict[str, Any]) -> dict[str, Face]:
        public = layout.public(fields)
        self.take(len(public))
        found = {name: self.read(public[name]) for name in sorted(public)}
        for name, constant in layout.constants.items():
            if name not in found:
                found[name] = self.read(constant) if type(constant) in SCALARS else unread()
        if layout.base is tuple and type(names := layout.members.get("_fields")) is tuple:
            found["_fields"] = " ".join(names)
        elif layout.base is collections.deque:
            found["maxlen"] = value.maxlen
        elif issubclass(layout.kind, BaseException):
            found["args"] = self.read(vars(BaseException)["args"].__get__(value))
        if layout.has("__getattr__"):
            found["__getattr__"] = unread()
        return found

    def _computed(self, value: Any, layout: Layout, stored: dict[str, Face]) -> dict[str, Face]:
        """A property often makes another instance, which has that property too: those stop here."""
        names = sorted(name for name in (*layout.computed, *layout.getters) if name not in stored)
        self.skipped |= bool(names)
        nested = layout.kind in self._computing or len(self._computing) >= _PROPERTY_DEPTH
        if not self.probe or nested:
            return {name: unread() for name in names}
        self.take(len(names))
        self._computing.append(layout.kind)
        try:
            return {name: self._outcome(getattr, value, name) for name in names}
        finally:
            self._computing.pop()

    def _described(
        self, value: Any, layout: Layout, fields: dict[str, Any], has_no_items: bool
    ) -> dict[str, Face]:
        """`repr` and `str`, where they may be all that shows an object's private state."""
        shows = {"__repr__": repr, "__str__": str}
        names = [name for name in shows if layout.defines(name)]
        if layout.has("__dataclass_fields__") or layout.has("__attrs_attrs__"):
            names = [name for name in names if name != "__repr__"]  # it lists private fields too
        private = {name for name in fields if name.startswith("_")} - {*layout.getters.values()}
        is_needed = has_no_items and bool(private or not fields) and len(self._open) <= 4
        self.skipped |= is_needed and bool(names)
        if not (self.probe and is_needed):
            return {name: unread() for name in names}
        return {name: self._outcome(shows[name], value) for name in names}

    def _outcome(self, function: Callable[..., Any], *args: Any) -> Face:
        try:
            result = function(*args)
        except Exception as error:
            return [VALUE, "raises", type(error).__name__]
        self._alive.append(result)
        return self.read(result)

    def _iterated(self, value: Any, layout: Layout) -> Face:
        """A collection of the program's own, through its methods."""
        is_sized = layout.has("__len__")
        if not (layout.has("__iter__") or (is_sized and layout.has("__getitem__"))):
            return [OBJECT, layout.name, None]
        self.skipped = True
        if not self.probe or self._iterating.count(layout.kind) >= _ITERATION_DEPTH:
            return [OBJECT, layout.name, unread()]
        self._iterating.append(layout.kind)
        try:
            most = min(self._max_items if is_sized else _UNSIZED_ITEMS, self._limit)
            items = list(itertools.islice(value, most))
            self._alive.append(items)
            if layout.has("keys") and layout.has("__getitem__"):
                pairs = list(itertools.islice(value.items(), most))
                content = [self.items([k for k, _ in pairs]), self.items([v for _, v in pairs])]
                return [MAPPING, layout.name, content]
            return [SEQUENCE, layout.name, self.items(items)]
        except Exception:
            return [OBJECT, layout.name, None]
        finally:
            self._iterating.pop()

    def _iterator(self, value: Any) -> Face:
        """All iterators are of one type. Each item is read when it is yielded."""
        self.skipped = True
        name = "iterator" if hasattr(type(value), "__next__") else "async iterator"
        if not self.probe:
            return [ITERATOR, name, unread()]
        if id(value) in self._iterators:
            return self._iterators[id(value)]
        self._alive.append(value)
        items = self.drained[id(value)] = []
        faces: list[Face] = []
        end: Face = [VALUE, "goes on", None]
        iterator = synchronous(value)
        while len(items) < self._max_items and self.take(1):
            try:
                items.append(next(iterator))
            except StopIteration as stop:
                end = self.read(stop.value)
                break
            except MemoryError:
                raise
            except Exception as error:
                end, self.failure = [VALUE, "raises", type(error).__name__], error
                break
            if self.on_item:
                on_item, self.on_item = self.on_item, None
                on_item()
            faces.append(self.read(items[-1]))
        node = self._iterators[id(value)] = [ITERATOR, name, faces, {"end": end}]
        return node

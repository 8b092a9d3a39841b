"""What is public about a class and its instances, found without running any of their code."""

from __future__ import annotations

import collections
import enum
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FUNCTIONS = (
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    types.MethodDescriptorType,
    types.MethodWrapperType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
)
_CONTAINERS = (collections.OrderedDict, dict, list, tuple, set, frozenset, collections.deque)
_SCALARS = (str, int, float, bytes, bytearray)
_ACCESSORS = ("__iter__", "__getitem__", "items")
_PLAIN_MODULES = ("builtins", "collections", "enum", "abc", "typing")
_MACHINERY = {
    *("_thread", "threading", "multiprocessing", "concurrent", "subprocess", "asyncio", "_asyncio"),
    *("socket", "ssl", "select", "selectors", "sqlite3", "mmap", "tempfile", "logging", "weakref"),
    *("unittest", "mock", "_pytest", "pluggy", "functools", "operator", "typing", "_contextvars"),
}
_INTERNALS = (
    types.ModuleType,
    types.FrameType,
    types.TracebackType,
    types.CodeType,
    types.CoroutineType,
)
_GETTER = (lambda self: self.field).__code__.co_code


class Layout:
    """How the instances of one class are read."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.name = type_name(kind)
        self.members: dict[str, Any] = {}
        """The class's attributes, with those that it inherits."""
        self.slots: dict[str, Any] = {}
        self.getters: dict[str, str] = {}
        """Properties that only return a field, with that field's name."""
        self.computed: list[str] = []
        """Other properties."""
        self.constants: dict[str, Any] = {}
        """Public data on the class itself."""
        for owner in kind.__mro__:
            for name, member in vars(owner).items():
                if name not in self.members:
                    self.members[name] = member
                    if owner.__module__ not in _PLAIN_MODULES:
                        self._classify(name, member)
        self.base = self._base()
        """The built-in type that holds its content, if there is one."""
        self.is_iterator = self.has("__next__") or self.has("__anext__")
        self.is_machinery = issubclass(kind, _INTERNALS) or package_of(kind) in _MACHINERY
        """Whether it belongs to the process and is no data: a lock, a logger, a mock."""
        self.is_mutable = self._is_mutable()

    def has(self, name: str) -> bool:
        return self.members.get(name) is not None

    def defines(self, name: str) -> bool:
        """Whether it has a special method other than `object`'s."""
        return self.has(name) and self.members[name] is not vars(object).get(name)

    def fields(self, value: object) -> dict[str, Any]:
        """All that an instance stores, public or not."""
        found = {}
        for name, slot in self.slots.items():
            try:
                found[name] = slot.__get__(value)
            except AttributeError:
                continue
        storage = self.members.get("__dict__")
        if isinstance(storage, types.GetSetDescriptorType | types.MemberDescriptorType):
            found.update((k, v) for k, v in storage.__get__(value).items() if type(k) is str)
        return found

    def public(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The attributes among `fields` that a caller may read, less functions."""
        found = {name: value for name, value in fields.items() if not name.startswith("_")}
        found.update((name, fields[own]) for name, own in self.getters.items() if own in fields)
        return {name: v for name, v in found.items() if not issubclass(type(v), FUNCTIONS)}

    def _classify(self, name: str, member: Any) -> None:
        kind = type(member)
        if kind is types.MemberDescriptorType and not name.startswith("__"):
            self.slots[name] = member
        elif name.startswith("_") or callable(member) or kind in (classmethod, staticmethod):
            return
        elif kind is property and (field := _returned_field(member.fget)):
            self.getters[name] = field
        elif not hasattr(kind, "__get__"):
            self.constants[name] = member
        elif kind.__name__ not in ("_tuplegetter", "partialmethod", "singledispatchmethod"):
            self.computed.append(name)

    def _base(self) -> Any:
        for base in _CONTAINERS:
            if issubclass(self.kind, base):
                own_view = any(type(self.members.get(n)) is types.FunctionType for n in _ACCESSORS)
                return None if own_view else base
        return next((base for base in _SCALARS if issubclass(self.kind, base)), None)

    def _is_mutable(self) -> bool:
        if self.is_machinery or issubclass(self.kind, (type, enum.Enum, *FUNCTIONS)):
            return False
        if self.kind is object or getattr(
            self.members.get("__dataclass_params__"), "frozen", False
        ):
            return False
        return not self.defines("__hash__")  # a class that hashes by value promises not to change


class Layouts:
    """The layouts that one reading has needed. It keeps their classes alive."""

    def __init__(self) -> None:
        self._known: dict[int, Layout] = {}

    def of(self, value: object) -> Layout:
        kind = type(value)
        if (layout := self._known.get(id(kind))) is None:
            if len(self._known) > 1000:  # some functions make a class on every call
                self._known.clear()
            layout = self._known[id(kind)] = Layout(kind)
        return layout


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def type_name(kind: type) -> str:
    """Its package and name. A private class goes by the name of its first public base."""
    public = next(base for base in kind.__mro__ if not base.__name__.startswith("_"))
    package = package_of(public).lstrip("_")
    return public.__name__ if package == "builtins" else f"{package}.{public.__name__}"


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class whose module is not worth importing."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and type.__subclasscheck__(kind, type(value))


def _returned_field(getter: Any) -> str | None:
    code = getattr(getter, "__code__", None)
    if code is not None and code.co_code == _GETTER and code.co_names[0].startswith("_"):
        return str(code.co_names[0])
    return None

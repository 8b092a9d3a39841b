"""Intercepts calls into the package's public functions and methods.

A function keeps its identity: its code is swapped for a trampoline, and a twin runs the real code.
So registries, decorators, defaults and earlier imports all lead through here.
"""

import contextlib
import contextvars
import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Collection
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, Protocol

inside = contextvars.ContextVar("inside", default=False)
"""Whether a call into the package is under way."""

CONSTRUCTORS = ("__init__", "__new__")
_SAMPLES = 3
_GENERATORS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_PLACEHOLDER = "\0the entry\0"
_TRAMPOLINE = """
def outer({cells}):
    {kind} trampoline(*args, **kwargs):
        if False: [{cells}]
        return {call}(args, kwargs)
    return trampoline
"""
# Special methods that show private state, or that Python calls at times of its own.
_NOT_API = (
    "getattribute del setattr delattr init_subclass class_getitem subclasshook set_name post_init "
    "getstate setstate reduce reduce_ex getnewargs getnewargs_ex sizeof dir get set delete "
    "instancecheck subclasscheck prepare annotate annotate_func"
)
_NOT_API_NAMES = frozenset(f"__{name}__" for name in _NOT_API.split())

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Listener(Protocol):
    def called(self, entry: "Entry", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...

    async def awaited(
        self, entry: "Entry", args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any: ...


class Entry:
    """One function. `kind` is function, method, classmethod, staticmethod, property or closure."""

    is_sampling = False
    """Whether the test that is running is one that every later run repeats."""

    def __init__(
        self, function: Any, name: str, kind: str, owner: type | None, listener: Listener
    ) -> None:
        self.function, self.plain, self.name, self.kind = function, function, name, kind
        self.owner, self._listener = owner, listener
        self.samples: list[Arguments] = []
        """The arguments of its first calls, from inside the package too."""
        self._code: CodeType | None = None
        self._was_called = False
        self.signature: inspect.Signature | None = None
        with contextlib.suppress(Exception):
            self.signature = inspect.signature(function)
        if isinstance(function, FunctionType):
            self._install()
            return

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return self.call(args, kwargs)

        for extra in ("cache_info", "cache_clear"):
            if hasattr(function, extra):
                setattr(wrapper, extra, getattr(function, extra))
        self.function = wrapper

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._was_called and (len(self.samples) >= _SAMPLES or not self.is_sampling):
            if inside.get():
                return self.plain(*args, **kwargs)
            return self._listener.called(self, args, kwargs)
        self._was_called = True
        if self.is_sampling:
            self.samples.append((args[1:] if self.kind == "method" else (), kwargs))
        try:
            if inside.get():
                return self.plain(*args, **kwargs)
            return self._listener.called(self, args, kwargs)
        finally:
            if self._code and self.function.__code__ is not self._code:
                self._install()  # it has compiled itself at its first call

    def start(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if inside.get():
            return self.plain(*args, **kwargs)
        return self._listener.awaited(self, args, kwargs)

    def _install(self) -> None:
        function = self.function
        real = function.__code__
        twin = self.plain = FunctionType(
            real,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
        )
        twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
        code = _trampoline(len(real.co_freevars), bool(real.co_flags & inspect.CO_COROUTINE))
        self._code = code.replace(
            co_consts=tuple(self if c == _PLACEHOLDER else c for c in code.co_consts),
            co_name=real.co_name,
            co_filename=real.co_filename,
            co_firstlineno=real.co_firstlineno,
        )
        if real.co_flags & _GENERATORS:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that the trampoline is no generator
                function.__code__ = self._code
        else:
            function.__code__ = self._code
        if self.signature and not hasattr(function, "__wrapped__"):
            function.__signature__ = self.signature


@functools.cache
def _trampoline(cells: int, is_coroutine: bool) -> CodeType:
    source = _TRAMPOLINE.format(
        cells=", ".join(f"cell{i}" for i in range(cells)),
        kind="async def" if is_coroutine else "def",
        call=f"await {_PLACEHOLDER!r}.start" if is_coroutine else f"{_PLACEHOLDER!r}.call",
    )
    names: dict[str, Any] = {}
    exec(source, names)
    code: CodeType = names["outer"](*range(cells)).__code__
    return code


class Entries:
    """All of the package's. `files` are its source files, and `packages` its top-level names.

    With `only`, just those functions are intercepted, or the ones that they are nested in.
    """

    def __init__(
        self,
        files: Collection[str],
        packages: Collection[str],
        listener: Listener,
        only: Collection[str],
    ) -> None:
        self._only = [f"{name}." for name in only]
        self._files, self._packages, self._listener = files, packages, listener
        self._entries: dict[int, Entry] = {}
        self._modules: list[ModuleType] = []
        self.classes: dict[type, dict[str, Entry]] = {}
        """The package's classes, with their own methods."""
        self._exports: dict[int, str] = {}
        self._exports_of = 0

    def add(self, module: ModuleType) -> None:
        """Call this once a module of the package has run."""
        self._modules.append(module)
        for name, value in list(vars(module).items()):
            if isinstance(value, type):
                self._add_class(value)
            elif self._is_offered(name) and (entry := self._entry(value, name, "function")):
                vars(module)[name] = entry.function

    def add_closure(self, function: FunctionType, name: str) -> None:
        """A function that a public call has returned is public too."""
        code = function.__code__
        if code.co_filename in self._files and code.co_flags & inspect.CO_NESTED:
            self._entry(function, name, "closure")

    def exported_as(self, value: object) -> str | None:
        """`module:name`, if a public module offers this class, function or object."""
        if self._exports_of != len(self._modules):
            self._exports_of = len(self._modules)
            for module in sorted(self._modules, key=lambda module: -len(module.__name__)):
                self._add_exports(module)
        return self._exports.get(id(value))

    def methods(self, value: object) -> dict[str, Entry]:
        """The package's methods that an object has."""
        kinds = reversed(type(value).__mro__)
        return {name: e for kind in kinds for name, e in self.classes.get(kind, {}).items()}

    def is_ours(self, value: object) -> bool:
        return any(kind in self.classes for kind in type(value).__mro__)

    def _add_exports(self, module: ModuleType) -> None:
        names = vars(module)
        if any(part.startswith("_") for part in module.__name__.split(".")):
            return
        offered = names.get("__all__")
        for name, value in list(names.items()):
            is_listed = isinstance(offered, list | tuple) and name in offered
            is_own = "__path__" in names or _module_of(value) == module.__name__
            is_named = self._exports.get(id(value), "").startswith(f"{module.__name__}:")
            if (is_listed or (is_own and not name.startswith("_"))) and not is_named:
                self._exports[id(value)] = f"{module.__name__}:{name}"

    def _is_offered(self, name: str) -> bool:
        return bool(self._only) or not name.startswith("_")

    def _is_in_package(self, value: object) -> bool:
        module = _module_of(value)
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        return file in self._files or (
            not file.endswith(".py") and module.partition(".")[0] in self._packages
        )

    def _add_class(self, kind: type) -> None:
        if kind in self.classes or not self._is_in_package(kind):
            return
        methods = self.classes[kind] = {}
        for name, member in list(vars(kind).items()):
            is_special = name.startswith("__") and name.endswith("__")
            if isinstance(member, type):
                self._add_class(member)
            elif name in _NOT_API_NAMES or not (is_special or self._is_offered(name)):
                continue
            elif isinstance(member, classmethod | staticmethod):
                how = "method" if name == "__new__" else type(member).__name__
                self._entry(member.__func__, name, how, kind)
            elif isinstance(member, property):
                self._entry(member.fget, name, "property", kind)
                if setter := self._entry(member.fset, f"{name}=", "method", kind):
                    methods[setter.name] = setter
            elif isinstance(member, functools.cached_property):
                self._entry(member.func, name, "property", kind)
            elif entry := self._entry(member, name, "method", kind):
                methods[name] = entry
                if entry.function is not member:
                    setattr(kind, name, entry.function)
        for base in kind.__bases__:
            self._add_class(base)

    def _entry(self, value: Any, name: str, kind: str, owner: type | None = None) -> Entry | None:
        if id(value) in self._entries:
            return self._entries[id(value)]
        is_cached = type(value).__name__ == "_lru_cache_wrapper"
        is_compiled = type(value) is BuiltinFunctionType or "cython" in type(value).__name__
        can_wrap = is_cached or (is_compiled and kind == "function")
        is_function = type(value) is FunctionType or can_wrap
        if not is_function or not (kind == "closure" or self._is_in_package(value)):
            return None
        if self._only and not any(n.startswith(f"{value.__qualname__}.") for n in self._only):
            return None
        entry = Entry(value, name, kind, owner, self._listener)
        self._entries[id(value)] = self._entries[id(entry.function)] = entry
        return entry


def _module_of(value: object) -> str:
    """Without running a lazy proxy's code."""
    is_plain = type(value) in (FunctionType, BuiltinFunctionType) or type in type(value).__mro__
    is_plain = is_plain or "cython" in type(value).__name__
    name: Callable[..., Any] = getattr if is_plain else inspect.getattr_static
    return str(name(value, "__module__", ""))

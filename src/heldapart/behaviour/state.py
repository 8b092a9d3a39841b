"""What a call changes outside itself: its module's globals, and the interpreter's settings."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import warnings
from collections.abc import Sized

from .builtin import ATOMS, restore, snapshot
from .face import face
from .libraries import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from typing import Any

_FREE_READS, _MOST_ITEMS_READ = 48, 10_000  # past both, large globals are watched by length
_LARGE = 20_000  # bytes; a larger global is checked by its length, except on a thorough call
_SHOWN = 200
_SEED = 0x5EED
_LIMITS_DIGITS = hasattr(sys, "get_int_max_str_digits")
_SET_BY_IMPORTS = ("os.environ", "sys.path", "warnings.filters")
RANDOM_STATES = ("random's state", "numpy.random's state")


def is_cache(name: str) -> bool:
    return any(word in name.lower() for word in ("cache", "memo"))


class Globals:
    """Watches the data in a module and on its classes.

    `names` are such as `TOTAL` and `Cart.count`. By default they are the public ones, less caches.
    """

    def __init__(self, namespace: dict[str, Any], names: Collection[str] | None = None) -> None:
        self._namespace = namespace
        self.names = sorted(self._public() if names is None else names)
        self._large: set[str] = set()
        self._reads = self._items_read = 0

    def _public(self) -> Iterator[str]:
        for name, value in list(self._namespace.items()):
            if name.startswith("_") or is_cache(name):
                continue
            if not issubclass(type(value), type):
                if _is_data(value):
                    yield name
            elif value.__module__ == self._namespace.get("__name__"):
                for field, member in vars(value).items():
                    is_plain = type(member) in (int, float, bool, list, dict, set)
                    if is_plain and not (field.startswith("_") or is_cache(field)):
                        yield f"{name}.{field}"

    def read(self, thorough: bool) -> dict[str, tuple[Any, Any]]:
        """Each value, with something that changes when it is changed in place."""
        if thorough and self._large:  # a cache that grows with each call would take quadratic time
            self._reads += 1
            thorough = self._reads <= _FREE_READS or self._items_read < _MOST_ITEMS_READ
        states = {name: self._state(name, thorough) for name in self.names}
        if thorough:
            values = (states[name][0] for name in self._large)
            self._items_read += sum(len(value) for value in values if isinstance(value, Sized))
        return states

    def changes(self, before: dict[str, tuple[Any, Any]], thorough: bool) -> dict[str, Any]:
        """For each changed name, its value and the step to it. Earlier calls affect only one."""
        changes = {}
        for name, (old, mark) in before.items():
            new, new_mark = self._state(name, type(mark) is bytes or (thorough and mark is None))
            if type(new) in ATOMS:
                if new is old or (type(new) is type(old) and new == old):
                    continue
            elif mark == new_mark:
                continue
            step = _step(restore(mark) if type(mark) is bytes else old, new, mark)
            now = {"length": new_mark, "added": step} if type(new_mark) is int else new
            changes[name] = {"now": face(now, limit=_SHOWN), "by": face(step, limit=_SHOWN)}
        return changes

    def _state(self, name: str, thorough: bool) -> tuple[Any, Any]:
        owner, _, field = name.partition(".")
        value: Any = self._namespace.get(owner)
        if field:
            value = vars(value).get(field) if issubclass(type(value), type) else None
        if type(value) in ATOMS or not _is_data(value):
            return value, None
        is_sized = isinstance(value, list | dict | set | tuple | frozenset)
        if is_sized and name in self._large and not thorough:
            return value, len(value)
        taken = snapshot(dict(value) if isinstance(value, dict) else value)
        if is_sized and (len(value) > _SHOWN if taken is None else len(taken) > _LARGE):
            self._large.add(name)
            if taken is None:
                return value, len(value)
        return value, taken or face(value, limit=_SHOWN)


def _is_data(value: object) -> bool:
    kind = type(value)
    return not (callable(value) or kind.__module__ in ("typing", "re") or kind is type(sys))


def _step(old: Any, new: Any, mark: Any) -> Any:
    """What was added to `old` to make `new`."""
    if type(old) is int and type(new) is int:
        return new - old
    if type(old) is float and type(new) is float:
        return float(f"{new - old:.6g}")
    if type(mark) is int and isinstance(new, list | dict | set):
        return new[mark:] if type(new) is list else len(new) - mark
    if type(old) is list and type(new) is list and old is not new and len(new) > len(old):
        return new[len(old) :]
    if type(old) is set and type(new) is set and old is not new:
        return new ^ old
    if type(old) is dict and isinstance(new, dict) and type(mark) is bytes:
        changed = (k for k, v in new.items() if k not in old or snapshot(v) != snapshot(old[k]))
        steps = {k: _step(old.get(k, 0), new[k], b"") for k in changed}
        return [steps, [k for k in old if k not in new]]
    return new


def settings(is_copy: bool = True) -> dict[str, Any]:
    """The interpreter's settings, and those of the libraries that are loaded.

    Unless it `is_copy`, it changes with them, and is only good for comparing at once.
    """
    modules = sys.modules
    found: dict[str, Any] = {
        "gc.isenabled()": gc.isenabled(),
        "gc.get_threshold()": gc.get_threshold(),
        "the recursion limit": sys.getrecursionlimit(),
        "the switch interval": sys.getswitchinterval(),
        "the working folder": _working_folder(),
        "os.environ": getattr(os.environ, "_data", os.environ),
        "sys.path": sys.path,
        "sys.stdout": id(sys.stdout),
        "sys.stderr": id(sys.stderr),
        "warnings.filters": warnings.filters,
    }
    if is_copy:
        found["os.environ"] = dict(found["os.environ"])
        found["sys.path"], found["warnings.filters"] = sys.path[:], warnings.filters[:]
    if _LIMITS_DIGITS:
        found["the limit on an integer's digits"] = sys.get_int_max_str_digits()
    for module, name, read, _ in _LIBRARIES:
        if module in modules:
            try:
                found[name] = read(modules[module])
            except AttributeError:  # it is being imported, or is a project's module of that name
                continue
    return found


def changed_settings(
    before: dict[str, Any], imported: bool, seeded: bool = False
) -> dict[str, Any]:
    """What differs from `before`. Imports change some settings, so after one those are left out.

    Unless the generators were `seeded`, all that is known of them is that they were used.
    """
    after, changes = settings(), {}
    if after == before:
        return {}
    for name, new in after.items():
        old = before.get(name, _DEFAULTS.get(name, new))
        if new == old or (imported and name in _SET_BY_IMPORTS):
            continue
        if name == "os.environ":
            for key in sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
                value = os.fsdecode(new[key]) if key in new else None
                changes[f"os.environ[{os.fsdecode(key)!r}]"] = value
        elif name in RANDOM_STATES:
            changes[name] = f"changed ({digest(repr(new))})" if seeded else "changed"
        elif name in ("sys.stdout", "sys.stderr", "sys.path", "warnings.filters"):
            changes[name] = "changed"
        else:
            changes[name] = new if type(new) in ATOMS else repr(new)
    return changes


def put_back(before: dict[str, Any]) -> None:
    """Undo a call's changes, so that the next call's can be seen."""
    (gc.enable if before["gc.isenabled()"] else gc.disable)()
    gc.set_threshold(*before["gc.get_threshold()"])
    sys.setswitchinterval(before["the switch interval"])
    with contextlib.suppress(OSError, RecursionError):
        sys.setrecursionlimit(before["the recursion limit"])
        os.chdir(before["the working folder"])
    if (digits := before.get("the limit on an integer's digits")) is not None:
        sys.set_int_max_str_digits(digits)
    environment = {os.fsdecode(k): os.fsdecode(v) for k, v in before["os.environ"].items()}
    if environment != dict(os.environ):
        os.environ.clear()
        os.environ.update(environment)
    sys.path[:] = before["sys.path"]
    warnings.filters[:] = before["warnings.filters"]  # type: ignore[index]
    for module, name, _, write in _LIBRARIES:
        if write and name in before and module in sys.modules:
            write(sys.modules[module], before[name])


def seed_generators() -> None:
    for name in ("random", "numpy.random"):
        if seed := getattr(sys.modules.get(name), "seed", None):
            seed(_SEED)


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def _numpy_state(module: Any) -> tuple[Any, ...]:
    name, key, position, *_ = module.get_state()
    return name, key.tobytes(), position


def _set_decimal(module: Any, state: tuple[int, str]) -> None:
    context = module.getcontext()
    context.prec, context.rounding = state


_LIBRARIES: list[tuple[str, str, Callable[[Any], Any], Callable[[Any, Any], Any] | None]] = [
    ("random", "random's state", lambda m: m.getstate()[:2], None),
    ("numpy.random", "numpy.random's state", _numpy_state, None),
    ("numpy", "numpy.geterr()", lambda m: m.geterr(), lambda m, state: m.seterr(**state)),
    (
        "decimal",
        "the decimal context",
        lambda m: (m.getcontext().prec, m.getcontext().rounding),
        _set_decimal,
    ),
    ("logging", "the root logger's level", lambda m: m.root.level, lambda m, n: m.root.setLevel(n)),
    ("logging", "logging.disable", lambda m: m.root.manager.disable, lambda m, n: m.disable(n)),
    ("locale", "the locale", lambda m: m.setlocale(m.LC_ALL), None),
]
_DEFAULTS: dict[str, Any] = {
    "numpy.geterr()": {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"},
    "the decimal context": (28, "ROUND_HALF_EVEN"),
    "the root logger's level": 30,
    "logging.disable": 0,
}

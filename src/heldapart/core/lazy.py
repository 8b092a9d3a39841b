"""Modules that import a name only when it is first used, so that commands start quickly."""

import importlib
import re
from collections.abc import Callable
from typing import Any

_IMPORT = re.compile(r"^    from (heldapart[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def exports(namespace: dict[str, Any]) -> Callable[[str], Any]:
    """A `__getattr__` that serves the imports of the module's `if TYPE_CHECKING:` block.

    That block is then the one list of the public names, for people, type checkers and Python.
    """
    source = namespace["__loader__"].get_source(namespace["__name__"])
    home_of = {
        name: module
        for module, names in _IMPORT.findall(source)
        for name in re.findall(r"\w+", names)
    }
    namespace["__all__"] = sorted(home_of)
    namespace["__dir__"] = lambda: sorted(home_of)

    def load(name: str) -> Any:
        if name not in home_of:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        namespace[name] = getattr(importlib.import_module(home_of[name]), name)
        return namespace[name]

    return load

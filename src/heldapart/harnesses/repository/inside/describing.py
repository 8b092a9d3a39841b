"""A scenario as Python source, for the report and for a test to paste."""

import ast
import builtins
import inspect
import itertools
import linecache
import math
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any

from ....behaviour.face import face
from ....behaviour.render import render
from ....behaviour.variants import Indexed, Once, is_array, parts
from .package import Package
from .scenario import Earlier, Step, masks

_LONGEST = 4000
_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPERATORS |= {"add": "+", "sub": "-", "mul": "*", "or": "|", "and": "&", "xor": "^"}
_BUILT_IN = {f"__{name}__": name for name in ("len", "str", "repr", "iter", "next", "bool", "hash")}
_INDEXED = """class Indexed:
    def __init__(self, items):
        self.items = items

    def __getitem__(self, index):
        return self.items[index]"""


def scenario(package: Package, steps: Sequence[Step], value: Sequence[Any]) -> dict[str, Any]:
    """`setup` lines and the last `call`; and `imports`, if all of it can be run as written."""
    writer = _Writer(package)
    calls = [(i, writer.call(steps[i], *call)) for i, call in enumerate(value) if call]
    setup = [f"{writer.names[i]} = {text}" if i in writer.names else text for i, text in calls[:-1]]
    return {
        "setup": setup,
        "call": calls[-1][1],
        "arguments": [writer.text(part) for part in value[-1][0][:3]],
        "imports": sorted(writer.imports, key=str.swapcase) if writer.is_exact else None,
    }


def arguments(package: Package, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    return _Writer(package).arguments(args, kwargs)


class _Writer:
    def __init__(self, package: Package) -> None:
        self._exported, self._masks = package.entries.exported_as, masks(package.here.root)
        self.imports: set[str] = set()
        self.names: dict[int, str] = {}
        self.is_exact = True

    def call(self, step: Step, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        text = self._call(step, args, kwargs)
        if inspect.iscoroutinefunction(step.entry.plain):
            self.imports.add("import asyncio")
            return f"asyncio.run({text})"
        return text

    def _call(self, step: Step, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        entry, name = step.entry, step.entry.name
        if not step.has_receiver or not args:
            if entry.kind == "staticmethod" and entry.owner:
                return f"{self.text(entry.owner)}.{name}({self.arguments(args, kwargs)})"
            return f"{self.text(step.function)}({self.arguments(args, kwargs)})"
        receiver, rest = self.text(args[0]), self.arguments(args[1:], kwargs)
        if name.strip("_") in _OPERATORS and name.startswith("__") and len(args) == 2:
            return f"{receiver} {_OPERATORS[name.strip('_')]} {rest}"
        if name == "__hash__":
            self.imports.add("import copy")
            return f"hash({receiver}) == hash(copy.deepcopy({receiver}))"
        if name in _BUILT_IN:
            return f"{_BUILT_IN[name]}({receiver})"
        if name.endswith("="):
            return f"setattr({receiver}, {name[:-1]!r}, {rest})"
        spelt = {"__call__": f"{receiver}({rest})", "__getitem__": f"{receiver}[{rest}]"}
        usual = f"{receiver}.{name}" if entry.kind == "property" else f"{receiver}.{name}({rest})"
        return spelt.get(name, usual)

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        named = (f"{name}={self.text(value)}" for name, value in kwargs.items())
        return ", ".join([*map(self.text, args), *named])

    def text(self, value: Any, depth: int = 0) -> str:
        text = self._text(value, depth) if depth < 12 else None
        if text is None or len(text) > _LONGEST or any(path in text for path in self._masks):
            self.is_exact = False
            text = render(face(value, limit=60, roots=self._masks), 60)
            is_vague = "…" in text or text.endswith("()")
            if is_vague and type(value) not in (str, bytes, list, tuple, dict, set):
                return f"<{getattr(value, '__name__', None) or type(value).__name__}>"
        return text

    def _text(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if kind is Earlier:
            return self.names.setdefault(value.step, _variable(len(self.names)))
        if kind is str:
            return _string(value)
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if kind is int:
            return repr(value) if value.bit_length() < 2000 else hex(value)
        if value is None or kind in (bytes, bytearray, float, bool, complex, range, slice):
            return repr(value)
        if kind in (list, tuple, dict, set, frozenset, Once, Indexed):
            return self._container(
                kind, [self.text(part, depth + 1) for part in parts(value)[:500]]
            )
        if kind.__name__ == "ndarray" and value.size <= 200:
            self.imports.add("import numpy")
            shape = "" if value.size else f".reshape({value.shape})"
            return f"numpy.array({self.text(value.tolist())}, dtype='{value.dtype}'){shape}"
        if is_array(value) and value.size <= 200:
            return self._table(value)
        if exported := self._exported(value):
            module, _, name = exported.partition(":")
            self.imports.add(f"from {module} import {name}")
            return name
        if kind is FunctionType and value.__name__ == "<lambda>":
            return _lambda(value)
        return next((name for name, known in vars(builtins).items() if known is value), None)

    def _table(self, value: Any) -> str:
        """A pandas frame or series. Written so, it may lose a column's type."""
        self.imports.add("import pandas")
        data, index = value.to_dict("list") if value.ndim == 2 else value.tolist(), [*value.index]
        self.is_exact &= type(value)(data, index=index).equals(value)
        labels = "" if index == list(range(len(index))) else f", index={self.text(index)}"
        return f"pandas.{type(value).__name__}({self.text(data)}{labels})"

    def _container(self, kind: type, items: Sequence[str]) -> str:
        inner = ", ".join(items)
        if kind is dict:
            return f"{{{', '.join(map(': '.join, zip(items[::2], items[1::2], strict=True)))}}}"
        if kind is tuple:
            return f"({inner},)" if len(items) == 1 else f"({inner})"
        if kind is Indexed:
            self.imports.add(_INDEXED)
        if kind is set and items:
            return f"{{{inner}}}"
        maker = "iter" if kind is Once else kind.__name__
        return f"[{inner}]" if kind is list else f"{maker}([{inner}])"


def _variable(number: int) -> str:
    return "abcdefgh"[number] if number < 8 else f"x{number}"


def _string(text: str) -> str:
    """A long run of one character is written as a product."""
    pieces, plain = [], ""
    for character, run in itertools.groupby(text):
        if (count := len(list(run))) < 40:
            plain += character * count
            continue
        pieces += [*([repr(plain)] if plain else []), f"{character!r} * {count}"]
        plain = ""
    return " + ".join([*pieces, *([repr(plain)] if plain or not pieces else [])])


def _lambda(function: FunctionType) -> str | None:
    """Its source, if it is the only one on its line and needs no name from around it."""
    code = function.__code__
    if function.__closure__ or any(name in function.__globals__ for name in code.co_names):
        return None
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return None
    found = [
        n for n in ast.walk(tree) if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno
    ]
    return ast.unparse(found[0]) if len(found) == 1 else None

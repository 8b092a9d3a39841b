"""Runs in the sandbox beside the baseline, and turns a function's type hints into expressions.

Each expression makes a value from `rng` with the functions of `makers.py`. This file is copied
there as text, so it imports nothing from heldapart.
"""

import collections.abc as abc
import inspect
import sys
import types
import typing
from typing import Any

_MOST_DEPTH = 4
_NAMED = {
    "builtins.int": "integer(rng)",
    "builtins.float": "number(rng)",
    "builtins.bool": "rng.random() < 0.5",
    "builtins.complex": "complex(number(rng), number(rng))",
    "builtins.NoneType": "None",
    "builtins.range": "range(length(rng))",
    "builtins.object": "integer(rng)",
    "decimal.Decimal": "decimal(rng)",
    "fractions.Fraction": "Fraction(integer(rng), rng.randint(1, SIZE))",
    "datetime.date": "moment(rng).date()",
    "datetime.time": "moment(rng).time()",
    "datetime.datetime": "moment(rng)",
    "datetime.timedelta": "moment(rng) - moment(rng)",
    "uuid.UUID": "UUID(int=rng.getrandbits(128))",
}
_LISTS = (
    *(list, abc.Sequence, abc.MutableSequence),
    *(abc.Iterable, abc.Collection, abc.Reversible, abc.Container, abc.Sized),
)
_SETS = (set, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_WRAPPERS = ("Annotated", "Final", "Required", "NotRequired", "ReadOnly")
_LITERALS = (int, str, bytes, bool, type(None))


class Unsupported(Exception):
    """No plain value has this type."""


def parameters(function: Any) -> list[dict[str, Any]]:
    """For each parameter: its name, kind and hint, and an expression or None."""
    names = _Names(getattr(inspect.unwrap(function), "__globals__", {}))
    found = []
    for name, parameter in inspect.signature(function).parameters.items():
        hint, default = parameter.annotation, parameter.default
        said = "" if hint is parameter.empty else inspect.formatannotation(hint).strip("'")
        try:
            if not said and type(default) not in (int, float, bool, str, bytes):
                raise Unsupported
            made = _Writer(names).expression(hint if said else type(default), 0)
        except Exception:
            made = None
        found.append(
            {
                "name": name,
                "kind": parameter.kind.name,
                "required": default is parameter.empty and "VAR" not in parameter.kind.name,
                "hint": said,
                "expression": made,
            }
        )
    return found


def _inside(expression: str) -> str:
    """Edge cases are rarer in a collection, or nearly every list would hold a NaN."""
    for maker in ("integer", "number"):
        expression = expression.replace(f"{maker}(rng)", f"{maker}(rng, edge=1 / SIZE)")
    return expression


class _Names(dict[str, Any]):
    """A module's names, and the usual ones that it imports only for a type checker."""

    def __missing__(self, name: str) -> Any:
        for module in ("builtins", "typing", "collections.abc", "decimal", "fractions", "uuid"):
            if hasattr(found := __import__(module, fromlist=["_"]), name):
                return getattr(found, name)
        if name in ("date", "time", "datetime", "timedelta"):
            return getattr(__import__("datetime"), name)
        # An unknown name spoils its own arm of a union, and not the others.
        return type(name, (), {})


class _Writer:
    def __init__(self, names: _Names) -> None:
        self._names, self._open = names, 0

    def expression(self, hint: Any, depth: int) -> str:
        """`depth` counts the collections around the value; the inner ones are kept small."""
        self._open += 1
        try:
            if depth > _MOST_DEPTH or self._open > 30:
                raise Unsupported
            return self._of(self._resolved(hint), depth)
        finally:
            self._open -= 1

    def _resolved(self, hint: Any) -> Any:
        for _ in range(20):
            origin = typing.get_origin(hint)
            if isinstance(hint, str | typing.ForwardRef):
                hint = eval(
                    hint if isinstance(hint, str) else hint.__forward_arg__, {}, self._names
                )
            elif getattr(origin, "_name", getattr(origin, "__name__", "")) in _WRAPPERS:
                hint = typing.get_args(hint)[0]
            elif isinstance(hint, typing.TypeVar):
                hint = (*hint.__constraints__, hint.__bound__ or int)[0]
                hint = int if getattr(hint, "_is_protocol", False) else hint
            elif isinstance(hint, typing.NewType):
                hint = hint.__supertype__
            elif type(origin or hint).__name__ == "TypeAliasType":
                hint = (origin or hint).__value__
            else:
                return type(None) if hint is None else int if hint in (Any, abc.Hashable) else hint
        raise Unsupported

    def _of(self, hint: Any, depth: int) -> str:
        origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        name = f"{getattr(origin, '__module__', '')}.{getattr(origin, '__name__', '')}"
        many = f"for _ in range({'rng.randrange(4)' if depth else 'length(rng)'})"
        text = "word(rng)" if depth else "text(rng)"

        def inner(position: int, otherwise: type = int) -> str:
            return self.expression(
                parts[position] if position < len(parts) else otherwise, depth + 1
            )

        if name in _NAMED:
            return _inside(_NAMED[name]) if depth else _NAMED[name]
        if origin in (str, bytes, bytearray):
            forms = {str: text, bytes: f"{text}.encode()", bytearray: f"bytearray({text}.encode())"}
            return forms[origin]
        if origin in (typing.Union, types.UnionType):
            return self._one_of(parts, depth)
        if origin is typing.Literal and all(type(part) in _LITERALS for part in parts):
            return f"rng.choice({list(parts)!r})"
        if origin in _LISTS:
            return f"[{inner(0)} {many}]"
        if origin in _SETS:
            return f"{{{inner(0)} {many}}}"
        if origin is frozenset or (origin is tuple and (not parts or parts[-1] is Ellipsis)):
            return f"{origin.__name__}({inner(0)} {many})"
        if origin is tuple:
            items = [inner(position) for position in range(len(parts))]
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        if origin in _DICTS:
            return f"{{{inner(0, str)}: {inner(1)} {many}}}"
        if isinstance(origin, type) and issubclass(origin, dict) and hasattr(origin, "__total__"):
            writer = _Writer(_Names(vars(sys.modules[origin.__module__])))
            fields = origin.__annotations__.items()
            items = [f"{key!r}: {writer.expression(kind, depth + 1)}" for key, kind in fields]
            return f"{{{', '.join(items)}}}"
        if name == "numpy.ndarray":
            kind = next((k for k in ("int", "bool") if f".{k}" in str(parts[1:])), "float")
            return f"numpy.array([{_inside(_NAMED[f'builtins.{kind}'])} {many}], {kind})"
        raise Unsupported

    def _one_of(self, hints: tuple[Any, ...], depth: int) -> str:
        arms = {}
        for hint in hints:
            try:
                arms[self.expression(hint, depth)] = True
            except Unsupported:
                continue
        values = [arm for arm in arms if arm != "None"]
        if not values:
            raise Unsupported
        value = f"rng.choice([{', '.join(values)}])" if len(values) > 1 else values[0]
        return f"(None if rng.random() < 0.1 else {value})" if "None" in arms else value

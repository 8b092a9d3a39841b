"""Plain data: the only thing that crosses between a candidate and its gate.

A value travels as JSON. What JSON cannot spell is an object with one `$` key, such as
`{"$tuple": [1, 2]}`; case files use the same spelling. Reading runs no code that the data chose.

The sandbox's worker loads this file on its own, so it imports nothing from heldapart.
"""

import json
import math
import sys
from collections.abc import Callable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

MAX_DEPTH = 100
_SAFE = 2**53


class NotPlain(ValueError):
    """A value that cannot cross, or data that is not a value."""


class Record(dict[str, object]):
    """An answer that was a dataclass, an enum member or an iterator: its kind and its content."""


class New:
    """An object in an input, which the sandbox builds: `maker(*args, **kwargs)`.

    `maker` is `module:name`. With `args` None it is not called, which suits an enum member or a
    function. `then` lists methods to call on the object, each as `[name, *arguments]`.
    """

    __slots__ = ("args", "kwargs", "maker", "then")

    def __init__(
        self,
        maker: str,
        args: "Sequence[Any] | None" = None,
        kwargs: "Mapping[str, Any] | None" = None,
        then: "Sequence[Sequence[Any]]" = (),
    ) -> None:
        if type(maker) is not str or ":" not in maker:
            raise TypeError("the maker is written as module:name")
        if not isinstance(args, list | tuple | None):
            raise TypeError("`args` is a list")
        if not all(
            isinstance(step, list | tuple) and step and type(step[0]) is str for step in then
        ):
            raise TypeError("each step of `then` is a list that starts with a method's name")
        self.maker, self.kwargs = maker, dict(kwargs or {})
        self.args = None if args is None and not (kwargs or then) else list(args or ())
        self.then = [list(step) for step in then]

    def __repr__(self) -> str:
        module, _, name = self.maker.partition(":")
        name = f"pandas.{name}" if module == "pandas" else name
        if self.args is None:
            return name
        steps = "".join(f".{step[0]}({', '.join(map(repr, step[1:]))})" for step in self.then)
        given = [*map(repr, self.args), *(f"{k}={v!r}" for k, v in self.kwargs.items())]
        return f"{name}({', '.join(given)})" + (f" after {steps}" if steps else "")

    def __eq__(self, other: object) -> bool:
        return type(other) is New and dumps(self) == dumps(other)

    def __hash__(self) -> int:
        return hash(dumps(self))

    def as_dict(self) -> "dict[str, Any]":
        parts = {"maker": self.maker, "args": self.args, "kwargs": self.kwargs, "then": self.then}
        return {name: part for name, part in parts.items() if part or (name, part) == ("args", [])}


def encode(value: "Any", depth: int = 0) -> "Any":
    """A copy of `value` made of JSON's types alone. A subclass crosses as its plain base."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if -_SAFE < value < _SAFE else {"$int": hex(value)}
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if depth >= MAX_DEPTH:
        raise NotPlain(f"a value nested more than {MAX_DEPTH} deep")
    depth += 1
    if kind is list or kind is tuple:
        items = [
            v if (k := type(v)) is str or (k is int and -_SAFE < v < _SAFE) else encode(v, depth)
            for v in value
        ]
        return items if kind is list else {"$tuple": items}
    if kind is dict:
        if all(type(k) is str for k in value) and not (len(value) == 1 and [*value][0][:1] == "$"):  # noqa: RUF015
            return {k: encode(v, depth) for k, v in value.items()}
        return {"$dict": [[encode(k, depth), encode(v, depth)] for k, v in value.items()]}
    if kind is set or kind is frozenset:
        return {f"${kind.__name__}": sorted((encode(v, depth) for v in value), key=repr)}
    if kind is bytes or kind is bytearray:
        return {f"${kind.__name__}": value.hex()}
    if kind is complex:
        return {"$complex": encode([value.real, value.imag], depth)}
    return _encode_other(value, depth)


def _encode_other(value: "Any", depth: int) -> "Any":
    kind = type(value)
    name = f"{kind.__module__}.{kind.__qualname__}"
    if kind is New:
        return {"$new": encode(value.as_dict(), depth)}
    if kind is Record:
        return {"$record": encode(dict(value), depth)}
    if name in ("decimal.Decimal", "uuid.UUID"):
        return {f"${kind.__name__.lower()}": str(value)}
    if name == "fractions.Fraction":
        return {"$fraction": encode([value.numerator, value.denominator], depth)}
    if name in ("datetime.date", "datetime.time", "datetime.datetime"):
        return {f"${kind.__name__}": value.isoformat()}
    if name == "datetime.timedelta":
        return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    if kind is range:
        return {"$range": encode([value.start, value.stop, value.step], depth)}
    if (numpy := sys.modules.get("numpy")) and (
        kind is numpy.ndarray or isinstance(value, numpy.generic)
    ):
        if value.dtype.kind not in "biufcSUmM":
            raise NotPlain(f"a NumPy value of dtype {value.dtype}")
        shape = list(value.shape) if kind is numpy.ndarray else None
        return {"$numpy": [value.dtype.str, shape, value.tobytes().hex()]}
    if hasattr(kind, "_member_map_"):
        return encode(Record(kind=kind.__name__, content=value.name), depth)
    if hasattr(kind, "__dataclass_fields__"):
        fields = {field: getattr(value, field) for field in kind.__dataclass_fields__}
        return encode(Record(kind=kind.__name__, content=fields), depth)
    if isinstance(value, str):
        return "".join((str.__str__(value), ""))
    bases: Any = (int, float, bytes, list, tuple, dict, set, frozenset)
    for base in bases:
        if isinstance(value, base):
            return encode(base(value), depth)
    if isinstance(value, Iterator):
        return encode(Record(kind="iterator", content=list(value)), depth)
    raise NotPlain(f"a value of type {name.removeprefix('builtins.')}")


def _from_library(module: str, *path: str) -> "Callable[[Any], Any]":
    def make(content: "Any") -> "Any":
        maker = __import__(module)
        for name in path:
            maker = getattr(maker, name)
        if type(content) is str and module != "fractions":
            return maker(content)  # type: ignore[operator]
        if not all(type(part) is int and part.bit_length() <= 1 << 18 for part in content):
            raise TypeError("expected a list of integers of at most 2^18 bits")
        return maker(*content)  # type: ignore[operator]

    return make


def _from_numpy(content: "Any") -> "Any":
    import numpy

    dtype, shape, data = content
    if type(dtype) is not str or numpy.dtype(dtype).kind not in "biufcSUmM":
        raise TypeError("not a plain dtype")
    flat = numpy.frombuffer(bytearray.fromhex(data), dtype)
    return flat[0] if shape is None else flat.reshape(shape)


def _spread(keys: "list[Any]") -> "list[Any]":
    """Keys made to share one hash would take quadratic time to read."""
    if len(keys) - len(set(map(hash, keys))) > 2000:
        raise ValueError("too many keys share a hash")
    return keys


_TAGS: "dict[str, Callable[[Any], Any]]" = {
    "$int": lambda text: int(text, 0),
    "$float": float,
    "$tuple": tuple,
    "$set": lambda items: set(_spread(items)),
    "$frozenset": lambda items: frozenset(_spread(items)),
    "$dict": lambda pairs: dict(zip(_spread([k for k, _ in pairs]), (v for _, v in pairs))),  # noqa: B905
    "$record": Record,
    "$new": lambda parts: New(parts) if type(parts) is str else New(**parts),
    "$bytes": bytes.fromhex,
    "$bytearray": bytearray.fromhex,
    "$complex": lambda parts: complex(*parts),
    "$range": _from_library("builtins", "range"),
    "$decimal": _from_library("decimal", "Decimal"),
    "$fraction": _from_library("fractions", "Fraction"),
    "$uuid": _from_library("uuid", "UUID"),
    "$date": _from_library("datetime", "date", "fromisoformat"),
    "$time": _from_library("datetime", "time", "fromisoformat"),
    "$datetime": _from_library("datetime", "datetime", "fromisoformat"),
    "$timedelta": _from_library("datetime", "timedelta"),
    "$numpy": _from_numpy,
}


def untag(found: "dict[str, Any]") -> "Any":
    """The value that one JSON object spells: an `object_hook` for `json`."""
    if len(found) == 1:
        ((tag, content),) = found.items()
        if make := _TAGS.get(tag):
            try:
                return make(content)
            except Exception as error:
                raise NotPlain(f"a malformed {tag} ({error})") from None
    return found


to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = json.JSONDecoder(object_hook=untag).decode


def dumps(value: "Any") -> str:
    return to_json(encode(value))


def loads(text: str | bytes | bytearray) -> "Any":
    try:
        return _from_json(text if isinstance(text, str) else text.decode())
    except (ValueError, RecursionError) as error:
        raise NotPlain(str(error)) from None

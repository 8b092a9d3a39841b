"""Expressions for the types of the standard library, NumPy and pandas."""

import collections
import collections.abc as abc
import copy
import enum
import json
import sys
import types
import typing
from typing import Any

_MAX_DEPTH = 4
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
    "pathlib.Path": 'New("pathlib:Path", [word(rng), word(rng)])',
    "pathlib.PurePath": 'New("pathlib:PurePath", [word(rng), word(rng)])',
    "pathlib.PurePosixPath": 'New("pathlib:PurePosixPath", [word(rng), word(rng)])',
    "random.Random": 'New("random:Random", [rng.getrandbits(32)])',
    "pandas.DataFrame": "frame(rng)",
    "pandas.Series": 'New("pandas:Series", [rng.choices(range(SIZE), k=length(rng))])',
}
_FUNCTIONS = {
    (1, int): ["builtins:abs", "operator:neg"],
    (1, float): ["builtins:abs", "operator:neg"],
    (1, str): ["builtins:str.lower", "builtins:str.strip"],
    (2, int): ["operator:add", "operator:sub", "builtins:max"],
    (2, float): ["operator:add", "operator:sub", "builtins:max"],
    (2, str): ["operator:add", "builtins:max"],
}
_PREDICATES = {1: ["builtins:bool", "operator:not_"], 2: ["operator:lt", "operator:eq"]}
DEEPER = "depth + 1"
"""In an expression that makes an object inside another of its own class."""
_LISTS = (
    *(list, abc.Sequence, abc.MutableSequence),
    *(abc.Collection, abc.Reversible, abc.Container, abc.Sized),
)
_SETS = (set, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_WRAPPERS = ("Annotated", "Final", "Required", "NotRequired", "ReadOnly")
_LITERALS = (int, str, bytes, bool, type(None))


class _Unknown:
    """The base of what stands for a name that the module does not define."""


class Unsupported(Exception):
    """No value of this type can be generated. Its message may say what is missing."""


def reference(kind: Any) -> str:
    if "<" in kind.__qualname__:
        raise Unsupported
    return f"{kind.__module__}:{kind.__qualname__}"


def _inside(expression: str) -> str:
    """Edge cases are rarer in a collection, or nearly every list would hold a NaN."""
    for maker in ("integer", "number"):
        expression = expression.replace(f"{maker}(rng)", f"{maker}(rng, edge=1 / SIZE)")
    return expression


class Names(dict[str, Any]):
    """A module's names, and the usual ones that it imports only for a type checker."""

    def __missing__(self, name: str) -> Any:
        for module in ("builtins", "typing", "collections.abc", "decimal", "fractions", "uuid"):
            if hasattr(found := __import__(module, fromlist=["_"]), name):
                return getattr(found, name)
        if name in ("date", "time", "datetime", "timedelta"):
            return getattr(__import__("datetime"), name)
        if name in ("Path", "PurePath"):
            return getattr(__import__("pathlib"), name)
        # An unknown name spoils its own arm of a union, and not the others.
        return type(name, (_Unknown,), {})


class Writer:
    def __init__(self, names: Names) -> None:
        self._names, self._open = names, 0

    def within(self, names: Names) -> "Writer":
        """The same writer, for hints that another module wrote."""
        other = copy.copy(self)
        other._names = names
        return other

    def instance(self, kind: Any, depth: int) -> str:
        """An expression for an instance of any other class."""
        raise Unsupported

    def expression(self, hint: Any, depth: int) -> str:
        """`depth` counts the collections around the value; the inner ones are kept small."""
        self._open += 1
        try:
            if depth > _MAX_DEPTH or self._open > 30:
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
        if _Unknown in getattr(origin, "__bases__", ()):
            raise Unsupported
        module = str(getattr(origin, "__module__", "")).partition(".")[0]
        name = f"{module}.{getattr(origin, '__name__', '')}"
        many = f"for _ in range({'few(rng)' if depth else 'length(rng)'})"
        text = "word(rng)" if depth else "text(rng)"

        def inner(position: int, otherwise: type = int) -> str:
            return self.expression(
                parts[position] if position < len(parts) else otherwise, depth + 1
            )

        def items(kind: str = "[{}]") -> str:
            item = inner(0)
            if DEEPER in item:  # a structure that holds its own kind has to end somewhere
                return kind.format(f"{item} for _ in range(rng.randrange(4) if depth < 3 else 0)")
            return kind.format(f"{item} {many}")

        if name in _NAMED:
            return _inside(_NAMED[name]) if depth else _NAMED[name]
        if origin in (str, bytes, bytearray):
            data = f"{text}.encode()" if depth else "binary(rng)"
            forms = {str: text, bytes: data, bytearray: f"bytearray({data})"}
            return forms[origin]
        if origin in (typing.Union, types.UnionType):
            return self._one_of(parts, depth)
        if origin is typing.Literal and all(isinstance(part, enum.Enum) for part in parts):
            return _members(parts)
        if isinstance(origin, type) and issubclass(origin, enum.Enum):
            return _members(list(origin))
        if origin is typing.Literal and all(type(part) in _LITERALS for part in parts):
            return f"rng.choice({list(parts)!r})"
        if origin in _LISTS:
            return items()
        if origin is abc.Iterable:
            return items() if depth else f"iterable(rng, {items()})"
        if origin in (abc.Iterator, abc.Generator):
            return f'New("builtins:iter", [{items()}])'
        if origin is collections.deque or origin is collections.Counter:
            return f'New("collections:{origin.__name__}", [{items()}])'
        if origin is collections.OrderedDict:
            return f'New("collections:OrderedDict", [{{{inner(0, str)}: {inner(1)} {many}}}])'
        if origin is abc.Callable and parts and isinstance(parts[0], list) and parts[0]:
            return self._function(parts[0], parts[1])
        if origin in _SETS:
            return f"{{{inner(0)} {many}}}"
        if origin is frozenset or (origin is tuple and (not parts or parts[-1] is Ellipsis)):
            return items(f"{origin.__name__}({{}})")
        if origin is tuple:
            fixed = [inner(position) for position in range(len(parts))]
            return f"({fixed[0]},)" if len(fixed) == 1 else f"({', '.join(fixed)})"
        if origin in _DICTS:
            value = inner(1)
            count = (
                "for _ in range(rng.randrange(4) if depth < 3 else 0)" if DEEPER in value else many
            )
            return f"{{{inner(0, str)}: {value} {count}}}"
        if isinstance(origin, type) and issubclass(origin, dict) and hasattr(origin, "__total__"):
            writer = self.within(Names(vars(sys.modules[origin.__module__])))
            fields = origin.__annotations__.items()
            pairs = [f"{key!r}: {writer.expression(kind, depth + 1)}" for key, kind in fields]
            return f"{{{', '.join(pairs)}}}"
        if name == "numpy.ndarray":
            kind = next((k for k in ("int", "bool") if f".{k}" in str(parts[1:])), "float")
            return f"numpy.array([{_inside(_NAMED[f'builtins.{kind}'])} {many}], {kind})"
        if isinstance(origin, type) and module not in (*sys.stdlib_module_names, __name__):
            return self.instance(origin, depth)
        raise Unsupported

    def _function(self, takes: list[Any], returns: Any) -> str:
        taken, returns = self._resolved(takes[0]), self._resolved(returns)
        if returns is bool and len(takes) in _PREDICATES:
            choices = _PREDICATES[len(takes)]
        elif (len(takes), taken, returns) == (1, str, int):
            choices = ["builtins:len"]
        elif returns in (taken, float) and (len(takes), taken) in _FUNCTIONS:
            choices = _FUNCTIONS[len(takes), taken]
        else:
            raise Unsupported
        return f"New(rng.choice({json.dumps(choices)}))"

    def _one_of(self, hints: tuple[Any, ...], depth: int) -> str:
        arms = {}
        for hint in hints:
            try:
                arms[self.expression(hint, depth)] = True
            except Unsupported:
                continue
        deeper = [arm for arm in arms if DEEPER in arm and " depth < " not in arm]
        values = [arm for arm in arms if arm != "None" and arm not in deeper]
        if not values and not (deeper and "None" in arms):
            raise Unsupported
        value = _any_of(values) if values else "None"
        if values and "None" in arms:
            value = f"(None if rng.random() < 0.1 else {value})"
        if deeper:
            return f"({_any_of(deeper)} if depth < 4 and rng.random() < 0.7 else {value})"
        return value


def _any_of(expressions: list[str]) -> str:
    return f"rng.choice([{', '.join(expressions)}])" if len(expressions) > 1 else expressions[0]


def _members(members: Any) -> str:
    names = [f"{reference(type(member))}.{member.name}" for member in members]
    if not names:
        raise Unsupported
    return f"New(rng.choice({json.dumps(names)}))"

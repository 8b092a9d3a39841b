"""Runs in the sandbox beside the baseline, and turns a function's type hints into expressions.

Each expression makes a value from `rng` with the functions of `makers.py`. This file is copied
there as text, so it imports nothing from heldapart.
"""

import collections
import collections.abc as abc
import dataclasses
import dis
import enum
import inspect
import json
import re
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
_CHANGING_CODES = ("STORE_ATTR", "DELETE_ATTR", "STORE_SUBSCR", "DELETE_SUBSCR")
_CHANGING_NAMES = re.compile(
    r"append|add|extend|insert|insort|pop|remove|discard|update|clear|sort$|setdefault|heapp|push"
)
_DEEPER = "depth + 1"
_LISTS = (
    *(list, abc.Sequence, abc.MutableSequence),
    *(abc.Collection, abc.Reversible, abc.Container, abc.Sized),
)
_SETS = (set, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_WRAPPERS = ("Annotated", "Final", "Required", "NotRequired", "ReadOnly")
_LITERALS = (int, str, bytes, bool, type(None))


class Unsupported(Exception):
    """No value of this type can be generated. Its message may say what is missing."""


def parameters(function: Any, owner: type | None) -> list[dict[str, Any]]:
    """For each parameter: its name, kind and hint, an expression or None, and what that calls.

    `owner` is the class whose instance is the first argument, if the function is a method.
    """
    helpers: dict[type, _Helper] = {}
    found = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        known = dict(helpers)
        writer = _Writer(_names_of(function, owner), helpers, function.__name__ if owner else "")
        hint = parameter.annotation
        said = "" if hint is parameter.empty else inspect.formatannotation(hint).strip("'")
        is_instance, lacks = bool(owner) and position == 0, ""
        try:
            made = writer.instance(owner, 0) if is_instance else writer.parameter(parameter, 0)
        except Exception as error:
            made, lacks = None, str(error) if isinstance(error, Unsupported) else ""
            helpers = known
        found.append(
            {
                "name": parameter.name,
                "kind": parameter.kind.name,
                "required": _is_required(parameter),
                "hint": said,
                "expression": made,
                "helpers": [helper.text for kind, helper in helpers.items() if kind not in known],
                "instance_of": _reference(owner) if is_instance else "",
                "lacks": lacks,
            }
        )
    return found


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and "VAR" not in parameter.kind.name


def _reference(kind: Any) -> str:
    if "<" in kind.__qualname__:
        raise Unsupported
    return f"{kind.__module__}:{kind.__qualname__}"


def _names_of(function: Any, owner: type | None) -> "_Names":
    """Where a function's hints are looked up. A generated constructor has globals of its own."""
    module = sys.modules.get(getattr(owner or function, "__module__", ""))
    own = getattr(inspect.unwrap(function), "__globals__", {})
    selves = {"Self": owner} if owner else {}
    return _Names({**(vars(module) if module else {}), **own, **selves})


def _changes_state(method: Any, owner: type) -> bool:
    """Whether a method stores something, itself or through the class's private methods."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    if code is None:
        return False
    if any(step.opname in _CHANGING_CODES for step in dis.get_instructions(code)):
        return True
    private = (getattr(owner, name, None) for name in code.co_names if name.startswith("_"))
    return any(map(_CHANGING_NAMES.match, code.co_names)) or any(
        _changes_state(other, object) for other in private if inspect.isfunction(other)
    )


@dataclasses.dataclass
class _Helper:
    """A function of `make.py` that makes instances of one class."""

    name: str
    text: str = ""
    """Empty while it is being written."""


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
    def __init__(
        self, names: _Names, helpers: dict[type, _Helper], method: str, is_helper: bool = False
    ) -> None:
        self._names, self._helpers, self._method = names, helpers, method
        self._is_helper, self._open = is_helper, 0

    def parameter(self, parameter: inspect.Parameter, depth: int, fallback: Any = None) -> str:
        hint, default = parameter.annotation, parameter.default
        if hint is parameter.empty:
            is_typical = type(default) in (int, float, bool, str, bytes)
            if not (is_typical or fallback or isinstance(default, enum.Enum)):
                raise Unsupported
            hint = fallback or type(default)
        return self.expression(hint, depth)

    def instance(self, kind: Any, depth: int) -> str:
        """A call of the helper that makes instances of `kind`, which is written on first use."""
        if (helper := self._helpers.get(kind)) is None:
            name = "make_" + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower().strip("_")
            taken = {other.name for other in self._helpers.values()}
            helper = _Helper(f"{name}_{len(taken)}" if name in taken else name)
            known = set(self._helpers)
            self._helpers[kind] = helper
            try:
                helper.text = self._helper_text(kind, helper.name, depth)
            except Exception:
                for added in set(self._helpers) - known:
                    del self._helpers[added]
                raise
        if not helper.text:
            return f"{helper.name}(rng, {_DEEPER})"
        return f"{helper.name}(rng, depth)" if self._is_helper else f"{helper.name}(rng)"

    def _helper_text(self, kind: Any, name: str, depth: int) -> str:
        lines = self._construction(kind, depth)
        made = f"New({json.dumps(_reference(kind))}, args, kwargs"
        changes, reads = self._steps(kind)
        if changes:
            lines += ["changes = [", *(f"    lambda: {step}," for step in changes), "]"]
            lines += ["reads = [", *(f"    lambda: {step}," for step in reads), "]"]
            made += f", history(rng, {'few(rng)' if depth else 'length(rng)'}, changes, reads)"
        body = "".join(f"    {line}\n" for line in (*lines, f"return {made})"))
        return f"def {name}(rng: random.Random, depth: int = 0) -> New:\n{body}"

    def _construction(self, kind: Any, depth: int) -> list[str]:
        is_tuple = issubclass(kind, tuple)
        constructor = kind.__new__ if is_tuple else kind.__init__
        if inspect.isabstract(kind) or getattr(kind, "_is_protocol", False):
            raise Unsupported
        if not inspect.isfunction(constructor) and kind.__mro__[-2].__module__ == "builtins":
            raise Unsupported
        writer = _Writer(_names_of(constructor, kind), self._helpers, self._method, True)
        declared = {
            n: h for base in kind.__mro__[::-1] for n, h in inspect.get_annotations(base).items()
        }
        args, kwargs, optional = [], [], []
        for parameter in inspect.signature(kind).parameters.values():
            is_required, name = _is_required(parameter), parameter.name
            is_named = parameter.kind.name in ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD")
            if not is_required and (name.startswith("_") or not is_named):
                continue
            try:
                made = writer.parameter(parameter, depth, declared.get(name))
                if _DEEPER in made and " depth < " not in made:
                    raise Unsupported
            except Exception as error:
                if not is_required:
                    continue
                said = str(error) if isinstance(error, Unsupported) else ""
                has_hint = parameter.annotation is not parameter.empty
                why = "is of a type that cannot be generated" if has_hint else "has no type hint"
                raise Unsupported(said or f"`{name}` of {kind.__name__}() {why}") from None
            if not is_required:
                optional += ["if rng.random() < 0.7:", f'    kwargs["{name}"] = {made}']
            elif parameter.kind.name == "KEYWORD_ONLY":
                kwargs.append(f'"{name}": {made}')
            else:
                args.append(f"    {made},  # {name}")
        listed = ["args = [", *args, "]"] if args else ["args = []"]
        return [*listed, f"kwargs = {{{', '.join(kwargs)}}}", *optional]

    def _steps(self, kind: Any) -> tuple[list[str], list[str]]:
        """Calls of its public methods: those that change an instance, and those that may cache."""
        changes, reads = [], []
        for name in dir(kind):
            member = inspect.getattr_static(kind, name)
            getter = getattr(member, "fget", None) or getattr(member, "func", None)
            method = getter or member
            is_public = not name.startswith("_") or name == "__setitem__"
            if not (is_public and inspect.isfunction(method)):
                continue
            if method.__module__.partition(".")[0] != kind.__module__.partition(".")[0]:
                continue
            writer = _Writer(_names_of(method, kind), self._helpers, self._method, True)
            needed = [p for p in inspect.signature(method).parameters.values() if _is_required(p)]
            try:
                made = [writer.parameter(parameter, 1) for parameter in needed[1:]]
            except Exception:
                continue
            if any(_DEEPER in part for part in made) or any(
                "KEYWORD_ONLY" in p.kind.name for p in needed
            ):
                continue
            step = f"[{', '.join([json.dumps(name), *made])}]"
            if not getter and _changes_state(method, kind):
                changes.append(step)
            elif not made or name == self._method:
                reads.append(step)
        return changes, reads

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
            if _DEEPER in item:  # a structure that holds its own kind has to end somewhere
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
                "for _ in range(rng.randrange(4) if depth < 3 else 0)" if _DEEPER in value else many
            )
            return f"{{{inner(0, str)}: {value} {count}}}"
        if isinstance(origin, type) and issubclass(origin, dict) and hasattr(origin, "__total__"):
            names = _Names(vars(sys.modules[origin.__module__]))
            writer = _Writer(names, self._helpers, self._method, self._is_helper)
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
        deeper = [arm for arm in arms if _DEEPER in arm and " depth < " not in arm]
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
    names = [f"{_reference(type(member))}.{member.name}" for member in members]
    if not names:
        raise Unsupported
    return f"New(rng.choice({json.dumps(names)}))"

"""Expressions for a function's parameters, with functions that make its project's objects."""

import dataclasses
import dis
import enum
import inspect
import json
import re
import sys
from typing import Any

from .attributes import CHANGING_NAMES, assignable
from .expressions import DEEPER, Names, Unsupported, Writer, reference

_CHANGING_CODES = ("STORE_ATTR", "DELETE_ATTR", "STORE_SUBSCR", "DELETE_SUBSCR")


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
                "instance_of": reference(owner) if is_instance else "",
                "lacks": lacks,
            }
        )
    return found


def _listed(name: str, steps: list[str]) -> list[str]:
    return [f"{name} = [", *(f"    lambda: {step}," for step in steps), "]"]


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and "VAR" not in parameter.kind.name


def _names_of(function: Any, owner: type | None) -> "Names":
    """Where a function's hints are looked up. A generated constructor has globals of its own."""
    module = sys.modules.get(getattr(owner or function, "__module__", ""))
    own = getattr(inspect.unwrap(function), "__globals__", {})
    selves = {"Self": owner} if owner else {}
    return Names({**(vars(module) if module else {}), **own, **selves})


def _changes_state(method: Any, owner: type) -> bool:
    """Whether a method stores something, itself or through the class's private methods."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    if code is None:
        return False
    if any(step.opname in _CHANGING_CODES for step in dis.get_instructions(code)):
        return True
    private = (getattr(owner, name, None) for name in code.co_names if name.startswith("_"))
    return any(map(CHANGING_NAMES.match, code.co_names)) or any(
        _changes_state(other, object) for other in private if inspect.isfunction(other)
    )


@dataclasses.dataclass
class _Helper:
    """A function of `make.py` that makes instances of one class."""

    name: str
    text: str = ""
    """Empty while it is being written."""


class _Writer(Writer):
    def __init__(
        self, names: Names, helpers: dict[type, _Helper], method: str, is_helper: bool = False
    ) -> None:
        super().__init__(names)
        self._helpers, self._method, self._is_helper = helpers, method, is_helper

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
            return f"{helper.name}(rng, {DEEPER})"
        return f"{helper.name}(rng, depth)" if self._is_helper else f"{helper.name}(rng)"

    def _helper_text(self, kind: Any, name: str, depth: int) -> str:
        lines = self._construction(kind, depth)
        made = f"New({json.dumps(reference(kind))}, args, kwargs"
        changes, reads = self._steps(kind)
        assignments = [] if depth else self._assignments(kind)
        steps = []
        if changes:
            lines += _listed("changes", changes)
            steps.append(f"history(rng, {'few(rng)' if depth else 'length(rng)'}, changes, reads)")
        if assignments:
            lines += ["# Remove any attribute that callers never assign."]
            lines += _listed("assignments", assignments)
            steps.append("reassigned(rng, assignments, reads)")
        if steps:
            lines += _listed("reads", reads)
            made += f", {' + '.join(steps)}"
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
                if DEEPER in made and " depth < " not in made:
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

    def _assignments(self, kind: Any) -> list[str]:
        """Steps that assign a plain public attribute, or a property that has a setter."""
        parameters = inspect.signature(kind).parameters
        targets = {name: (kind.__init__, parameters[name]) for name in assignable(kind)}
        for name in dir(kind):
            setter = getattr(inspect.getattr_static(kind, name), "fset", None)
            if inspect.isfunction(setter) and not name.startswith("_"):
                targets[name] = setter, [*inspect.signature(setter).parameters.values()][-1]
        steps = []
        for name, (function, parameter) in targets.items():
            writer = _Writer(_names_of(function, kind), self._helpers, self._method, True)
            try:
                made = writer.parameter(parameter, 1)
            except Exception:
                continue
            is_copied = re.search(r"Iterable|Iterator", str(parameter.annotation))
            if DEEPER not in made and not is_copied:
                steps.append(f'["__setattr__", {json.dumps(name)}, {made}]')
        return steps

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
            if any(DEEPER in part for part in made) or any(
                "KEYWORD_ONLY" in p.kind.name for p in needed
            ):
                continue
            step = f"[{', '.join([json.dumps(name), *made])}]"
            if not getter and _changes_state(method, kind):
                changes.append(step)
            elif not made or name == self._method:
                reads.append(step)
        return changes, reads

"""Edits of a scenario: those of any value, and those that only a call has.

A scenario's value is a list with `[args, kwargs]` for each step, or None for one that is left out.
"""

import ast
import inspect
import random
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from ....behaviour import variants
from ....behaviour.variants import Edit, Hints, Misfit, Path
from .scenario import Earlier, Step, names_a_path

_ANYTHING = r"Any|object|\b_?[A-Z]\d?(_co)?\b|\b_[A-Z]\w{0,3}\b"
_TAKES_NONE = re.compile(rf"None|Optional|{_ANYTHING}")
_TAKES_ITERATORS = re.compile(rf"Iterable|Iterator|{_ANYTHING}")
_TAKES_SEQUENCES = re.compile(r"Sequence|Iterable|Collection")
_TAKES_LISTS = re.compile(r"[Ll]ist|Sequence|Iterable|Collection")
LISTED = "in a list"
_SUGGESTS = {
    "unicode": "lower upper casefold title isdigit isalnum isalpha isascii encode translate",
    "control": "strip lstrip rstrip split splitlines isspace isalnum find index match fullmatch",
    "long": "int",
    "order": "set frozenset sorted sort bisect heapq Counter",
    "repeat": "set frozenset Counter fromkeys",
}
"""The kinds of edit that most often upset code which uses these words."""
_EMPTY = {"str": "", "bytes": b"", "int": 0, "float": 0.0, "list": [], "tuple": (), "dict": {}}
_EMPTY |= {"sequence": [], "iterable": [], "mapping": {}}
_MOST_FIRST = 12
_SIMPLE = (bool, int, float, str)
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class Editor:
    """`words` are those of the changed lines. They make some edits likelier."""

    def __init__(self, steps: Sequence[Step], hints: Hints, words: set[str]) -> None:
        self.steps, self._hints = steps, hints
        self.start: list[Any] = [[step.args, step.kwargs] for step in steps]
        self._parameters = [step.parameters for step in steps]
        self._words = words
        self._suggested = [kind for kind, said in _SUGGESTS.items() if words & set(said.split())]

    def apply(self, value: list[Any], edits: Sequence[Edit]) -> list[Any]:
        """An edited copy. Raises `Misfit`."""
        for edit in edits:
            if edit.kind in variants.KINDS or edit.kind == variants.SHRINK:
                value = variants.apply(value, [edit], self._hints)
                continue
            if edit.kind == LISTED:
                value = variants.replaced(value, edit.path, [variants.at(value, edit.path)])
                continue
            if not (call := variants.at(value, edit.path)):
                raise Misfit
            try:
                value = variants.replaced(value, edit.path, _edited(call[0], call[1], edit))
            except LookupError:
                raise Misfit from None
        return variants.copied(value)  # type: ignore[no-any-return]

    def first_edits(self) -> list[Edit]:
        """What a draw would seldom try: arguments passed by name, and an empty value for None."""
        edits = []
        for step in reversed(range(len(self.steps))):
            if names := self._names(step):
                edits.append(Edit((step,), f"name {' '.join(names)}", 0))
            for parameter in self._unset(step, self.start):
                empty = self._empty_values(step, parameter)
                edits += [Edit((step,), f"set {parameter.name}={value!r}", 0) for value in empty]
        return edits[:_MOST_FIRST]

    def propose(self, value: list[Any], rng: random.Random) -> Edit | None:
        present = [i for i, call in enumerate(value) if call]
        step = present[-1] if rng.random() < 0.4 else rng.choice(present)
        if rng.random() < 0.15:
            return self._propose_for_call(step, value, rng)
        if {"isinstance", "list"} <= self._words and rng.random() < 0.1:
            return self._listed(step, value, rng)
        if rng.random() < 0.2:
            unset = [(i, p) for i in present for p in self._unset(i, value)]
            if named := [(i, p) for i, p in unset if p.name in self._words]:
                return self._set(*rng.choice(named), rng)
        under = [
            path
            for path in self._arguments(value, step)
            if variants.kinds_for(variants.at(value, path)) != ("none",) or rng.random() < 0.2
        ]
        kinds = self._suggested if self._suggested and rng.random() < 0.25 else None
        edit = variants.propose(value, rng, kinds, under)
        return edit if edit and self._is_allowed(edit, value) else None

    def smaller(self, value: list[Any]) -> Iterator[Edit]:
        for step, call in enumerate(value):
            if call and self._may_leave_out(step, value):
                yield Edit((step,), "leave out", 0)
            for position in range(len(call[1]) if call else 0):
                yield Edit((step,), "drop", position)
        under = [path for step in range(len(value)) for path in self._arguments(value, step)]
        yield from variants.smaller(value, under)

    def _arguments(self, value: list[Any], step: int) -> list[Path]:
        if not value[step]:
            return []
        args, kwargs = value[step]
        first = 1 if self.steps[step].has_receiver else 0
        paths: list[Path] = [(step, 0, i) for i in range(first, len(args))]
        paths += [(step, 1, 2 * i + 1) for i in range(len(kwargs))]
        return paths

    def _may_leave_out(self, step: int, value: list[Any]) -> bool:
        def uses(part: Any) -> bool:
            if type(part) is Earlier:
                return part.step == step
            return any(map(uses, variants.parts(part)))

        return step < len(value) - 1 and not uses(value)

    def _propose_for_call(self, step: int, value: list[Any], rng: random.Random) -> Edit | None:
        args, kwargs = value[step]
        first = 1 if self.steps[step].has_receiver else 0
        alike = [
            (i, j)
            for i in range(len(args))
            for j in range(len(args))
            if i != j and type(args[i]) is type(args[j]) and (min(i, j) >= first or i + j == 1)
        ]
        choice = rng.random()
        if choice < 0.1 and self._may_leave_out(step, value):
            return Edit((step,), "leave out", 0)
        if choice < 0.2 and kwargs:
            return Edit((step,), "drop", rng.randrange(len(kwargs)))
        if choice < 0.4 and alike:
            one, other = rng.choice(alike)
            return Edit((step,), rng.choice(["swap", "alias"]), one * 1000 + other)
        unset = self._unset(step, value)
        return self._set(step, rng.choice(unset), rng) if unset else None

    def _listed(self, step: int, value: list[Any], rng: random.Random) -> Edit | None:
        """Many functions take one item or a list of them, and the changed lines ask which."""
        paths = [
            path
            for path in self._arguments(value, step)
            if (parameter := self._parameter(path, value)) and parameter.name in self._words
            if _TAKES_LISTS.search(_hint(parameter) or "list")
        ]
        return Edit(rng.choice(paths), LISTED, 0) if paths else None

    def _names(self, step: int) -> list[str]:
        """Of the last positional arguments, as far as a caller may pass those by name."""
        call = self.steps[step]
        is_special = call.entry.name.startswith("__") and not call.constructs
        if is_special or call.entry.name.endswith("=") or call.entry.kind == "closure":
            return []
        given = self._parameters[step][int(call.has_receiver) : len(call.args)]
        if len(given) + call.has_receiver < len(call.args):
            return []
        named = takewhile(
            lambda p: p.kind is p.POSITIONAL_OR_KEYWORD and not p.name.startswith("_"), given[::-1]
        )
        return [parameter.name for parameter in named][::-1]

    def _empty_values(self, step: int, parameter: inspect.Parameter) -> list[Any]:
        """Of the types that an optional parameter takes. `if not x` confuses them with None."""
        if parameter.default is not None:
            return []
        seen = [given.get(parameter.name) for _, given in self.steps[step].entry.samples]
        kinds = {*_alternatives(_hint(parameter)), *(type(value).__name__ for value in seen)}
        return [value for kind, value in _EMPTY.items() if kind in kinds]

    def _unset(self, step: int, value: list[Any]) -> list[inspect.Parameter]:
        args, kwargs = value[step]
        return [
            parameter
            for position, parameter in enumerate(self._parameters[step])
            if parameter.kind in _BY_NAME
            and (position >= len(args) or parameter.kind is parameter.KEYWORD_ONLY)
            and parameter.name not in kwargs
            and not parameter.name.startswith("_")
        ]

    def _set(self, step: int, parameter: inspect.Parameter, rng: random.Random) -> Edit | None:
        if options := self._options(step, parameter):
            return Edit((step,), f"set {parameter.name}={rng.choice(options)!r}", 0)
        return None

    def _options(self, step: int, parameter: inspect.Parameter) -> list[Any]:
        """Values for a parameter that the call left at its default."""
        default, hint = parameter.default, _hint(parameter)
        seen = [given.get(parameter.name) for _, given in self.steps[step].entry.samples]
        options = [value for value in seen if type(value) in _SIMPLE and value == value]
        options += self._empty_values(step, parameter)
        if type(default) is bool or (default is None and "bool" in hint):
            options.append(not default)
        elif type(default) is int or (default is None and "int" in _alternatives(hint)):
            options += [0, 1, 2, 3, (default or 4) + 1]
        elif type(default) is float:
            options += [0.0, 0.5, 1.0, 2.0]
        elif type(default) is str:
            options += [text for text in self._hints.strings if text.isidentifier()][:6]
        return [value for value in options if not names_a_path(value)]

    def _is_allowed(self, edit: Edit, value: list[Any]) -> bool:
        """An edit keeps to the parameter's type hint. Without one, only numbers keep their type."""
        place = variants.at(value, edit.path)
        if names_a_path(place):
            return False
        if edit.kind not in ("none", "retype", "iterator"):
            return True
        hint, is_whole = _hint(self._parameter(edit.path, value)), len(edit.path) == 3
        if edit.kind == "none":
            makes_none = variants.at(self.apply(value, [edit]), edit.path) is None
            if is_whole and makes_none:
                return not hint or bool(_TAKES_NONE.search(re.sub(r"(?<!Union)\[.*\]", "", hint)))
            inner = hint.removeprefix("Optional[").partition("[")[2].rpartition("]")[0]
            return not inner or bool(_TAKES_NONE.search(inner))
        if edit.kind == "iterator":
            return not hint or bool(_TAKES_ITERATORS.search(hint.partition("[")[0] + hint[-8:]))
        if place is None:
            return False
        if type(place) in _SIMPLE:
            return "float" in hint or not (is_whole or hint) or bool(re.search(_ANYTHING, hint))
        return not hint or bool(_TAKES_SEQUENCES.search(hint))

    def _parameter(self, path: Path, value: list[Any]) -> inspect.Parameter | None:
        step, is_keyword, position = path[:3]
        parameters = self._parameters[step]
        if is_keyword:
            name = list(value[step][1])[position // 2]
            return next((p for p in parameters if p.name == name or p.kind is p.VAR_KEYWORD), None)
        positional = [p for p in parameters if p.kind < p.KEYWORD_ONLY]
        return positional[min(position, len(positional) - 1)] if positional else None


def _hint(parameter: inspect.Parameter | None) -> str:
    if parameter is None or parameter.annotation is parameter.empty:
        return ""
    hint = parameter.annotation
    text = hint.__name__ if type(hint) is type else str(hint)
    return text.replace("typing.", "").replace("collections.abc.", "").replace("~", "")


def _alternatives(hint: str) -> list[str]:
    """`Optional[Union[str, List[int]]]` gives `str` and `list`."""
    kinds, is_outer = [], [True]
    for name, bracket in re.findall(r"([\w.]*)(\[|\]|)", hint):
        if name and is_outer[-1]:
            kinds.append(name.lower())
        if bracket == "[":
            is_outer.append(is_outer[-1] and name in ("Optional", "Union"))
        elif bracket and is_outer[1:]:
            is_outer.pop()
    return kinds


def _edited(args: list[Any], kwargs: dict[str, Any], edit: Edit) -> list[Any] | None:
    args, kwargs = list(args), dict(kwargs)
    one, other = divmod(edit.seed, 1000)
    if edit.kind == "leave out":
        return None
    if edit.kind == "drop":
        del kwargs[list(kwargs)[edit.seed]]
    elif edit.kind == "swap":
        args[one], args[other] = args[other], args[one]
    elif edit.kind == "alias":
        args[other] = args[one]
    elif edit.kind.startswith("name "):
        for name in reversed(edit.kind.split()[1:]):
            kwargs = {name: args.pop(), **kwargs}
    else:
        name, _, literal = edit.kind.removeprefix("set ").partition("=")
        kwargs[name] = ast.literal_eval(literal)
    return [args, kwargs]

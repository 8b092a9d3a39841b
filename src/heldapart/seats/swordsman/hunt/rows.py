"""The inputs of a bank, searched by varying its rows with `behaviour.variants`.

An argument is varied only as far as the harness declares: within its type if it has a hint of
built-in types or there is a `valid` predicate; else, with `vary_rows`, within the rows' `Envelope`.
"""

import ast
import contextlib
import itertools
import random
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from heldapart.behaviour import variants
from heldapart.core.cases import Case
from heldapart.seats.swordsman.hunt import parts
from heldapart.seats.swordsman.hunt.aims import Aim, distinct
from heldapart.seats.swordsman.hunt.envelope import Envelope
from heldapart.seats.swordsman.hunt.inputs import Input, cuts, of_any_size, of_pieces, towards

_BUILT_IN = {"int", "float", "bool", "str", "bytes", "bytearray", "list", "tuple", "dict", "set"}
_BUILT_IN |= {"frozenset", "sequence", "mutablesequence", "iterable", "iterator", "collection"}
_BUILT_IN |= {"mapping", "mutablemapping", "optional", "union", "typing", "t", "collections", "abc"}
_MOST_SPOTS, _MOST_AIMED = 60, 5

_Spot = tuple[int | str, variants.Path]


class Rows:
    """`hinted` has the position and the name of each parameter with a usable hint."""

    def __init__(
        self,
        cases: Sequence[Case],
        hinted: Collection[int | str],
        has_predicate: bool,
        varies_all: bool,
        hints: variants.Hints,
    ) -> None:
        keys = {key for case in cases for key in parts.arguments(case.input)}
        free = keys if has_predicate else keys & {*hinted}
        self._varied = keys if varies_all else free
        self.may_vary = bool(self._varied)
        self._envelope = Envelope((case.input for case in cases if self.may_vary), free)
        self._hints = hints

    def varied(self, parent: Input, other: Input, rng: random.Random) -> Input | None:
        given, theirs = parent.case.input, parts.arguments(other.case.input)
        for _ in range(rng.choice((1, 1, 1, 2, 3))):
            if not (spots := self._spots(given, rng)):
                return None
            key, path = spot = rng.choice(spots[: rng.choice((2, 6, _MOST_SPOTS))])
            value, luck = _at(given, spot), rng.random()
            if luck < 0.1 and not path and key in theirs:
                new = theirs[key]
            elif luck < 0.25:  # faults hide where two values are equal
                new = rng.choice([v for s in spots if type(v := _at(given, s)) is type(value)])
            elif luck < 0.5 and type(value) in (int, float):
                new = of_any_size(value, rng)
            elif luck < 0.45 and type(value) in (str, bytes):
                new = of_pieces(value, self._hints.strings, rng)
            else:
                edit = variants.propose(value, rng, variants.SAME_TYPE)
                try:
                    new = variants.apply(value, [edit] if edit else [], self._hints)
                except variants.Misfit:
                    return None
            given = _put(given, spot, new)
        return self._admitted(given)

    def aimed(self, parent: Input, aim: Aim, rng: random.Random) -> Iterator[Input | None]:
        given = parent.case.input
        spots = self._spots(given, rng)
        likely = [spot for spot in spots if aim.is_from(_at(given, spot))]
        for spot in dict.fromkeys([*likely[:_MOST_AIMED], *spots[:_MOST_AIMED]]):
            for guess in aim.guesses(_at(given, spot)):
                yield self._admitted(self._with_its_peers(given, spot, guess))

    def simpler(self, parent: Input) -> Iterator[Input | None]:
        given = parent.case.input
        for spot in self._spots(given, None):
            for new in _simpler(_at(given, spot)):
                yield self._admitted(self._with_its_peers(given, spot, new))

    def _with_its_peers(self, given: Any, spot: _Spot, new: Any) -> Any:
        """Lists that have one length in all rows are resized together."""
        old, changed = _at(given, spot), _put(given, spot, new)
        if type(old) is not list or spot[1] or not old or self._envelope.admits(changed):
            return changed
        for key, peer in parts.arguments(given).items():
            is_peer = type(peer) is list and len(peer) == len(old)
            if is_peer and key != spot[0] and key in self._varied:
                resized = list(itertools.islice(itertools.cycle(peer), len(new)))
                changed = parts.with_argument(changed, key, resized)
        return changed

    def _spots(self, given: Any, rng: random.Random | None) -> list[_Spot]:
        """The arguments that may vary, then some of their parts, the outer ones first."""
        found = [(key, (), v) for key, v in parts.arguments(given).items() if key in self._varied]
        spots: list[tuple[int | str, variants.Path, Any]] = [*found]
        if rng:
            rng.shuffle(spots)
        for key, path, value in spots:
            items = parts.children(value) if len(spots) < _MOST_SPOTS else ()
            positions: Sequence[int] = range(len(items))
            if len(items) > 8:
                middle = rng.sample(positions, 6) if rng else positions[1:7]
                positions = [*dict.fromkeys([0, len(items) - 1, *middle])]
            spots += [(key, (*path, position), items[position]) for position in positions]
        return [(key, path) for key, path, _ in spots]

    def _admitted(self, given: Any) -> Input | None:
        return Input.of(Case(given)) if self._envelope.admits(given) else None


def hinted_parameters(source: bytes, function: str) -> set[int | str]:
    """Each parameter, by position and by name, whose hint names built-in types alone."""
    try:
        with warnings.catch_warnings(action="ignore"):
            node: Any = ast.parse(source)
    except SyntaxError:  # written for a newer Python
        return set()
    for name in function.split("."):
        node = next((n for n in reversed(node.body) if getattr(n, "name", "") == name), None)
        if node is None:
            return set()
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return set()
    positional = [*node.args.posonlyargs, *node.args.args]
    is_bound = "classmethod" in map(ast.unparse, node.decorator_list)
    found: set[int | str] = set()
    for position, parameter in enumerate([*positional, *node.args.kwonlyargs]):
        if parameter.annotation and _is_built_in(parameter.annotation):
            found.add(parameter.arg)
            if position < len(positional):
                found.add(position - 1 if is_bound else position)
    return found


def _is_built_in(hint: ast.expr) -> bool:
    words = "".join(c if c.isalnum() else " " for c in ast.unparse(hint)).lower().split()
    return {*words} <= _BUILT_IN | {"none"}


def _at(given: Any, spot: _Spot) -> Any:
    return parts.at(parts.arguments(given)[spot[0]], spot[1])


def _put(given: Any, spot: _Spot, new: Any) -> Any:
    key, path = spot
    try:
        return parts.with_argument(
            given, key, parts.replaced(parts.arguments(given)[key], path, new)
        )
    except TypeError:
        return given


def _simpler(value: Any) -> Iterator[Any]:
    if type(value) is int:
        yield from towards(value, 0)
    if type(value) is list and len(value) > 1:
        yield from ([item] * len(value) for item in (value[0], value[-1]))
        yield distinct(value, len(value)) or value
    if type(value) in (list, str, bytes):
        yield from (value[:start] + value[end:] for start, end in cuts(len(value)))
    for edit in variants.smaller(value):
        if not edit.path:
            with contextlib.suppress(variants.Misfit):
                yield variants.apply(value, [edit], variants.Hints())

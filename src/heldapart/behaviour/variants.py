"""Seeded variants of live arguments, and the steps that shrink one.

A variant is a chain of `Edit`s on one nested value. An edit is plain data and depends on nothing
but the value's plain parts, so another process, with another version of the code, can repeat it.
Objects inside the value are shared and never looked into. `mutations.py` has the edits themselves.
"""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .mutations import CHANGES, Hints, Indexed, Once, is_array, kinds_for, shrunk

__all__ = ["Hints", "Indexed", "Once", "is_array", "kinds_for"]

Path = tuple[int, ...]
"""Positions among `parts`, from the top down."""

KINDS = tuple(CHANGES)
PLAIN = tuple(kind for kind in KINDS if kind != "iterator")
SAME_TYPE = tuple(kind for kind in PLAIN if kind not in ("none", "retype", "nan"))
SHRINK = "shrink"

_WEIGHTS = {"size": 3.0, "number": 4.0, "flag": 4.0, "array": 6.0, "order": 1.5, "control": 1.5}
_WEIGHTS |= {"long": 0.3, "nan": 0.3, "retype": 0.5, "none": 0.6}
_DEEPEST = 30
_MOST_PLACES, _MOST_STEPS = 100, 64
_DRY = 500  # draws in a row that gave nothing new
_SEQUENCES = (list, tuple, Once, Indexed)


class Edit(NamedTuple):
    path: Path
    kind: str
    seed: int

    @classmethod
    def from_json(cls, row: Sequence[Any]) -> "Edit":
        return cls(tuple(row[0]), row[1], row[2])


class Misfit(Exception):
    """The value has no place for this edit."""


def parts(value: Any) -> Sequence[Any]:
    """What a plain container holds. A dict gives key, value, key, value; a set is sorted."""
    kind = type(value)
    if kind is list or kind is tuple:
        return value  # type: ignore[no-any-return]
    if kind is Once or kind is Indexed:
        return value.items  # type: ignore[no-any-return]
    if kind is dict:
        return [part for pair in value.items() for part in pair]
    if kind is set or kind is frozenset:
        return sorted(value, key=outline)
    return ()


def rebuilt(like: Any, items: Sequence[Any]) -> Any:
    """A container of the same type as `like`, from `parts`."""
    if type(like) is dict:
        return dict(zip(items[::2], items[1::2], strict=True))
    return type(like)(items)


def copied(value: Any, memo: dict[int, Any] | None = None, depth: int = 0) -> Any:
    """A copy of the containers and arrays. What was shared among them stays shared."""
    kind = type(value)
    if kind in (str, int, float) or depth > _DEEPEST:
        return value
    memo = {} if memo is None else memo
    if id(value) not in memo:
        if kind in _SEQUENCES or kind is dict:
            memo[id(value)] = value  # a cycle leads back to the original
            memo[id(value)] = rebuilt(value, [copied(p, memo, depth + 1) for p in parts(value)])
        elif kind in (set, bytearray) or is_array(value):
            memo[id(value)] = value.copy("K") if kind.__name__ == "ndarray" else value.copy()
        else:
            return value
    return memo[id(value)]


def realise(value: Any, as_lists: bool = False, depth: int = 0) -> Any:
    """The value with a new iterator for each `Once`; or with lists for all stand-ins."""
    items = parts(value) if depth < 8 else ()
    made = [realise(item, as_lists, depth + 1) for item in items]
    if type(value) is Once or (as_lists and type(value) is Indexed):
        return list(made) if as_lists else iter(made)
    is_same = all(new is old for new, old in zip(made, items, strict=True))
    return value if is_same else rebuilt(value, made)


def outline(value: Any, depth: int = 0) -> str:
    """Text that tells apart the plain parts of two values, and runs no code of theirs."""
    kind = type(value)
    if kind is int:
        return hex(value)  # which has no limit on digits
    if value is None or kind in (str, bytes, bytearray, float, bool, complex, range):
        return repr(value)
    if is_array(value):
        grid = value if kind.__name__ == "ndarray" else value.to_numpy()
        sample = "" if grid.dtype.hasobject else grid.flat[:64].tobytes().hex()
        return f"{kind.__name__}({grid.dtype},{grid.shape},{grid.strides},{sample})"
    inner = [outline(part, depth + 1) for part in parts(value)] if depth < 8 else []
    return f"{kind.__name__}({','.join(inner)})"


def size(value: Any, depth: int = 0) -> int:
    """Roughly how much there is to read. Smaller is simpler."""
    kind = type(value)
    if kind in (str, bytes, bytearray):
        return 1 + len(value)
    if kind is int:
        return 1 + int(value.bit_length()) // 3
    if kind is range:
        return 2 + len(value[:100_000]).bit_length()
    if is_array(value):
        return 2 + int(value.size)
    return 2 + sum(size(part, depth + 1) for part in parts(value) if depth < 8)


def propose(
    value: Any,
    rng: random.Random,
    kinds: Collection[str] | None = None,
    under: Sequence[Path] = ((),),
) -> Edit | None:
    """An edit at one of the paths in `under`, or below it. None if this draw found no place."""
    if not under:
        return None
    path = rng.choice(under)
    try:
        place = at(value, path)
    except Misfit:
        return None
    while (items := parts(place)) and rng.random() < 0.55 and len(path) < _DEEPEST:
        position = rng.choice([0, len(items) - 1, *(rng.randrange(len(items)) for _ in "abc")])
        if type(place) is dict and rng.random() < 0.8:
            position |= 1
        path, place = (*path, position), items[position]
    offered = [kind for kind in kinds_for(place) if kinds is None or kind in kinds]
    if not offered:
        return None
    (kind,) = rng.choices(offered, [_WEIGHTS.get(kind, 1.0) for kind in offered])
    return Edit(path, kind, rng.getrandbits(30))


def may_follow(edits: Sequence[Edit], edit: Edit) -> bool:
    """A None that an edit put there does not go on to become a value of an unrelated type."""
    return edit.kind != "retype" or all(earlier.kind not in ("none", "retype") for earlier in edits)


def at(value: Any, path: Path) -> Any:
    for position in path:
        items = parts(value)
        if position >= len(items):
            raise Misfit
        value = items[position]
    return value


def apply(value: Any, edits: Iterable[Edit], hints: Hints) -> Any:
    """An edited copy. Raises `Misfit`."""
    for edit in edits:
        place = at(value, edit.path)
        try:
            if edit.kind == SHRINK:
                new = shrunk(place, edit.seed)
            elif edit.kind in kinds_for(place):
                near = hints.with_numbers(_lengths(value)) if type(place) is int else hints
                new = CHANGES[edit.kind](place, random.Random(edit.seed), near)
            else:
                raise Misfit
            value = replaced(value, edit.path, new)
        except (TypeError, ValueError, LookupError, OverflowError):  # such as an unhashable key
            raise Misfit from None
    return copied(value)


def replaced(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    items = list(parts(value))
    items[path[0]] = replaced(items[path[0]], path[1:], new)
    return rebuilt(value, items)


def variants(
    value: Any,
    rng: random.Random,
    hints: Hints,
    kinds: Collection[str] | None = None,
    under: Sequence[Path] = ((),),
) -> Iterator[tuple[list[Edit], Any]]:
    """Different variants of one to three edits each, until it finds no more."""
    seen, dry = {hash(outline(value))}, 0
    while (dry := dry + 1) < _DRY:
        edits: list[Edit] = []
        made = value
        try:
            for _ in range(rng.choice((1, 1, 1, 2, 2, 3))):
                if (edit := propose(made, rng, kinds, under)) and may_follow(edits, edit):
                    made = apply(made, [edit], hints)
                    edits.append(edit)
        except Misfit:
            continue
        if (name := hash(outline(made))) not in seen:
            seen.add(name)
            dry = 0
            yield edits, made


def smaller(value: Any, under: Sequence[Path] = ((),)) -> Iterator[Edit]:
    """Edits that each make the value smaller: the boldest first, and the outer places first."""
    places = [(path, at(value, path)) for path in under]
    for path, place in places:
        if len(places) < _MOST_PLACES:
            places += [((*path, i), item) for i, item in enumerate(parts(place)[:12])]
    for step in range(_MOST_STEPS):
        for path, place in places:
            try:
                shrunk(place, step)
            except (LookupError, TypeError):
                continue
            yield Edit(path, SHRINK, step)


def _lengths(value: Any, depth: int = 0) -> list[int]:
    """The sizes and numbers near a number: its boundaries are likely to lie at those."""
    found = []
    for part in parts(value)[:8]:
        if type(part) is int:
            found.append(part)
        elif type(part) in (str, bytes, list, tuple, range, dict, set):
            found.append(len(part))
        if depth < 3:
            found += _lengths(part, depth + 1)[:8]
    return found

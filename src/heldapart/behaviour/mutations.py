"""The kinds of edit that make a variant. Each takes a value and returns another near it."""

import ast
import math
import random
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<![\w.])\d+(?:\.\d+)?(?![\w.])""")
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_MOST_HINTS = 60
_FEW = 60
_LONG = 5000  # past the number of digits that `int` reads
_CONTROL = ["\n"] * 5 + ["\r\n", "\r", "\t", "\n\n", "\0", "\x0b", "\x0c", "\x1c", "\x7f", "\x85"]
# Letters whose case changes their length or is ASCII, odd digits and spaces, a combining mark.
_UNICODE = "éÉßİıſ\u212aǅΣς中\U0001f600²٣１½\xa0\u2003\u2028\u0301\ufeff"
_PUNCTUATION = " \\'\".,-_/:;+*%&<>()[]{}#=!?@$^|~0"
_TEXTS = (str, bytes, bytearray)


class Once:
    """Stands for an iterator over `items`, which can be read only once."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = list(items)


class Indexed:
    """Iterable through `__getitem__` alone."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = list(items)

    def __getitem__(self, index: int) -> Any:
        return self.items[index]

    def __repr__(self) -> str:
        return f"Indexed({self.items!r})"


@dataclass(frozen=True)
class Hints:
    """Values that the code is likely to treat specially."""

    strings: tuple[str, ...] = ()
    numbers: tuple[int | float, ...] = ()

    @classmethod
    def of(cls, texts: Iterable[str], values: Iterable[Any] = ()) -> "Hints":
        """From lines of Python, such as the changed ones, and from values seen in other calls."""
        found = []
        for literal in (match for text in texts for match in _LITERAL.findall(text)):
            try:
                found.append(ast.literal_eval(literal))
            except (SyntaxError, ValueError):
                continue
        found += values
        strings = dict.fromkeys(v for v in found if type(v) is str and 0 < len(v) <= 40)
        numbers = dict.fromkeys(v for v in found if type(v) in (int, float) and abs(v) < 1e30)
        return cls(tuple(strings)[:_MOST_HINTS], tuple(numbers)[:_MOST_HINTS])

    def as_json(self) -> dict[str, list[Any]]:
        return {"strings": list(self.strings), "numbers": list(self.numbers)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Sequence[Any]]) -> "Hints":
        return cls(tuple(stored["strings"]), tuple(stored["numbers"]))

    def with_numbers(self, numbers: Iterable[int]) -> "Hints":
        return replace(self, numbers=(*self.numbers, *numbers))


def is_array(value: Any) -> bool:
    """Whether it is a NumPy array, or a pandas frame or series."""
    kind = type(value)
    is_named = kind.__name__ in ("ndarray", "DataFrame", "Series")
    return is_named and kind.__module__.partition(".")[0] in ("numpy", "pandas")


def kinds_for(value: Any) -> Sequence[str]:
    return ("array", "none") if is_array(value) else _KINDS.get(type(value), ("none",))


def shrunk(value: Any, step: int) -> Any:
    """The `step`th simpler value, the boldest first. Raises `LookupError` past the last."""
    if type(value) is int:
        nearer = dict.fromkeys([0, 1, 2, 3, value // 100, value // 10, value // 2, value - 1])
        return [number for number in nearer if abs(number) < abs(value)][step]
    if type(value) is float:
        return [number for number in (0.0, 1.0, 0.5) if not abs(number) >= abs(value)][step]
    if is_array(value):
        rows, half = getattr(value, "iloc", value), len(value) // 2
        cuts = [slice(1), slice(half), slice(half, None), slice(1, None), slice(-1)]
        return rows[(cuts if half else [])[step]]
    if type(value) is range:
        return value[: [n for n in (0, 1, 2, 3, 5, 10, 100) if n < len(value[:101])][step]]
    items = _items(value)
    count = width = len(items)
    if count > _FEW:  # first, each of some overlapping windows alone
        starts = range(0, count, count // 12)
        if step < len(starts):
            return _like(value, items[starts[step] :][: count // 6])
        step -= len(starts)
    cuts = [slice(kept, count) for kept in (0, 1, 2, 3, 5, 10) if kept < count]
    while width > 1 and len(cuts) <= step:
        width = (width + 1) // 2
        cuts += [slice(start, start + width) for start in range(0, count, width)]
    del items[cuts[step]]
    return _like(value, items)


def _items(value: Any) -> list[Any]:
    kind = type(value)
    if kind in (Once, Indexed):
        return list(value.items)
    if kind in (set, frozenset):
        return sorted(value, key=lambda v: repr(v) if type(v) in (*_TEXTS, int, tuple) else "")
    if kind not in (*_TEXTS, list, tuple, dict, range):
        raise TypeError(f"{kind.__name__} is no plain container")
    return list(value.items() if kind is dict else value[:100_000] if kind is range else value)


def _like(value: Any, items: Sequence[Any]) -> Any:
    kind = type(value)
    return "".join(items) if kind is str else list(items) if kind is range else kind(items)


def _size(value: Any, rng: random.Random, hints: Hints) -> Any:
    if type(value) is range:
        return value[: rng.choice([0, 1, 2, 3, 5, 8, -1])]
    is_tokens = type(value) is str and rng.random() < 0.5
    items = _TOKEN.findall(value) if is_tokens else _items(value)
    low, high = sorted(rng.randint(0, len(items)) for _ in "ab")
    limits = [int(n) + rng.choice((-1, 0, 1)) for n in hints.numbers if 2 < n <= 2 * _LONG]
    wanted = rng.choice(limits or [2 * len(items)])
    few, many = rng.randint(1, 4), items * (wanted // max(1, len(items)) + 1)
    options = [[], items[:1], items[:-1], items[1:], items[:few], items[-few:], items[:high]]
    options += [items[low:high], items[:low] + items[low + 1 :], items[:low] + items[high:]]
    options += [items[:high] + items[low:], items * 2, many[:wanted], items[: rng.randint(1, 120)]]
    return _like(value, rng.choice(options))


def _order(value: Any, rng: random.Random, hints: Hints) -> Any:
    items = _items(value)
    if rng.random() < 0.5:
        items.reverse()
    elif rng.random() < 0.5:
        rng.shuffle(items)
    else:
        one, other = rng.randrange(len(items)), rng.randrange(len(items))
        items[one], items[other] = items[other], items[one]
    return _like(value, items)


def _repeat(value: Any, rng: random.Random, hints: Hints) -> Any:
    items = _items(value)
    item, place = rng.choice(items), rng.randint(0, len(items))
    before, after = items[:place], items[place:]
    options = [[item] * len(items), [*before, item, *after], [*before, item, *after[1:]]]
    return _like(value, rng.choice(options))


def _number(value: Any, rng: random.Random, hints: Hints) -> Any:
    near = type(value)(rng.choice(hints.numbers or [2]))
    if type(value) is float:
        edges = [0.0, -0.0, 0.5, 1.0, -1.0, 2.5, 1e-9, 1e-300, 1e16, 1e300]
        return rng.choice([*edges, -value, value / 3, value * 10, value + 1, near, near])
    if rng.random() < 0.04:
        return rng.choice([255, 256, 257, 2**31, 2**53 + 1, 2**64, -(2**63) - 1])
    beside = [value - 1, value + 1, value * 2, value // 2, -value, near - 1, near, near + 1]
    return rng.choice([0, 1, 2, 3, -1, -2, rng.randint(4, 12), *beside])


def _on_text(change: Callable[[str, random.Random, Hints], str]) -> Callable[..., Any]:
    def either(value: Any, rng: random.Random, hints: Hints) -> Any:
        if type(value) is str:
            return change(value, rng, hints)
        text = change(value.decode(errors="surrogateescape"), rng, hints)
        return type(value)(text.encode(errors="surrogateescape"))

    return either


def _put(text: str, piece: str, rng: random.Random) -> str:
    """At an end, inside, or in the place of a character."""
    place = rng.choice([0, len(text), *(rng.randint(0, len(text)) for _ in "abcd")])
    return text[:place] + piece + text[place + (rng.random() < 0.35) :]


def _text(text: str, rng: random.Random, hints: Hints) -> str:
    if rng.random() < 0.3:
        return rng.choice([text.upper(), text.lower(), text.swapcase(), f" {text}", f"{text} "])
    tokens = _TOKEN.findall(text) or ["a"]
    if rng.random() < 0.4:
        tokens[rng.randrange(len(tokens))] = rng.choice([*tokens, "0", "00", "a", "A", "-1", "10"])
        return "".join(tokens)
    return _put(text, rng.choice(rng.choice([_PUNCTUATION, tokens])), rng)


def _long(text: str, rng: random.Random, hints: Hints) -> str:
    place = rng.randrange(len(text))
    return text[:place] + text[place] * rng.choice([300, _LONG, _LONG]) + text[place:]


def _constant(text: str, rng: random.Random, hints: Hints) -> str:
    piece = rng.choice([*hints.strings, *map(str, hints.numbers)])
    if rng.random() < 0.3:
        return piece
    return _put(text, rng.choice([piece, piece, rng.choice(piece)]), rng)


def _none(value: Any, rng: random.Random, hints: Hints) -> Any:
    if type(value) not in (list, tuple, Once) or rng.random() < 0.4:
        return None
    items = _items(value)
    items.insert(rng.choice([0, len(items), rng.randint(0, len(items))]), None)
    return _like(value, items)


def _retype(value: Any, rng: random.Random, hints: Hints) -> Any:
    """An equal or kindred value of another type."""
    kind = type(value)
    if value is None:
        return rng.choice([0, 1, 2, "", False, True])
    if kind is int:
        return rng.choice([float(value), bool(value) if value in (0, 1) else value + 0.5])
    if kind in (float, bool):
        return int(value)
    return tuple(value) if kind is list else _items(value)


def _array(value: Any, rng: random.Random, hints: Hints) -> Any:
    numpy = sys.modules["numpy"]
    rows, count = getattr(value, "iloc", value), len(value)
    picks = [rng.randrange(count) for _ in range(count)]
    if rng.random() < 0.5:
        cuts = [slice(0), slice(1), slice(2), slice(1, None), slice(-1), slice(None, None, -1)]
        return rows[rng.choice([*cuts, picks, [*range(count)] * 2])]
    new = value.copy()
    if type(value).__name__ == "ndarray":
        if rng.random() < 0.2:
            whole = new.astype(float) if new.dtype.kind in "iu" else numpy.asfortranarray(new)
            return rng.choice([whole, new.T, numpy.zeros_like(new), numpy.ones_like(new)])
        cells, place, kind = new, tuple(map(rng.randrange, new.shape)), new.dtype.kind
    else:
        cells, place = new.iloc, tuple(map(rng.randrange, new.shape))
        kind = (new.dtypes.iloc[place[1]] if new.ndim == 2 else new.dtype).kind
        place = place if new.ndim == 2 else place[0]  # type: ignore[assignment]
    specials: dict[str, list[Any]] = {"f": [0.0, -1.0, math.nan, math.inf, 1e12, 0.5]}
    specials |= {"i": [0, -1, 1, 127], "u": [0, 1, 255], "b": [False, True], "O": [None, ""]}
    cells[place] = rng.choice(specials[kind])
    return new


CHANGES: dict[str, Callable[[Any, random.Random, Hints], Any]] = {
    "size": _size,
    "order": _order,
    "repeat": _repeat,
    "number": _number,
    "flag": lambda value, rng, hints: not value,
    "text": _on_text(_text),
    "unicode": _on_text(lambda text, rng, hints: _put(text, rng.choice(_UNICODE), rng)),
    "control": _on_text(lambda text, rng, hints: _put(text, rng.choice(_CONTROL), rng)),
    "long": _on_text(_long),
    "constant": _on_text(_constant),
    "array": _array,
    "none": _none,
    "retype": _retype,
    "nan": lambda value, rng, hints: rng.choice([math.nan, math.inf, -math.inf]),
    "iterator": lambda value, rng, hints: rng.choice([Once, Once, Indexed])(_items(value)),
}
_OF_ITEMS = ("size", "order", "repeat", "none")
_KINDS: dict[type, Sequence[str]] = {
    **dict.fromkeys(_TEXTS, ("size", "text", "unicode", "control", "long", "constant", "none")),
    **dict.fromkeys((list, tuple, range), (*_OF_ITEMS, "retype", "iterator")),
    **dict.fromkeys((set, frozenset), ("size", "none", "retype")),
    **dict.fromkeys((Once, Indexed), _OF_ITEMS),
    dict: ("size", "order", "none"),
    int: ("number", "none", "retype"),
    float: ("number", "none", "retype", "nan"),
    bool: ("flag", "none", "retype"),
    type(None): ("retype",),
}

"""What all of a bank's rows have in common. An input that is like the rows has it too."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import pairwise, permutations
from typing import Any

from heldapart.seats.swordsman.hunt.parts import Place, arguments, walk

_TEXTS, _SEQUENCES = (str, bytes), (list, tuple)
_SIZED = (*_TEXTS, *_SEQUENCES, set, frozenset, dict)
_FEW_TEXTS, _FEW_CHARACTERS = 8, 20
_OFTEN = 5  # so many times as many values as different ones show that the set is closed
_MOST_PARTS = 300_000
_CLASSES = ("isascii", "isdigit", "isalpha", "isalnum", "islower", "isupper", "isprintable")

_Key = tuple[Place, type]


class Envelope:
    """The arguments named in `free` are held only to the shape of their tuples."""

    def __init__(self, rows: Iterable[Any], free: Collection[int | str]) -> None:
        self._free = free
        self._facts: dict[_Key, set[Hashable]] = {}
        self._relations: dict[Hashable, set[Hashable]] = {}
        texts: dict[_Key, list[Any]] = defaultdict(list)
        count = 0
        for given in rows:
            shape, relations = tuple(arguments(given)), set(self._between(given))
            self._relations[shape] = self._relations.get(shape, relations) & relations
            for place, value in walk(given):
                key, facts, count = (place, type(value)), self._of(place, value), count + 1
                self._facts[key] = self._facts.get(key, facts) & facts
                if type(value) in _TEXTS and place[0] not in free:
                    texts[key].append(value)
            if count > _MOST_PARTS:
                break
        self._choices = {
            key: set(seen) for key, seen in texts.items() if _is_closed(seen, _FEW_TEXTS)
        }
        letters = {key: [c for text in seen for c in text[:200]] for key, seen in texts.items()}
        self._alphabets = {
            key: set(seen) for key, seen in letters.items() if _is_closed(seen, _FEW_CHARACTERS)
        }

    def admits(self, given: Any) -> bool:
        if not self._relations.get(tuple(arguments(given)), set()) <= set(self._between(given)):
            return False
        for place, value in walk(given):
            key = (place, type(value))
            if (facts := self._facts.get(key)) and not facts <= self._of(place, value):
                return False
            if key in self._choices and value not in self._choices[key]:
                return False
            if key in self._alphabets and not self._alphabets[key].issuperset(value):
                return False
        return True

    def _of(self, place: Place, value: Any) -> set[Hashable]:
        if place[0] in self._free:
            return {("length", len(value))} if type(value) is tuple else set()
        return {fact for fact, holds in _facts(value) if holds}

    def _between(self, given: Any) -> Iterator[Hashable]:
        """How the lengths and whole numbers compare: an index below a length, say."""
        amounts = {
            key: len(value) if type(value) in _SIZED else value
            for key, value in arguments(given).items()
            if type(value) in (int, *_SIZED)
        }
        for (one, first), (other, second) in permutations(amounts.items(), 2):
            if first <= second and not (one in self._free and other in self._free):
                yield one, "<=", other
                if first < second:
                    yield one, "<", other


def _is_closed(seen: list[Any], few: int) -> bool:
    return len(set(seen)) <= min(few, len(seen) / _OFTEN)


def _facts(value: Any) -> Iterator[tuple[Hashable, bool]]:
    kind = type(value)
    if kind in (int, float, bool):
        yield from (("positive", value > 0), ("not negative", value >= 0), ("not 0", value != 0))
        yield from (("at most 1", value <= 1), ("finite", -math.inf < value < math.inf))
        yield ("is", value), True
    if kind in _SIZED:
        yield from (("not empty", len(value) > 0), (("length", len(value)), True))
    if kind in _TEXTS:
        yield from ((name, not value or getattr(value, name, bool)()) for name in _CLASSES)
    elif kind is dict:
        yield ("keys", frozenset(value)), True
    elif kind in _SEQUENCES:
        kinds = set(map(type, value))
        is_ordered = kinds <= {int, float} or kinds == {str}
        yield "sorted", is_ordered and all(a <= b for a, b in pairwise(value))
        yield "reversed", is_ordered and all(a >= b for a, b in pairwise(value))
        yield "distinct", is_ordered and len(set(value)) == len(value)
        lengths = set(map(len, value)) if kinds <= {*_SEQUENCES, str} else {-1, -2}
        yield from (("rectangular", len(lengths) <= 1), ("square", lengths <= {len(value)}))

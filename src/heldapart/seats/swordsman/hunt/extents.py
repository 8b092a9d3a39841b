"""How large an input is, part by part, so that the search learns which sizes take too long."""

import math
from typing import Any

from heldapart.seats.swordsman.hunt.parts import Place, walk

Extent = dict[tuple[Place, str], float]

_MODEST = 10_000
_LARGEST = 1e300


def extent(given: Any) -> Extent:
    """For each place in the arguments: the greatest length, and the numbers furthest from zero."""
    found: Extent = {}
    for place, value in walk(given):
        if type(value) in (int, float):
            key, amount = (place, "above" if value >= 0 else "below"), min(abs(value), _LARGEST)
        elif type(value) in (str, bytes, list, tuple, set, frozenset, dict):
            key, amount = (place, "length"), len(value)
        else:
            continue
        if amount > found.get(key, 0):
            found[key] = amount
    return found


class Ceilings:
    def __init__(self) -> None:
        self._drawn: Extent = {}
        self._answered: Extent = {}
        self._too_slow: Extent = {}

    def drawn(self, size: Extent) -> None:
        """Note an ordinary witness."""
        _raise(self._drawn, size)

    def answered(self, size: Extent) -> None:
        _raise(self._answered, size)

    def too_slow(self, size: Extent) -> None:
        """Blame the part that is furthest past all that was answered."""
        growth = {key: amount / max(1, self._answered.get(key, 0)) for key, amount in size.items()}
        if growth and growth[key := max(growth, key=growth.__getitem__)] > 1:
            self._too_slow[key] = min(size[key], self._too_slow.get(key, math.inf))

    def is_record(self, size: Extent) -> bool:
        """Whether it is so much larger than any before that it had better be run alone."""
        return any(amount > 4 * self._answered.get(key, 0) + 50 for key, amount in size.items())

    def is_modest(self, size: Extent) -> bool:
        return all(amount <= max(_MODEST, self._drawn.get(key, 0)) for key, amount in size.items())

    def allows(self, size: Extent, is_aimed: bool) -> bool:
        """An input with no aim stays well below a size that was too slow."""
        for key, slow in self._too_slow.items():
            answered = max(1, self._answered.get(key, 0))
            ceiling = slow if is_aimed else math.sqrt(slow) * math.sqrt(answered)
            if size.get(key, 0) >= ceiling and size.get(key, 0) > answered:
                return False
        return True


def _raise(record: Extent, size: Extent) -> None:
    for key, amount in size.items():
        if amount > record.get(key, 0):
            record[key] = amount

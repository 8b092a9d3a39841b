"""What counts as a difference: waivers and tolerances."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from . import nodes
from .nodes import Face
from .render import array_items

ASPECTS = {
    "types": "the exact types of values",
    "order": "the order of keys",
    "arguments": "changes to the arguments",
    "sharing": "parts of a result that are shared",
    "repeats": "repeated calls",
    "iterators": "how far iterators are consumed",
    "printed": "what is printed",
    "warnings": "warnings",
    "logs": "log records",
    "files": "files written",
    "globals": "changes to the module's globals",
    "interpreter": "changes to the interpreter's settings",
}
"""What can be waived, by name. The value and the exception cannot be."""
_ROUNDING = 2.0**-46  # 64 units in the last place
_RESIDUE_BITS = 16


@dataclass(frozen=True)
class Comparison:
    """The rules by which two observations are compared."""

    waive: Collection[str] = ()
    """Names from `ASPECTS`."""
    tolerance: float = 0
    """How far a float may be from the baseline's, as a share of it."""
    absolute: float = 0
    """How far a float may be from the baseline's, however small that is."""
    messages: bool = False
    """Whether the message of an explicit `raise` is compared."""
    times: bool = False
    """Whether readings of the clock, and durations in output, are ignored."""
    figures: bool = True
    """Whether the numbers in what is printed, warned, logged and written are compared."""
    results: bool = True
    """Whether the returned values are compared. False where something else judges them."""
    scale: float = 0
    """The largest number in the call, which says how large a rounding error can be."""

    def close(self, expected: float, got: float) -> bool:
        """NaN and the infinities match only themselves.

        With a tolerance, what is left when large numbers cancel counts as zero. It is told from
        a small answer by having only a few significant bits.
        """
        try:
            if not (math.isfinite(expected) and math.isfinite(got)):
                return expected == got or (math.isnan(expected) and math.isnan(got))
            if abs(got - expected) <= max(self.tolerance * abs(expected), self.absolute):
                return True
            if not (self.tolerance or self.absolute):
                return False
            noise = _ROUNDING * self.scale
            is_residue = (math.frexp(expected)[0] * 2**_RESIDUE_BITS).is_integer()
            return abs(expected) <= noise and abs(got) <= noise and is_residue
        except OverflowError:
            return False

    def for_answer(self, got: Face) -> Comparison:
        """An answer of zeros alone gets no more of `absolute` than a rounding error explains."""
        if not self.absolute or any(numbers(got, float)):
            return self
        return replace(self, absolute=min(self.absolute, _ROUNDING * self.scale))


def numbers(face: Face, *kinds: type) -> Iterator[float]:
    """The numbers of these types anywhere in a face."""
    pending = [face]
    while pending:
        part = pending.pop()
        if type(part) in kinds:
            yield part
        elif type(part) is dict:
            pending += part.values()
        elif type(part) is list:
            is_array = len(part) == 4 and part[0] == nodes.ARRAY and type(part[3]) is dict
            pending += array_items(part[2]) if is_array else part

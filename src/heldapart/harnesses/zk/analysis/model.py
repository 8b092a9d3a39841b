"""A constraint system in the form that the proof and the search work on.

It has the same solutions. A constraint that leaves a form two values becomes a bit, whatever
the compiler substituted into it, and ranges are spread from the bits through linear constraints.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .algebra import Effort, Form, inverse, is_constant, plus, quadratic, signed
from .r1cs import Constraint, System

_MOST_NARROWINGS = 4  # of one wire's range
_MOST_WRAPS = 4


class Range(NamedTuple):
    """The values low, low + 1, …, low + width, modulo the prime."""

    low: int
    width: int


class Digits(NamedTuple):
    """A form, times `scale`, as a number in mixed radix: each weight exceeds all below it."""

    scale: int
    weights: list[tuple[int, int]]
    """(wire, weight as a signed integer), the largest first."""
    span: int
    """The distance between its least and its greatest value, as integers."""


class Model:
    def __init__(self, system: System, assumed: Mapping[int, Range] | None = None) -> None:
        """`assumed` are ranges that the caller of the circuit guarantees."""
        self.system, self.p, self.wires = system, system.prime, system.wires
        self.assumed = dict(assumed or {})
        self.ranges: dict[int, Range] = dict(self.assumed)
        self.constraints: list[Constraint] = []
        """A linear one has empty factors. No other has a constant factor."""
        for constraint in system.constraints:
            self._add(*constraint)
        self.uses: list[list[int]] = [[] for _ in range(self.wires)]
        """The constraints in which each wire appears."""
        self.size = self.wires
        for index, (a, b, c) in enumerate(self.constraints):
            self.size += len(a) + len(b) + len(c) + 8
            for wire in {*a, *b, *c} - {0}:
                self.uses[wire].append(index)
        self._spread_ranges()

    def range_of(self, form: Form) -> Range | None:
        low = width = 0
        for wire, k in form.items():
            if not (known := self.ranges.get(wire) if wire else Range(1, 0)):
                return None
            k = signed(k, self.p)
            low += k * (known.low + known.width if k < 0 else known.low)
            if (width := width + abs(k) * known.width) >= self.p - 1:
                return None
        return Range(low % self.p, width)

    def digits(self, row: Form, effort: Effort) -> Digits | None:
        """For a form with no constant. The reading with the least span, if one does not wrap."""
        if not all(wire in self.ranges for wire in row):
            return None
        p, best = self.p, None
        coefficients = list(row.values())
        for unit in dict.fromkeys([coefficients[0], 1, *reversed(coefficients)]):
            scale, span, weights = inverse(unit, p), 0, []
            for wire, k in row.items():
                weights.append((wire, weight := _as_integer(k * scale % p, p)))
                if (span := span + abs(weight) * self.ranges[wire].width) >= _MOST_WRAPS * p:
                    break
            effort.spend(2 * len(weights) + 10)
            if span < (best.span if best else _MOST_WRAPS * p):
                weights.sort(key=lambda pair: abs(pair[1]))
                if self._are_digits(weights):
                    best = Digits(scale, weights[::-1], span)
                    if span < p:
                        break
        return best

    def _are_digits(self, weights: Iterable[tuple[int, int]]) -> bool:
        below = 0
        for wire, weight in weights:
            if abs(weight) <= below:
                return False
            below += abs(weight) * self.ranges[wire].width
        return True

    def _add(self, a: Form, b: Form, c: Form) -> None:
        p = self.p
        if is_constant(b):
            a, b = b, a
        if is_constant(a):
            self.constraints.append(({}, {}, plus(c, -a.get(0, 0), b, p)))
        elif not (found := quadratic(a, b, c, p)):
            self.constraints.append((a, b, c))
        elif not found[1]:
            self.constraints.append(({}, {}, {0: 1}))
        else:
            self._add_choice(*found)

    def _add_choice(self, form: Form, values: tuple[int, ...]) -> None:
        p, (wire, k) = self.p, next(iter(form.items()))
        if len(form) == 1 and wire not in self.ranges:
            own = sorted(value * inverse(k, p) % p for value in values)
            if own[-1] - own[0] == 1:
                self.ranges[wire] = Range(own[0], 1)
                return
        row = plus(form, -values[0], {0: 1}, p)
        if len(values) == 2:
            row[self.wires] = (values[0] - values[1]) % p
            self.ranges[self.wires] = Range(0, 1)
            self.wires += 1
        self.constraints.append(({}, {}, row))

    def _spread_ranges(self) -> None:
        p, ranges, narrowed = self.p, self.ranges, dict[int, int]()
        waiting = deque(i for i, (a, _, _) in enumerate(self.constraints) if not a)
        queued, left = set(waiting), 40 * self.size
        while waiting and left > 0:
            queued.remove(index := waiting.popleft())
            row = self.constraints[index][2]
            wires = [wire for wire in row if wire]
            left -= len(row)
            if len(targets := [wire for wire in wires if wire not in ranges]) > 1:
                continue
            if not targets:
                targets = [wire for wire in wires if len(wires) <= 2 or ranges[wire].width > 1][:4]
            for wire in targets:
                rest = plus({wire: 1}, -inverse(row[wire], p), row, p)
                if narrowed.get(wire, 0) < _MOST_NARROWINGS and self._narrow(wire, rest):
                    narrowed[wire] = narrowed.get(wire, 0) + 1
                    more = [i for i in self.uses[wire] if not self.constraints[i][0]]
                    waiting += (i for i in more if i not in queued)
                    queued.update(more)

    def _narrow(self, wire: int, equal: Form) -> bool:
        if not (new := self.range_of(equal)):
            return False
        if old := self.ranges.get(wire):
            # Two arcs that cannot cover the circle meet in at most one arc.
            if old.width + new.width >= self.p - 1:
                return False
            start = (new.low - old.low) % self.p
            start = start if start <= old.width else start - self.p
            first, last = max(start, 0), min(start + new.width, old.width)
            if not 0 <= last - first < old.width:
                return False
            new = Range((old.low + first) % self.p, last - first)
        self.ranges[wire] = new
        return True


def _as_integer(value: int, p: int) -> int:
    """The top bit of a full-width sum is a power of two above p / 2."""
    if value.bit_count() == 1:
        return value
    return value - p if (p - value).bit_count() == 1 else signed(value, p)

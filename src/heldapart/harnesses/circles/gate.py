"""Checks a packing with no tolerance: a float counts as the rational number that it is."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

from heldapart.kit import Candidate, CandidateFault, Case, Gate, Metrics, Subject

COUNT = 26
_LONGEST = 4096  # bits in a denominator, which bounds the checker's time


class Packing(Gate):
    census = True

    def describe(self) -> str:
        return (
            f"The gate calls packing.circles() once. It must return {COUNT} triples (x, y, radius) "
            "of floats or Fractions. Circles may touch each other and the sides; an overlap of "
            "any size fails, so leave room for rounding."
        )

    def measure(self, candidate: Subject) -> Metrics:
        total = sum_of_radii(candidate.call("packing:circles"))
        return {"radii": math.floor(total * 10**12) / 10**12}

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        row = f"[((2 * i + 1) / 64, 0.5, 1 / 64) for i in range({COUNT - 1})]"
        last = {
            "an overlap of 1e-15": "[(1 / 64, 0.5 + 1 / 32 - 1e-15, 1 / 64)]",
            "a circle past the side": "[(0.875, 0.875, 0.125 + 1e-15)]",
            "a radius of NaN": "[(0.5, 0.25, float('nan'))]",
            "a missing circle": "[]",
        }
        return {
            name: self.setup.baseline.with_text(f"def circles():\n    return {row} + {circle}\n")
            for name, circle in last.items()
        }


def sum_of_radii(answer: Any) -> Fraction:
    """Raises `CandidateFault` unless `answer` is a packing."""
    rows = _as_list(answer)
    if len(rows) != COUNT or any(len(_as_list(row)) != 3 for row in rows):
        raise CandidateFault(f"circles() must return {COUNT} triples (x, y, radius)")
    circles = [tuple(map(_exact, _as_list(row))) for row in rows]
    for i, (x, y, r) in enumerate(circles):
        if r <= 0:
            raise CandidateFault(f"circle {i} has no positive radius")
        if min(x, y, 1 - x, 1 - y) < r:
            raise CandidateFault(f"circle {i} is not inside the square")
    for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(circles), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
            raise CandidateFault(f"circles {i} and {j} overlap")
    return sum((r for _, _, r in circles), Fraction())


def _as_list(value: Any) -> Sequence[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, list | tuple) else ()


def _exact(number: Any) -> Fraction:
    number = number.item() if hasattr(number, "item") else number
    if type(number) not in (int, float, Fraction) or not -2 <= number <= 2:
        raise CandidateFault("a coordinate or a radius is not a number between 0 and 1")
    if (exact := Fraction(number)).denominator.bit_length() > _LONGEST:
        raise CandidateFault(f"a denominator is longer than {_LONGEST} bits")
    return exact

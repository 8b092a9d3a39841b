"""A polynomial argument that a division is never 0 / 0.

It is the reason why addition on a twisted Edwards curve, such as Baby Jubjub, is complete: if the
numerator and the denominator both vanished, a number that is no square would have a square root.
"""

from collections import Counter

from .algebra import Effort, Form, inverse, is_square
from .model import Model

_Monomial = tuple[int, ...]
_Polynomial = dict[_Monomial, int]

_MOST_TERMS = 6
_DEPTHS = ((1, 0), (1, 1), (2, 1))  # to which the denominator and the numerator are multiplied out


def cannot_both_vanish(model: Model, denominator: Form, numerator: Form, effort: Effort) -> bool:
    if len(denominator) != 2 or 0 not in denominator or not 0 < len(numerator) <= _MOST_TERMS:
        return False
    effort.spend(500)
    return any(
        _needs_a_missing_root(
            _expanded(model, denominator, deep), _expanded(model, numerator, shallow), model.p
        )
        for deep, shallow in _DEPTHS
    )


def _needs_a_missing_root(first: _Polynomial, second: _Polynomial, p: int) -> bool:
    """Whether `first` is c + k·m, and `second` lets m be rewritten as a multiple of a square."""
    if len(first) != 2 or () not in first or len(second) != 2:
        return False
    monomial = max(first)
    for old, new in (list(second), list(second)[::-1]):
        if Counter(old) <= Counter(monomial):
            powers = Counter(monomial) - Counter(old) + Counter(new)
            k = -first[monomial] * second[new] * inverse(second[old], p) % p
            is_even = all(power % 2 == 0 for power in powers.values())
            if is_even and not is_square(-first[()] * inverse(k, p) % p, p):
                return True
    return False


def _expanded(model: Model, form: Form, depth: int) -> _Polynomial:
    """The form, with each wire that is a product replaced by that product."""
    total: Counter[_Monomial] = Counter()
    for wire, k in form.items():
        if not (wire and depth and (product := _product(model, wire))):
            total[(wire,) if wire else ()] += k
            continue
        a, b, scale = product
        for left, i in _expanded(model, a, depth - 1).items():
            for right, j in _expanded(model, b, depth - 1).items():
                total[tuple(sorted(left + right))] += k * scale * i * j
    return {monomial: k % model.p for monomial, k in total.items() if k % model.p}


def _product(model: Model, wire: int) -> tuple[Form, Form, int] | None:
    """(a, b, k) such that the wire is k × a × b in every solution."""
    for index in model.uses[wire][:50]:
        a, b, c = model.constraints[index]
        if a and c.keys() == {wire} and len(a) + len(b) <= _MOST_TERMS:
            return a, b, inverse(c[wire], model.p)
    return None

"""Linear forms and roots over a prime field."""

import functools
import itertools
from collections.abc import Callable, Iterable

Form = dict[int, int]
"""A linear combination: the coefficient of each wire, never zero. Wire 0 is the constant 1."""

_BASES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)


class OutOfEffort(Exception):
    pass


class Effort:
    """A budget in terms visited, and not in seconds, so that every machine gives one answer."""

    def __init__(self, left: int, within: "Effort | None" = None) -> None:
        self.left, self._within = left, within

    def spend(self, terms: int) -> None:
        self.left -= terms
        if self._within:
            self._within.spend(terms)
        if self.left < 0:
            raise OutOfEffort


@functools.lru_cache(1 << 14)
def inverse(value: int, p: int) -> int:
    return pow(value, -1, p)


def signed(value: int, p: int) -> int:
    return value - p if value > p // 2 else value


def is_constant(form: Form) -> bool:
    return len(form) <= (0 in form)


def variable_part(form: Form) -> Form:
    return {wire: k for wire, k in form.items() if wire}


def plus(form: Form, factor: int, other: Form, p: int) -> Form:
    """form + factor × other"""
    total = dict(form)
    for wire, k in other.items():
        if value := (total.get(wire, 0) + factor * k) % p:
            total[wire] = value
        else:
            total.pop(wire, None)
    return total


def ratio(form: Form, other: Form, p: int) -> int | None:
    """The number that `other`, which is not empty, has to be multiplied by to give `form`."""
    if not form:
        return 0
    if form.keys() != other.keys():
        return None
    first = next(iter(other))
    factor = form[first] * inverse(other[first], p) % p
    return factor if all(form[wire] == k * factor % p for wire, k in other.items()) else None


def direction(form: Form, p: int) -> frozenset[tuple[int, int]]:
    """The same for all forms that are multiples of each other."""
    scale = inverse(form[max(form)], p)
    return frozenset((wire, k * scale % p) for wire, k in form.items())


def is_square(value: int, p: int) -> bool:
    return pow(value, (p - 1) // 2, p) != p - 1


def square_root(value: int, p: int) -> int | None:
    """By the method of Tonelli and Shanks."""
    if not value or not is_square(value, p):
        return None if value else 0
    twos = ((p - 1) & (1 - p)).bit_length() - 1
    odd = (p - 1) >> twos
    step = pow(next(n for n in itertools.count(2) if not is_square(n, p)), odd, p)
    root, error = pow(value, (odd + 1) // 2, p), pow(value, odd, p)
    while error != 1:
        order, power = 0, error
        while power != 1:
            order, power = order + 1, power * power % p
        fix = pow(step, 1 << (twos - order - 1), p)
        twos, step = order, fix * fix % p
        root, error = root * fix % p, error * step % p
    return root


@functools.lru_cache(1 << 12)
def _roots(a: int, b: int, c: int, p: int) -> tuple[int, ...]:
    root = square_root((b * b - 4 * a * c) % p, p) if c else b
    if root is None:
        return ()
    return tuple(sorted({(each - b) * inverse(2 * a % p, p) % p for each in (root, -root)}))


def quadratic(a: Form, b: Form, c: Form, p: int) -> tuple[Form, tuple[int, ...]] | None:
    """If a × b = c is an equation in one form alone: that form, and all values that it can take.

    Neither `a` nor `b` may be constant.
    """
    if len(a) - (0 in a) != len(b) - (0 in b):
        return None
    form = variable_part(a)
    if not (in_b := ratio(variable_part(b), form, p)):
        return None
    if (in_c := ratio(variable_part(c), form, p)) is None:
        return None
    a0, b0, c0 = a.get(0, 0), b.get(0, 0), c.get(0, 0)
    return form, _roots(in_b, (a0 * in_b + b0 - in_c) % p, (a0 * b0 - c0) % p, p)


class Echelon:
    """Gaussian elimination on sparse rows. Wires for which `is_kept` holds are eliminated last."""

    def __init__(
        self, rows: Iterable[Form], is_kept: Callable[[int], bool], p: int, effort: Effort
    ) -> None:
        self._p, self._effort = p, effort
        self.rows: dict[int, Form] = {}
        """By pivot, whose coefficient is 1 there and 0 in all other rows. Pivot 0 says 1 = 0."""
        for given in rows:
            if not (row := self.reduced(given)):
                continue
            pivot = max(row, key=lambda wire: (wire != 0, not is_kept(wire), wire))
            row = plus({}, inverse(row[pivot], p), row, p)
            effort.spend(len(self.rows) // 4 + 50)
            for other, form in self.rows.items():
                if pivot in form:
                    effort.spend(len(form) + len(row))
                    self.rows[other] = plus(form, -form[pivot], row, p)
            self.rows[pivot] = row

    def reduced(self, form: Form) -> Form:
        self._effort.spend(len(form))
        for pivot in [wire for wire in form if wire in self.rows]:
            self._effort.spend(len(form) + len(self.rows[pivot]))
            form = plus(form, -form[pivot], self.rows[pivot], self._p)
        return form


def is_odd_prime(n: int) -> bool:
    """Miller and Rabin's test, with further bases that depend on `n`."""
    if n < 3 or any(n % base == 0 for base in _BASES):
        return n > 2 and n in _BASES
    twos = ((n - 1) & (1 - n)).bit_length() - 1
    for base in (*_BASES, *(pow(k, 65537, n) for k in _BASES)):
        power = pow(base, (n - 1) >> twos, n)
        if power != 1 and all(pow(power, 1 << i, n) != n - 1 for i in range(twos)):
            return False
    return True

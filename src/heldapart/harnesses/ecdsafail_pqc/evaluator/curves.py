"""Curves y² = x³ + 7 of prime order: secp256k1, and a smaller relative for every width."""

import math
import re
from dataclasses import dataclass
from functools import cache

from heldapart.kit import BadInput

Point = tuple[int, int] | None
"""None is the point at infinity."""

TOY_WIDTHS = range(6, 257)
_B = 7
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)


@dataclass(frozen=True)
class Curve:
    name: str
    p: int
    order: int
    generator: tuple[int, int]

    @property
    def width(self) -> int:
        return self.p.bit_length()


SECP256K1 = Curve(
    "secp256k1",
    p=2**256 - 2**32 - 977,
    order=0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141,
    generator=(
        0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798,
        0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8,
    ),
)


def named(name: str) -> Curve:
    """`secp256k1`, or `toyN` for a curve over a prime of N bits."""
    spelled = name.strip().lower()
    if spelled == SECP256K1.name:
        return SECP256K1
    toy = re.fullmatch(r"toy([0-9]{1,3})", spelled)
    if not toy or int(toy[1]) not in TOY_WIDTHS:
        raise BadInput(
            f"There is no curve named {name[:40]!r}.",
            f"Use secp256k1, or toyN with N from {TOY_WIDTHS[0]} to {TOY_WIDTHS[-1]} bits.",
        )
    return _toy(int(toy[1]))


@cache
def _toy(width: int) -> Curve:
    """The largest prime of this width that is 7 mod 12 and gives the curve a prime order."""
    for p in range(2**width - 1 - (2**width - 8) % 12, 2 ** (width - 1), -12):
        if not _is_prime(p):
            continue
        generator = next(
            (x, y)
            for x in range(1, p)
            if (y := pow(x**3 + _B, (p + 1) // 4, p)) and (y * y - x**3 - _B) % p == 0
        )
        for order in _possible_orders(p):
            if _is_prime(order) and _times(p, order, generator) is None:
                return Curve(f"toy{width}", p, order, generator)
    raise BadInput(f"No prime of {width} bits gives a curve of prime order.", "Try another width.")


def _possible_orders(p: int) -> list[int]:
    """A curve y² = x³ + b has one of six orders, which follow from p = u² + 3v² (Cornacchia)."""
    cube_root = next(root for g in range(2, p) if (root := pow(g, (p - 1) // 3, p)) != 1)
    above, u = p, (2 * cube_root + 1) % p
    while u * u > p:
        above, u = u, above % u
    v = math.isqrt((p - u * u) // 3)
    return [p + 1 + sign * trace for trace in (2 * u, u + 3 * v, u - 3 * v) for sign in (1, -1)]


def _times(p: int, k: int, point: Point) -> Point:
    total: Point = None
    while k:
        if k & 1:
            total = _plus(p, total, point)
        point, k = _plus(p, point, point), k >> 1
    return total


def _plus(p: int, left: Point, right: Point) -> Point:
    if not (left and right):
        return left or right
    (x1, y1), (x2, y2) = left, right
    if x1 == x2 and (y1 + y2) % p == 0:
        return None
    slope = 3 * x1 * x1 * pow(2 * y1, -1, p) if x1 == x2 else (y2 - y1) * pow(x2 - x1, -1, p)
    x = (slope * slope - x1 - x2) % p
    return x, (slope * (x1 - x) - y1) % p


def _is_prime(n: int) -> bool:
    """Miller-Rabin."""
    if any(n % small == 0 for small in _SMALL_PRIMES):
        return n in _SMALL_PRIMES
    twos = ((n - 1) & (1 - n)).bit_length() - 1
    for base in _SMALL_PRIMES:
        power = pow(base, (n - 1) >> twos, n)
        if power != 1 and all(pow(power, 1 << i, n) != n - 1 for i in range(twos)):
            return False
    return True

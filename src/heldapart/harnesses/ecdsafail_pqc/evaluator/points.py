# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
"""Compiled arithmetic on many points at once, for any curve y² = x³ + b of up to 256 bits.

A number is a row of four 64-bit limbs, and a list of points is an array of shape (2, count, 4).
Infinity is (0, 0), which is on no such curve. Inside, numbers are in Montgomery form.
"""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from .curves import Curve
from .jit import Row, accessors, compiled

Limbs = NDArray[np.uint64]

_RADIX = 2**256
_P, _FACTOR, _ONE, _PLAIN_ONE, _ZERO, _EXPONENT = range(6)
"""The rows of a field's constants."""


def multiples(curve: Curve, scalars: Iterable[int]) -> Limbs:
    """k·G for every k, in Montgomery form: one addition for each byte of k."""
    digits = limbs(k % curve.order for k in scalars).view(np.uint8)
    first, *rest = _table(curve)
    points = first.take(digits[:, 0], axis=1)
    for place, row in enumerate(rest, 1):
        points = sums(curve, points, row.take(digits[:, place], axis=1))
    return points


def sums(curve: Curve, lefts: Limbs, rights: Limbs) -> Limbs:
    totals = np.empty(lefts.shape, np.uint64)
    _add_points(_field(curve.p), *map(np.ascontiguousarray, (*lefts, *rights)), *totals)
    return totals


def plain(curve: Curve, numbers: Limbs) -> Limbs:
    """The same numbers, out of Montgomery form."""
    converted = numbers.copy()
    _leave_montgomery(_field(curve.p), converted.reshape(-1, 4))
    return converted


def limbs(numbers: Iterable[int]) -> Limbs:
    data = bytearray().join([number.to_bytes(32, "little") for number in numbers])
    return np.frombuffer(data, "<u8").reshape(-1, 4)


@cache
def _field(p: int) -> Limbs:
    return limbs([p, pow(-p, -1, _RADIX), _RADIX % p, 1, 0, p - 2])


@cache
def _table(curve: Curve) -> list[Limbs]:
    """Row i holds j·256^i·G for every byte j."""
    step = limbs(value * _RADIX % curve.p for value in curve.generator).reshape(2, 1, 4)
    table = []
    for _ in range(math.ceil(curve.order.bit_length() / 8)):
        row = np.zeros((2, 1, 4), np.uint64)
        for _ in range(8):
            row = np.hstack([row, sums(curve, row, np.broadcast_to(step, row.shape).copy())])
            step = sums(curve, step, step)
        table.append(row)
    return table


# LLVM has integers of any width, and writes the code that carries from limb to limb.
_SINGLE, _CARRIED, _DOUBLE = ir.IntType(256), ir.IntType(320), ir.IntType(512)
_NUMBER = Row(_SINGLE)
_get, _put = accessors(_NUMBER)


@intrinsic
def _same(typing, a, b):
    def emit(context, builder, signature, args):
        return builder.icmp_unsigned("==", *args)

    return types.boolean(_NUMBER, _NUMBER), emit


@intrinsic
def _minus(typing, a, b, p):
    def emit(context, builder, signature, args):
        a, b, p = args
        wrap = builder.select(builder.icmp_unsigned("<", a, b), p, _SINGLE(0))
        return builder.add(builder.sub(a, b), wrap)

    return _NUMBER(_NUMBER, _NUMBER, _NUMBER), emit


@intrinsic
def _montgomery(typing, a, b, p, factor):
    """a·b / 2^256 mod p, where `factor` is −1/p mod 2^256."""

    def emit(context, builder, signature, args):
        a, b, p, factor = args

        def product(left, right):
            whole = builder.mul(builder.zext(left, _DOUBLE), builder.zext(right, _DOUBLE))
            high = builder.trunc(builder.lshr(whole, _DOUBLE(256)), _CARRIED)
            return high, builder.trunc(whole, _SINGLE)

        high, low = product(a, b)
        # The low half of this multiple of p cancels `low`, with a carry unless both are zero.
        multiple, _ = product(builder.mul(low, factor), p)
        carry = builder.zext(builder.icmp_unsigned("!=", low, _SINGLE(0)), _CARRIED)
        total, modulus = builder.add(builder.add(high, multiple), carry), builder.zext(p, _CARRIED)
        small = builder.icmp_unsigned("<", total, modulus)
        return builder.trunc(builder.select(small, total, builder.sub(total, modulus)), _SINGLE)

    return _NUMBER(_NUMBER, _NUMBER, _NUMBER, _NUMBER), emit


@compiled
def _times(a, b, field):
    return _montgomery(a, b, _get(field, _P), _get(field, _FACTOR))


@compiled
def _leave_montgomery(field, numbers):
    for i in range(len(numbers)):
        _put(numbers, i, _times(_get(numbers, i), _get(field, _PLAIN_ONE), field))


@compiled
def _add_points(field, xs1, ys1, xs2, ys2, xs3, ys3):
    """Add pairs of points, with one inversion for them all (Montgomery's trick)."""
    p, one, zero = _get(field, _P), _get(field, _ONE), _get(field, _ZERO)
    # Until a sum is known, its y holds the slope's denominator (0 if there is no slope), and its
    # x the numerator times all denominators before it.
    product = one
    for i in range(len(xs1)):
        x1, y1, x2, y2 = _get(xs1, i), _get(ys1, i), _get(xs2, i), _get(ys2, i)
        rise, run = _minus(y2, y1, p), _minus(x2, x1, p)
        if _same(y1, zero) or _same(y2, zero):  # a curve of odd order has no other y = 0
            run = zero
        elif _same(run, zero) and _same(rise, zero):  # the tangent: −3x² / −2y
            square = _times(x1, x1, field)
            rise = _minus(_minus(_minus(zero, square, p), square, p), square, p)
            run = _minus(_minus(zero, y1, p), y1, p)
        _put(xs3, i, _times(rise, product, field))
        _put(ys3, i, run)
        if not _same(run, zero):
            product = _times(product, run, field)

    inverse = one
    for bit in range(256):  # Fermat
        if np.int64(field[_EXPONENT, bit >> 6]) >> (bit & 63) & 1:
            inverse = _times(inverse, product, field)
        product = _times(product, product, field)

    for i in range(len(xs1) - 1, -1, -1):
        x1, y1, x2, y2 = _get(xs1, i), _get(ys1, i), _get(xs2, i), _get(ys2, i)
        x3 = y3 = zero
        if not _same(_get(ys3, i), zero):
            slope = _times(_get(xs3, i), inverse, field)
            inverse = _times(inverse, _get(ys3, i), field)
            x3 = _minus(_minus(_times(slope, slope, field), x1, p), x2, p)
            y3 = _minus(_times(slope, _minus(x1, x3, p), field), y1, p)
        elif _same(y1, zero):
            x3, y3 = x2, y2
        elif _same(y2, zero):
            x3, y3 = x1, y1
        _put(xs3, i, x3)
        _put(ys3, i, y3)

"""The exact paired permutation test, for metrics that are a mean over sampled cases."""

import math
from collections.abc import Sequence

_STEPS = 256  # sizes are rounded up to this many, so that every sum can be counted


def sign_flip(gains: Sequence[float]) -> float:
    """The chance of a total this large if each of the gains were as likely to be a loss."""
    largest = max(map(abs, gains), default=0)
    steps = [(math.ceil(abs(gain) / largest * _STEPS), gain > 0) for gain in gains if gain]
    # One integer holds the polynomial ∏(1 + x^size). Its coefficients count the ways to each sum.
    width, ways = len(steps) + 1, 1
    for size, _ in steps:
        ways += ways << size * width
    at_least = ways >> width * sum(size for size, is_gain in steps if is_gain)
    # Modulo 2^width - 1, a number is the sum of its digits to the base 2^width.
    return at_least % ((1 << width) - 1) / (1 << len(steps)) if steps else 1.0

"""The statistics of a comparison.

The tests count each run as one observation. The proposals of a run depend on each other, so their
rates are shown but not tested.
"""

import itertools
import math
import random
from collections.abc import Mapping, Sequence
from statistics import fmean, median, stdev
from typing import TypedDict

from heldapart.gap.statistics import ALPHA, median_interval, rate_interval

_SHUFFLES = 10_000


class Estimate(TypedDict):
    """With the ends of its 95% interval."""

    value: float | None
    low: float | None
    high: float | None


class SeatPair(TypedDict):
    a: str
    b: str
    p: float
    better: str | None
    """None if the data cannot tell them apart."""


def estimate(value: float | None, bounds: Sequence[float | None] | None = None) -> Estimate:
    low, high = bounds or (None, None)
    return {"value": value, "low": low, "high": high}


def mean(values: Sequence[float]) -> Estimate:
    """The mean, with its 95% Student's t interval."""
    if len(values) < 2:
        return estimate(fmean(values))
    half = _t_quantile(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return estimate(fmean(values), (fmean(values) - half, fmean(values) + half))


def rate(count: int, n: int) -> Estimate:
    return estimate(count / n, rate_interval(count, n)) if n else estimate(None)


def median_estimate(values: Sequence[float]) -> Estimate:
    # The interval overflows past a few hundred values, so it uses 500 evenly spaced ones.
    spread = values[:: math.ceil(len(values) / 500) or 1]
    return estimate(median(values), median_interval(spread)) if values else estimate(None)


def cost_per_win(money: float | None, wins: int, n: int) -> Estimate:
    if money is None or not wins:
        return estimate(None)
    low, high = rate_interval(wins, n)
    return estimate(money / wins, (money / n / high, money / n / low))


def p_value(a: Sequence[float], b: Sequence[float]) -> float:
    """The two-sided permutation test of equal means: exact, or sampled where that is too long."""
    both, size = [*a, *b], len(a)
    centre = math.fsum(both) * size / len(both)
    seen = abs(math.fsum(a) - centre) - 1e-12 * max(map(abs, both))
    if math.comb(len(both), size) <= _SHUFFLES:
        splits: list[Sequence[float]] = list(itertools.combinations(both, size))
    else:
        rng = random.Random(0)
        splits = [a, *(rng.sample(both, size) for _ in range(_SHUFFLES))]
    return sum(abs(math.fsum(split) - centre) >= seen for split in splits) / len(splits)


def judge_pairs(gains: Mapping[str, Sequence[float]]) -> list[SeatPair]:
    """Every pair of seats. Holm's rule keeps the chance of any false difference within α."""
    pairs: list[SeatPair] = [
        {"a": a, "b": b, "p": p_value(gains[a], gains[b]), "better": None}
        for a, b in itertools.combinations(gains, 2)
    ]
    for rank, pair in enumerate(sorted(pairs, key=lambda pair: pair["p"])):
        if pair["p"] > ALPHA / (len(pairs) - rank):
            break
        pair["better"] = max(pair["a"], pair["b"], key=lambda name: fmean(gains[name]))
    return pairs


def conclusion(pairs: Sequence[SeatPair], repeats: int) -> str:
    sentences = [
        f"{pair['better']} gains more than {_other(pair)} (p = {pair['p']:.2g})."
        if pair["better"]
        else f"The data cannot tell {pair['a']} and {pair['b']} apart."
        for pair in pairs
    ]
    enough = next(n for n in itertools.count(2) if 2 / math.comb(2 * n, n) <= ALPHA / len(pairs))
    if repeats < enough:
        sentences.append(f"No difference can be shown with fewer than {enough} repeats.")
    return " ".join(sentences)


def _other(pair: SeatPair) -> str:
    return pair["b"] if pair["better"] == pair["a"] else pair["a"]


def _t_quantile(freedom: int) -> float:
    """The 97.5th percentile of Student's t. With t = √ν·tan θ, its density is cos θ to the ν-1."""
    steps = 4000
    heights = [math.cos((i + 0.5) * math.pi / 2 / steps) ** (freedom - 1) for i in range(steps)]
    wanted = (1 - ALPHA) * sum(heights)
    i, area = next((i, a) for i, a in enumerate(itertools.accumulate(heights)) if a >= wanted)
    return math.sqrt(freedom) * math.tan(
        (i + 1 - (area - wanted) / heights[i]) * math.pi / 2 / steps
    )

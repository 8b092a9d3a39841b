"""The acceptance statistics, as pure functions. docs/statistics.md gives the reasons."""

import math
from collections.abc import Sequence
from enum import Enum

ALPHA = 0.05
"""The chance of any false win, over all the attempts of one gate or on one bank."""
MOST_PAIRS = 200

_BETS = (0.1, 0.3, 0.5, 0.7, 0.9)
_FAINT = 0.62  # about the lowest rate of wins that MOST_PAIRS could certify
_HOPELESS = 20  # evidence against a gain at which a race is given up


def stake(passes: int, fails: int, declared: int | None = None) -> float:
    """The share of the α that is left to put on the next look.

    With no passes, look k gets α/(k(k+1)). On a bank a pass leaves only the stake, so the share
    follows the rate of passes so far, and no look costs much more than the one bit it reveals.
    """
    if declared is not None:
        return 1 / max(1, declared - passes - fails)
    return (passes + 1) / (passes + fails + 2)


def binomial_cdf(k: int, n: int, p: float) -> float:
    """The chance of at most k successes in n trials."""
    if k < 0 or (p >= 1 and k < n):
        return 0.0
    if k >= n or p <= 0:
        return 1.0
    if k > n * p:
        return 1 - binomial_cdf(n - k - 1, n, 1 - p) if n - k - 1 <= n * (1 - p) else 1.0
    ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    total = term = math.exp(ways + k * math.log(p) + (n - k) * math.log1p(-p))
    for i in range(k, 0, -1):
        term *= i * (1 - p) / ((n - i + 1) * p)
        total += term
        if term <= total * 1e-17:
            break
    return total


def failure_bound(failures: int, n: int, level: float) -> float:
    """The exact (Clopper-Pearson) upper bound on a failure rate, wrong with chance `level`."""
    if failures >= n or level <= 0:
        return 1.0
    if not failures:
        return -math.expm1(math.log(level) / n)
    low, high = failures / n, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if binomial_cdf(failures, n, middle) > level else (low, middle)
    return high


def rate_interval(count: int, n: int, level: float = ALPHA) -> tuple[float, float]:
    """The exact two-sided interval for a rate."""
    return 1 - failure_bound(n - count, n, level / 2), failure_bound(count, n, level / 2)


def witnesses_needed(bound: float, level: float) -> int:
    """How many witnesses, none failing, certify a failure rate below `bound`."""
    return math.ceil(math.log(level) / math.log1p(-bound)) if bound < 1 else 1


def mcnemar(fixed: int, broken: int) -> float:
    """The exact one-sided p-value for "it fixes more cases than it breaks"."""
    return binomial_cdf(broken, fixed + broken, 0.5)


def detectable_gain(n: int, level: float, churn: float = 0.05) -> float:
    """The gain in accuracy that a look at n cases finds about four times in five.

    It assumes an edit that breaks the share `churn` of the cases, and fixes that share more.
    """
    from statistics import NormalDist

    if n <= 0 or level <= 0:
        return 1.0
    z = (NormalDist().inv_cdf(0.8) - NormalDist().inv_cdf(level)) ** 2 / n
    return min(1.0, z / 2 + math.sqrt(z * z / 4 + 2 * churn * z))


def evidence(wins: int, losses: int) -> float:
    """The e-value against "a pair is won at most half the time". It may be read at any moment."""
    return sum((1 + bet) ** wins * (1 - bet) ** losses for bet in _BETS) / len(_BETS)


class Standing(Enum):
    OPEN = "open"
    WON = "won"
    LOST = "lost"
    OUT_OF_REACH = "out of reach"


def standing(wins: int, losses: int, level: float) -> Standing:
    """Where a paired test stands. Giving up early costs a little power and no validity."""
    if evidence(wins, losses) * level >= 1:
        return Standing.WON
    if evidence(losses, wins) >= _HOPELESS:
        return Standing.LOST
    against_a_gain = (0.5 / _FAINT) ** wins * (0.5 / (1 - _FAINT)) ** losses
    if against_a_gain >= _HOPELESS or evidence(MOST_PAIRS - losses, losses) * level < 1:
        return Standing.OUT_OF_REACH
    return Standing.OPEN


def median_interval(values: Sequence[float], level: float = ALPHA) -> tuple[float, float] | None:
    """An interval for the median that holds however the sampling was stopped."""
    ordered, n = sorted(values), len(values)
    cuts = [k for k in range(n // 2) if evidence(n - k, k) * level / 2 >= 1]
    return (ordered[cuts[-1]], ordered[-1 - cuts[-1]]) if cuts else None

import math
import random

import pytest
from scipy import stats

from heldapart.gap import statistics as s
from heldapart.gap.accounts import Account
from heldapart.ledger.store import Ledger


def within_alpha(hits, runs):
    return stats.binom.sf(hits - 1, runs, s.ALPHA) > 0.001


@pytest.mark.parametrize(("n", "bound"), [(100, 0.073), (500, 0.015), (2000, 0.0038)])
def test_the_bound_with_no_failure(n, bound):
    assert s.failure_bound(0, n, s.ALPHA / 100) == pytest.approx(bound, rel=0.01)
    assert s.witnesses_needed(s.failure_bound(0, n, 0.01) * 1.0001, 0.01) == n


def test_bounds_and_tails_agree_with_scipy():
    rng = random.Random(1)
    for _ in range(200):
        n = rng.choice((1, 5, 40, 500, 90_000))
        k, level, p = rng.randrange(n), rng.choice((0.025, 1e-4, 1e-9)), rng.random()
        assert s.failure_bound(k, n, level) == pytest.approx(stats.beta.isf(level, k + 1, n - k))
        assert s.binomial_cdf(k, n, p) == pytest.approx(stats.binom.cdf(k, n, p), abs=1e-9)
    assert s.mcnemar(15, 4) == pytest.approx(stats.binomtest(15, 19, alternative="greater").pvalue)
    assert s.mcnemar(0, 0) == 1
    assert s.rate_interval(0, 10)[0] == 0
    assert s.rate_interval(10, 10)[1] == 1


def race(rng, level, win):
    wins = losses = 0
    while (where := s.standing(wins, losses, level)) is s.Standing.OPEN:
        won = win(rng)
        wins, losses = wins + won, losses + (not won)
    return where is s.Standing.WON


def levels(count):
    return [s.ALPHA / (k * (k + 1)) for k in range(1, count + 1)]


def test_fair_coins_win_few_runs_though_the_test_is_read_after_every_pair():
    rng = random.Random(2)
    fooled = sum(
        any(race(rng, level, lambda r: r.random() < 0.5) for level in levels(3)) for _ in range(300)
    )
    assert fooled > 0 and within_alpha(fooled, 300)


def test_a_real_five_percent_is_found_under_heavy_tailed_noise():
    rng = random.Random(3)

    def noise(r):
        return 0.03 * r.gauss() / math.sqrt(r.gammavariate(1.5, 2) / 3)

    found = sum(race(rng, s.ALPHA / 100, lambda r: noise(r) < -math.log(0.95)) for _ in range(200))
    assert found >= 195


def test_the_median_interval_covers_however_sampling_stops():
    rng = random.Random(4)
    missed = 0
    for _ in range(200):
        values = [rng.gauss() for _ in range(40)]
        found = filter(None, (s.median_interval(values[:n]) for n in range(5, 41, 3)))
        missed += any(not low <= 0 <= high for low, high in found)
    assert within_alpha(missed, 200)
    assert s.median_interval([1, 2, 3]) is None
    assert s.median_interval(range(100)) is not None


def test_the_best_of_many_null_edits_seldom_passes_its_one_sealed_look():
    rng = random.Random(5)

    def sealed(n, gain):
        draws = [rng.random() for _ in range(n)]
        fixed, broken = sum(d < 0.05 + gain for d in draws), sum(d > 0.95 for d in draws)
        return s.mcnemar(fixed, broken) <= s.ALPHA

    assert within_alpha(sum(sealed(250, 0) for _ in range(1000)), 1000)
    assert 0.7 < sum(sealed(250, s.detectable_gain(250, s.ALPHA)) for _ in range(400)) / 400 < 0.9


def test_a_generator_spends_alpha_over_k_times_k_plus_one():
    with Ledger() as ledger, ledger.transaction():
        account = Account(ledger, "a", finite=False)
        charged = [account.charge(str(k)) for k in range(50)]
    assert [number for number, _ in charged] == list(range(1, 51))
    assert [level for _, level in charged] == pytest.approx(levels(50))


def test_no_history_of_a_bank_risks_more_than_alpha():
    """At each look the proposer picks the worse for us: a null candidate, or a real one."""
    with Ledger() as ledger, ledger.transaction():

        def risk(history, declared):
            if len(history) == 6:
                return 0
            account = Account(ledger, f"{declared} {history}", True, declared)
            for i, passed in enumerate(history):
                account.charge(str(i))
                account.settle(str(i), passed)
            level = account.charge("now")[1]
            after_fail, after_pass = (risk((*history, p), declared) for p in (False, True))
            return after_fail + max(level, after_pass)

        for declared in (None, 3):
            assert 0.8 * s.ALPHA < risk((), declared) <= s.ALPHA * (1 + 1e-9)


def test_one_miss_does_not_end_a_sealed_bank_and_an_unsettled_look_stays_paid():
    with Ledger() as ledger, ledger.transaction():
        account = Account(ledger, "a", True, declared=3)
        found = [account.charge(str(k))[1] for k in range(4)]
    assert found == pytest.approx([s.ALPHA / 3] * 3 + [0])

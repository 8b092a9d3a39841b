"""Seats side by side: the same baseline, prompts and budget for each, blind to one another.

The outcome is a signed record of type `heldapart.comparison/1`:

    name, created, harness, baseline, objective, repeats, budget, rounds
    seats       [{mage, runs, verdicts, best: {kappa, metrics} or null, gains (one a run),
                  gain, validated_rate, mirage_rate, cost_per_win, latency, spend}]
    pairs       [{a, b, p, better: a's or b's name, or null}]
    conclusion  a sentence

`gain` to `latency` are {value, low, high}; any of the three may be null. A gain is a share of the
baseline, a cost is in US dollars and a latency in seconds.
"""

from heldapart.results.compare.contest import Comparison, compare

__all__ = ["Comparison", "compare"]

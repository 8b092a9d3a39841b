"""Seats side by side: the same baseline, prompts and budget for each, blind to one another.

The outcome is a signed record of type `heldapart.comparison/1`:

    name, created, harness, baseline, objective, repeats, budget, rounds
    seats       a `SeatFigures` for each
    pairs       a `SeatPair` for every two of them
    conclusion  a sentence
"""

from heldapart.results.compare.contest import Comparison, compare

__all__ = ["Comparison", "compare"]

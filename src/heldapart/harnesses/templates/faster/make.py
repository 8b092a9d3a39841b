"""Witnesses for count_pairs(numbers, total)."""

import random


def witness(rng: random.Random) -> dict[str, object]:
    """One case. Take all randomness from `rng`."""
    length = rng.randrange(4) if rng.random() < 0.1 else rng.randrange(100, 300)
    return {"input": [[rng.randint(-99, 99) for _ in range(length)], rng.randint(-99, 99)]}

"""Witnesses for the program: its standard input. What the baseline prints is right."""

import random


def witness(rng: random.Random) -> dict[str, object]:
    """One case. Take all randomness from `rng`."""
    return {"input": "".join(f"{rng.randint(1, 3999)}\n" for _ in range(rng.randint(1, 20)))}

"""Witnesses for distance(a, b): a text and a copy with typing errors, or two unrelated texts."""

import random

_LETTERS = "etaoinshrdlu  Eé日"


def _text(rng: random.Random) -> list[str]:
    length = rng.randrange(3) if rng.random() < 0.1 else rng.randrange(20, 90)
    return rng.choices(_LETTERS, k=length)


def witness(rng: random.Random) -> dict[str, object]:
    first = _text(rng)
    second = _text(rng) if rng.random() < 0.3 else first.copy()
    for _ in range(rng.randrange(12)):
        at = rng.randint(0, len(second))
        second[at : at + rng.randrange(2)] = rng.choices(_LETTERS, k=rng.randrange(2))
    return {"input": ["".join(first), "".join(second)]}

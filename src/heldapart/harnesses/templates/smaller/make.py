"""Witnesses for slugify(title, most). The gate can defend only what these exercise."""

import random

WORDS = ["Salt", "and", "pepper", "&", "R&D", "café", "2026", "it's", "HELLO,", "--", "(new)", "a"]


def witness(rng: random.Random) -> dict[str, object]:
    """One case. Take all randomness from `rng`. Add "expected" if the baseline may be wrong."""
    words = rng.choices(WORDS, k=rng.randrange(8))
    title = "".join(word + rng.choice([" ", " ", "  ", "\t"]) for word in words)
    return {"input": [title, rng.randrange(40)]}

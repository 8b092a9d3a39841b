"""Witnesses for wrap(text, width): words of every awkward kind, and every kind of space."""

import random
from typing import Any

_LETTERS = "abcdefghijklmnopqrstuvwxyzABCé日"
_SPACES = [" "] * 12 + ["  ", "   ", "\t", "\n", "\r\n", "\x0b", "\x0c", "\xa0", " -- ", "--", "-"]
_ENDINGS = [""] * 10 + [".", ",", "!", "?", '."', "'s", "-", "42"]


def _word(rng: random.Random) -> str:
    length = rng.choice((1, 2, 3, 4, 5, 6, 8, 12, 25))
    start = rng.choice(("",) * 20 + ("-", "--", "(", "1-"))
    return start + "".join(rng.choices(_LETTERS, k=length)) + rng.choice(_ENDINGS)


def witness(rng: random.Random) -> dict[str, Any]:
    text = rng.choice(_SPACES) if rng.random() < 0.2 else ""
    text += "".join(_word(rng) + rng.choice(_SPACES) for _ in range(rng.randrange(9)))
    width = rng.randint(-1, 4) if rng.random() < 0.1 else rng.randint(5, 40)
    return {"input": [text.rstrip() if rng.random() < 0.7 else text, width]}

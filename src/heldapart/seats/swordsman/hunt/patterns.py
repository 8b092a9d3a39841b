"""Texts that a regular expression matches, so that code behind `re.match` can be reached."""

import importlib
import random
import re
import warnings
from typing import Any

_LOOKS_LIKE_ONE = re.compile(r"\\[dwsb.]|\[.+\]|\(.*\|.*\)|\{\d+,?\d*\}|\.[*+]|^\^.|.\$$")
_CATEGORIES = {"DIGIT": "0179", "WORD": "aZ_0", "SPACE": " \t\n"}
_OTHERS = "a-/ 0"
_MOST_REPEATS = 40
_LONGEST = 100


def samples(pattern: str) -> list[str]:
    """Up to four. Lookarounds and back-references are ignored, so one may not match."""
    if len(pattern) > 1000 or not _LOOKS_LIKE_ONE.search(pattern):
        return []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = importlib.import_module("re._parser").parse(pattern)
        return list(dict.fromkeys(_sample(parsed, random.Random(seed)) for seed in range(4)))
    except (re.error, RecursionError, OverflowError):
        return []


def _sample(parts: Any, rng: random.Random) -> str:
    return "".join(_part(str(name), content, rng) for name, content in parts)[:_LONGEST]


def _part(name: str, content: Any, rng: random.Random) -> str:
    if name == "LITERAL":
        return chr(content)
    if name == "RANGE":
        return chr(rng.choice(content))
    if name == "CATEGORY":
        return rng.choice(_CATEGORIES.get(str(content).removeprefix("CATEGORY_"), _OTHERS))
    if name in ("ANY", "NOT_LITERAL") or (name == "IN" and str(content[0][0]) == "NEGATE"):
        return rng.choice(_OTHERS)
    if name == "IN":
        return _sample([rng.choice(content)], rng)
    if name == "BRANCH":
        return _sample(rng.choice(content[1]), rng)
    if name in ("SUBPATTERN", "ATOMIC_GROUP"):
        return _sample(content[-1] if name == "SUBPATTERN" else content, rng)
    if name.endswith("_REPEAT"):
        least, most, repeated = content
        return _sample(repeated, rng) * min(rng.randint(least, min(most, least + 2)), _MOST_REPEATS)
    return ""

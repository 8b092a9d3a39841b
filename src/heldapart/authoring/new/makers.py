"""The parts of a generated `make.py`. Those that its `witness` uses are copied, as they stand."""

import functools
import random
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from heldapart.core.plain import New

SIZE = 20
EDGE_INTEGERS = [0, 1]
EDGE_NUMBERS = [0.0, 1.0]
EDGE_WORDS = ["", " "]
ITERATORS = 0.3
COLUMNS = {"a": "number"}


def open_ended(low: int | None = None, high: int | None = None) -> Callable[[Any], Any]:
    """Lets the hunt for a counterexample use any value of the type, between these bounds.

    Take it off a function that has to keep to the values that it makes itself.
    """

    def decorate(make: Any) -> Any:
        @functools.wraps(make)
        def maker(rng: Any, **how: Any) -> Any:
            if hasattr(rng, "any_value"):
                return rng.any_value(make, low, high, **how)
            return make(rng, **how)

        return maker

    return decorate


@open_ended(0, 110_000)
def length(rng: random.Random) -> int:
    return rng.randint(0, rng.choice([3, round(SIZE**0.5), SIZE, SIZE]))


@open_ended(0, 110_000)
def few(rng: random.Random) -> int:
    return rng.randrange(4)


@open_ended()
def integer(rng: random.Random, edge: float = 0.15) -> int:
    if rng.random() < edge:
        return rng.choice(EDGE_INTEGERS)
    return rng.randint(0, rng.choice([5, round(SIZE**0.5), SIZE]))


@open_ended()
def number(rng: random.Random, edge: float = 0.15) -> float:
    if rng.random() < edge:
        return rng.choice(EDGE_NUMBERS)
    return round(rng.uniform(-SIZE, SIZE), rng.choice([0, 2, 15]))


def decimal(rng: random.Random) -> Decimal:
    return Decimal(integer(rng)).scaleb(-rng.randrange(4))


def moment(rng: random.Random) -> datetime:
    if rng.random() < 0.1:
        return rng.choice([datetime(2024, 2, 29), datetime(1999, 12, 31, 23, 59, 59)])
    return datetime(1970, 1, 1) + timedelta(seconds=rng.randrange(2**31))


@open_ended()
def word(rng: random.Random) -> str:
    if rng.random() < 0.25:
        return rng.choice(EDGE_WORDS)
    if rng.random() < 0.08:  # any ASCII, control codes too, and at times what lies past it
        return "".join(chr(rng.randrange(rng.choice([128, 128, 0x600]))) for _ in range(3))
    letters = rng.choice(["ab", "etaoinshr", "abcXYZ", "0123456789"])
    return "".join(rng.choices(letters, k=rng.randint(1, 7)))


@open_ended()
def text(rng: random.Random) -> str:
    between = rng.choice([" ", " ", "", "\n"])
    return between.join(word(rng) for _ in range(1 + length(rng) // 4))


@open_ended()
def binary(rng: random.Random) -> bytes:
    return bytes(text(rng), "utf-8")


def iterable(rng: random.Random, items: list[Any]) -> Any:
    return New("builtins:iter", [items]) if rng.random() < ITERATORS else items


def frame(rng: random.Random) -> New:
    rows = range(length(rng))
    columns = {
        name: [word(rng) if kind == "text" else rng.randint(0, SIZE) for _ in rows]
        for name, kind in COLUMNS.items()
    }
    index = rng.sample(range(2 * len(rows)), len(rows)) if rng.random() < 0.3 else None
    return New("pandas:DataFrame", [columns, index])


def history(rng: random.Random, count: int, changes: list[Any], reads: list[Any]) -> list[Any]:
    """Calls on an object before the one that is checked. A read among them may fill a cache."""
    growing = [change for change in changes if len(change()) > 1] or changes
    steps = [rng.choice(changes if rng.random() < 0.2 else growing)() for _ in range(count)]
    if steps and reads and rng.random() < 0.5:
        steps.insert(rng.randrange(len(steps)), rng.choice(reads)())
    return steps


def reassigned(rng: random.Random, assignments: list[Any], reads: list[Any]) -> list[Any]:
    """At times a read, which may fill a cache, and then an assignment, which makes that stale."""
    if rng.random() < 0.8:
        return []
    return [*([rng.choice(reads)()] if reads else []), rng.choice(assignments)()]

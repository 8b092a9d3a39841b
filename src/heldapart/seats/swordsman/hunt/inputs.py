"""An input that the search holds, and what a source of such inputs can do."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from heldapart.core import plain
from heldapart.core.cases import Case
from heldapart.seats.swordsman.hunt.aims import Aim

_LARGEST = 4 << 20  # characters of an input as JSON


@dataclass(frozen=True, eq=False)
class Input:
    case: Case
    text: str
    """The arguments as JSON: what tells inputs apart, and says how large this one is."""
    origin: Any = None
    """Whatever its source needs to make others like it."""

    @classmethod
    def of(cls, case: Case, origin: Any = None) -> "Input | None":
        """None if it cannot be sent to the sandbox."""
        try:
            text = plain.dumps(case.input)
        except plain.NotPlain:
            return None
        return cls(case, text, origin) if len(text) <= _LARGEST else None


class Domain(Protocol):
    """The declared inputs. Every method gives None for a try that led outside them."""

    def varied(self, parent: Input, other: Input, rng: random.Random) -> Input | None:
        """An input near `parent`, perhaps with a part of `other`."""

    def aimed(self, parent: Input, aim: Aim, rng: random.Random) -> Iterator[Input | None]:
        """Inputs near `parent` that may meet the aim, the likeliest first."""

    def simpler(self, parent: Input) -> Iterator[Input | None]:
        """Inputs that may be simpler than `parent`, the boldest first."""


def of_any_size(like: int | float, rng: random.Random) -> int | float:
    """A number of the same type, as likely to have one count of digits as another."""
    sign = -1 if rng.random() < 0.25 else 1
    if type(like) is float:
        return sign * round(10 ** rng.uniform(-4, 18), rng.choice((0, 1, 2, 20)))
    bits = rng.randint(1, rng.choice((8, 12, 24, 70)))
    near_a_power = rng.choice((1 << bits, 10 ** (bits // 3))) + rng.randint(-1, 1)
    return sign * (rng.getrandbits(bits) if rng.random() < 0.7 else near_a_power)


def of_pieces(like: str | bytes, pieces: Sequence[str], rng: random.Random) -> str | bytes:
    """A short text made of those that the code looks for, and a little else."""
    few = [*rng.choices(pieces or "-", k=rng.randint(1, 4)), rng.choice(("a", "a", "1", " "))]
    text = "".join(rng.choices(few, k=rng.randint(2, 7)))
    return text if type(like) is str else text.encode("latin-1", "replace")


def cuts(count: int) -> Iterator[tuple[int, int]]:
    """Stretches to take out of a sequence: ever shorter ones at its end, then ones elsewhere."""
    widths = [count >> shift for shift in range(count.bit_length())]
    yield from ((count - width, count) for width in widths)
    for width in widths[1:5]:
        yield from ((start, start + width) for start in range(0, count - width, width))


def towards(value: int, goal: int) -> Iterator[int]:
    """The goal, then numbers that go half the way there, a quarter, and so on."""
    way, span = (1 if value > goal else -1), abs(value - goal)
    return (value - way * (span >> shift) for shift in range(span.bit_length()))

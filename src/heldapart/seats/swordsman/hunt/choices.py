"""A `random.Random` that records a generator's choices, and can be told which to make.

A choice that it is told to make is always one that chance could have made, so the generator gives
only inputs of its own. The exception is `any_value`, by which a generator allows more.

Choices are kept by the place in the generator that asked for them. So a longer list leaves the
choices for the next argument as they were.
"""

import random
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeVar

MOST_CHOICES = 250_000
INTEGER, FLOAT, ANY, FIXED = "integer", "float", "any", "fixed"

_DEPTH = 6  # frames that tell one place from another
_MOST_OPTIONS = 300
_ALMOST_ONE = 1 - 1e-9
_T = TypeVar("_T")

Plan = Mapping[int, Sequence[Any]]
"""The choices to make at each place. Where they run out, chance decides."""


class TooManyChoices(BaseException):
    """Not an `Exception`, which a generator might catch."""


@dataclass(slots=True)
class Track:
    """The choices made at one place, and the bounds of the first."""

    kind: str
    low: Any = None
    high: Any = None
    options: Sequence[Any] = ()
    """What the choices are positions in, if that is a short sequence of texts or numbers."""
    values: list[Any] = field(default_factory=list)


class SteeredRandom(random.Random):
    def __init__(self, seed: int, plan: Plan) -> None:
        super().__init__(seed)
        self.first_seed, self.plan = seed, plan
        self.tracks: dict[int, Track] = {}
        self._chance = random.Random(seed)
        self._top: FrameType | None = None
        self._count = 0

    def run(self, generate: Callable[[random.Random], _T]) -> _T:
        """Raises `TooManyChoices` for a generator that goes on too long."""
        self._top = sys._getframe()
        try:
            return generate(self)
        finally:
            self._top = None

    def packed(self) -> dict[int, list[Any]]:
        """The tracks as plain data, for a generator that runs in another process."""
        return {k: [t.kind, t.low, t.high, t.options, t.values] for k, t in self.tracks.items()}

    def unpack(self, packed: Mapping[int, list[Any]]) -> None:
        self.tracks = {key: Track(*fields) for key, fields in packed.items()}

    def any_value(self, make: Callable[..., _T], low: Any, high: Any, **how: Any) -> _T:
        """What `make` gives, or any other value of its type within the bounds."""
        track, value = self._next(ANY, low, high, maker=make.__code__.co_firstlineno)
        if value is None or (track.values and type(value) is not type(track.values[0])):
            value = make(self._chance, **how)
        elif low is not None:
            value = min(max(value, low), high)
        track.values.append(value)
        return value  # type: ignore[no-any-return]

    def random(self) -> float:
        return self._real(*self._next(FLOAT, 0.0, _ALMOST_ONE), 0.0, _ALMOST_ONE)

    def uniform(self, a: float, b: float) -> float:
        low, high = float(min(a, b)), float(max(a, b))
        return self._real(*self._next(FLOAT, low, high), low, high)

    def getrandbits(self, k: int, /) -> int:
        return self._whole(*self._next(INTEGER, 0, (1 << k) - 1), 0, (1 << k) - 1)

    def _randbelow(self, n: int) -> int:
        return self._whole(*self._next(INTEGER, 0, n - 1), 0, n - 1)

    def randint(self, a: int, b: int) -> int:
        return self._whole(*self._next(INTEGER, a, b), a, b)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        low, high = (0, start - 1) if stop is None else (start, stop - 1)
        if step != 1:
            return super().randrange(start, stop, step)
        return self._whole(*self._next(INTEGER, low, high), low, high)

    def choice(self, seq: Any) -> Any:
        return seq[self._whole(*self._next(INTEGER, 0, len(seq) - 1, seq), 0, len(seq) - 1)]

    def choices(self, population: Any, weights: Any = None, **how: Any) -> list[Any]:
        if weights is not None or how.get("cum_weights") is not None:
            return super().choices(population, weights, **how)
        last, chosen = len(population) - 1, []
        for _ in range(how.get("k", 1)):
            chosen.append(
                population[self._whole(*self._next(INTEGER, 0, last, population), 0, last)]
            )
        return chosen

    # These two have tails so long that a steered choice could ask for all of the memory.
    def paretovariate(self, alpha: float) -> float:
        return self._kept(*self._next(FIXED), self._chance.paretovariate(alpha))

    def lognormvariate(self, mu: float, sigma: float) -> float:
        return self._kept(*self._next(FIXED), self._chance.lognormvariate(mu, sigma))

    def _next(
        self, kind: str, low: Any = None, high: Any = None, options: Any = (), maker: int = 0
    ) -> tuple[Track, Any]:
        """The track of the place that is asking, and the choice that the plan has for it."""
        self._count += 1
        if self._count > MOST_CHOICES:
            raise TooManyChoices
        frame: FrameType | None = sys._getframe(2)
        assert frame
        place = [maker, frame.f_lasti]
        while frame and frame is not self._top and len(place) < _DEPTH + 2:
            place.append(frame.f_lineno)
            frame = frame.f_back
        key = hash(tuple(place))
        if (track := self.tracks.get(key)) is None:
            is_short = len(options) <= _MOST_OPTIONS
            is_plain = is_short and all(type(each) in (str, int) for each in options)
            track = self.tracks[key] = Track(kind, low, high, list(options) if is_plain else ())
        planned, position = self.plan.get(key, ()), len(track.values)
        return track, planned[position] if position < len(planned) else None

    def _whole(self, track: Track, value: Any, low: int, high: int) -> int:
        if type(value) is not int or not low <= value <= high:
            value = self._chance.randint(low, high)
        track.values.append(value)
        return value  # type: ignore[no-any-return]

    def _real(self, track: Track, value: Any, low: float, high: float) -> float:
        if type(value) is not float or not low <= value <= high:
            value = self._chance.uniform(low, high)
        track.values.append(value)
        return value  # type: ignore[no-any-return]

    def _kept(self, track: Track, value: Any, fresh: float) -> float:
        track.values.append(fresh if value is None else value)
        return track.values[-1]  # type: ignore[no-any-return]

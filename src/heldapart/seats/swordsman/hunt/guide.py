"""What the search has covered, which inputs got it there, and what it should try next."""

import random
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.behaviour import comparisons as outcomes
from heldapart.seats.swordsman.hunt.aims import Aim
from heldapart.seats.swordsman.hunt.inputs import Domain, Input
from heldapart.seats.swordsman.hunt.version import Reading, Version

_ALLOWANCE = 400  # for one comparison, in inputs; a large input counts as several
_TURN = 30  # inputs for one aim from one parent
_UNIT = 2000  # characters of an input that count as one
_DEEP = 1100  # past Python's usual limit of recursion
_OUTCOMES = (
    {outcomes.BELOW, outcomes.EQUAL, outcomes.ABOVE},
    {outcomes.FOUND, outcomes.MISSED},
)


@dataclass
class _Entry:
    input: Input
    worth: float
    uses: int = 0


class Guide:
    """Keeps each input that did something new in either version, and makes more from those."""

    def __init__(self, constants: Sequence[Any], rng: random.Random) -> None:
        self._constants, self._rng = constants, rng
        self._corpus: list[_Entry] = []
        self._urgent: deque[Iterator[Input | None]] = deque()
        self._later: deque[Iterator[Input | None]] = deque()
        self._spent: Counter[tuple[Version, str]] = Counter()

    @property
    def has_aims(self) -> bool:
        return bool(self._urgent or self._later)

    def learn(
        self, domain: Domain, made: Input, readings: Sequence[tuple[Version, Reading]], heavy: bool
    ) -> None:
        """Keep an input for which some version had news."""
        is_at_change = False
        for version, reading in readings:
            news = version.learn(reading)
            is_at_change |= any(map(version.is_changed, news))
            for feature, (left, right) in reading.operands.items():
                mark = feature.rpartition(" ")[0]
                if not _is_settled(mark, version.known):
                    pursuit = self._pursue(domain, made, version, mark, left, right)
                    is_urgent = version.is_changed(mark) and feature in news
                    (self._urgent if is_urgent else self._later).append(pursuit)
        worth = (4 if is_at_change else 1) / (1 + len(made.text) / 300) / (30 if heavy else 1)
        self._corpus.append(_Entry(made, worth))

    def aim_at_constants(self, domain: Domain) -> None:
        """Try each constant of the change as a value, as a size, and as a part of a text."""
        for constant in [*self._constants, _DEEP] if self._corpus else ():
            self._later.append(self._with_constant(domain, constant))

    def aimed(self) -> Input | None:
        queue = self._urgent or self._later
        try:
            return next(queue[0])
        except StopIteration:
            queue.popleft()
            return None

    def varied(self, domain: Domain) -> Input | None:
        if not self._corpus:
            return None
        other = self._rng.choice(self._corpus).input
        return domain.varied(self._parent(), other, self._rng)

    def _parent(self) -> Input:
        weights = [entry.worth / (5 + entry.uses) for entry in self._corpus]
        (entry,) = self._rng.choices(self._corpus, weights)
        entry.uses += 1
        return entry.input

    def _with_constant(self, domain: Domain, constant: Any) -> Iterator[Input | None]:
        spent = 0.0
        for made in domain.aimed(self._parent(), Aim(None, constant), self._rng):
            yield made
            if (spent := spent + _cost(made)) > _TURN:
                return

    def _pursue(
        self, domain: Domain, parent: Input, version: Version, mark: str, left: Any, right: Any
    ) -> Iterator[Input | None]:
        """Try for the comparison's other outcomes, until all are seen or its allowance is gone."""
        aims = [] if mark.endswith(outcomes.FIXED_LEFT) else [Aim(left, right)]
        if not mark.endswith(outcomes.FIXED_RIGHT):
            aims.append(Aim(right, left))
        key = (version, mark)
        allowance = _ALLOWANCE if version.is_changed(mark) else _ALLOWANCE // 4
        for aim in aims:
            end = min(self._spent[key] + 3 * _TURN, allowance)
            attempts = domain.aimed(parent, aim, self._rng)
            while self._spent[key] < end and not _is_settled(mark, version.known):
                try:
                    made = next(attempts)
                except StopIteration:
                    break
                self._spent[key] += _cost(made)
                yield made


def _cost(made: Input | None) -> int:
    return 1 + min(len(made.text) // _UNIT, _TURN) if made else 1


def _is_settled(mark: str, known: Collection[str]) -> bool:
    return any(all(f"{mark} {outcome}" in known for outcome in group) for group in _OUTCOMES)

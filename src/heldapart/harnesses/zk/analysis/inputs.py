"""Inputs worth trying on a circuit: ones that it accepts, ones just outside, and special ones."""

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence

from .algebra import Effort, Form
from .model import Model, Range
from .search import Search

Inputs = dict[int, int]
"""The value of each input wire."""

_WIDTHS = (None, 1, 3, 8, 16, 32, 64, 128, 0)  # in bits; None is the wire's whole range
_MOST_LAST = _MOST_ROOTS = 8


def effort_for(model: Model, within: Effort | None = None) -> Effort:
    """Enough for one solution, with some backtracking."""
    return Effort(100_000 + 15 * model.size, within)


class InputMaker:
    def __init__(self, model: Model) -> None:
        self._model, self._system, self._p = model, model.system, model.p

    def draw(self, rng: random.Random) -> Inputs:
        """Mostly accepted inputs; some have one value moved to an edge, or next to another's."""
        wires, kind = self._system.inputs, rng.random()
        inputs = self._accepted(rng) if kind < 0.92 else None
        inputs = inputs or self.plain(rng, rng.choice(_WIDTHS))
        if wires and kind < 0.3:
            wire = rng.choice(rng.choice(list(self._system.signals.values())))
            inputs[wire] = rng.choice([*self.edges(wire), rng.randrange(self._p)])
        elif wires and kind < 0.4:
            near = inputs[rng.choice(wires)] + rng.choice((0, 0, 1, -1))
            inputs[rng.choice(wires)] = near % self._p
        return self.as_assumed(inputs)

    def as_assumed(self, inputs: Inputs) -> Inputs:
        assumed = self._model.assumed
        return {w: v % (assumed[w].width + 1) if w in assumed else v for w, v in inputs.items()}

    def plain(self, rng: random.Random, bits: int | None) -> Inputs:
        pick = self._picker(rng, bits)
        return {wire: pick(wire) for wire in self._system.inputs}

    def edges(self, wire: int) -> list[int]:
        """The ends of its range and their neighbours first."""
        low, width = self._model.ranges.get(wire, (0, self._p - 1))
        ends = [low + width + 1, low - 1, low + width, low, low + 2 * width + 1]
        powers = [(1 << bits) + step for bits in (8, 16, 32, 64, 128) for step in (0, -1)]
        values = [*ends, *ends, 0, 1, 2, -1, self._p // 2, self._p // 2 + 1, *powers]
        return [value % self._p for value in values]

    def solved(
        self, rng: random.Random, effort: Effort, aims: Iterable[Form | None]
    ) -> Iterator[list[int]]:
        """For each aim, witnesses in which it is zero, while the effort lasts."""
        for aim in aims:
            for bits, last in ((None, None), (3, self._any_signal(rng)), (0, None)):
                if effort.left <= 0:
                    return
                yield from itertools.islice(self._invent(rng, bits, last, aim, effort), _MOST_ROOTS)

    def _accepted(self, rng: random.Random) -> Inputs | None:
        if not self._recipes:
            return None
        bits, last = rng.choice(self._recipes)
        if last is None:
            return self.plain(rng, bits)
        witness = next(self._invent(rng, bits, last, None, None), None)
        return {wire: witness[wire] for wire in self._system.inputs} if witness else None

    @functools.cached_property
    def _recipes(self) -> Sequence[tuple[int | None, str | None]]:
        """Widths of random inputs that are accepted; or else, with them, an input to solve for."""
        rng, model = random.Random(0), self._model
        widths: list[tuple[int | None, str | None]] = []
        for bits in _WIDTHS[:-1]:
            tries = (Search(model, effort_for(model), rng) for _ in range(2))
            if any(search.solve(self.plain(rng, bits)) for search in tries):
                if bits is None:  # the narrower ones then add variety, accepted or not
                    return [(None, None)] * 4 + [(each, None) for each in _WIDTHS[1:-1]]
                widths.append((bits, None))
        if len(widths) > 2:
            return widths
        solved = [
            (bits, last)
            for last in list(self._system.signals)[:_MOST_LAST]
            for bits in (None, 8)
            if any(self._invent(rng, bits, last, None, None))
        ]
        return [*widths, *solved]

    def _any_signal(self, rng: random.Random) -> str | None:
        return rng.choice([*self._system.signals] or [None])

    def _invent(
        self,
        rng: random.Random,
        bits: int | None,
        last: str | None,
        aim: Form | None,
        within: Effort | None,
    ) -> Iterator[list[int]]:
        signals = sorted(self._system.signals.items(), key=lambda signal: signal[0] == last)
        order = [wire for _, wires in signals for wire in wires]
        search = Search(self._model, effort_for(self._model, within), rng)
        if witness := search.invent(order, self._picker(rng, bits), aim):
            yield witness
            yield from search.others(guesses=False) if aim else ()  # the aim's other roots

    def _picker(self, rng: random.Random, bits: int | None) -> Callable[[int], int]:
        def pick(wire: int) -> int:
            low, width = self._model.ranges.get(wire) or Range(0, self._p - 1)
            if bits is None:
                return (low + rng.randint(0, width)) % self._p
            start = 0 if low + width >= self._p else low  # a range may reach below zero
            most = (low + width - start) % self._p
            return (start + rng.randint(0, min(most, (1 << bits) - 1))) % self._p

        return pick

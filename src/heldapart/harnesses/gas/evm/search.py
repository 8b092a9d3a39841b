"""A search for a difference that chance would not find, such as a magic value or a date.

It replays witnesses on both contracts and changes one value at a time: to what the code compared
that value with, to a constant that only one of the two has, or to an edge.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .abi import Type, replaced
from .accounts import (
    ADDRESSES,
    BLOCK_SECONDS,
    CALLERS,
    LONGEST_WAIT,
    MOST_WEI,
    START_BLOCK,
    START_TIME,
    block_at,
)
from .chain import EXHAUSTED, OK, Chain
from .contract import Contract
from .referee import Referee
from .sequences import reads_after
from .steps import Step

_ADDRESS = Type("address", "address")
_EDGES = (0, 1, *((1 << bits) - less for bits in (64, 128, 255) for less in (0, 1)), -1)
_CALLERS = [int.from_bytes(ADDRESSES[name]) for name in CALLERS]
_DEEPEST = 3  # values changed at once, for conditions within conditions
_ROUNDS = 2  # in how many states each change is tried
_MOST_PLACES, _MOST_READS = 16, 24
_COMMON = 256  # a smaller operand may equal an earlier step's argument by chance

Pair = tuple[Chain, Chain]


@dataclass(frozen=True)
class _Place:
    """A value of a step that the sender controls."""

    name: object
    word: int
    put: Callable[[int], Step | None]
    is_ordered: bool = False


class Search:
    def __init__(self, referee: Referee, candidate: Contract) -> None:
        self._referee, self._start = referee, (referee.baseline.chain, candidate.chain)
        old, new = referee.baseline.constants(), candidate.constants()
        self._constants = [*sorted(new - old, reverse=True), *sorted(old - new, reverse=True)]
        self._tried, self._spent = Counter[object](), Counter[object]()
        self.variants = 0

    def run(self, witnesses: Iterable[Sequence[Step]]) -> list[Step] | None:
        """A sequence on which the two differ, if one is found."""
        for steps in witnesses if self._referee.options.search else ():
            if found := self._explore(list(steps), [self._start], 0):
                return found
        return None

    def _explore(self, steps: list[Step], states: list[Pair], depth: int) -> list[Step] | None:
        """`states` are those before each of the first steps; the last is where to go on."""
        changes: list[tuple[int, Step, int]] = []
        is_stored_apart = False
        for i in range(len(states) - 1, len(steps)):
            step = steps[i]
            (old, before), (new, after) = (chain.send(step, trace=True) for chain in states[i])
            if self._referee.differs(step, before, after):
                return steps[: i + 1]
            if EXHAUSTED in (before.status, after.status) or (step.deploys and before.status != OK):
                self._spent[step.function, "exhausted"] += 1
                break
            states.append((old, new))
            is_stored_apart = is_stored_apart or before.storage != after.storage
            if depth < _DEEPEST and not step.deploys:
                changes += self._compared(steps, states, i)
            if not depth and before.status == OK and not step.deploys:
                changes += ((i, each, i) for each in self._systematic(step, old.time))
        if (
            depth
            and is_stored_apart
            and (found := self._read(steps[: len(states) - 1], states[-1]))
        ):
            return found
        for at, changed, last in changes:
            if self._spent[changed.function, "exhausted"] < _ROUNDS:  # each takes seconds
                self.variants += 1
                variant = [*steps[:at], changed, *steps[at + 1 : last + 1]]
                if found := self._explore(variant, states[: at + 1], depth + 1):
                    return found
        return None

    def _read(self, steps: list[Step], state: Pair) -> list[Step] | None:
        """The two wrote different things, which is a fault only if a getter shows it."""
        reads = sorted(
            reads_after(steps[-1], self._referee.interface), key=lambda read: not read.arguments
        )
        for read in reads[:_MOST_READS]:
            (_, before), (_, after) = (chain.send(read) for chain in state)
            if self._referee.differs(read, before, after):
                return [*steps, read]
        return None

    def _compared(
        self, steps: list[Step], states: list[Pair], last: int
    ) -> Iterator[tuple[int, Step, int]]:
        """Each value that was compared with another, set to that other and to its neighbours."""
        places: dict[int, list[tuple[int, _Place]]] = {}
        for at in reversed(range(last + 1)):
            if at == last or not (steps[at].is_read or steps[at].deploys):
                for place in self._places(steps[at], states[at + 1][0].time):
                    is_stored = place.word >= _COMMON and place.name != "selector"
                    if at == last or (is_stored and place.word not in places):
                        places.setdefault(place.word, []).append((at, place))
        function = steps[last].function
        for side in (1, 0):
            for counter, left, right in states[last + 1][side].comparisons:
                for word, other in ((left, right), (right, left)):
                    for at, place in places.get(word, ()):
                        site = (function, side, counter, steps[at].function, place.name)
                        words = (other, other + 1, other - 1) if place.is_ordered else (other,)
                        changed = [each for each in map(place.put, words) if each]
                        if changed and self._may(site, (function, side), len(changed)):
                            yield from ((at, each, last) for each in changed)

    def _systematic(self, step: Step, time: int) -> Iterator[Step]:
        places = self._places(step, time)
        edges = [(word, p) for word in _CALLERS for p in places if p.name == "sender"]
        edges += ((word, p) for word in _EDGES for p in places if isinstance(p.name, tuple))
        constants = itertools.product(self._constants, places)
        for source, pairs in (("edges", edges), ("constants", constants)):
            if not self._may((step.function, source), None, 0):
                continue
            for word, place in pairs:
                if self._spent[step.function, source] >= self._referee.options.search:
                    break
                if changed := place.put(word):
                    self._spent[step.function, source] += 1
                    yield changed

    def _may(self, site: object, budget: object, cost: int) -> bool:
        if self._tried[site] >= _ROUNDS or self._spent[budget] >= self._referee.options.search:
            return False
        self._tried[site] += 1
        self._spent[budget] += cost
        return True

    def _places(self, step: Step, time: int) -> list[_Place]:
        def argument(path: tuple[int, ...], leaf: Type, word: int) -> Step | None:
            if (value := leaf.from_word(word)) is None:
                return None
            return replace(step, arguments=replaced(step.arguments, path, value))

        def sender(word: int) -> Step | None:
            name = _ADDRESS.from_word(word) if word >> 32 else None
            return replace(step, sender=name) if name and name != "contract" else None

        def value(word: int) -> Step | None:
            return replace(step, value=word) if 0 <= word <= MOST_WEI else None

        def moment(word: int) -> Step | None:
            wait = step.wait + word - time
            return replace(step, wait=wait) if 0 <= wait <= LONGEST_WAIT else None

        def block(word: int) -> Step | None:
            return moment(START_TIME + (word - START_BLOCK) * BLOCK_SECONDS)

        def selector(word: int) -> Step | None:
            other = word.to_bytes(32).strip(b"\0") if word > 0 else b""
            if len(other) != 4 or other in self._referee.interface.selectors:
                return None
            return replace(step, function=None, arguments=[], raw=other + step.data[4:] + bytes(96))

        places = [
            _Place(path, word, partial(argument, path, leaf), leaf.kind in ("uint", "int"))
            for path, leaf, given in step.leaves()[:_MOST_PLACES]
            if (word := leaf.to_word(given)) is not None
        ]
        places.append(_Place("sender", _ADDRESS.to_word(step.sender) or 0, sender))
        places += [_Place("time", time, moment, True), _Place("block", block_at(time), block, True)]
        if step.value:
            places.append(_Place("value", step.value, value, True))
        if not step.function and len(step.raw) >= 4:
            word = int.from_bytes(step.raw[:4])
            places += [_Place("selector", each, selector) for each in (word, word << 224)]
        return places

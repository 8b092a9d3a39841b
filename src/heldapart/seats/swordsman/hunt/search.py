"""The search: run inputs on both versions, keep those that do something new, and vary them."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from heldapart.seats.swordsman.hunt.extents import Ceilings, Extent, extent
from heldapart.seats.swordsman.hunt.guide import Guide
from heldapart.seats.swordsman.hunt.inputs import Domain, Input
from heldapart.seats.swordsman.hunt.pace import HEAVY, RETRIED, SLOW, Pace
from heldapart.seats.swordsman.hunt.referee import Finding, Referee
from heldapart.seats.swordsman.hunt.version import Reading, Version

_BATCH = 12
_LONG = 100_000  # characters of inputs, which are slow to make: the clock is read between batches
_LEAST_PATIENCE = 0.12  # seconds
_LEAST_HEAVY = 0.008
_MOST_RETRIES = 3
_REPEAT = 0.3  # what an input that was not worth running counts as, towards saturation
_HISTORY = 1500  # inputs kept, for a difference that needs earlier calls
_SHORT = 2000  # characters of an input on which a candidate has to keep the time limit


class _Try(NamedTuple):
    input: Input
    size: Extent


class Search:
    """Given its seed and its `Pace`'s notes, it tries the same inputs every time."""

    def __init__(
        self,
        versions: tuple[Version, Version],
        referee: Referee,
        pace: Pace,
        constants: Sequence[Any],
        rng: random.Random,
    ) -> None:
        self._versions, self._referee, self._pace, self._rng = versions, referee, pace, rng
        self._guide, self._ceilings = Guide(constants, rng), Ceilings()
        self._tried: set[int] = set()
        self._history: deque[Input] = deque(maxlen=_HISTORY)
        self._quiet, self._retries = 0.0, 0
        self.compared = 0
        """On how many inputs the versions agreed."""

    def run(
        self, domain: Domain, seeds: Iterable[Input | None], enough: Callable[[], int], most: int
    ) -> Finding | None:
        """Stop after `enough()` tries in a row with no news, or `most` in all."""
        end = self._pace.tries + most
        for batch in self._batches(self._inputs(domain, seeds, enough)):
            if not (left := min(self._pace.tries_left, end - self._pace.tries)) > 0:
                break
            if finding := self._try(domain, batch[:left]):
                return finding
        return None

    def _inputs(
        self, domain: Domain, seeds: Iterable[Input | None], enough: Callable[[], int]
    ) -> Iterator[_Try | None]:
        """None asks for the inputs so far to be run."""
        for seed in seeds:
            if new := self._new(seed, is_aimed=True):
                self._ceilings.drawn(new.size)
                yield new
            elif self._pace.tries_left <= 0:  # such as one that is too large, and slow to make
                break
        yield None
        self._guide.aim_at_constants(domain)
        self._quiet, needed = 0, 0
        while self._pace.tries_left > 0:
            if self._quiet >= needed and not self._guide.has_aims:
                yield None
                if self._quiet >= (needed := enough()) and not self._guide.has_aims:
                    return
            is_aimed = self._guide.has_aims and self._rng.random() < 0.7
            made = self._guide.aimed() if is_aimed else self._guide.varied(domain)
            new = self._new(made, is_aimed)
            if not is_aimed:
                self._quiet += 1 if new else _REPEAT
            if new:
                yield new

    def _new(self, made: Input | None, is_aimed: bool) -> _Try | None:
        if made is None or hash(made.text) in self._tried:
            return None
        size = extent(made.case.input)
        if not (self._ceilings.allows(size, is_aimed) and self._referee.is_valid(made)):
            return None
        self._tried.add(hash(made.text))
        return _Try(made, size)

    def _batches(self, tries: Iterator[_Try | None]) -> Iterator[list[_Try]]:
        batch: list[_Try] = []
        for each in tries:
            if each:
                batch.append(each)
            is_full = len(batch) == _BATCH or sum(len(one.input.text) for one in batch) > _LONG
            if batch and (not each or is_full or self._ceilings.is_record(each.size)):
                yield batch
                batch = []

    def _try(self, domain: Domain, batch: Sequence[_Try]) -> Finding | None:
        first = self._pace.tries
        readings = self._read(batch, first)
        self._pace.tries += len(readings)
        for number, (each, (old, new)) in enumerate(zip(batch, readings, strict=False), first):
            if finding := self._weigh(domain, number, each, old, new):
                return finding
        return None

    def _read(self, batch: Sequence[_Try], first: int) -> list[tuple[Reading, Reading]]:
        """Each version gets the whole batch at once, so the two run side by side."""
        pace, readings = self._pace, []
        orders = []
        for number, each in enumerate(batch, first):
            is_cut = pace.was(SLOW, number) or pace.was(RETRIED, number)
            orders.append(
                (each.input.case, self._patience if is_cut or not pace.is_replay else None)
            )
        baseline, candidate = self._versions
        for old, new in zip(baseline.read(orders), candidate.read(orders), strict=True):
            pace.charge(old.seconds + new.seconds)
            readings.append((old, new))
            if pace.tries_left <= 0 and len(readings) < len(batch):
                baseline.close()
                candidate.close()
                break
        return readings

    def _weigh(
        self, domain: Domain, number: int, each: _Try, old: Reading, new: Reading
    ) -> Finding | None:
        made, pace = each.input, self._pace
        pairs = list(zip(self._versions, (old, new), strict=True))
        is_cut = not (old.answer and new.answer)
        may_hang = old.answer and not new.answer and self._may_be_a_hang(each, old)
        if may_hang and (finding := self._referee.confirm_hang(made)):
            return finding
        is_new_change = any(version.has_new_change(reading) for version, reading in pairs)
        retried = self._retry(made) if self._may_retry(number, is_cut and is_new_change) else None
        if pace.decide(RETRIED, number, retried is not None):
            old, new = retried or (old, new)
            if not self._referee.is_evidence(old, new):
                return None
        elif pace.decide(SLOW, number, is_cut) or is_cut:
            self._ceilings.too_slow(each.size)
            return None
        elif not self._referee.is_evidence(old, new):
            return None
        else:
            self._ceilings.answered(each.size)
            if any(version.news(reading) for version, reading in pairs):
                heavy = max(_LEAST_HEAVY, 10 * self._versions[0].usual_seconds)
                is_heavy = pace.decide(HEAVY, number, old.seconds + new.seconds > 2 * heavy)
                self._guide.learn(domain, made, pairs, is_heavy)
                self._quiet = 0
            if is_new_change and not self._referee.suspects(made, old, new):
                old, new = self._repeated(made) or (old, new)
        if not self._referee.suspects(made, old, new):
            self.compared += 1
            for version, reading in pairs:
                version.ran.update(reading.features)
        elif finding := self._referee.confirm(domain, made, self._history):
            return finding
        self._history.append(made)
        return None

    def _may_be_a_hang(self, each: _Try, old: Reading) -> bool:
        """On a huge input, a slower algorithm is no wrong answer."""
        is_small = len(each.input.text) <= _SHORT and self._ceilings.is_modest(each.size)
        return is_small and old.seconds < _LEAST_HEAVY + 10 * self._versions[0].usual_seconds

    def _may_retry(self, number: int, is_worth_it: bool) -> bool:
        pace = self._pace
        if pace.is_replay:
            return pace.was(RETRIED, number)
        has_time = pace.seconds_left > pace.seconds / 4
        return is_worth_it and has_time and self._retries < _MOST_RETRIES

    def _retry(self, made: Input) -> tuple[Reading, Reading] | None:
        """An input that got into changed code which no other did is given longer, untraced."""
        pace, readings = self._pace, []
        self._retries += 1
        for version in self._versions:
            patience = None if pace.is_replay else max(pace.seconds_left, 0) + pace.seconds / 6
            readings.append(reading := version.read_untraced(made.case, patience))
            pace.charge(reading.seconds)
            if not reading.answer:
                return None
        return readings[0], readings[1]

    def _repeated(self, made: Input) -> tuple[Reading, Reading] | None:
        """The observer repeats only some calls. The first into a changed line has to be one."""
        orders = [(made.case, 3 * self._patience)]
        (old,), (new,) = (version.read(orders, is_thorough=True) for version in self._versions)
        self._pace.charge(old.seconds + new.seconds)
        return (old, new) if old.answer and new.answer else None

    @property
    def _patience(self) -> float:
        return max(_LEAST_PATIENCE, 10 * self._versions[0].usual_seconds)

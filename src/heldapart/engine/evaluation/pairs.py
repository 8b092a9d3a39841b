"""From two measurements to the figures that decide a pair, and to those that are signed. Pure.

A reading tells a candidate's work from what lies around it, but the candidate says where the one
ends. So a pair is decided on cautious figures, which no shifting of work can improve.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from heldapart.attestation.result import RaceResult
from heldapart.core.cases import Answer
from heldapart.core.objective import Metrics
from heldapart.gap.acceptance import CPU
from heldapart.sandbox.meter import Usage
from heldapart.sandbox.stopwatch import Reading

_ALIKE = 1.15  # how far the two sides' loading or start-up may differ by chance, in the median
_SLOWER_START = 0.005  # seconds
_LEAST = 1e-7  # seconds
_COLD = 0.0003  # seconds that a fresh process may add to a span, for cold caches and new pages

_Of = Callable[[Usage], float]
_Charge = Callable[[Reading, Reading, _Of], tuple[float, float]]


@dataclass(frozen=True)
class Measurement:
    metrics: Metrics
    answers: Sequence[Answer]
    readings: Sequence[Reading]
    """Empty if the gate keeps time in a way of its own."""

    @cached_property
    def total(self) -> Reading:
        readings = self.readings
        return Reading(
            work=sum((reading.work for reading in readings), Usage()),
            around=sum((reading.around for reading in readings), Usage()),
            packing=sum((reading.packing for reading in readings), Usage()),
            start=max((reading.start for reading in readings), default=0),
            is_command=all(reading.is_command for reading in readings),
        )

    @property
    def are_first_calls(self) -> bool:
        """Whether each input got a process of its own."""
        return len(self.readings) >= len(self.answers) > 1

    def is_sealed(self, trusted: "Measurement | None") -> bool:
        """Whether its answers were complete when the clock stopped."""
        theirs = [reading.seal for reading in trusted.readings] if trusted else []
        return all(
            not seal or seal.is_kept or any(other and seal.agrees_with(other) for other in theirs)
            for seal in (reading.seal for reading in self.readings)
        )


@dataclass(frozen=True)
class Pair:
    """The candidate's measurement and its rival's, on the same inputs."""

    new: Metrics
    old: Metrics
    readings: tuple[Reading, Reading] | None = None
    is_sealed: bool = True
    are_first_calls: bool = False

    @classmethod
    def of(cls, new: Measurement, old: Measurement, is_sealed: bool) -> "Pair":
        readings = (new.total, old.total) if new.readings and old.readings else None
        return cls(new.metrics, old.metrics, readings, is_sealed, old.are_first_calls)

    def cautious(self, ratios: Sequence[str]) -> tuple[Metrics, Metrics]:
        """A command is charged for its start-up, which its user pays at every run.

        A function is charged for whatever its transport took beyond the rival's, and for packing
        answers that were not sealed.
        """

        def charged(new: Reading, old: Reading, of: _Of) -> tuple[float, float]:
            if new.is_command:
                return of(new.work + new.around), of(old.work + old.around)
            unsealed = 0 if self.is_sealed else of(new.packing)
            return of(new.work) + max(0, of(new.around) - of(old.around)) + unsealed, of(old.work)

        return self._with(ratios, charged)

    def work(self, ratios: Sequence[str], is_alike: bool) -> tuple[Metrics, Metrics]:
        """The work alone. Unless the rest `is_alike`, only what both spent on it is left out."""

        def charged(new: Reading, old: Reading, of: _Of) -> tuple[float, float]:
            after, before = of(new.work), of(old.work)
            if not self.is_sealed:
                after, before = after + of(new.packing), before + of(old.packing)
            more = 0 if is_alike else of(new.around) - of(old.around)
            return after + max(0, more), before + (max(0, -more) if new.is_command else 0)

        return self._with(ratios, charged)

    def whole(self, ratios: Sequence[str]) -> tuple[Metrics, Metrics]:
        return self._with(
            ratios, lambda new, old, of: (of(new.work + new.around), of(old.work + old.around))
        )

    def clock(self, name: str) -> _Of:
        """Both sides are read alike: by the wall clock, if a process may have gone uncounted."""
        spans = [span for side in self.readings or () for span in (side.work, side.around)]
        is_complete = all(span.is_complete for span in spans)
        return operator.attrgetter("cpu" if name == CPU else "time" if is_complete else "wall")

    def _with(
        self,
        ratios: Sequence[str],
        charged: _Charge,
    ) -> tuple[Metrics, Metrics]:
        new, old = dict(self.new), dict(self.old)
        if self.readings:
            for name in ratios:
                after, before = charged(*self.readings, self.clock(name))
                new[name], old[name] = max(after, _LEAST), max(before, _LEAST)
        return new, old


def signed(pairs: Sequence[Pair], ratios: Sequence[str]) -> list[tuple[Metrics, Metrics]]:
    """Each pair's figures for the work alone."""
    is_alike = _is_alike(pairs, ratios)
    return [pair.work(ratios, is_alike) for pair in pairs]


def warmed(
    sides: Sequence[tuple[Metrics, Metrics]], ratios: Sequence[str]
) -> list[tuple[Metrics, Metrics]]:
    """The same figures, less the most that their fresh processes may have added to both."""
    found = []
    for new, old in sides:
        cold = {name: min(_COLD, 0.9 * new[name], 0.9 * old[name]) for name in ratios}
        after, before = ({n: v - cold.get(n, 0) for n, v in side.items()} for side in (new, old))
        found.append((after, before))
    return found


def _is_alike(pairs: Sequence[Pair], ratios: Sequence[str]) -> bool:
    """Whether what lies around the work took both sides the same time, but for noise."""
    for name in ratios:
        read = [(pair.clock(name), *pair.readings) for pair in pairs if pair.readings]
        if not read:
            break
        if median(of(new.around) - _ALIKE * of(old.around) for of, new, old in read) > 0:
            return False
        saved = median(of(old.work) - of(new.work) for of, new, old in read)
        saved_around = median(of(old.around) - of(new.around) for of, new, old in read)
        if read[0][1].is_command and abs(saved_around) > max(0, saved) / 4:
            return False
    return True


def add_readings(race: RaceResult, pairs: Sequence[Pair], whole: float) -> None:
    """What the ratio leaves out."""
    readings = [pair.readings for pair in pairs if pair.readings]
    if not any(new.around.wall for new, _ in readings):
        return
    race["whole"], race["around"] = whole, "start-up" if readings[0][0].is_command else "transport"
    new, old = (median(sides[side].start for sides in readings) for side in (0, 1))
    if new > 1.25 * old + _SLOWER_START:
        race["start"] = [new, old]
    if 2 * sum(pair.is_sealed for pair in pairs) <= len(pairs):
        race["packing"] = True


def add_total(race: RaceResult, values: Sequence[tuple[float, float]]) -> None:
    """A candidate can win most pairs and lose the others by far more. The median hides that."""
    new, old = map(sum, zip(*values, strict=True))
    if race["ratio"] and race["ratio"] < 1 < new / old:
        race["total"] = new / old

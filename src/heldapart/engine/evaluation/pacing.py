"""How many witnesses to take at a time, and how many in all when they are slow.

Stopping a draw early is sound. If a candidate's failure rate is above the bound that n clean
witnesses give, it had to get through those n, however the draw was stopped. Only the generator's
and the baseline's time count, so a candidate cannot shorten its own test by dawdling.
"""

from dataclasses import dataclass

_CHUNK = 20_000  # witnesses held in memory at a time
_LEAST_CHUNK = 20
_CHUNK_BYTES = 32 << 20


@dataclass
class Pace:
    """What one case costs, as last seen."""

    drawing: float | None = None
    answering: float = 0
    """Seconds for the baseline to answer a witness, without its start-up."""
    example: float = 0
    """The same for an example."""
    size: int = 0
    """Bytes."""

    @property
    def seconds(self) -> float:
        return (self.drawing or 0) + self.answering


@dataclass(frozen=True)
class Enough:
    """A slow draw ends once it has `least` witnesses that count, and has had its `seconds`."""

    least: int
    seconds: float


def next_part(pace: Pace, enough: Enough | None, drawn: int, counted: int, most: int) -> int:
    """How many witnesses to take next. 0 ends the draw."""
    fit = _CHUNK_BYTES // max(1, pace.size)
    room = min(most - drawn, _CHUNK, max(_LEAST_CHUNK, fit))
    if not enough:
        return room
    if pace.drawing is None:
        return min(room, enough.least)
    affordable = int(enough.seconds / max(pace.seconds, 1e-9))
    if counted >= enough.least and affordable < min(most, 1.25 * drawn):
        return 0  # a few more are not worth two more processes
    return min(room, max(enough.least - counted, affordable - drawn))

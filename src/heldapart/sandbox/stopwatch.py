"""Timing a candidate's work apart from its start-up and from the transport of its data.

The candidate shares a process with the code that loads its inputs and packs its answers, so it
could do its work there, off the clock. Three things stop that from paying:

1. It is imported and warmed up before its inputs exist in the sandbox.
2. Loading and sealing are metered too, as `around`. Both sides of a race do the same there, and a
   pair is won only if the work and what lies around it took less together. Both are done by
   pickle's C code, which leaves little to save by doing them in another way.
3. Packing is slow Python, with much to save. So it is off the clock only for answers that the seal
   shows to have been complete before it began.
"""

import binascii
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from heldapart.core.cases import Answer
from heldapart.core.errors import CandidateFault
from heldapart.sandbox import seals
from heldapart.sandbox.inside import bulk
from heldapart.sandbox.inside.answers import AFTER
from heldapart.sandbox.meter import Meter, Usage
from heldapart.sandbox.policy import Limits
from heldapart.sandbox.session import HOLD, Session, as_file
from heldapart.sandbox.workers import Worker

_WARMING = 0.05  # seconds from which slow first calls are more than a cold cache
_FEW_PAGES = 16
_NEXT = b"null\n"


@dataclass(frozen=True)
class Reading:
    """One batch of timed calls, or one run of a command."""

    work: Usage
    around: Usage = field(default_factory=Usage)
    """Loading inputs and sealing answers; for a command, all until it waits for its input."""
    packing: Usage = field(default_factory=Usage)
    start: float = 0
    """Seconds to import, and what the first calls took beyond later ones."""
    seal: seals.Seal | None = None
    is_command: bool = False
    growth: float = 0
    """Megabytes that the inputs and the calls needed, beyond its `room`.

    0 if the calls touched no new memory: then more room would only give them a colder one."""


@dataclass
class Stopwatch:
    """Collects the readings of every process that one measurement starts."""

    times_everything: bool = False
    """Whether all calls and commands are timed, for a gate that only says how to ask."""
    warm_up: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Then, the arguments on which each function is warmed up."""
    asked: dict[str, list[Any]] = field(default_factory=dict)
    """And the arguments with which each was called."""
    meters_everything: bool = False
    """Whether sessions that the gate did not pin are metered too, for `cpu` or `memory`."""
    room: int = 0
    """Megabytes of heap that a child touches before it gets its inputs."""
    readings: list[Reading] = field(default_factory=list)


class TimedSession(Session):
    """A session on the core that timings use, with a meter on it."""

    def __init__(
        self, worker: Worker, limits: Limits, job: Mapping[str, Any], stopwatch: Stopwatch
    ) -> None:
        self._stopwatch, self._target = stopwatch, f"{job['module']}:{job['function']}"
        self._meter = Meter(None)
        self._is_in_place = job.get("observing", {}).get("in_place")
        self._has_timed, self._warmed = False, 0
        super().__init__(worker, limits, job, pin=True)
        self._start = self._meter.lap().seconds
        self._untimed = Usage()
        self._rehearsal = stopwatch.warm_up.get(self._target, ())

    def close(self) -> None:
        if self._warmed and not self._has_timed:  # the gate times it in a way of its own
            self._stopwatch.readings.append(Reading(self._untimed, start=self._start))
        self._meter.close()
        super().close()

    def answers(self, inputs: Sequence[Any], hold: float = HOLD) -> Iterator[Answer]:
        if not self._stopwatch.times_everything:
            return self._off_the_clock(inputs, hold)
        self._stopwatch.asked.setdefault(self._target, []).extend(inputs)
        list(self._off_the_clock(self._rehearsal, hold))
        self._rehearsal = ()
        return iter(self.timed(inputs)[1])

    def timed(self, inputs: Sequence[Any]) -> tuple[float, list[Answer]]:
        """The seconds from loading the inputs to packing the answers, and the answers.

        The time for the calls alone is in the stopwatch: only a race can tell that it is true.
        """
        if not inputs:
            return 0, []
        seconds, lap = self._limits.seconds * len(inputs), self._meter.lap
        with as_file(inputs) as (file, is_pickle):
            room = min(self._stopwatch.room, self._limits.memory // 32)
            order = {"is_pickle": is_pickle, "hold": self._limits.total, "room": room}
            self._announce(order | {"is_timed": True})
            lap()
            resident = self._meter.resident
            self._hand_over(file)
        self._exchange(b"", seconds)
        loading, faults = lap(), self._meter.faults
        self._exchange(_NEXT, seconds)
        work, faults = lap(), self._meter.faults - faults
        digest = self._exchange(_NEXT, seconds)
        sealing = lap()
        line = self._exchange(_NEXT, seconds)
        packing = lap()
        if len(answers := self._answers(line, len(inputs))) != len(inputs):
            raise CandidateFault("gave too few answers")
        if self._is_in_place and is_pickle:
            for answer in answers:
                answer.effects.setdefault(AFTER, [])  # leaving them out is no way round the check
        seal = self._seal(self._text(digest), answers)
        first_calls = self._untimed.seconds - 2 * self._warmed * work.seconds / len(inputs)
        first_calls = first_calls if first_calls > _WARMING else 0
        start = 0 if self._has_timed else self._start + first_calls
        growth = work.memory - resident if faults > _FEW_PAGES else 0
        reading = Reading(work, loading + sealing, packing, start, seal, growth=growth)
        self._stopwatch.readings.append(reading)
        self._has_timed = True
        return (work + (loading + sealing) + packing).seconds, answers

    def _off_the_clock(self, inputs: Sequence[Any], hold: float) -> Iterator[Answer]:
        yield from super().answers(inputs, hold)
        if inputs:
            self._untimed += self._meter.lap(is_waiting=True)
            self._warmed += len(inputs)

    def _seal(self, digest: str, answers: Sequence[Answer]) -> seals.Seal:
        raised = {i: answer.raised for i, answer in enumerate(answers) if answer.raised}
        changed = [a.effects[AFTER] for a in answers if a.effects and AFTER in a.effects]
        own = bulk.dumps([[answer.value for answer in answers], raised, changed], is_plain=False)
        if own and seals.digest_of(own) == digest:
            self._unsent = memoryview(_NEXT)
            self._push()
            return seals.Seal(digest, True, own)
        pickle = b""
        line = self._exchange(b"%d\n" % (self._limits.output << 18), self._limits.seconds)
        with contextlib.suppress(ValueError):
            pickle = binascii.a2b_base64(self._text(line))
        if seals.digest_of(pickle) != digest:
            pickle = b""
        return seals.Seal(digest, seals.is_same(pickle, own), pickle)

    def _text(self, line: bytearray) -> str:
        message = self._parse(line)
        return message[0] if message and type(message[0]) is str else ""

    def _forked(self) -> None:
        self._meter = Meter(self._worker.child)

    def _wait(self, seconds: float) -> bool:
        self._meter.watch(lambda: self._unsent or self._is_waiting())
        return super()._wait(min(seconds, self._meter.patience - 0.001))

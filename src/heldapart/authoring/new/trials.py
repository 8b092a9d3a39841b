"""Trying inputs on the baseline, in the sandbox, to size a harness to its function."""

import contextlib
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from heldapart.authoring.new.generator import Reach
from heldapart.behaviour.nodes import VALUE, attributes_of
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.gap.sources import Generator
from heldapart.sandbox.stopwatch import Stopwatch
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.equality import same
from heldapart.seats.swordsman.functions import as_arguments, time_calls

_SIZES = (6, 20, 60, 200, 1000, 10_000, 100_000)
_NARROWER = ((True, True), (True, False), (False, False))  # negative numbers, extreme ones
_TRIED = 300
_FEW = 30
_PATIENCE = 2.0  # seconds for one trial
_BUSY = 0.0003  # seconds a call, beside which the pipe is small
_HEAVY = 0.002  # seconds of CPU for one witness, past which inputs grow no further
_STEEPER = 2  # by how much the work's share has to rise, for larger inputs to be worth it
_TOO_SLOW = 0.02
_DRAW_SECONDS = 1.5
_DRAWS = (100, 200, 500, 1000, 2000)


@dataclass(frozen=True)
class Trial:
    cases: list[Case]
    answers: list[Answer]
    """For the first of the cases: a trial ends at a fault, or when its time is up."""
    seconds: float
    """The mean for a call."""
    making: float = 0
    """The mean for generating a case."""

    @property
    def fault(self) -> str | None:
        return self.answers[-1].fault

    @property
    def is_prompt(self) -> bool:
        return not self.fault and self.seconds <= _TOO_SLOW

    @property
    def is_endless(self) -> bool:
        """Whether a returned iterator outlasted the items that were taken from it."""
        faces = (answer.effects.get("returned") for answer in self.answers if answer.effects)
        return any(attributes_of(face).get("end") == [VALUE, "goes on", None] for face in faces)

    @property
    def draw(self) -> int:
        """As many witnesses as take a second or two, and never too few to prove a bound."""
        each = self.seconds + self.making
        return max(n for n in _DRAWS if n == _DRAWS[0] or n * each <= _DRAW_SECONDS)


def try_cases(baseline: Subject, call: str, cases: list[Case]) -> Trial:
    answers, clock = [], []
    asked = baseline.calls(call, as_arguments([case.input for case in cases]))
    with contextlib.closing(asked):  # type: ignore[type-var]
        for answer in asked:
            answers.append(answer)
            clock.append(time.monotonic())
            if answer.fault or clock[-1] - clock[0] > _PATIENCE:
                break
    # The clock starts at the first answer, which also waited for the module's import.
    return Trial(cases, answers, (clock[-1] - clock[0]) / max(1, len(clock) - 1))


def calibrate(
    baseline: Subject, call: str, text_for: Callable[[Reach], str], is_timed: bool
) -> tuple[Reach, Trial]:
    """The widest inputs that the baseline answers promptly; for a timing, large enough to time."""

    def tried(reach: Reach, count: int = _TRIED) -> Trial:
        started = time.monotonic()
        cases = _generated(text_for(reach), count)
        making = (time.monotonic() - started) / count
        return replace(try_cases(baseline, call, cases), making=making)

    iterators = _takes_iterators(baseline, call, text_for)
    for reach in (Reach(_SIZES[0], *limits, iterators) for limits in _NARROWER):
        if (trial := tried(reach)).is_prompt:
            break
    passed = [(reach, trial)]
    for size in _SIZES[1 : None if is_timed else 2]:
        if trial.fault or trial.seconds + trial.making > _BUSY:
            break
        if not (trial := tried(larger := replace(reach, size=size))).is_prompt:
            break
        passed.append((larger, trial))
    reach, trial = passed[-1]
    if is_timed and trial.is_prompt:
        larger = replace(reach, size=_size_for_work(baseline, call, text_for, reach))
        if larger != reach and not (trial := tried(larger, _DRAWS[0])).fault:
            passed.append((larger, trial))
    # A rare input that hangs the baseline would block a run, so a whole draw is tried too.
    for reach, trial in reversed(passed):
        if trial.fault or not (trial := tried(reach, trial.draw)).fault:
            break
    return reach, trial


def _size_for_work(
    baseline: Subject, call: str, text_for: Callable[[Reach], str], reach: Reach
) -> int:
    """A larger size, if the function's own work is slight and grows faster than its inputs.

    A trial's time includes building the inputs and any wait for a core, so it can look busy
    while the call does next to nothing. The stopwatch tells them apart.
    """
    best, first = reach.size, None
    for size in _SIZES[_SIZES.index(reach.size) :]:
        started, stopwatch = time.thread_time(), Stopwatch()
        inputs = [case.input for case in _generated(text_for(replace(reach, size=size)), 2 * _FEW)]
        making = (time.thread_time() - started) / len(inputs)
        try:
            time_calls(replace(baseline, _stopwatch=stopwatch), call, inputs[5:], inputs[:5])
        except CandidateFault:
            break
        reading, count = stopwatch.readings[-1], len(inputs[5:])
        work = reading.work.seconds / count
        rest = making + (reading.around + reading.packing).seconds / count
        if work + rest > _HEAVY:
            break
        first = work / rest if first is None else first
        if work / rest > _STEEPER * first:
            best = size
        if work > _BUSY or rest > _HEAVY / 3:  # the next size is over three times this one
            break
    return best


def small_cases(text_for: Callable[[Reach], str], iterators: bool = True) -> list[Case]:
    return _generated(text_for(Reach(_SIZES[0], False, False, iterators)), _FEW)


def _takes_iterators(baseline: Subject, call: str, text_for: Callable[[Reach], str]) -> bool:
    """Many a function that says `Iterable` takes its length or walks it twice."""
    if "ITERATORS" not in text_for(Reach(_SIZES[0])):
        return True
    once, again = (
        try_cases(baseline, call, small_cases(text_for, each)).answers for each in (True, False)
    )
    pairs = zip(once, again, strict=False)
    return all(a.raised == b.raised and same(a.value, b.value) for a, b in pairs)


def _generated(text: str, count: int) -> list[Case]:
    """The text is ours: all that came from the user's module in it is spelt as a literal."""
    names: dict[str, Any] = {}
    exec(compile(text, "make.py", "exec"), names)
    return Generator(names["witness"], "make.py").draw(random.Random(count), count)

"""One measurement of a version's noisy metrics, and the inputs that it is taken on."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.engine.evaluation.examples import Screened, charged_to_candidate, checked
from heldapart.engine.evaluation.grading import Grader
from heldapart.engine.evaluation.pairs import Measurement
from heldapart.gap.acceptance import MEMORY, TIME
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank, quick_id
from heldapart.sandbox.meter import Usage
from heldapart.sandbox.stopwatch import Stopwatch

_MOST_ROOM = 32  # megabytes
_SHARED = 2  # of free heap that a child shares with its worker, and has to copy when it uses them


class Sampler:
    def __init__(self, grader: Grader, seed: str) -> None:
        self.grader, self.seed = grader, seed
        self._spare = grader.examples
        self._room = 0
        self._names: list[object] = []
        self._rehearsed: dict[int, dict[str, list[Any]]] = {}
        shown = {quick_id(case) for case in grader.examples} if grader.parts.workload else set()
        self.workload = [case for case in grader.parts.workload if quick_id(case) not in shown]
        """The recorded calls in their order, but for those that a Mage could know the answer to."""

    def inputs(self, purpose: str, count: int) -> tuple[list[Case], list[Case]]:
        """Cases to time, and other ones to warm up on.

        None repeats, so no cache can answer it, unless it repeats in the recorded workload.
        """
        grader, rng = self.grader, stream(self.seed, purpose)
        if not grader.gate.samples_cases:
            return [], []
        if not self._spare and grader.source and not self.workload:
            self._spare = grader.source.draw(stream(self.seed, "warm-up"), 1)
        warm_up = self._spare[: 1 + count // 8]
        if self.workload:
            start = rng.randint(0, max(0, len(self.workload) - count))
            return self.workload[start : start + count], warm_up
        self._names += map(quick_id, warm_up[len(self._names) :])
        named = {quick_id(case): case for case in self._draw(rng, count)}
        if not named.keys() - self._names[: len(warm_up)]:
            return list(named.values()), []
        for name in self._names[: len(warm_up)]:
            named.pop(name, None)
        return list(named.values()), warm_up

    def _draw(self, rng: random.Random, count: int) -> Sequence[Case]:
        """A Mage could have written the answers to a bank's rows that it saw into the code."""
        source = self.grader.source
        if isinstance(source, Bank) and source.sealed and self.grader.rules.source != "census":
            return source.cases(source.choose(rng, count, is_unseen=True))
        return source.draw(rng, count) if source else self.grader.examples

    def measure(
        self,
        screened: Screened,
        cases: Sequence[Case],
        warm_up: Sequence[Case],
        seed: int,
        held: bool = True,
    ) -> Measurement:
        """In a fresh process. Raises `CandidateFault` if it gives no figures or too few answers."""
        grader = self.grader
        is_asked = grader.gate.capabilities.timing == "ask" and grader.rules.version > 1
        stopwatch = Stopwatch(bool(grader.metered) and is_asked)
        stopwatch.meters_everything = bool(set(grader.metered) - {TIME})
        if MEMORY not in grader.noisy:
            stopwatch.room = self._room
        if stopwatch.times_everything and warm_up:
            stopwatch.warm_up = self._rehearsal(warm_up)
        found, answers = self._sample(screened, stopwatch, cases, warm_up, seed, held)
        if len(answers) != len(cases):
            raise CandidateFault("gave too few answers")
        readings = stopwatch.readings
        wholes = [reading.work + reading.around + reading.packing for reading in readings]
        is_metered = bool(readings) and (
            stopwatch.times_everything
            or math.isclose(found.get(TIME, 0), sum(whole.seconds for whole in wholes))
        )
        if readings:
            found = sum(wholes, Usage()).metrics() | found
        metrics = checked({name: found.get(name) for name in grader.noisy})
        for name in grader.ratios:
            if metrics[name] <= 0:
                raise CandidateFault(f"the {name} measured is not above zero")
        return Measurement(metrics, answers, readings if is_metered else [])

    def make_room(self, *sides: Measurement) -> None:
        """From now on, both sides start with the memory that these came to need.

        A fresh process pays the kernel for each page that it first touches; a program that has
        run for a while does not.
        """
        growth = max((reading.growth for side in sides for reading in side.readings), default=0)
        self._room = self._room or min(_MOST_ROOM, round(1.2 * growth) + _SHARED)

    def _sample(
        self,
        screened: Screened,
        stopwatch: Stopwatch,
        cases: Sequence[Case],
        warm_up: Sequence[Case],
        seed: int,
        held: bool,
    ) -> tuple[dict[str, float], Sequence[Answer]]:
        subject = self.grader.subject(screened, f"{self.seed}:{seed}" if held else None)
        with charged_to_candidate():
            found, answers = self.grader.gate.sample(
                replace(subject, _stopwatch=stopwatch),
                [case.input for case in cases],
                [case.input for case in warm_up],
                seed,
            )
            wanted = found.keys() & {TIME, *self.grader.noisy}
            answers = [one if isinstance(one, Answer) else Answer(one) for one in answers]
            return checked({name: found[name] for name in wanted}), answers

    def _rehearsal(self, warm_up: Sequence[Case]) -> dict[str, list[Any]]:
        """The calls that the gate's own `ask` makes for these cases."""
        if len(warm_up) not in self._rehearsed:
            stopwatch = Stopwatch(times_everything=True)
            self._sample(self.grader.baseline, stopwatch, warm_up, [], 0, held=False)
            self._rehearsed[len(warm_up)] = stopwatch.asked
        return self._rehearsed[len(warm_up)]

"""The race: paired measurements of noisy metrics, such as time or a training loss.

Each measurement is a fresh process, forked from one worker and pinned to one core, and only one is
alive at a time. So no cache, background thread or lucky memory layout outlasts a measurement, and
neither side can slow the other.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from heldapart.attestation.result import RaceResult
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.core.objective import Metrics
from heldapart.core.steps import step
from heldapart.engine.evaluation.batches import next_size
from heldapart.engine.evaluation.examples import Miss, Screened
from heldapart.engine.evaluation.grading import Grader
from heldapart.engine.evaluation.overhead import judge_overhead
from heldapart.engine.evaluation.pairs import (
    Measurement,
    Pair,
    add_readings,
    add_total,
    signed,
    warmed,
)
from heldapart.engine.evaluation.sampling import Sampler
from heldapart.gap.acceptance import OBJECTIVE, Evidence, broken_constraint
from heldapart.gap.seeds import stream
from heldapart.gap.statistics import Standing, median_interval, standing

TIME_MARGIN = 0.02
_DRIFT = 1 + TIME_MARGIN  # how far a ratio moves from one way of running to another
_SHARP = 1.15  # an interval whose ends are this near needs no further pairs
_SHARPENING = 0.4  # seconds that a won race may spend on further pairs

Wins = Callable[[Metrics, Metrics], bool]


class WrongAnswer(Exception):
    """Ends a look: the candidate got a witness wrong."""

    def __init__(self, miss: Miss, may_retire: bool = True) -> None:
        self.miss, self.may_retire = miss, may_retire


def margin_of(grader: Grader) -> float:
    margin = grader.harness.config.gap.margin
    if margin is None:
        return TIME_MARGIN if set(grader.metered) & set(grader.rules.objective.factors) else 0
    return margin


@dataclass(frozen=True)
class _Test:
    name: str
    metrics: Sequence[str]
    rival: Screened
    wins: Wins


class Race:
    def __init__(self, grader: Grader, seed: str) -> None:
        self.grader, self.seed = grader, seed
        self.sampler = Sampler(grader, seed)
        self._pair_seconds = 0.0

    def run(
        self, screened: Screened, incumbent: Screened, level: float, evidence: Evidence
    ) -> None:
        """The objective against the incumbent, then each noisy constraint against the baseline."""
        grader, margin = self.grader, margin_of(self.grader)
        objective = grader.rules.objective
        own = screened.metrics | evidence.metrics
        theirs = incumbent.metrics | evidence.incumbent_metrics

        def improves(new: Metrics, old: Metrics) -> bool:
            return objective.improves(own | new, theirs | old, margin)

        def values(new: Metrics, old: Metrics) -> tuple[float, float]:
            return objective.value(own | new), objective.value(theirs | old)

        def ratios(sides: Sequence[tuple[Metrics, Metrics]]) -> list[float]:
            found = [values(*pair) for pair in sides]
            return [a / b for a, b in found] if all(min(pair) > 0 for pair in found) else []

        tests = [
            _Test(name, [name], grader.baseline, self._keeps_to(name))
            for name in grader.noisy
            if name in grader.rules.constraints
        ]
        if set(grader.noisy) & set(objective.factors):
            tests.insert(0, _Test(OBJECTIVE, objective.factors, incumbent, improves))
        for test in tests:
            race, pairs = self._race(test, screened, level, ratios)
            sides = signed(pairs, grader.ratios)
            if test.name == OBJECTIVE:
                race["margin"] = margin
                if found := ratios(sides):
                    interval = median_interval(found)
                    race["ratio"], race["interval"] = median(found), interval and list(interval)
                    if set(grader.ratios) & set(test.metrics):
                        warm = median_interval(ratios(warmed(sides, grader.ratios)))
                        if ends := [*(interval or ()), *(warm or ())]:
                            race["interval"] = [min(ends) / _DRIFT, max(ends) * _DRIFT]
                        wholes = ratios([pair.whole(grader.ratios) for pair in pairs])
                        add_readings(race, pairs, median(wholes))
                        add_total(race, [values(*pair) for pair in sides])
            evidence.races.append(race)
            if pairs and set(grader.ratios) & set(test.metrics):
                totals = [pair.readings[1] for pair in pairs if pair.readings]
                timing, are_first_calls = grader.gate.capabilities.timing, pairs[-1].are_first_calls
                severity, said = judge_overhead(totals, timing, margin, are_first_calls)
                if severity == "warning":
                    evidence.warnings.append(said)
            if standing(race["wins"], race["losses"], level) is not Standing.WON:
                factors = [name for name in test.metrics if name not in grader.rules.constraints]
                self._record(evidence, sides, test, [test.name, *factors] if sides else [])
                return
            self._record(evidence, sides, test, grader.noisy)

    def time_examples(self, screened: Screened) -> Metrics:
        """The noisy metrics on the examples alone, for the Mage. Ratios are to the baseline's."""
        grader, cases, warm_up = self.grader, [], []
        if grader.gate.samples_cases:
            most = max(1, min(20, int(0.05 / (grader.pace or 0.001))))
            cases = grader.examples[:most]
            warm_up = grader.examples[most : most + 1]
            if not cases:
                return {}
            if not warm_up and len(cases) > 1:
                warm_up = [cases.pop()]
        due, pairs = time.monotonic() + 1, list[Pair]()
        with step("timing the examples"):
            while not pairs or (len(pairs) < 3 and time.monotonic() < due):
                new = self.sampler.measure(screened, cases, warm_up, len(pairs), held=False)
                if not grader.ratios or screened.candidate == grader.baseline.candidate:
                    return new.metrics | dict.fromkeys(grader.ratios, 1.0)
                old = self.sampler.measure(grader.baseline, cases, warm_up, len(pairs), held=False)
                pairs.append(Pair.of(new, old, new.is_sealed(old)))
        sides = [pair.work(grader.ratios, is_alike=True) for pair in pairs]
        metrics = dict(sides[0][0])
        for name in grader.ratios:
            ratios = [new[name] / old[name] for new, old in sides]
            metrics[name] = round(median(ratios), 3)
            if len(ratios) == 2 and max(ratios) > 2 * min(ratios):
                del metrics[name]  # one of them is an accident, and no figure is better than that
        return metrics

    def measure_baseline(self, times: int) -> list[Measurement]:
        """Measurements of about the size that a race would take. Fewer, if they are slow."""
        count, due, found = 1, time.monotonic() + 2, list[Measurement]()
        while not found or (len(found) < times and time.monotonic() < due):
            began = time.monotonic()
            cases, warm_up = self.sampler.inputs(f"size {count} {len(found)}", count)
            drawing = time.monotonic() - began
            one = self._rival(self.grader.baseline, cases, warm_up, len(found))
            if not found and (wanted := self._size(one, one, count, drawing)) > count:
                count = wanted
            else:
                found.append(one)
        return found

    def _keeps_to(self, name: str) -> Wins:
        bounds, is_ratio = {name: self.grader.rules.constraints[name]}, name in self.grader.ratios
        return lambda new, old: (
            not broken_constraint(bounds, {name: new[name] / old[name] if is_ratio else new[name]})
        )

    def _race(
        self,
        test: _Test,
        screened: Screened,
        level: float,
        ratios: Callable[[Sequence[tuple[Metrics, Metrics]]], list[float]],
    ) -> tuple[RaceResult, list[Pair]]:
        grader, won, lost = self.grader, 0, 0
        pairs: list[Pair] = []
        is_timed = bool(set(grader.ratios) & set(test.metrics))
        count, is_sized = 1, not (is_timed and grader.gate.samples_cases)
        what = " × ".join(test.metrics)
        with step(f"measuring {what} in pairs") as racing:
            while standing(won, lost, level) is Standing.OPEN:
                purpose = f"{test.name} pair {won + lost} of size {count}"
                pair, wanted = self._pair(screened, test.rival, purpose, count)
                if not is_sized and wanted > count:
                    count = wanted
                    continue
                is_won = bool(pair and test.wins(*pair.cautious(grader.ratios)))
                pairs += [pair] if pair else []
                won, lost, is_sized = won + is_won, lost + (not is_won), True
                racing.note = f"{won} won and {lost} not, of {_pairs_needed(lost, level)} needed"
            due = time.monotonic() + _SHARPENING
            while (
                test.name == OBJECTIVE
                and is_timed
                and standing(won, lost, level) is Standing.WON
                and not _is_sharp(ratios(signed(pairs, grader.ratios)))
                and time.monotonic() + self._pair_seconds < due
            ):
                if not (pair := self._pair(screened, test.rival, f"extra {len(pairs)}", count)[0]):
                    break
                pairs.append(pair)
        race = RaceResult(
            test=test.name, wins=won, losses=lost, inputs=count, margin=0, ratio=None, interval=None
        )
        if is_timed and self.sampler.workload:
            race["workload"] = len(self.sampler.workload)
        return race, pairs

    def _pair(
        self, screened: Screened, rival: Screened, purpose: str, count: int
    ) -> tuple[Pair | None, int]:
        """One pair, and how many inputs it should have had. None if an earlier winner broke."""
        sampler, baseline, began = self.sampler, self.grader.baseline, time.monotonic()
        drawing = time.thread_time()
        cases, warm_up = sampler.inputs(purpose, count)
        drawing = time.thread_time() - drawing
        rng = stream(self.seed, f"{purpose} order")
        seed, goes_first = rng.getrandbits(31), rng.getrandbits(1)
        if goes_first:
            new = sampler.measure(screened, cases, warm_up, seed)
        old = self._rival(rival, cases, warm_up, seed)
        if not goes_first:
            new = sampler.measure(screened, cases, warm_up, seed)
        self._check(cases, new.answers, old.answers)
        if not old.metrics:
            return None, count
        trusted = old if rival.candidate == baseline.candidate else None
        if not (trusted or new.is_sealed(None)):
            trusted = self._rival(baseline, cases, warm_up, seed)
        self._pair_seconds = time.monotonic() - began
        if (wanted := self._size(new, old, count, drawing)) == count:
            sampler.make_room(new, old)
        return Pair.of(new, old, new.is_sealed(trusted)), wanted

    def _size(self, new: Measurement, old: Measurement, count: int, drawing: float) -> int:
        if not (ratios := self.grader.ratios):
            return count
        return next_size((new, old), ratios[0], count, drawing, len(self.sampler.workload))

    def _rival(
        self, rival: Screened, cases: Sequence[Case], warm_up: Sequence[Case], seed: int
    ) -> Measurement:
        """No metrics if an earlier winner breaks down here. That pair then shows no gain."""
        try:
            return self.sampler.measure(rival, cases, warm_up, seed)
        except CandidateFault as fault:
            if rival.candidate != self.grader.baseline.candidate:
                return Measurement({}, [Answer(fault=fault.message)] * len(cases), [])
            why = f": it {fault.message}" if self.grader.may_quote else ""
            raise Blocked(f"The baseline could not be measured{why}.") from None

    def _check(
        self, cases: list[Case], answers: Sequence[Answer], theirs: Sequence[Answer]
    ) -> None:
        """Every timed answer is judged. The baseline is asked where the two sides disagree."""
        grader, misses = self.grader, []
        for case, answer, other in zip(cases, answers, theirs, strict=True):
            is_open = (
                not case.is_answered
                and grader.gate.uses_baseline
                and not (other.fault or other.from_outside)
            )
            if is_open and not grader.miss(Case.answered_by(case.input, other), answer):
                continue
            answered = case if case.is_answered else grader.answered([case], self.seed)[0]
            if miss := grader.miss(answered, answer):
                misses.append(miss)
                is_too_many = len(misses) > grader.rules.ceiling * len(cases)
                if is_too_many and not grader.rules.uses_accuracy:
                    # A recorded call that a Mage was shown could be answered from a table.
                    raise WrongAnswer(miss, may_retire=not self.sampler.workload)

    def _record(
        self,
        evidence: Evidence,
        sides: Sequence[tuple[Metrics, Metrics]],
        test: _Test,
        names: Sequence[str],
    ) -> None:
        """Time and CPU are kept as ratios to the baseline's; other metrics as their medians."""
        for name in [name for name in self.grader.noisy if name in names]:
            if name in evidence.metrics and test.name not in (OBJECTIVE, name):
                continue
            if name in evidence.metrics and name in self.grader.rules.objective.factors:
                continue
            if name in self.grader.ratios:
                before = test.rival.metrics.get(name, 1.0)
                after = before * median(new[name] / old[name] for new, old in sides)
            else:
                after, before = (median(pair[side][name] for pair in sides) for side in (0, 1))
            evidence.metrics[name] = after
            if test.name == OBJECTIVE:
                evidence.incumbent_metrics[name] = before


def _pairs_needed(lost: int, level: float) -> int | str:
    wins = (w for w in range(200) if standing(w, lost, level) is Standing.WON)
    return next(wins, "too many")


def _is_sharp(ratios: Sequence[float]) -> bool:
    low, high = median_interval(ratios) or (0, math.inf)
    return not ratios or high <= _SHARP * low

"""Paired measurements of noisy metrics, such as time or a training loss.

Each measurement is a fresh process, forked from one worker and pinned to one core, and only one is
alive at a time. So no cache, background thread or lucky memory layout outlasts a measurement, and
neither side can slow the other.
"""

import math
import timeit
from collections.abc import Callable, Sequence
from statistics import median

from heldapart.core import plain
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import Blocked, CandidateFault
from heldapart.core.objective import Metrics
from heldapart.engine.evaluation.examples import Miss, Screened, charged_to_candidate, checked
from heldapart.engine.evaluation.grading import Grader
from heldapart.gap.acceptance import OBJECTIVE, TIME, Evidence, RaceResult, broken_constraint
from heldapart.gap.seeds import stream
from heldapart.gap.sources import identify
from heldapart.gap.statistics import Standing, median_interval, standing

TIME_MARGIN = 0.02
_SPAN = 0.004  # seconds that a measurement should last, so that the pipe's delay is small in it
_MOST_INPUTS = 4096

Wins = Callable[[Metrics, Metrics], bool]


class WrongAnswer(Exception):
    """Ends a look: the candidate got a witness wrong."""

    def __init__(self, miss: Miss, may_retire: bool = True) -> None:
        self.miss, self.may_retire = miss, may_retire


def margin_of(grader: Grader) -> float:
    margin = grader.harness.config.gap.margin
    if margin is None:
        return TIME_MARGIN if TIME in grader.rules.objective.factors else 0
    return margin


class Race:
    def __init__(self, grader: Grader, seed: str) -> None:
        self.grader, self.seed = grader, seed

    def run(
        self, screened: Screened, incumbent: Screened, level: float, evidence: Evidence
    ) -> None:
        """The objective against the incumbent, then each noisy constraint against the baseline."""
        rules, margin = self.grader.rules, margin_of(self.grader)
        own, theirs = (
            screened.metrics | evidence.metrics,
            incumbent.metrics | evidence.incumbent_metrics,
        )
        tests: list[tuple[str, Screened, Wins]] = []
        if set(self.grader.noisy) & set(rules.objective.factors):
            tests.append(
                (
                    OBJECTIVE,
                    incumbent,
                    lambda a, b: rules.objective.improves(own | a, theirs | b, margin),
                )
            )
        for name in set(self.grader.noisy) & set(rules.constraints):
            tests.append((name, self.grader.baseline, self._keeps_to(name)))
        for test, rival, wins in tests:
            race, pairs = self._race(test, screened, rival, wins, level)
            values = (
                [[rules.objective.value(m) for m in (own | a, theirs | b)] for a, b in pairs]
                if test == OBJECTIVE
                else []
            )
            ratios = [new / old for new, old in values if new > 0 and old > 0]
            if ratios and len(ratios) == len(pairs):
                interval = median_interval(ratios)
                race["ratio"], race["interval"] = median(ratios), list(interval or ()) or None
            evidence.races.append(race)
            if standing(race["wins"], race["losses"], level) is not Standing.WON:
                return
            self._record(evidence, pairs, rival, test)

    def time_examples(self, screened: Screened) -> Metrics:
        """The noisy metrics on the examples alone, for the Mage. Time is against the baseline's."""
        most = max(1, min(20, int(0.05 / (self.grader.pace or 0.001))))
        cases = self.grader.examples[:most] if self.grader.gate.samples_cases else []
        if not cases and self.grader.gate.samples_cases:
            return {}
        if TIME not in self.grader.noisy:
            return self.sample(screened, cases, [], 0, held=False)[0]
        pairs = [
            [
                self.sample(side, cases, [], seed, held=False)[0]
                for side in (screened, self.grader.baseline)
            ]
            for seed in range(3)
        ]
        return pairs[0][0] | {TIME: round(median(new[TIME] / old[TIME] for new, old in pairs), 3)}

    def batch_size(self, rival: Screened) -> int:
        """How many inputs keep the rival busy for long enough to time."""
        count = 1
        while self.grader.gate.samples_cases and TIME in self.grader.noisy and count < _MOST_INPUTS:
            cases, warm_up = self.inputs(f"size {count}", count)
            seconds = min(
                self._rival(rival, cases, warm_up, 0)[0].get(TIME, _SPAN) for _ in range(2)
            )
            if seconds >= _SPAN or len(cases) < count:
                break
            count = min(_MOST_INPUTS, max(2 * count, math.ceil(count * _SPAN / seconds)))
        return count

    def inputs(self, purpose: str, count: int) -> tuple[list[Case], list[Case]]:
        """New cases to time, and a few to warm up on. None repeats, so no cache can answer it."""
        source, grader = self.grader.source, self.grader
        if not grader.gate.samples_cases:
            return [], []
        spare = 1 + count // 8
        drawn = (
            source.draw(stream(self.seed, purpose), count + spare) if source else grader.examples
        )
        cases = list({identify(case)[0]: case for case in drawn}.values())
        spare = min(spare, len(cases) // 2)
        return cases[spare:], cases[:spare]

    def sample(
        self,
        screened: Screened,
        cases: Sequence[Case],
        warm_up: Sequence[Case],
        seed: int,
        held: bool = True,
    ) -> tuple[Metrics, Sequence[Answer]]:
        subject = self.grader.subject(screened, f"{self.seed}:{seed}" if held else None)
        with charged_to_candidate():
            found, answers = self.grader.gate.sample(
                subject, [case.input for case in cases], [case.input for case in warm_up], seed
            )
            metrics = checked({name: found.get(name) for name in self.grader.noisy})
        if len(answers) != len(cases):
            raise CandidateFault("gave too few answers")
        if metrics.get(TIME, 1) <= 0:
            raise CandidateFault("the time measured is not above zero")
        return metrics, answers

    def _keeps_to(self, name: str) -> Wins:
        bounds = {name: self.grader.rules.constraints[name]}
        return lambda new, old: (
            not broken_constraint(
                bounds, {name: new[name] / old[name] if name == TIME else new[name]}
            )
        )

    def _race(
        self, test: str, screened: Screened, rival: Screened, wins: Wins, level: float
    ) -> tuple[RaceResult, list[tuple[Metrics, Metrics]]]:
        count, won, lost = self.batch_size(rival), 0, 0
        pairs: list[tuple[Metrics, Metrics]] = []
        while standing(won, lost, level) is Standing.OPEN:
            purpose = f"{test} pair {won + lost}"
            cases, warm_up = self.inputs(purpose, count)
            rng = stream(self.seed, f"{purpose} order")
            seed, goes_first = rng.getrandbits(31), rng.getrandbits(1)
            if goes_first:
                new, answers = self.sample(screened, cases, warm_up, seed)
            old, theirs = self._rival(rival, cases, warm_up, seed)
            if not goes_first:
                new, answers = self.sample(screened, cases, warm_up, seed)
            self._check(cases, answers, theirs)
            is_won = bool(old) and wins(
                new, self._subtract_encoding_time(old, theirs) if test == OBJECTIVE else old
            )
            if old:
                pairs.append((new, old))
            won, lost = won + is_won, lost + (not is_won)
        margin = margin_of(self.grader) if test == OBJECTIVE else 0
        return RaceResult(
            test=test, wins=won, losses=lost, inputs=count, ratio=None, interval=None, margin=margin
        ), pairs

    def _subtract_encoding_time(self, metrics: Metrics, answers: Sequence[Answer]) -> Metrics:
        """Answers are made plain inside the candidate's process, where it could cut that short.

        So the rival is let off the time that this takes, as measured here.
        """
        if TIME not in metrics or not self.grader.gate.capabilities.target:
            return metrics
        values = [answer.value for answer in answers]
        try:
            packing = min(timeit.repeat(lambda: plain.encode(values), number=1, repeat=2))
        except plain.NotPlain:
            return metrics
        return metrics | {TIME: max(0, metrics[TIME] - packing)}

    def _rival(
        self, rival: Screened, cases: Sequence[Case], warm_up: Sequence[Case], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        """No metrics if an earlier winner breaks down here. That pair then shows no gain."""
        try:
            return self.sample(rival, cases, warm_up, seed)
        except CandidateFault as fault:
            if rival.candidate != self.grader.baseline.candidate:
                return {}, [Answer(fault=fault.message)] * len(cases)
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
            if miss := grader.miss(grader.answered([case], self.seed)[0], answer):
                misses.append(miss)
                if (
                    len(misses) > grader.rules.ceiling * len(cases)
                    and not grader.rules.uses_accuracy
                ):
                    raise WrongAnswer(miss)

    def _record(
        self, evidence: Evidence, pairs: list[tuple[Metrics, Metrics]], rival: Screened, test: str
    ) -> None:
        """Time is kept as a ratio to the baseline's; other metrics as their medians."""
        for name in self.grader.noisy:
            if name in evidence.metrics and test != OBJECTIVE:
                continue
            if name == TIME:
                before = rival.metrics.get(TIME, 1.0)
                after = before * median(new[name] / old[name] for new, old in pairs)
            else:
                after, before = (median(pair[side][name] for pair in pairs) for side in (0, 1))
            evidence.metrics[name] = after
            if test == OBJECTIVE:
                evidence.incumbent_metrics[name] = before

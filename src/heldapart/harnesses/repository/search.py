"""Watch and vary: scout the calls that reach the change, and make some of them on both sides."""

import functools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from heldapart import kit

from . import planning
from .change import Change
from .outcomes import Outcomes, Trial, read_outcomes
from .planning import Call
from .runs import DOCTESTS, TESTS, WORKLOAD, Plan, Run, Version, together
from .suite import FAILED, PASSED, Results

BASELINE, CANDIDATE = SIDES = (0, 1)
_PATIENCE = 400  # seconds for one run, besides those of its variants


class Search:
    """`outcomes` has each side's; `ran` the changed lines that each side's calls ran.

    With `only`, it takes the calls of those functions from anywhere, and not the public API's.
    """

    def __init__(
        self,
        versions: Sequence[Version],
        change: Change,
        seed: str,
        workload_seed: int,
        only: Sequence[str] = (),
    ) -> None:
        self._versions, self.change = versions, change
        self._seed, self._workload_seed = seed, workload_seed
        self._only = only
        self.calls: dict[str, Call] = {}
        self.outcomes: tuple[Outcomes, Outcomes] = {}, {}
        self.ran: tuple[set[int], set[int]] = set(), set()
        self.tests: list[str] = []
        self.disturbed: dict[str, str] = {}
        """The tests that fail when they are watched, with why."""
        self.removed: dict[str, str] = {}
        """The doctests of public names that the candidate lacks, with why."""
        self._units: dict[str, list[str] | None] = {}
        self._rounds = 0
        self._failing: set[str] = set()
        self._sampled: list[str] = []
        self.is_narrow = True
        """Whether a repeat leaves out the tests that it seems not to need."""

    def scout(self, results: Sequence[Results], has_workload: bool) -> None:
        plans = [self.change.plan(side, "scout") for side in SIDES]
        self._failing = set(results[CANDIDATE].named(FAILED))
        self.tests = planning.choose_tests(results, plans)
        self._units = {TESTS: self.tests} if self.tests else {}
        self._units |= {DOCTESTS: None} if plans[0].doctests and not self._only else {}
        self._units |= {WORKLOAD: None} if has_workload else {}
        jobs = [(side, program) for program in self._units for side in SIDES]
        with kit.step("finding the calls that reach the change"):
            runs = together(*(functools.partial(self._run, *job, plans[job[0]]) for job in jobs))
        for (side, program), run in zip(jobs, runs, strict=True):
            for record in run.records.get("calls", ()):
                self.ran[side].update(record["ran"])
                for row in record["rows"]:
                    self._add(Call(program, *row))
        if DOCTESTS in self._units:
            old, new = (Results.of(runs[jobs.index((side, DOCTESTS))]) for side in SIDES)
            lost = set(new.named(FAILED)).intersection(old.named(PASSED)) - {TESTS}
            self.removed = {name: new.tests[name].message for name in sorted(lost)}
            self._units[DOCTESTS] = [c.unit for c in self.calls.values() if c.program == DOCTESTS]

    def watch_and_vary(self, seconds: float) -> None:
        calls = list(self.calls.values())
        watched = [call.key for call in planning.choose_watched(calls)]
        self.vary(planning.choose_varied(calls, self.change.edited, seconds), seconds, watched)

    def vary(self, calls: Sequence[Call], seconds: float, watched: Collection[str] = ()) -> None:
        """Each side draws variants, steered by its own lines, and then tries the other's."""
        self._rounds += 1
        self._sampled = self._sampled or sorted({call.unit for call in calls})
        share = {call.key: seconds / 2 / len(calls) for call in calls}
        requests = [{"watch": watched, "explore": share} for _ in SIDES]
        seeds = [{"seed": f"{self._seed} {self._rounds} {side}"} for side in SIDES]
        with kit.step("watching and varying calls"):
            self._both(requests, seeds, seconds)
            lists = [
                as_lists(trial for trial in theirs if trial.variant and trial not in ours)
                for ours, theirs in (self.outcomes, self.outcomes[::-1])
            ]
            self._both([{"replay": listed} for listed in lists], [{}, {}], 4 * seconds)

    def repeat(self, side: int, trials: Collection[Trial], **how: Any) -> Outcomes:
        """Make these calls again in fresh processes. `how` are fields of the plan."""
        request: dict[str, Any] = {
            "watch": [trial.key for trial in trials if not trial.variant],
            "replay": as_lists(trial for trial in trials if trial.variant),
            "shrink": as_lists(how.pop("shrink", ())),
        }
        how["apart"] = not request["shrink"]
        found: Outcomes = {}
        for program, part in self._by_program(request).items():
            plan = replace(self.change.plan(side, "watch"), leave=True, **part, **how)
            found |= read_outcomes(self._run(side, program, plan))
        return found

    def _add(self, call: Call) -> None:
        if known := self.calls.get(call.key):
            strength, path = max(known.strength, call.strength), hash((known.path, call.path))
            call = replace(known, strength=strength, path=path)
        self.calls[call.key] = call

    def _both(
        self,
        requests: Sequence[Mapping[str, Any]],
        extras: Sequence[Mapping[str, Any]],
        seconds: float,
    ) -> None:
        def work(side: int) -> None:
            for program, part in self._by_program(requests[side]).items():
                is_first = "watch" in requests[side] and self._rounds == 1
                plan = self.change.plan(side, "watch")
                plan = replace(plan, leave=not is_first, **part, **extras[side])
                run = self._run(side, program, plan, seconds)
                self.outcomes[side].update(read_outcomes(run))
                if is_first and program == TESTS:
                    self._note_disturbed(run)

        together(*(functools.partial(work, side) for side in SIDES))

    def _note_disturbed(self, run: Run) -> None:
        found = Results.of(run)
        for name in self.tests:
            test = found.tests.get(name)
            is_broken = test.outcome != PASSED if test else bool(found.stopped)
            if is_broken and name not in self._failing:
                self.disturbed[name] = test.message if test else found.stopped

    def _by_program(self, request: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, entries in request.items():
            for program, keys in planning.by_program(self.calls, entries).items():
                is_mapping = isinstance(entries, Mapping)
                parts[program][name] = {key: entries[key] for key in keys} if is_mapping else keys
        return parts

    def _run(self, side: int, program: str, plan: Plan, seconds: float = 0) -> Run:
        units = self._units[program]
        if units and plan.leave and self.is_narrow:
            keys = (*plan.watch, *plan.explore, *plan.replay, *plan.shrink)
            needed = {*self._sampled, *(self.calls[key].unit for key in keys)}
            units = [unit for unit in units if unit in needed]
        plan = replace(plan, units=units, sampled=self._sampled, only=self._only)
        limit = _PATIENCE + 10 * seconds
        return self._versions[side].run(program, plan, self._workload_seed, limit)


def as_lists(trials: Iterable[Trial]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for trial in trials:
        found[trial.key].append(json.loads(trial.variant))
    return dict(found)

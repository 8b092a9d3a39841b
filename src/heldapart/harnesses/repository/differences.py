"""From outcomes that differ to findings: confirmed, shrunk, and one for each function and aspect.

A difference counts only if it shows again in fresh processes, with both sides at one path and
under one hash seed, and if the baseline agrees with itself under other seeds, addresses and clocks.
"""

import functools
import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from heldapart import kit

from .findings import Finding, identify
from .outcomes import Judge, Outcome, Outcomes, Trial, is_comparable
from .planning import in_turn
from .runs import together
from .search import BASELINE, CANDIDATE, SIDES, Search
from .wording import written_out

_MOST_SUSPECTS, _MOST_TRIES, _MOST_SHRUNK = 150, 3, 4
_SHRINK_SECONDS, _SHRINK_ROUNDS = 8, 5
_PATIENCE = 5.0  # seconds of CPU, ten times what the baseline had
_NOISE, _MORE_NOISE = (1, 2), (3, 4, 5, 6, 7, 8)


@dataclass(frozen=True)
class Suspect:
    trial: Trial
    function: str
    aspect: str
    rank: tuple[bool, bool, int]
    """Lower for the one to show: a plain result before an attribute, and then the smaller."""

    @property
    def id(self) -> str:
        return identify(self.aspect, self.function)


@dataclass
class Tally:
    watched: int = 0
    variants: int = 0
    unstable: int = 0
    """Calls that differed, but on which the baseline does not agree with itself."""
    ran: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))


class Differences:
    def __init__(self, search: Search, tolerance: float) -> None:
        self._search, self.judge = search, Judge(tolerance)
        self.tally = Tally()
        self._done: set[Trial] = set()
        self._unsteady: set[str] = set()
        """Functions that have given the baseline two results for one input."""
        self.findings: dict[str, Finding] = {}

    def look(self, accepted: Collection[str]) -> None:
        """Go through the outcomes that have come in since the last look."""
        pending = [suspect for suspect in self._first_look() if suspect.id not in self.findings]
        pending.sort(key=lambda suspect: suspect.rank)
        for _ in range(_MOST_TRIES):
            if not pending or not self.findings.keys() <= set(accepted):
                return
            mixed = in_turn(pending, lambda s: s.id, lambda s: s.trial.key)
            batch = list(islice(mixed, _MOST_SUSPECTS))
            with kit.step("confirming differences"):
                self._settle(batch, accepted)
            explained = {suspect.id for suspect in batch if suspect.function in self._unsteady}
            dropped, rest = {*self.findings, *explained}, set(pending) - set(batch)
            pending = [s for s in pending if s in rest and s.id not in dropped]

    def _first_look(self) -> Iterator[Suspect]:
        before, after = self._search.outcomes
        for trial in [trial for trial in before if trial in after and trial not in self._done]:
            self._done.add(trial)
            old, new = before[trial], after[trial]
            if not is_comparable(old, new, trial) or not (old.reached or new.reached):
                continue
            self.tally.variants += bool(trial.variant)
            self.tally.watched += not trial.variant
            self.tally.ran[BASELINE].update(old.ran)
            self.tally.ran[CANDIDATE].update(new.ran)
            yield from self._suspects(trial, old, new)

    def _suspects(
        self, trial: Trial, old: Outcome, new: Outcome, again: Outcome | None = None
    ) -> dict[Suspect, kit.Difference]:
        call = self._search.calls[trial.key]
        sequel = json.loads(trial.variant)[2] if trial.variant else ""
        found = {}
        for difference in self.judge.differences(old, new, again):
            aspect = _aspect(difference, sequel)
            is_inner = "." in difference.where or aspect not in ("result", sequel)
            rank = is_inner, difference.where == "message", old.size or call.size + 5
            found[Suspect(trial, call.function, aspect, rank)] = difference
        return found

    def _settle(self, batch: Sequence[Suspect], accepted: Collection[str]) -> None:
        steady = self._steady(batch, self._search.outcomes, _NOISE)
        self.tally.unstable += len({s.trial for s in batch} - {s.trial for s in steady})
        groups = defaultdict(list)
        for suspect in sorted(steady, key=lambda suspect: suspect.rank):
            groups[suspect.id].append(suspect)
        best = [group[0] for name, group in groups.items() if name not in accepted]
        smaller = self._shrink([s for s in best if s.trial.variant][:_MOST_SHRUNK])
        finalists = [*smaller, *(suspect for group in groups.values() for suspect in group[:4])]
        if not finalists:
            return
        trials = {suspect.trial for suspect in finalists}
        how = {"describe": True, "patience": _PATIENCE}
        sides = [self._search.repeat(side, trials, **how) for side in SIDES]  # in turn: one path
        finalists = [s for s in finalists if self._shown(s, sides)]
        if fresh := [suspect for suspect in finalists if suspect not in steady]:
            steady += self._steady(fresh, sides, _NOISE)
        finalists = [suspect for suspect in finalists if suspect in steady]
        # Where the baseline has varied on other inputs, three runs may have agreed by chance.
        doubtful = [suspect for suspect in finalists if suspect.function in self._unsteady]
        cleared = self._steady(doubtful, sides, _MORE_NOISE) if doubtful else []
        for suspect in sorted(finalists, key=lambda suspect: suspect.rank):
            difference = self._shown(suspect, sides)
            if difference and (suspect in cleared or suspect not in doubtful):
                old, new = (side[suspect.trial] for side in sides)
                origin = self._search.calls[suspect.trial.key].unit
                finding = written_out(suspect.id, suspect.trial, old, new, difference, origin)
                self.findings.setdefault(suspect.id, finding)

    def _shown(
        self, suspect: Suspect, sides: Sequence[Outcomes], again: Outcome | None = None
    ) -> kit.Difference | None:
        old, new = (side.get(suspect.trial) for side in sides)
        if not (old and new and is_comparable(old, new, suspect.trial)):
            return None
        found = self._suspects(suspect.trial, old, new, again)
        return next((found[other] for other in found if other.id == suspect.id), None)

    def _steady(
        self, suspects: Sequence[Suspect], sides: Sequence[Outcomes], noises: Sequence[int]
    ) -> list[Suspect]:
        """Those whose difference is left once all that varies on the baseline is masked."""
        trials = {suspect.trial for suspect in suspects}
        repeat = functools.partial(self._search.repeat, BASELINE, trials)
        runs = together(*(functools.partial(repeat, noise=noise) for noise in noises))
        kept = []
        for suspect in suspects:
            old = sides[BASELINE][suspect.trial]
            found = (run.get(suspect.trial) for run in runs)
            others = [o for o in found if o and not o.stopped and o.given == old.given]
            if any(self.judge.differences(old, other) for other in others):
                self._unsteady.add(suspect.function)
            if others and all(self._shown(suspect, sides, other) for other in others):
                kept.append(suspect)
        return kept

    def _shrink(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """Each round tries smaller variants on both sides, and keeps the least that differs."""
        best = {suspect.id: suspect for suspect in suspects}
        active = [s for s in suspects if not self._search.outcomes[CANDIDATE][s.trial].stopped]
        combined: list[Trial] = []
        deadline = time.monotonic() + _SHRINK_SECONDS
        for count in range(_SHRINK_ROUNDS):
            if not active or (count > 1 and time.monotonic() > deadline):
                break
            parents = [*(suspect.trial for suspect in active), *combined]
            repeat = functools.partial(self._search.repeat, trials=combined, shrink=parents)
            with kit.step("shrinking"):
                before, after = together(*(functools.partial(repeat, side) for side in SIDES))
            found = [
                suspect
                for trial, old in before.items()
                if trial in after and not after[trial].stopped
                if is_comparable(old, after[trial], trial)
                for suspect in self._suspects(trial, old, after[trial])
            ]
            improved, combined = [], []
            for parent in active:
                better = [s for s in found if s.id == parent.id and s.rank < parent.rank]
                if better := sorted(better, key=lambda suspect: suspect.rank):
                    improved.append(better[0])
                    best[parent.id] = better[0]
                    combined += _combined(parent.trial, [s.trial for s in better])
            active = improved
        return [suspect for suspect in best.values() if suspect not in suspects]


def _combined(parent: Trial, children: Sequence[Trial]) -> list[Trial]:
    """The parent with all the single steps that worked at different places, taken at once."""
    form, edits, sequel = json.loads(parent.variant)
    steps: list[list[object]] = []
    paths: list[list[int]] = []
    for child in (json.loads(child.variant) for child in children if child.key == parent.key):
        if child[1][:-1] == edits and child[0] == form:
            path = child[1][-1][0]
            if not any(path[: len(other)] == other[: len(path)] for other in paths):
                steps.append(child[1][-1])
                paths.append(path)
    return [Trial(parent.key, json.dumps([form, edits + steps, sequel]))] if steps[1:] else []


def _aspect(difference: kit.Difference, sequel: str) -> str:
    """Few and coarse, so that one cause gets the same id whichever variant shows it."""
    if difference.where == "message":
        return "message"
    if difference.aspect == "exception" and sequel.startswith("use "):
        return sequel
    is_result = difference.aspect in ("value", "exception", "types", "order", "repeats")
    return "result" if is_result else difference.aspect

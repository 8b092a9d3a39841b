"""From outcomes that differ to findings: confirmed, shrunk, and one for each function and aspect.

A difference counts only if it shows again in fresh processes, with both sides at one path and
under one hash seed, and if the baseline agrees with itself under other seeds, addresses and clocks.
"""

import functools
import itertools
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from heldapart import kit

from .findings import Finding, identify
from .outcomes import (
    Judge,
    Outcome,
    Outcomes,
    Trial,
    is_comparable,
    is_reordering,
    most_varied,
    removed_attribute,
)
from .planning import in_turn
from .runs import together
from .search import BASELINE, CANDIDATE, SIDES, Search
from .wording import written_out

_MOST_SUSPECTS, _MOST_TRIES, _MOST_SHRUNK, _MOST_SHAPES = 60, 3, 5, 3
_MOST_LEADING = 8
_UNUSUAL = ("none", "retype", "iterator", "nan", "in a list")
_SHRINK_SECONDS, _SHRINK_ROUNDS = 8, 5
_LARGE = 150
_SMALL_ENOUGH = 14  # such as a call with a list of two digits
_PATIENCE = 5.0  # seconds of CPU, ten times what the baseline had
_NOISE, _MORE_NOISE = (1, 2), (3, 4, 5, 6, 7, 8)


@dataclass(frozen=True)
class Suspect:
    trial: Trial
    function: str
    aspect: str
    part: str
    """Such as `result`, or an argument's name."""
    symptom: tuple[object, ...]
    """How it differs, whichever function shows it. Another symptom may be another fault."""
    path: tuple[object, ...]
    """The changed lines that it ran."""
    grade: tuple[bool, ...]
    """Lower for what a reader would rather see: see `_grade`."""
    size: int

    @property
    def id(self) -> str:
        return identify(self.aspect, self.function)

    @property
    def lineage(self) -> tuple[object, ...]:
        """What shrinking keeps."""
        return self.id, self.trial.key, self.symptom


@dataclass
class Tally:
    watched: int = 0
    variants: int = 0
    unstable: int = 0
    """Calls that differed, but on which the baseline does not agree with itself."""
    ran: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))


class Differences:
    def __init__(self, search: Search, tolerance: float, shows_one: bool = False) -> None:
        self._most_shrunk = 1 if shows_one else _MOST_SHRUNK
        self._search, self.judge = search, Judge(tolerance)
        self.tally = Tally()
        self._changed = {name.rpartition(":")[2] for name in search.change.functions}
        self._done: set[Trial] = set()
        self._counts: Counter[object] = Counter()
        self._unsteady: set[str] = set()
        """The ids under which the baseline has given two results for one input."""
        self._varying: dict[Trial, Outcome] = {}
        """Where any part of what the baseline did has varied, the reading that masks it."""
        self._ranks = itertools.count()
        self.findings: dict[str, Finding] = {}

    def look(self, accepted: Collection[str]) -> None:
        """Go through the outcomes that have come in since the last look."""
        pending = [suspect for suspect in self._first_look() if suspect.id not in self.findings]
        self._counts.update(suspect.symptom for suspect in pending)
        for _ in range(_MOST_TRIES):
            if not pending or not self.findings.keys() <= set(accepted):
                return
            ordered = self._unlike_first(pending)
            by_id = in_turn(ordered, lambda suspect: suspect.id)
            batch = list(dict.fromkeys([*ordered[: 2 * _MOST_LEADING], *by_id]))[:_MOST_SUSPECTS]
            with kit.step("confirming differences"):
                self._settle(batch, accepted)
                lost = [s for s in batch if s.id not in {*self.findings, *self._unsteady}]
                if lost and self._search.is_narrow and self.findings.keys() <= set(accepted):
                    self._search.is_narrow = False  # they may need what an earlier test left
                    self._settle(lost, accepted)
            explained = {suspect.id for suspect in batch if suspect.id in self._unsteady}
            dropped, rest = {*self.findings, *explained}, set(pending) - set(batch)
            pending = [s for s in pending if s in rest and s.id not in dropped]

    def _first_look(self) -> Iterator[Suspect]:
        before, after = self._search.outcomes
        for trial in [trial for trial in before if trial in after and trial not in self._done]:
            self._done.add(trial)
            old, new = before[trial], after[trial]
            if not is_comparable(old, new, trial):
                continue
            uses_its_work = self._search.calls[trial.key].strength == 1
            if trial.variant and (old.reached or new.reached or uses_its_work):
                self.tally.variants += 1
            self.tally.watched += not trial.variant
            self.tally.ran[BASELINE].update(old.ran)
            self.tally.ran[CANDIDATE].update(new.ran)
            yield from self._suspects(trial, old, new)

    def _suspects(
        self, trial: Trial, old: Outcome, new: Outcome, again: Outcome | None = None
    ) -> dict[Suspect, kit.Difference]:
        call = self._search.calls[trial.key]
        _, edits, sequel = json.loads(trial.variant) if trial.variant else ("", [], "")
        found: dict[Suspect, kit.Difference] = {}
        for difference in self.judge.differences(old, new, again):
            subject, aspect = call.function, _aspect(difference, sequel)
            attribute = re.findall(r"\.\w+", re.sub(r"\[.*?\]", "", difference.where))[-1:]
            endings = (text.partition("(")[0] for text in (difference.before, difference.after))
            how = [text for text in endings if text.startswith("raises")]
            is_order = aspect == "result" and is_reordering(old, new)
            symptom = (aspect, "order") if is_order else (aspect, *attribute, *how)
            path: tuple[object, ...] = tuple(old.ran), tuple(new.ran)
            if name := removed_attribute(difference):  # one cause, whichever call shows it
                subject, aspect, symptom, path = name, "attribute", ("attribute",), ()
            grade, size = _grade(difference, edits, is_order), old.size or call.size + 20
            part = re.split(r"\.|(?<!args)\[", difference.where)[0]
            suspect = Suspect(trial, subject, aspect, part, symptom, path, grade, size)
            found.setdefault(suspect, difference)
        return found

    def _settle(self, batch: Sequence[Suspect], accepted: Collection[str]) -> None:
        steady = self._steady(batch, self._search.outcomes, _NOISE)
        self.tally.unstable += len({s.trial for s in batch} - {s.trial for s in steady})
        ordered = self._unlike_first(steady)
        leading = [suspect for suspect in ordered if suspect.id not in accepted][:_MOST_LEADING]
        smaller = self._shrink([s for s in leading if s.trial.variant][: self._most_shrunk])
        groups = defaultdict(list)
        for suspect in ordered:
            groups[suspect.id].append(suspect)
        rest = (suspect for group in groups.values() for suspect in group[:2])
        finalists = list(dict.fromkeys([*smaller, *leading, *rest]))
        if not finalists:
            return
        trials = {suspect.trial for suspect in finalists}
        how = {"describe": True, "patience": _PATIENCE}
        sides = [self._search.repeat(side, trials, **how) for side in SIDES]  # in turn: one path
        finalists = [s for s in finalists if self._shown(s, sides)]
        if fresh := [suspect for suspect in finalists if suspect not in steady]:
            steady += self._steady(fresh, sides, _NOISE)
        finalists = [suspect for suspect in finalists if suspect in steady]
        # Where the baseline follows a set, some inputs have one order under every seed.
        finalists = [
            suspect
            for suspect in finalists
            if suspect.id not in self._unsteady
            or not is_reordering(*(side[suspect.trial] for side in sides))
        ]
        # Where it has varied at all, three runs may have agreed by chance.
        doubtful = [s for s in finalists if s.id in self._unsteady or s.trial in self._varying]
        cleared = self._steady(doubtful, sides, _MORE_NOISE) if doubtful else []
        finalists = [s for s in finalists if s in cleared or s not in doubtful]
        self._report(self._unlike_first(finalists), sides)

    def _unlike_first(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """The best example of each symptom, then the second best of each, and so on."""

        def importance(suspect: Suspect) -> tuple[object, ...]:
            is_caller = suspect.function not in self._changed
            return suspect.grade, is_caller, -self._counts[suspect.symptom], suspect.size

        ordered = sorted(suspects, key=importance)
        keys = (attrgetter(name) for name in ("symptom", "id", "path", "trial.key"))
        return list(in_turn(ordered, *keys))

    def _report(self, confirmed: Sequence[Suspect], sides: Sequence[Outcomes]) -> None:
        shown: set[object] = set()
        for suspect in confirmed:
            marks = {(suspect.id, suspect.symptom, suspect.path), suspect.lineage}
            difference = self._shown(suspect, sides, self._varying.get(suspect.trial))
            if not (difference and marks.isdisjoint(shown)):
                continue
            shown |= marks
            old, new = (side[suspect.trial] for side in sides)
            origin = self._search.calls[suspect.trial.key].unit
            finding = written_out(suspect.id, suspect.trial, old, new, difference, origin)
            finding = replace(finding, rank=next(self._ranks))
            first = self.findings.setdefault(suspect.id, finding)
            is_new = all(finding.call != known.call for known in (first, *first.others))
            if is_new and len(first.others) < _MOST_SHAPES - 1:
                self.findings[suspect.id] = replace(first, others=[*first.others, finding])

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
            if not others:
                continue
            if any(other.observation != old.observation for other in others):
                self._varying[suspect.trial] = most_varied(old, others)
            # Each run of the baseline stands in for the candidate once. If it seems to differ
            # in that part too, the masks do not cover what varies.
            controls = (
                self._survives(suspect, "part", old, other, others[:n] + others[n + 1 :])
                for n, other in enumerate(others if others[2:] else ())
            )
            new = sides[CANDIDATE][suspect.trial]
            if self._survives(suspect, "id", old, new, others) and not any(controls):
                kept.append(suspect)
            else:
                self._unsteady.add(suspect.id)
        return kept

    def _survives(
        self, suspect: Suspect, field: str, old: Outcome, new: Outcome, others: Sequence[Outcome]
    ) -> bool:
        """Whether a difference with the suspect's `field` shows under every mask."""

        def shows(mask: Outcome) -> bool:
            found = self._suspects(suspect.trial, old, new, mask)
            return getattr(suspect, field) in map(attrgetter(field), found)

        masks = [other for other in others if other.observation != old.observation]
        is_shown = all(map(shows, masks or [old]))
        return is_shown and (not masks[1:] or shows(most_varied(old, masks)))

    def _shrink(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """Each round tries smaller variants on both sides, and keeps the least that differs."""
        best = {suspect.lineage: suspect for suspect in reversed(suspects)}
        active = [s for s in best.values() if not self._search.outcomes[CANDIDATE][s.trial].stopped]
        active = [suspect for suspect in active if suspect.size > _SMALL_ENOUGH]
        combined: list[Trial] = []
        deadline = time.monotonic() + _SHRINK_SECONDS
        for count in range(_SHRINK_ROUNDS):
            is_late = count > 1 and time.monotonic() > deadline
            if not active or (is_late and all(suspect.size < _LARGE for suspect in active)):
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
                better = [s for s in found if s.lineage == parent.lineage and s.size < parent.size]
                if better := sorted(better, key=lambda suspect: suspect.size):
                    improved.append(better[0])
                    best[parent.lineage] = better[0]
                    combined += _combined(parent.trial, [s.trial for s in better])
            active = [suspect for suspect in improved if suspect.size > _SMALL_ENOUGH]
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


def _grade(difference: kit.Difference, edits: Sequence[Any], is_order: bool) -> tuple[bool, ...]:
    """Last come messages, then arguments of an unusual type, a mere order, and attributes."""
    is_unusual = any(kind in _UNUSUAL for _, kind, _ in edits)
    is_inner = "." in difference.where or difference.before.startswith("iterator(")
    return difference.where == "message", is_unusual, is_order, is_inner


def _aspect(difference: kit.Difference, sequel: str) -> str:
    """Few and coarse, so that one cause gets the same id whichever variant shows it."""
    if difference.where == "message":
        return "message"
    if difference.aspect == "exception" and sequel.startswith("use "):
        return sequel
    is_result = difference.aspect in ("value", "exception", "types", "order", "repeats")
    return "result" if is_result else difference.aspect

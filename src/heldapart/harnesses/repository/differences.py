"""From outcomes that differ to findings: confirmed, shrunk, and one for each function and aspect.

A difference counts only if it shows again in fresh processes, with both sides at one path and
under one hash seed, and if the baseline agrees with itself under other seeds, addresses and clocks.
"""

import functools
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest

from heldapart import kit

from .findings import Finding, identify
from .outcomes import Judge, Outcome, Outcomes, Trial, is_comparable, removed_attribute
from .planning import in_turn
from .runs import together
from .search import BASELINE, CANDIDATE, SIDES, Search
from .wording import written_out

_MOST_SUSPECTS, _MOST_TRIES, _MOST_SHRUNK, _MOST_SHAPES = 60, 3, 5, 3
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
    shape: tuple[object, ...]
    """Where it differs and which changed lines it ran: another shape may be another fault."""
    rank: tuple[bool, bool, int]
    """Lower for the one to show: a plain result before an attribute, and then the smaller."""

    @property
    def id(self) -> str:
        return identify(self.aspect, self.function)

    @property
    def lineage(self) -> tuple[object, ...]:
        """What shrinking keeps."""
        return self.id, self.trial.key, self.shape[:-2]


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
        self._changed = {name.rpartition(":")[2] for name in search.change.functions}
        self._done: set[Trial] = set()
        self._counts: Counter[str] = Counter()
        self._unsteady: set[str] = set()
        """The ids under which the baseline has given two results for one input."""
        self.findings: dict[str, Finding] = {}

    def look(self, accepted: Collection[str]) -> None:
        """Go through the outcomes that have come in since the last look."""
        pending = [suspect for suspect in self._first_look() if suspect.id not in self.findings]
        self._counts.update(suspect.id for suspect in pending)
        pending.sort(key=lambda suspect: suspect.rank)
        for _ in range(_MOST_TRIES):
            if not pending or not self.findings.keys() <= set(accepted):
                return
            mixed = in_turn(pending, lambda s: s.id, lambda s: s.shape, lambda s: s.trial.key)
            batch = list(islice(mixed, _MOST_SUSPECTS))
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
        sequel = json.loads(trial.variant)[2] if trial.variant else ""
        found: dict[Suspect, kit.Difference] = {}
        for difference in self.judge.differences(old, new, again):
            aspect = _aspect(difference, sequel)
            is_inner = "." in difference.where or difference.before.startswith("iterator(")
            rank = is_inner, difference.where == "message", old.size or call.size + 20
            place = re.sub(r"\[.*?\]", "", difference.where)
            endings = (text.partition("(")[0] for text in (difference.before, difference.after))
            how = [text for text in endings if text.startswith("raises")]
            shape = place, *how, tuple(old.ran), tuple(new.ran)
            subject = call.function
            if name := removed_attribute(difference):  # one cause, whichever call shows it
                subject, aspect, shape = name, "attribute", ()
            found.setdefault(Suspect(trial, subject, aspect, shape, rank), difference)
        return found

    def _settle(self, batch: Sequence[Suspect], accepted: Collection[str]) -> None:
        steady = self._steady(batch, self._search.outcomes, _NOISE)
        self.tally.unstable += len({s.trial for s in batch} - {s.trial for s in steady})
        groups = defaultdict(list)
        for suspect in sorted(steady, key=lambda suspect: suspect.rank):
            groups[suspect.id].append(suspect)
        for group in groups.values():
            shapes = in_turn(group, lambda s: s.shape[:1], lambda s: s.shape, lambda s: s.trial.key)
            group[:] = islice(shapes, 2 * _MOST_SHAPES)
        open_groups = (group for name, group in groups.items() if name not in accepted)
        ordered = sorted(open_groups, key=lambda group: self._importance(group[0]))
        best = [s for row in islice(zip_longest(*ordered), _MOST_SHAPES) for s in row if s]
        smaller = self._shrink([s for s in best if s.trial.variant][:_MOST_SHRUNK])
        for group in ordered[_MOST_SHRUNK:]:
            del group[2:]
        finalists = [*smaller, *(suspect for group in groups.values() for suspect in group)]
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
        doubtful = [suspect for suspect in finalists if suspect.id in self._unsteady]
        cleared = self._steady(doubtful, sides, _MORE_NOISE) if doubtful else []
        finalists = [s for s in finalists if s in cleared or s not in doubtful]
        self._report(sorted(finalists, key=self._importance), sides)

    def _importance(self, suspect: Suspect) -> tuple[object, ...]:
        """A changed function before its callers, and what many inputs show before a corner."""
        is_caller = suspect.function not in self._changed
        return suspect.rank[:2], is_caller, -self._counts[suspect.id], suspect.rank

    def _report(self, confirmed: Sequence[Suspect], sides: Sequence[Outcomes]) -> None:
        shown: set[object] = set()
        for suspect in confirmed:
            marks = {(suspect.id, suspect.shape), suspect.lineage}
            if not marks.isdisjoint(shown) or not (difference := self._shown(suspect, sides)):
                continue
            shown |= marks
            old, new = (side[suspect.trial] for side in sides)
            origin = self._search.calls[suspect.trial.key].unit
            finding = written_out(suspect.id, suspect.trial, old, new, difference, origin)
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
            if others and all(self._shown(suspect, sides, other) for other in others):
                kept.append(suspect)
            elif others:
                self._unsteady.add(suspect.id)
        return kept

    def _shrink(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """Each round tries smaller variants on both sides, and keeps the least that differs."""
        best = {suspect.lineage: suspect for suspect in reversed(suspects)}
        active = [s for s in best.values() if not self._search.outcomes[CANDIDATE][s.trial].stopped]
        active = [suspect for suspect in active if suspect.rank[2] > _SMALL_ENOUGH]
        combined: list[Trial] = []
        deadline = time.monotonic() + _SHRINK_SECONDS
        for count in range(_SHRINK_ROUNDS):
            is_late = count > 1 and time.monotonic() > deadline
            if not active or (is_late and all(suspect.rank[2] < _LARGE for suspect in active)):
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
                better = [s for s in found if s.lineage == parent.lineage and s.rank < parent.rank]
                if better := sorted(better, key=lambda suspect: suspect.rank):
                    improved.append(better[0])
                    best[parent.lineage] = better[0]
                    combined += _combined(parent.trial, [s.trial for s in better])
            active = [suspect for suspect in improved if suspect.rank[2] > _SMALL_ENOUGH]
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

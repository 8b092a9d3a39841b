"""The search policy: which version a finder works on next. It cannot change a verdict."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from heldapart.core.brief import Finder
from heldapart.core.candidate import Candidate
from heldapart.core.objective import Objective
from heldapart.ledger.events import Archived, Entry, Judged, Proposed

_ARCHIVE = 12
_SKETCH = 32
# Leaving the best early loses to greedy search (benchmarks/archive.py). So a run is stuck only
# when half of its proposals so far, kept within these bounds, have come since the last gain.
_PATIENCE = (12, 64)
_VISITS = 8  # tries that an entry gets before worse ones have a turn


@dataclass(frozen=True)
class Position:
    """Where the search stands."""

    frontier: Sequence[Entry]
    round: int
    dry: int
    """Rounds in a row without a gain."""
    finders: int


class Strategy(Protocol):
    """Immutable, so that a finder keeps the one that it began with. Its state is its own."""

    def choose_parent(self, position: Position, finder: Finder, explores: bool) -> Entry | Archived:
        """Without `explores`, the parent has to be on the frontier."""

    def observe(self, event: Proposed | Judged) -> "Strategy": ...

    def is_stuck(self, position: Position) -> bool: ...

    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class BestThenArchive:
    """Works on the best; once stuck, three times in four on one of the archive's least tried."""

    objective: Objective
    archive: Sequence[Archived] = ()

    def choose_parent(self, position: Position, finder: Finder, explores: bool) -> Entry | Archived:
        dry, factor = position.dry, finder.factor
        if explores and self.archive and self.is_stuck(position) and (dry + finder.index) % 4 != 1:
            ranked = sorted(self.archive, key=lambda e: ((e.visits or 0) // _VISITS, self._cost(e)))
            return ranked[finder.index % len(ranked)]
        if factor and dry and position.round % 2:
            # The member that is weakest in this finder's factor has the most to gain from it.
            return max(position.frontier, key=lambda e: self.objective.cost(e.shown.get(factor, 0)))
        return position.frontier[0]

    def observe(self, event: Proposed | Judged) -> "BestThenArchive":
        if isinstance(event, Judged):
            return self._with(event.archive) if event.archive else self
        visited = (
            replace(e, visits=(e.visits or 0) + 1) if e.candidate == event.parent else e
            for e in self.archive
        )
        return replace(self, archive=tuple(visited))

    def is_stuck(self, position: Position) -> bool:
        (least, most), proposals = _PATIENCE, position.round * position.finders
        return position.dry * position.finders >= max(least, min(proposals / 2, most))

    def to_dict(self) -> dict[str, Any]:
        return {"archive": [entry.to_dict() for entry in self.archive]}

    @classmethod
    def from_dict(cls, objective: Objective, saved: Mapping[str, Any]) -> "BestThenArchive":
        return cls(objective, tuple(map(Archived.from_dict, saved["archive"])))

    def _with(self, entry: Archived) -> "BestThenArchive":
        """Past its size, the archive drops the worse of the new entry and the one most like it."""
        if any(old.candidate == entry.candidate for old in self.archive):
            return self
        entries, new = [*self.archive, replace(entry, visits=0)], set(entry.sketch)
        if len(entries) > _ARCHIVE:
            twin = max(
                self.archive, key=lambda e: len(new & {*e.sketch}) / (len(new | {*e.sketch}) or 1)
            )
            entries.remove(max(twin, entries[-1], key=self._cost))
        return replace(self, archive=tuple(entries))

    def _cost(self, entry: Archived) -> float:
        metrics = dict.fromkeys(self.objective.factors, 1.0) | entry.shown
        return self.objective.cost(self.objective.value(metrics))


def sketch(candidate: Candidate) -> list[int]:
    """A few hashes of its lines, from which to tell how alike two candidates are."""
    lines = {line.strip() for data in candidate.files.values() for line in data.splitlines()}
    return sorted({zlib.crc32(line) for line in lines if line})[:_SKETCH]

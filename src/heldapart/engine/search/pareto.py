"""The frontier, the cliff-watcher and the archive. Pure.

An entry is {"id", "candidate", "product", "metrics", "shown", "proven", "result"}. `metrics` rank
it; `shown` is the part that a Mage may see, and `proven` is what its result states.
"""

import zlib
from collections.abc import Sequence
from typing import Any

from heldapart.core.brief import Finder
from heldapart.core.candidate import Candidate
from heldapart.core.objective import Metrics, Objective
from heldapart.core.terminal import figure

Entry = dict[str, Any]

_FRONT = 32
_ARCHIVE = 12
_SKETCH = 32
# Leaving the best early loses to greedy search (benchmarks/archive.py). So a run is stuck only
# when half of its proposals so far, kept within these bounds, have come since the last gain.
_PATIENCE = (12, 64)
_VISITS = 8  # tries that an entry gets before worse ones have a turn


def beaten(
    objective: Objective,
    front: Sequence[Entry],
    parent: Entry | None,
    metrics: Metrics,
    margin: float,
) -> Entry | None:
    """The entry that a candidate improves on: the best, or its parent if it widens the front."""
    if objective.improves(metrics, front[0]["metrics"], margin):
        return front[0]
    if any(objective.covers(entry["metrics"], metrics) for entry in front):
        return None
    is_product = len(objective.factors) > 1
    return (
        parent
        if is_product and parent and objective.improves(metrics, parent["metrics"], margin)
        else None
    )


def why_no_gain(objective: Objective, metrics: Metrics, best: Metrics) -> str:
    """Also the cliff-watcher's word on a move that wins one factor and loses the product."""
    new, old = figure(objective.value(metrics)), figure(objective.value(best))
    gains = objective.gains(metrics, best)
    if objective.improves(metrics, best):
        return f"{new} against {old} is less of a gain than the margin"
    if gains and len(objective.factors) > 1:
        return f"cliff: it improves {' and '.join(gains)}, but the product goes from {old} to {new}"
    return f"{' × '.join(objective.factors)} {new} is no better than {old}"


def joined(objective: Objective, front: Sequence[Entry], entry: Entry, leads: bool) -> list[Entry]:
    """The Pareto front with a new entry, the best product first."""
    if len(objective.factors) == 1:
        return [entry]
    kept = [old for old in front if not objective.covers(entry["metrics"], old["metrics"])]
    first, *rest = [entry, *kept] if leads else [*kept, entry]
    rest.sort(key=lambda e: objective.cost(objective.value(e["metrics"])))
    return [first, *rest][:_FRONT]


def sketch(candidate: Candidate) -> list[int]:
    """A few hashes of its lines, from which to tell how alike two candidates are."""
    lines = {line.strip() for data in candidate.files.values() for line in data.splitlines()}
    return sorted({zlib.crc32(line) for line in lines if line})[:_SKETCH]


def archived(objective: Objective, archive: Sequence[Entry], entry: Entry) -> list[Entry]:
    """Past its size, the archive drops the worse of its two most alike entries."""
    if any(old["candidate"] == entry["candidate"] for old in archive):
        return list(archive)
    entries = [*archive, entry | {"visits": 0}]
    if len(entries) > _ARCHIVE:
        new = set(entry["sketch"])
        twin = max(
            archive, key=lambda e: len(new & {*e["sketch"]}) / (len(new | {*e["sketch"]}) or 1)
        )
        entries.remove(max(twin, entries[-1], key=lambda e: _cost(objective, e)))
    return entries


def choose_parent(
    objective: Objective,
    front: Sequence[Entry],
    archive: Sequence[Entry],
    finder: Finder,
    round: int,
    dry: int,
    finders: int,
) -> Entry:
    """The best; once the run is stuck, three times in four one of the archive's least tried."""
    least, most = _PATIENCE
    is_stuck = dry * finders >= max(least, min(round * finders / 2, most))
    if archive and is_stuck and (dry + finder.index) % 4 != 1:
        ranked = sorted(archive, key=lambda e: (e["visits"] // _VISITS, _cost(objective, e)))
        return ranked[finder.index % len(ranked)]
    if finder.factor and dry and round % 2:
        # The member that is weakest in this finder's factor has the most to gain from it.
        return max(front, key=lambda e: objective.cost(e["shown"].get(finder.factor, 0)))
    return front[0]


def _cost(objective: Objective, entry: Entry) -> float:
    return objective.cost(objective.value(dict.fromkeys(objective.factors, 1.0) | entry["shown"]))

"""A result as the series of wins that led to it, and where its project is on this machine."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.attestation.records import check_signature
from heldapart.attestation.result import Result
from heldapart.core.figures import change
from heldapart.gap.acceptance import OBJECTIVE
from heldapart.ledger.journal import proposal_of
from heldapart.ledger.memory import Memory
from heldapart.ledger.store import Ledger

_LONGEST_NAMES = 60  # characters in a title


@dataclass(frozen=True)
class Checkout(Memory):
    """Where a harness was made from, if that was a commit and not a folder that lasts."""

    KIND = "checkout"
    folder: str
    """The project's, in a git work tree."""
    commit: str
    check: str = ""
    """A command that checks the change again, in which `{head}` stands for its branch."""
    notes: Sequence[str] = ()
    """What a reviewer should know besides."""


@dataclass(frozen=True)
class Win:
    result: Result
    before: str
    """The κ of the version that it beat."""
    idea: str
    """The proposer's own words. Nothing checks them."""
    paths: Sequence[str]
    """The files that it changes."""

    @property
    def interval(self) -> tuple[float, float] | None:
        """95% bounds on the objective's ratio to that of the version that it beat."""
        races = (race for race in self.result.races or () if isinstance(race, Mapping))
        race: Mapping[str, Any] = next((r for r in races if r.get("test") == OBJECTIVE), {})
        match race.get("interval"):
            case [int() | float() as low, int() | float() as high] if 0 < low <= high:
                return low, high
        return None

    @property
    def functions(self) -> list[str]:
        """Those that its proof lists under `changed`, as `path:name`."""
        changed = (self.result.proof or {}).get("changed")
        places = map(str, changed) if isinstance(changed, list) else ()
        return [place.rpartition(":")[2] for place in places if ":" in place]

    @property
    def gain(self) -> str:
        return gain_of([self])


def signed_result(ledger: Ledger, name: str) -> Result:
    check_signature(ledger.record(name))
    return ledger.result(name)


def wins_of(ledger: Ledger, kappa: str) -> list[Win]:
    """Oldest first. The last is the result that `kappa` names."""
    name: str | None = ledger.resolve(kappa)
    results: list[Result] = []
    while name:
        results.insert(0, signed_result(ledger, name))
        name = results[0].beats
    versions = [results[0].baseline, *(result.candidate for result in results)]
    return [_win(ledger, result, before) for result, before in zip(results, versions, strict=False)]


def gain_of(wins: Sequence[Win]) -> str:
    """From the version before the first of these wins to the last, in a few words."""
    first, last = wins[0].result, wins[-1].result
    if not last.objective.factors:
        return "the same behaviour"
    if last.goal == {"minimize": ["time"]} and min(first.against["time"], last.metrics["time"]) > 0:
        ratio = last.metrics["time"] / first.against["time"]
        return f"{1 / ratio:.3g} times as fast ({1 - ratio:.1%} less time)"
    if wins[1:] and last.sampled & set(last.objective.factors):  # each had a draw of its own
        return ", then ".join(win.gain for win in wins)
    return change(first.against, last.metrics, last.objective)


def interval_of(wins: Sequence[Win]) -> str:
    """The bounds of several wins multiply, and the chances that they miss add up."""
    low = high = 1.0
    for win in wins:
        if not win.interval:
            return ""
        low, high = low * win.interval[0], high * win.interval[1]
    if (confidence := 100 - 5 * len(wins)) < 50:
        return ""
    if wins[-1].result.goal == {"minimize": ["time"]}:
        return f"{confidence}% interval {1 / high:.3g} to {1 / low:.3g} times as fast"
    return f"{confidence}% interval of the ratio {low:.3g} to {high:.3g}"


def title_of(wins: Sequence[Win]) -> str:
    """An imperative line made of measured facts. No model's words are in it."""
    paths = sorted({path for win in wins for path in win.paths})
    where = posixpath.commonpath(paths) if paths else ""
    if len(paths) != 1:
        where = f"{len(paths)} files" + (f" of {where}" if where else "")
    functions = list(dict.fromkeys(name for win in wins for name in win.functions))
    if functions and len(named := ", ".join(functions)) <= _LONGEST_NAMES:
        where = named
    objective = wins[-1].result.objective
    if not objective.factors:
        return f"Change {where}, keeping the behaviour"
    if wins[-1].result.goal == {"minimize": ["time"]}:
        return f"Speed up {where}"
    verb = "Reduce" if objective.direction == "minimize" else "Raise"
    return f"{verb} {' × '.join(objective.factors)} in {where}"


def _win(ledger: Ledger, result: Result, before: str) -> Win:
    old, new = ledger.get(before), ledger.get(result.candidate)
    paths = [
        path
        for path in sorted({*old["files"], *new["files"]})
        if any(old.get(k, {}).get(path) != new.get(k, {}).get(path) for k in ("files", "modes"))
    ]
    proposed = proposal_of(ledger, result.run, result.proposal)
    return Win(result, before, proposed.reasoning.strip() if proposed else "", paths)

"""From cProfile's figures to the time that each of the project's functions could save.

A library cannot be changed, but calls to it can. So its time is charged to the nearest function of
the project that led to it, in proportion where there are several.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

Owner = TypeVar("Owner", bound=Hashable)
_MOST_STEPS = 60
_NEGLIGIBLE = 1e-6  # of the whole time


class Place(NamedTuple):
    """A code object. One of the project has a relative path, and a built-in one has none."""

    path: str
    line: int
    name: str


@dataclass
class Figures:
    calls: int = 0
    own: float = 0
    total: float = 0

    def add(self, calls: int, own: float, total: float) -> None:
        self.calls, self.own, self.total = self.calls + calls, self.own + own, self.total + total


class CallGraph:
    def __init__(self) -> None:
        self.functions: dict[Place, Figures] = defaultdict(Figures)
        self.callers: dict[Place, dict[Place, Figures]] = defaultdict(dict)

    def add(self, root: str, rows: Iterable[Sequence[Any]]) -> None:
        """One process's rows."""
        for named, calls, own, total, callees in rows:
            caller = place_of(root, named)
            self.functions[caller].add(calls, own, total)
            for callee, *figures in callees:
                self.callers[place_of(root, callee)].setdefault(caller, Figures()).add(*figures)

    @property
    def seconds(self) -> float:
        return sum(figures.own for figures in self.functions.values())


def place_of(root: str, named: Sequence[Any]) -> Place:
    path, line, name = named
    return Place(str(path).removeprefix(f"{root}/").removeprefix("./"), int(line), str(name))


@dataclass
class Charges(Generic[Owner]):
    seconds: dict[Owner, float] = field(default_factory=lambda: defaultdict(float))
    callers: dict[Owner, Counter[Owner]] = field(default_factory=lambda: defaultdict(Counter))
    """How often each is called by each of the others."""


def charge(graph: CallGraph, owner_of: Callable[[Place], Owner | None]) -> Charges[Owner]:
    """Time that no owner led to is charged to none."""
    found, least = Charges[Owner](), graph.seconds * _NEGLIGIBLE
    owners = {place: owner_of(place) for place in graph.functions}
    pending = {place: figures.own for place, figures in graph.functions.items()}
    for step in range(_MOST_STEPS):
        passed_up: dict[Place, float] = defaultdict(float)
        for place, seconds in pending.items():
            if (owner := owners[place]) is not None:
                found.seconds[owner] += seconds
            elif seconds > least:
                edges = graph.callers.get(place, {}).items()
                weights = {c: e.total if step else e.own for c, e in edges if c != place}
                whole = sum(weights.values())
                for caller, weight in weights.items() if whole else ():
                    passed_up[caller] += seconds * weight / whole
        pending = passed_up
    for place, owner in owners.items():
        for caller, edge in graph.callers.get(place, {}).items():
            if owner is not None and (other := owners[caller]) not in (None, owner):
                found.callers[owner][other] += edge.calls
    return found

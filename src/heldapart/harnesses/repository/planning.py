"""Choosing the tests to run again, the calls to watch and those to vary: few, and unlike."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import TypeVar

from .runs import WORKLOAD, Plan
from .suite import PASSED, Results

T = TypeVar("T")

_MOST_TESTS, _TEST_SECONDS, _SLOWEST_TEST = 400, 2.0, 60.0
_MOST_WATCHED = 600
_MOST_ALIKE = 12
_SECONDS_A_CALL = 0.4  # of variants, both sides together
_SLOW_CALL, _TOO_SLOW = 0.1, 0.4  # a variant is stopped after half a second


@dataclass(frozen=True)
class Call:
    """An outermost call into the package, as the scout listed it."""

    program: str
    key: str
    function: str
    strength: int
    """3 if it ran changed code, 2 if code that a change affects, 1 if it used what those made."""
    path: int
    """A digest of the changed and nearby lines that it ran."""
    size: int
    seconds: float

    @property
    def unit(self) -> str:
        return self.key.rpartition("\t")[0]

    @property
    def given(self) -> str:
        """The function, and a digest of its plain arguments."""
        return self.key.rpartition("\t")[2].rpartition(" ")[0]


def choose_tests(results: Sequence[Results], plans: Sequence[Plan]) -> list[str]:
    """Tests of both sides that pass on the baseline and reach the change.

    Each line's quickest comes first, and then a mix.
    """
    tests = results[0].tests
    passing = results[1].tests.keys() & results[0].named(PASSED)
    paths: dict[str, set[tuple[int, int]]] = defaultdict(set)
    reaching = set(passing) if plans[0].everything else set()
    for side, (found, plan) in enumerate(zip(results, plans, strict=True)):
        touched = {*plan.changed, *plan.affected}
        for unit, marks in found.ran(plan.near):
            paths[unit] |= {(side, mark) for mark in marks}
            if unit in passing and not marks.isdisjoint(touched):
                reaching.add(unit)
    by_speed = sorted(reaching, key=lambda unit: (round(tests[unit].seconds, 2), unit))
    wanted = {(side, mark) for side, plan in enumerate(plans) for mark in plan.changed}
    chosen: dict[str, float] = {}
    for unit in by_speed:
        if (wanted & paths[unit] or not chosen) and tests[unit].seconds < _SLOWEST_TEST:
            wanted -= paths[unit]
            chosen[unit] = tests[unit].seconds
    spent = 0.0
    for unit in in_turn(by_speed, _file, _function, lambda unit: frozenset(paths[unit])):
        if len(chosen) < _MOST_TESTS and spent + tests[unit].seconds < _TEST_SECONDS:
            chosen[unit] = tests[unit].seconds
            spent += tests[unit].seconds
    return sorted(chosen)


def choose_watched(calls: Sequence[Call]) -> list[Call]:
    alike: Counter[tuple[str, int]] = Counter()
    ordered = []
    for call in sorted(calls, key=lambda call: -call.strength):
        alike[kind := (call.unit + call.given, call.path)] += 1
        if alike[kind] <= _MOST_ALIKE:
            ordered.append(call)
    mixed = in_turn(ordered, lambda c: c.function, lambda c: c.path, lambda c: _function(c.unit))
    return list(islice(mixed, _MOST_WATCHED))


def choose_varied(calls: Sequence[Call], names: Collection[str], seconds: float) -> list[Call]:
    """Half go to the functions with these `names`, where a caller calls those directly."""
    uses = Counter(call.function for call in calls)

    def mixed(some: Iterable[Call]) -> Iterator[Call]:
        # An input of some size has more to vary than an empty one, and costs less than a large one.
        ordered = sorted(some, key=lambda c: (c.seconds > _SLOW_CALL, abs(c.size.bit_length() - 5)))
        ordered.sort(key=lambda call: -uses[call.function])
        return in_turn(ordered, lambda c: c.function, lambda c: c.path, lambda c: _function(c.unit))

    # Subclasses and parameters repeat a test, and with it the same call.
    distinct: dict[Hashable, Call] = {}
    for call in calls:
        test = re.split(r"::|\.", _function(call.unit))[-1]
        distinct.setdefault((test, call.given, call.path), call)
    calls = [c for c in distinct.values() if c.seconds < _TOO_SLOW] or list(distinct.values())
    strong = [call for call in calls if call.strength > 1]
    direct = mixed(call for call in strong if call.function in names)
    others = mixed(call for call in strong if call.function not in names)
    later = mixed(call for call in calls if call.strength == 1)
    # The workload's calls are those that the change was made for.
    timed = list(islice(mixed(call for call in strong if call.program == WORKLOAD), 2))
    # What a constructor changes shows when the object is used, and such a call builds it again.
    constructs = any(name.endswith((".__init__", ".__new__")) for name in names)
    rounds = zip_longest(direct, others, later if constructs else direct, others, later)
    chosen = dict.fromkeys(chain(timed, (call for calls in rounds for call in calls if call)))
    return list(chosen)[: max(4, round(seconds / _SECONDS_A_CALL))]


def in_turn(items: Sequence[T], *keys: Callable[[T], Hashable]) -> Iterator[T]:
    """One from each group in turn, by the first key; within a group likewise, by the next."""
    if not keys:
        yield from items
        return
    groups = defaultdict(list)
    for item in items:
        groups[keys[0](item)].append(item)
    pending = [in_turn(group, *keys[1:]) for group in groups.values()]
    while pending:
        heads = [(group, list(islice(group, 1))) for group in pending]
        pending = [group for group, head in heads if head]
        yield from (head[0] for _, head in heads if head)


def by_program(calls: Mapping[str, Call], keys: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for key in keys:
        found[calls[key].program].append(key)
    return found


def _file(unit: str) -> str:
    return unit.partition("::")[0] if "::" in unit else unit.rsplit(".", 2)[0]


def _function(unit: str) -> str:
    return unit.partition("[")[0]

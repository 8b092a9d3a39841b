"""Which changed lines ran, and one more way to run those that no public call did."""

from collections.abc import Collection, Sequence
from typing import Any

from . import planning
from .change import Change
from .outcomes import Judge, Outcome, is_comparable
from .search import SIDES, Search
from .suite import PASSED, Results


class Reach:
    """`facts` has the changed lines that `ran`, and the `unreached`."""

    def __init__(
        self, change: Change, tests: Sequence[Results], workloads: Sequence[Results]
    ) -> None:
        self._change = change
        self._ran: tuple[set[int], set[int]] = set(), set()
        self._functions: dict[str, list[str]] = {}
        self.facts: dict[str, Any] = {}
        counted = {"", *tests[0].named(PASSED)}
        for side, ran in enumerate(self._ran):
            changed = change.plan(side, "trace").changed
            ran.update(*(marks for unit, marks in tests[side].ran(changed) if unit in counted))
            if workloads:
                ran.update(*(marks for _, marks in workloads[side].ran(changed)))

    def add(self, *more: Sequence[Collection[int]]) -> None:
        """Each of `more` has each side's marks."""
        before = sum(map(len, self._ran))
        for side in SIDES:
            self._ran[side].update(*(marks[side] for marks in more))
        if not self.facts or sum(map(len, self._ran)) > before:
            self.facts = self._change.reach(self._ran)
            self._functions = self.facts.pop("functions")

    def functions_of(self, lines: Sequence[dict[str, Any]]) -> list[str]:
        """The functions of both sides through which these unreached lines may be run."""
        return sorted({name for line in lines for name in self._functions.get(line["id"], ())})


def agreeing_lines(search: Search, judge: Judge, seconds: float) -> list[set[int]]:
    """Vary the calls that the package itself makes, and give the lines that always agreed.

    No caller may be able to make such a call, so a difference is no finding. It only keeps the
    lines that it ran from counting as reached.
    """
    agreeing: list[set[int]] = [set(), set()]
    differing: list[set[int]] = [set(), set()]
    if calls := planning.choose_varied(list(search.calls.values()), (), seconds):
        search.vary(calls, seconds)
    before, after = search.outcomes
    for trial in before.keys() & after.keys():
        old, new = before[trial], after[trial]
        if is_comparable(old, new, trial):
            differs = bool(judge.differences(old, new))
            if differs or _has_result(old):
                for marks, outcome in zip(
                    differing if differs else agreeing, (old, new), strict=True
                ):
                    marks.update(outcome.ran)
    return [agreeing[side] - differing[side] for side in SIDES]


def _has_result(outcome: Outcome) -> bool:
    """A call that returns nothing may have done its work on private fields, which nobody reads."""
    return outcome.unpacked().get("returned", "raised") is not None

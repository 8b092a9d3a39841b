"""The proof that the inputs fix the outputs.

Take any two solutions with the same inputs. A wire is *fixed* once it must be equal in both, and
a *row* is a form that must be. These rules fix wires:

- a row with one wire;
- a row of wires with ranges, whose weights make them the digits of a number below the prime;
- elimination among rows;
- a split on whether a fixed factor is zero: what both cases fix is fixed.

Each only ever concludes what is true, so running out of effort can only leave wires in doubt.
"""

import contextlib
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from .algebra import (
    Echelon,
    Effort,
    Form,
    OutOfEffort,
    direction,
    inverse,
    is_constant,
    plus,
    ratio,
)
from .model import Model
from .nonzero import cannot_both_vanish

_MOST_ROWS = 400  # in one elimination
_CASE_VISITS = 200  # constraints in one case of a split, besides those that hold its factor


@dataclass(frozen=True)
class Uniqueness:
    doubtful: list[int]
    """The outputs that were not shown to be fixed. With none, the outputs are unique."""
    causes: list[int]
    """Wires in doubt that share a constraint with a fixed one: where the proof stopped."""
    factors: list[Form]
    """Forms at whose zeros the circuit behaves differently. Those that stopped it come first."""


@dataclass(frozen=True)
class _Split:
    factor: Form
    rest: Form
    """What has to be zero too if the factor is."""
    constraint: int


class _Impossible(Exception):
    """The case that is being followed has no solution."""


def prove_unique(model: Model) -> Uniqueness:
    prover = _Prover(model)
    with contextlib.suppress(OutOfEffort):
        prover.run()
    return prover.outcome()


class _Prover:
    def __init__(self, model: Model) -> None:
        self.model, self.p = model, model.p
        self.effort = Effort(10_000_000 + 60 * model.size)
        self.fixed = {0, *model.system.inputs}
        self.fixed |= {wire for wire, known in model.ranges.items() if not known.width}
        self.nonzero: set[object] = set()
        self.zero: Form | None = None
        """The factor that is zero in the case that is being followed."""
        self.gained: list[int] | None = None
        """The wires that this case has fixed. None outside a split."""
        self.fixed_products: set[int] = set()
        """Constraints whose factors are both rows, though not all their wires are fixed."""
        self.rows: dict[int, Form] = {}
        self.new_rows: dict[int, None] = {}
        self.splits: dict[int, _Split] = {}
        self.new_splits: deque[int] = deque()
        self.factors: dict[object, Form] = {}

    def run(self) -> None:
        self._spread(range(len(self.model.constraints)))
        retried_at = len(self.fixed)
        # It goes on once the outputs are fixed, to meet the factors of checks beside them.
        while True:
            if self.new_splits:
                if split := self.splits.get(self.new_splits.popleft()):
                    self._split(split)
            elif self.new_rows:
                self._eliminate()
            elif self.splits and retried_at < len(self.fixed):
                retried_at = len(self.fixed)
                self.new_splits += self.splits
            else:
                return

    def outcome(self) -> Uniqueness:
        system, fixed = self.model.system, self.fixed
        doubtful = [wire for wire in system.outputs if wire not in fixed]
        # Only wires that are linked to a doubtful output through others in doubt can matter.
        reached, seen, causes = list(doubtful), set[int](), dict[int, None]()
        known = set(reached)
        for wire in reached:
            if not self.model.uses[wire]:
                causes[wire] = None
            for index in set(self.model.uses[wire]) - seen:
                seen.add(index)
                wires = {w for form in self.model.constraints[index] for w in form if w}
                if wires & fixed:
                    causes |= dict.fromkeys(wires - fixed)
                reached += wires - fixed - known
                known |= wires
        stopped = [split.factor for index, split in self.splits.items() if index in seen]
        factors = {direction(form, self.p): form for form in [*stopped, *self.factors.values()]}
        named = sorted(wire for wire in causes if wire < system.wires)
        return Uniqueness(doubtful, named, list(factors.values()))

    def _spread(self, start: Iterable[int], most: float = float("inf")) -> None:
        waiting = deque(start)
        queued = set(waiting)
        while waiting and (most := most - 1) >= 0:
            queued.discard(index := waiting.popleft())
            row = self._row(index)
            solved = row is not None and self._solves(row)
            if self.gained is None:
                self.rows.pop(index, None)
                if row and not solved:
                    self.rows[index], self.new_rows[index] = row, None
            for wire in row if row and solved else ():
                self.fixed.add(wire)
                if self.gained is not None:
                    self.gained.append(wire)
                self.effort.spend(len(uses := self.model.uses[wire]) // 4)
                waiting += (i for i in uses if i not in queued)
                queued.update(uses)

    def _solves(self, row: Form) -> bool:
        if len(row) <= 1:
            return True
        digits = self.model.digits(row, self.effort)
        return digits is not None and digits.span < self.p

    def _open(self, form: Form) -> Form:
        fixed = self.fixed
        return {wire: k for wire, k in form.items() if wire not in fixed}

    def _row(self, index: int) -> Form | None:
        """The row that a constraint gives, if it is linear in the wires that are not fixed."""
        a, b, c = self.model.constraints[index]
        self.effort.spend(len(a) + len(b) + len(c) + 8)
        if self.gained is None:
            self.splits.pop(index, None)
        p, open_a, open_b, open_c = self.p, self._open(a), self._open(b), self._open(c)
        if not (open_a or open_b) or index in self.fixed_products:
            return open_c
        if open_a and open_b:
            return None
        if open_a:
            a, b, open_b = b, a, open_a
        if is_constant(a := self._in_case(a)):
            whole = self._in_case(plus(c, -a.get(0, 0), b, p))
            if whole and is_constant(whole):
                raise _Impossible
            return self._open(whole)
        if (shift := ratio(open_c, open_b, p)) is None:
            return None
        # Now (a − shift) × b = c − shift × b, and the right side is fixed.
        factor = plus(a, -shift, {0: 1}, p)
        key, known = direction(factor, p), self.model.range_of(factor)
        if key in self.nonzero or (known and 0 < known.low < p - known.width):
            return open_b
        if self.gained is None:
            self.factors.setdefault(key, factor)
            self.splits[index] = _Split(factor, plus(c, -shift, b, p), index)
            self.new_splits.append(index)
        return None

    def _in_case(self, form: Form) -> Form:
        if not self.zero or (pivot := max(self.zero)) not in form:
            return form
        return plus(form, -form[pivot] * inverse(self.zero[pivot], self.p), self.zero, self.p)

    def _split(self, split: _Split) -> None:
        key, start = direction(split.factor, self.p), self.model.uses[max(split.factor)]
        start = [split.constraint, *start]
        try:
            if cannot_both_vanish(self.model, split.factor, split.rest, self.effort):
                raise _Impossible
            if_zero = self._follow(start, split.factor)
        except _Impossible:
            self.nonzero.add(key)
            self._spread(start)
            return
        if if_zero:
            self.nonzero.add(key)
            try:
                otherwise = self._follow(start, None)
            finally:
                self.nonzero.discard(key)
            self._fix(if_zero & otherwise)

    def _follow(self, start: list[int], zero: Form | None) -> set[int]:
        """The wires that one case fixes. Nothing of it is kept."""
        gained: list[int] = []
        self.zero, self.gained = zero, gained
        try:
            self._spread(start, _CASE_VISITS + 3 * len(start))
            return set(gained)
        finally:
            self.fixed.difference_update(gained)
            self.zero = self.gained = None

    def _fix(self, wires: set[int]) -> None:
        self.fixed |= wires
        self._spread(sorted({index for wire in wires for index in self.model.uses[wire]}))

    def _eliminate(self) -> None:
        """Among the rows that are linked to the latest one."""
        model, group = self.model, [self.new_rows.popitem()[0]]
        if group[0] not in self.rows:
            return
        members, wires = set(group), set[int]()
        for index in group:
            for wire in self.rows[index].keys() - wires:
                wires.add(wire)
                self.effort.spend(len(model.uses[wire]))
                linked = [i for i in model.uses[wire] if i in self.rows and i not in members]
                group += (linked := linked[: _MOST_ROWS - len(group)])
                members.update(linked)
        for index in group:
            self.new_rows.pop(index, None)
        rows = [self.rows[index] for index in group]
        echelon = Echelon(rows, model.ranges.__contains__, self.p, self.effort)
        if solved := {wire for row in echelon.rows.values() if self._solves(row) for wire in row}:
            self._fix(solved)
            return
        near = {index for pivot in echelon.rows for index in model.uses[pivot]}
        products = [
            index
            for index in sorted(near - self.fixed_products - self.rows.keys())
            if model.constraints[index][0]
            and not any(echelon.reduced(self._open(f)) for f in model.constraints[index][:2])
        ]
        self.fixed_products.update(products)
        self._spread(products)

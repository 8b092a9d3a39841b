"""Solving a constraint system without its witness program, as a dishonest prover would.

Values are propagated; where that stops, one is chosen, and a conflict undoes the latest choice.
"""

import contextlib
import itertools
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .algebra import Echelon, Effort, Form, OutOfEffort, inverse, is_constant, plus, quadratic
from .model import Digits, Model
from .r1cs import Constraint

Values = Mapping[int, int]

_MOST_LISTED = 4  # a range with more values is only sampled
_NEAREST = 48  # open constraints that a choice considers
_AIMED_CHOICES = 4


@dataclass
class _Choice:
    options: Iterator[Values]
    is_complete: bool
    """Whether every solution takes one of the options."""
    is_guess: bool = True
    """If not, the options are the solutions of an equation."""
    mark: int = 0


class Search:
    """One search. A witness that it gives has been checked against every constraint."""

    def __init__(
        self, model: Model, effort: Effort, rng: random.Random, hint: Sequence[int] = ()
    ) -> None:
        """`hint` is a witness whose values are tried first."""
        self._model, self._p, self._effort = model, model.p, effort
        self._rng, self._hint = rng, hint
        self._constraints = model.constraints
        self._values: dict[int, int] = {0: 1}
        self._open: dict[int, Constraint] = {}
        """What is left of each constraint that has known and unknown wires."""
        self._finite: dict[int, list[Values]] = {}
        """The solutions of those that have few."""
        self._loose: set[int] = set()
        """Wires that a zero factor freed from a constraint."""
        self._trail: list[tuple[int, Constraint | None, list[Values] | None]] = []
        """A wire that was set, as −wire; or a constraint with what was left of it before."""
        self._choices: list[_Choice] = []
        self._order: Sequence[int] = ()
        self._pick: Callable[[int], int] = lambda wire: 0
        self._aim: Form = {}
        self.is_exhaustive = True
        """Whether finding nothing proves that there is nothing."""

    def solve(self, given: Values) -> list[int] | None:
        try:
            self._effort.spend(self._model.size // 8)
            ranges = self._model.ranges.items()
            known = {wire: each.low for wire, each in ranges if not each.width}
            short = (i for i, (a, _, c) in enumerate(self._constraints) if not a and len(c) <= 2)
            aims = range(len(self._model.constraints), len(self._constraints))
            if self._set({**known, **given}, [*short, *aims]):
                return self._complete(0)
        except OutOfEffort:
            self.is_exhaustive = False
        return None

    def invent(
        self, order: Sequence[int], pick: Callable[[int], int], aim: Form | None = None
    ) -> list[int] | None:
        """A solution in which `aim` is zero. Inputs that nothing forces are picked, in order."""
        self._order, self._pick, self._aim = order, pick, aim or {}
        if aim:
            self._constraints = [*self._constraints, ({}, {}, aim)]
        return self.solve({})

    def others(self, guesses: bool = True) -> Iterator[list[int]]:
        """After `solve`: further solutions, each of which departs from the first at one choice."""
        whole = self._effort
        while self._choices and whole.left > 0:
            depth = len(self._choices)
            choice = self._choices[-1]
            for option in choice.options if guesses or not choice.is_guess else ():
                self._effort = Effort(20_000 + 6 * self._model.size, whole)
                self._undo(choice.mark)
                with contextlib.suppress(OutOfEffort):
                    if self._set(option) and (witness := self._complete(depth)):
                        yield witness
                del self._choices[depth:]
            self._choices.pop()

    def _complete(self, floor: int) -> list[int] | None:
        """It undoes no choice below `floor`."""
        while True:
            if choice := self._choose():
                choice.mark = len(self._trail)
                self._choices.append(choice)
            else:
                system = self._model.system
                self._effort.spend(self._model.size // 2)
                if system.holds(witness := [self._values[w] for w in range(system.wires)]):
                    return witness
            if not self._take_next(floor):
                return None

    def _take_next(self, floor: int) -> bool:
        while len(self._choices) > floor:
            choice = self._choices[-1]
            for option in choice.options:
                self._undo(choice.mark)
                if self._set(option):
                    return True
            self.is_exhaustive &= self._choices.pop().is_complete
        return False

    def _undo(self, mark: int) -> None:
        while len(self._trail) > mark:
            index, left, solutions = self._trail.pop()
            if index < 0:
                del self._values[-index]
            else:
                self._note(index, left, solutions)

    def _note(self, index: int, left: Constraint | None, solutions: list[Values] | None) -> None:
        self._open.pop(index, None)
        self._finite.pop(index, None)
        if left:
            self._open[index] = left
        if solutions:
            self._finite[index] = solutions

    def _set(self, values: Values, also: Iterable[int] = ()) -> bool:
        """Set wires and all that follows from them. False on a conflict."""
        model, waiting = self._model, deque(also)
        queued = set(waiting)
        while True:
            for wire, value in values.items():
                known = model.ranges.get(wire)
                if known and (value - known.low) % self._p > known.width:
                    return False
                self._values[wire] = value
                self._trail.append((-wire, None, None))
                waiting += (i for i in model.uses[wire] if i not in queued)
                queued.update(model.uses[wire])
                if wire in self._aim and len(model.constraints) not in queued:
                    waiting.append(len(model.constraints))
            if not waiting:
                return True
            queued.discard(index := waiting.popleft())
            left = self._left_of(index)
            solutions = self._solutions(left)
            if solutions == []:
                return False
            is_settled = solutions is not None and len(solutions) == 1
            values = solutions[0] if solutions and is_settled else {}
            if not is_settled or index in self._open:
                self._trail.append((index, self._open.get(index), self._finite.get(index)))
                self._note(index, None if is_settled else left, None if is_settled else solutions)

    def _known_in(self, form: Form) -> Form:
        values, left, constant = self._values, {}, 0
        for wire, k in form.items():
            if wire in values:
                constant += k * values[wire]
            else:
                left[wire] = k
        if constant := constant % self._p:
            left[0] = constant
        return left

    def _left_of(self, index: int) -> Constraint:
        a, b, c = self._constraints[index]
        self._effort.spend(len(a) + len(b) + len(c) + 12)
        if not a:
            return a, b, self._known_in(c)
        a, b, c = self._known_in(a), self._known_in(b), self._known_in(c)
        left = self._simplest(a, b, c)
        if not (left[0] or left[2]):
            self._loose.update(a, b)
        return left

    def _simplest(self, a: Form, b: Form, c: Form) -> Constraint:
        if is_constant(b):
            a, b = b, a
        return ({}, {}, plus(c, -a.get(0, 0), b, self._p)) if is_constant(a) else (a, b, c)

    def _solutions(self, left: Constraint) -> list[Values] | None:
        """All of them, or None if they cannot be listed."""
        (a, b, c), p = left, self._p
        if a:
            if len(a) - (0 in a) > 1 or not (found := quadratic(a, b, c, p)):
                return None
            self._effort.spend(1000)
            ((wire, k),) = found[0].items()
            return [{wire: root * inverse(k, p) % p} for root in found[1]]
        row, target = {wire: k for wire, k in c.items() if wire}, -c.get(0, 0)
        if not row:
            return [] if target else [{}]
        if len(row) == 1:
            return [{wire: target and target * inverse(k, p) % p for wire, k in row.items()}]
        digits = self._model.digits(row, self._effort)
        return None if digits is None else list(self._spellings(digits, target))

    def _spellings(self, digits: Digits, target: int) -> Iterator[Values]:
        """The digits of `target`; and of `target` + p and so on, where the sum can wrap."""
        ranges, p = self._model.ranges, self._p
        starts = {w: ranges[w].low + (ranges[w].width if k < 0 else 0) for w, k in digits.weights}
        least = sum(starts[wire] * weight for wire, weight in digits.weights)
        for number in range((target * digits.scale - least) % p, digits.span + 1, p):
            values = {}
            for wire, weight in digits.weights:
                digit = min(number // abs(weight), ranges[wire].width)
                number -= digit * abs(weight)
                values[wire] = (starts[wire] + (digit if weight > 0 else -digit)) % p
            if not number:
                yield values

    def _choose(self) -> _Choice | None:
        """None once every wire has a value."""
        model, values = self._model, self._values
        if len(values) == model.wires:
            return None
        if self._finite:
            return self._among(next(iter(self._finite.values())))
        self._effort.spend(len(self._order) // 16 + 20)
        given = next((wire for wire in self._order if wire not in values), None)
        if given is None or (self._aim and len(self._choices) < _AIMED_CHOICES):
            near = list(itertools.islice(reversed(self._open.values()), _NEAREST))
            if (solutions := self._by_elimination(near)) is not None:
                return self._among(solutions)
        if given is not None:
            return self._guess(given, self._pick(given))
        if near:
            wire = self._most_promising(near)
        else:
            self._effort.spend(model.wires // 32)
            wire = next(itertools.filterfalse(values.__contains__, reversed(range(model.wires))))
        return self._guess(wire, self._hint[wire] if wire < len(self._hint) else None)

    def _by_elimination(self, near: list[Constraint]) -> list[Values] | None:
        rows, model = [c for a, _, c in near if not a], self._model
        echelon = Echelon(rows, model.ranges.__contains__, self._p, self._effort)
        for row in echelon.rows.values() if len(rows) > 1 else ():
            if (solutions := self._solutions(({}, {}, row))) is not None:
                return solutions
        linked = {i for pivot in echelon.rows for i in model.uses[pivot][:_NEAREST]}
        for index in sorted(linked):
            if (left := self._left_of(index))[0]:
                a, b, c = map(echelon.reduced, left)
                if (solutions := self._solutions(self._simplest(a, b, c))) not in (None, [{}]):
                    return solutions
        return None

    def _most_promising(self, near: list[Constraint]) -> int:
        """A wire that the others are likely to follow from."""
        ranges, ranks = self._model.ranges, []
        for a, b, c in near:
            wires = {*a, *b, *c} - {0}
            self._effort.spend(len(wires))
            for wire in wires:
                is_listed = wire in ranges and ranges[wire].width < _MOST_LISTED
                is_factor = wire in a or wire in b
                ranks.append((wire in self._loose, is_listed, -len(wires), is_factor, wire))
        return max(ranks)[-1]

    def _among(self, solutions: list[Values]) -> _Choice:
        def is_hinted(values: Values) -> bool:
            return all(self._hint[w] == v for w, v in values.items() if w < len(self._hint))

        return _Choice(iter(sorted(solutions, key=is_hinted, reverse=True)), True, is_guess=False)

    def _guess(self, wire: int, first: int | None) -> _Choice:
        low, width = self._model.ranges.get(wire, (0, self._p - 1))
        is_complete = width < _MOST_LISTED
        steps = range(width + 1) if is_complete else (self._rng.randint(0, width), 0, 1, width)
        options = [(low + step) % self._p for step in steps]
        if first is not None:
            options = [first, *options, *([] if is_complete else [(first + 1) % self._p])]
        return _Choice(({wire: value} for value in dict.fromkeys(options)), is_complete)

"""Passes that need fewer qubits, by giving a scratch qubit a place only while it needs one."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

from . import opsfile as kinds
from .opsfile import CCX, CX, HMR, NONE, SWAP, Op, R, X

_ONE = -1
"""In a sum, the constant 1. The other terms are places, and −2 − b for classical bit b."""
_BIT_WRITERS = (HMR, kinds.BIT_INVERT, kinds.BIT_STORE0, kinds.BIT_STORE1)


def reuse_qubits(ops: Iterable[Op]) -> Iterator[Op]:
    """Number the qubits anew: each takes the lowest free place, from first use until its reset."""
    return _Places(longest_sum=0).rewrite(ops)


def defer_copies(ops: Iterable[Op]) -> Iterator[Op]:
    """As `reuse_qubits`, but a qubit that holds a constant, a copy or a short XOR of other wires
    gets no place: it is made anew, with Clifford gates, for each gate that reads it."""
    return _Places(longest_sum=3).rewrite(ops)


class _Places:
    """Every qubit of the input has a place in the output, or else is the XOR of a set of terms."""

    def __init__(self, longest_sum: int) -> None:
        self._longest_sum = longest_sum
        self._places: dict[int, int] = {}
        self._sums: dict[int, set[int]] = {}
        self._readers: dict[int, set[int]] = defaultdict(set)
        """For each term, the qubits whose sums have it."""
        self._free: list[int] = []
        self._used = 0
        self._registers: set[int] = set()
        self._scopes: list[set[int]] = []
        """For each pushed condition, the qubits that got their place under it."""
        self._out: list[Op] = []

    def rewrite(self, ops: Iterable[Op]) -> Iterator[Op]:
        for step in ops:
            if not self._absorb(step):
                self._perform(step)
            if len(self._out) > 4096:
                yield from self._out
                self._out.clear()
        self._settle_all()
        yield from self._out

    def _absorb(self, step: Op) -> bool:
        """Follow an op in the sums alone, if that is possible."""
        kind, _, c1, t, _, when, _ = step
        if t in self._places or t == NONE:
            return False
        if kind == R:
            return t not in self._sums
        if self._scopes or not (kind == X or (kind == CX and when == NONE)):
            return False
        if c1 in self._sums:  # else each copy of it needs a place when one of its terms changes
            self._settle(c1)
        terms = self._terms(c1) if kind == CX else {_ONE if when == NONE else -2 - when}
        if len(terms ^ self._terms(t)) > self._longest_sum:
            return False
        self._toggle(t, terms)
        return True

    def _perform(self, step: Op) -> None:
        kind, c2, c1, t, bit, when, register = step
        if kind == kinds.DEBUG_PRINT:
            return
        if kind == kinds.PUSH_CONDITION:  # the gates that make a qubit must not be conditional
            self._settle_all()
            self._scopes.append(set())
        elif kind == kinds.POP_CONDITION and self._scopes:
            self._scopes.pop()
        elif kind == kinds.APPEND_TO_REGISTER:
            self._registers.add(t)
        elif kind in _BIT_WRITERS:
            self._settle_readers(-2 - bit)
        if t == NONE:
            self._out.append(step)
            return

        for written in (t, c1) if kind == SWAP else (t,):
            place = self._settle(written)
            if kind in (X, CX, CCX, SWAP, R, HMR):
                self._settle_readers(place)
        borrowed: list[tuple[int, set[int]]] = []
        c2, c1 = self._readable(c2, borrowed), self._readable(c1, borrowed)
        self._out.append((kind, c2, c1, self._places[t], bit, when, register))
        for place, terms in borrowed:
            self._make(place, terms)
            heapq.heappush(self._free, place)

        is_reset = kind in (R, HMR) and when == NONE and (not self._scopes or t in self._scopes[-1])
        if is_reset and t not in self._registers:
            heapq.heappush(self._free, self._places.pop(t))

    def _readable(self, qubit: int, borrowed: list[tuple[int, set[int]]]) -> int:
        """A place that holds this qubit's value for the next gate."""
        if qubit == NONE or qubit in self._places:
            return self._places.get(qubit, NONE)
        place, terms = self._take(), self._terms(qubit)
        self._make(place, terms)
        borrowed.append((place, terms))
        return place

    def _settle(self, qubit: int) -> int:
        """Give a qubit a place of its own."""
        if qubit not in self._places:
            place, terms = self._take(), set(self._terms(qubit))
            self._make(place, terms)
            self._toggle(qubit, terms)
            self._places[qubit] = place
            if self._scopes:
                self._scopes[-1].add(qubit)
        return self._places[qubit]

    def _settle_readers(self, term: int) -> None:
        """The wire is about to change, so no sum may rest on it."""
        if readers := self._readers.get(term):
            for qubit in sorted(readers):
                self._settle(qubit)

    def _settle_all(self) -> None:
        for qubit in sorted(self._sums):
            self._settle(qubit)

    def _terms(self, qubit: int) -> set[int]:
        return {self._places[qubit]} if qubit in self._places else self._sums.get(qubit, set())

    def _toggle(self, qubit: int, terms: set[int]) -> None:
        for term in terms:
            self._readers[term] ^= {qubit}
        if total := self._sums.pop(qubit, set()) ^ terms:
            self._sums[qubit] = total

    def _take(self) -> int:
        if self._free:
            return heapq.heappop(self._free)
        self._used += 1
        return self._used - 1

    def _make(self, place: int, terms: set[int]) -> None:
        """place ^= the sum."""
        for term in sorted(terms):
            if term >= 0:
                self._out.append((CX, NONE, term, place, NONE, NONE, NONE))
            else:
                when = NONE if term == _ONE else -2 - term
                self._out.append((X, NONE, NONE, place, NONE, when, NONE))

"""Passes that remove Toffoli gates, by following what each wire holds as a formula.

A formula is kept as a 64-bit fingerprint: XOR is the XOR of fingerprints, and AND is a hash of
two. Wires with equal fingerprints are equal on every input, barring a collision of the hash.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator

from . import opsfile as kinds
from .opsfile import CCX, CCZ, CX, CZ, HMR, NONE, SWAP, Op, R, X, Z, op

_ONE = 0x1E3779B97F4A7C15


def measure_uncomputes(ops: Iterable[Op]) -> Iterator[Op]:
    """Erase an AND by a measurement and a phase fix, not by a second Toffoli (Gidney 2018)."""
    wires = _Formulas()
    for step in ops:
        kind, c2, c1, t, bit, when, register = step
        if kind == CCX and when == NONE and wires.holds_and(t, c1, c2):
            yield HMR, NONE, NONE, t, 0, NONE, NONE
            yield CZ, NONE, c1, c2, NONE, 0, NONE
        elif bit == when == NONE:
            yield step
        else:  # every bit moves up by one, which frees bit 0 for the outcomes
            yield kind, c2, c1, t, bit + (bit != NONE), when + (when != NONE), register
        wires.follow(step)


def fold_constants(ops: Iterable[Op]) -> Iterator[Op]:
    """Drop or weaken a Toffoli whose controls are constant, equal or opposite."""
    wires = _Formulas()
    for step in ops:
        kind, c2, c1, t, _, when, _ = step
        if kind in (CCX, CCZ):
            both = _and(wires.qubits[c1], wires.qubits[c2])
            plain, controlled = (X, CX) if kind == CCX else (Z, CZ)
            if both == _ONE:
                yield op(plain, t, when=when)
            elif both and both in (wires.qubits[c1], wires.qubits[c2]):
                yield op(controlled, c1 if both == wires.qubits[c1] else c2, t, when=when)
            elif both:
                yield step
        else:
            yield step
        wires.follow(step)


def _and(a: int, b: int) -> int:
    if a == _ONE or a == b:  # noqa: SIM109
        return b
    if b == _ONE:
        return a
    if not a or not b or a ^ b == _ONE:
        return 0
    return hash((a, b) if a < b else (b, a))


class _Formulas:
    def __init__(self) -> None:
        self.qubits: dict[int, int] = defaultdict(int)
        self._bits: dict[int, int] = defaultdict(int)
        self._masks = [_ONE]
        self._random = random.Random(0)

    def holds_and(self, target: int, one: int, other: int) -> bool:
        """Whether a Toffoli, here, would turn a target that is not always 0 into 0."""
        qubits = self.qubits
        return 0 != qubits[target] == _and(self._masks[-1], _and(qubits[one], qubits[other]))

    def follow(self, step: Op) -> None:
        kind, c2, c1, t, bit, when, _ = step
        qubits, bits = self.qubits, self._bits
        mask = self._masks[-1] if when == NONE else _and(self._masks[-1], bits[when])
        if kind == CX:
            qubits[t] ^= qubits[c1] if mask == _ONE else _and(mask, qubits[c1])
        elif kind == CCX:
            qubits[t] ^= _and(mask, _and(qubits[c1], qubits[c2]))
        elif kind == X:
            qubits[t] ^= mask
        elif kind in (R, HMR):
            qubits[t] ^= _and(mask, qubits[t])
            if kind == HMR:
                bits[bit] = self._unknown()
        elif kind == SWAP:
            differ = _and(mask, qubits[t] ^ qubits[c1])
            qubits[t] ^= differ
            qubits[c1] ^= differ
        elif kind == kinds.BIT_INVERT:
            bits[bit] ^= mask
        elif kind in (kinds.BIT_STORE0, kinds.BIT_STORE1):
            bits[bit] ^= _and(mask, bits[bit]) ^ (mask if kind == kinds.BIT_STORE1 else 0)
        elif kind == kinds.PUSH_CONDITION:
            self._masks.append(mask)
        elif kind == kinds.POP_CONDITION and len(self._masks) > 1:
            self._masks.pop()
        elif kind == kinds.APPEND_TO_REGISTER:
            if t == NONE:
                bits[bit] = self._unknown()
            else:
                qubits[t] = self._unknown()

    def _unknown(self) -> int:
        return self._random.getrandbits(63)

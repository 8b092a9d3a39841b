"""A reversible circuit under construction.

A wire is a number: qubit q is q, and classical bit b is ~b. Gates take either, so the same
arithmetic runs on qubits or, at no cost, on bits. A register is a list of wires, lowest first.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from . import opsfile as kinds
from .opsfile import NONE, Op, op

Wires = list[int]


@dataclass(frozen=True)
class _Either:
    forwards: Sequence[Op]
    backwards: Sequence[Op]


@dataclass(frozen=True)
class _Played:
    block: "Block"
    backwards: bool


Block = list[Op | _Either | _Played]


class Circuit:
    def __init__(self) -> None:
        self._block: Block = []
        self._qubits = self._bits = self._registers = 0
        self._classical = False

    def __iter__(self) -> Iterator[Op]:
        return _flatten(self._block, backwards=False)

    def qubits(self, count: int) -> Wires:
        """Qubits at 0, for good."""
        self._qubits += count
        return list(range(self._qubits - count, self._qubits))

    def bits(self, count: int) -> Wires:
        """Classical bits at 0, for good. They are free, and may end in any state."""
        self._bits += count
        return [~bit for bit in range(self._bits - count, self._bits)]

    def register(self, wires: Wires) -> Wires:
        """Declare the next of the four registers."""
        for wire in wires:
            qubit, bit = (wire, NONE) if wire >= 0 else (NONE, ~wire)
            self.emit([op(kinds.APPEND_TO_REGISTER, qubit, bit=bit, register=self._registers)])
        self._registers += 1
        return wires

    @contextmanager
    def scratch(self, count: int) -> Iterator[Wires]:
        """Wires at 0, to be left at 0. Qubits are reset as they are handed back."""
        if self._classical:
            yield self.bits(count)
            return
        qubits = self.qubits(count)
        resets = [op(kinds.R, qubit) for qubit in qubits]
        self.emit([], backwards=resets)
        yield qubits
        self.emit(resets, backwards=[])
        self._qubits -= count

    @contextmanager
    def classically(self) -> Iterator[None]:
        """Inside, scratch wires are bits."""
        before, self._classical = self._classical, True
        yield
        self._classical = before

    def flip(self, target: int, *controls: int) -> None:
        """target ^= the AND of the controls. Two qubits as controls cost one Toffoli."""
        qubits = [wire for wire in controls if wire >= 0]
        when, *pushed = [~wire for wire in controls if wire < 0] or [NONE]
        if target >= 0:
            gate = op((kinds.X, kinds.CX, kinds.CCX)[len(qubits)], *qubits, target, when=when)
        elif qubits:
            raise ValueError("A qubit cannot control a classical bit.")
        else:
            gate = op(kinds.BIT_INVERT, bit=~target, when=when)
        pushes = [op(kinds.PUSH_CONDITION, when=bit) for bit in pushed]
        self.emit([*pushes, gate, *[op(kinds.POP_CONDITION)] * len(pushes)])

    def swap(self, one: int, other: int, *controls: int) -> None:
        if one >= 0 and not controls:
            self.emit([op(kinds.SWAP, one, other)])
        else:
            self.flip(one, other)
            self.flip(other, one, *controls)
            self.flip(one, other)

    def emit(self, ops: Sequence[Op], backwards: Sequence[Op] | None = None) -> None:
        """Any ops, with those that undo them, if they do not undo themselves."""
        if len(ops) == 1 and backwards is None:
            self._block.append(ops[0])
        else:
            self._block.append(_Either(ops, ops if backwards is None else backwards))

    @contextmanager
    def recording(self) -> Iterator[Block]:
        """Keep the gates as a block, to play later with no more scratch in use than now."""
        outer, self._block = self._block, []
        yield self._block
        self._block = outer

    def play(self, block: Block, backwards: bool = False) -> None:
        self._block.append(_Played(block, backwards))

    @contextmanager
    def backwards(self) -> Iterator[None]:
        """Do the inverse of what is written inside."""
        with self.recording() as block:
            yield
        self.play(block, backwards=True)


def _flatten(block: Block, backwards: bool) -> Iterator[Op]:
    for step in reversed(block) if backwards else block:
        if isinstance(step, tuple):
            yield step
        elif isinstance(step, _Either):
            yield from step.backwards if backwards else step.forwards
        else:
            yield from _flatten(step.block, backwards != step.backwards)

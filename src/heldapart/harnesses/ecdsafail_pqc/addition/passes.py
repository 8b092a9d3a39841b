"""Optimizers for any circuit. Each turns a stream of ops into one that does the same.

They take a wire to be 0 until it joins a register, so the registers are declared first.
"""

from collections.abc import Callable, Iterable

from .opsfile import Op, Stored
from .qubits import defer_copies, reuse_qubits
from .toffolis import fold_constants, measure_uncomputes

Pass = Callable[[Iterable[Op]], Iterable[Op]]

BY_FACTOR: dict[str, list[Pass]] = {
    "toffoli": [measure_uncomputes, fold_constants],
    "qubits": [defer_copies, reuse_qubits],
}
BY_NAME = {one.__name__: one for several in BY_FACTOR.values() for one in several}


def apply(names: Iterable[str], ops: Iterable[Op]) -> Iterable[Op]:
    for name in names:
        ops = BY_NAME[name](ops.registers_first() if isinstance(ops, Stored) else ops)
    return ops

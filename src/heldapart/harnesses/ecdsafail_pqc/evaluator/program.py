"""A circuit that has been checked against the rules and is ready to simulate."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from heldapart.kit import BadInput

from . import files, kernels
from .curves import Curve
from .ops import (
    FIELDS,
    HASHED_BYTES,
    KIND_MASK,
    MAX_ID,
    MAX_NESTING,
    MAX_OPS,
    NONE,
    REG,
    SHAPES,
    B,
    Kind,
    T,
)
from .streams import CircuitHash

_MEMBERS_READ = 4 * 256 + 1
"""Enough to know that a register is too wide for any curve."""

Slots = NDArray[np.int32]
"""Rows of the simulator's state."""


@dataclass(frozen=True)
class Program:
    curve: Curve
    code: NDArray[np.int32]
    hash: CircuitHash
    qubit_slots: Slots
    """The slot of each qubit id; 0 for an id that no op names."""
    bit_slots: Slots
    registers: list[Slots]
    scratch: Slots
    """The qubits outside the registers."""
    slots: int
    measurements: int
    nesting: int

    @property
    def qubits(self) -> int:
        return len(self.qubit_slots)

    @property
    def bits(self) -> int:
        return len(self.bit_slots)


def load(path: Path, curve: Curve) -> Program:
    """The circuit in a file. Raises `BadInput` for whatever the official evaluator refuses."""
    try:
        with path.open("rb") as file:
            return _compile(files.read(file, str(path)), str(path), curve)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}.", "Name an ops file.") from None


def loads(data: bytes, curve: Curve, name: str = "ops.bin", most_ops: int = MAX_OPS) -> Program:
    records = files.read(io.BufferedReader(io.BytesIO(data)), name, most_ops)
    return _compile(records, name, curve)


def _compile(records: files.Records, name: str, curve: Curve) -> Program:
    code = np.empty((0, 4), np.int32)
    slots = np.zeros((2, MAX_ID + 1), np.int32)  # untouched pages take no memory
    totals = np.zeros(len(kernels.TOTALS), np.int64)
    hashed = np.empty((files.CHUNK_OPS, HASHED_BYTES), np.uint8)
    circuit_hash = CircuitHash(records.count)
    members: list[list[int]] = []
    done = 0
    for chunk in records.chunks:
        end = done + len(chunk)
        if end > len(code):  # grow with the ops that are there, not with the header's claim
            code.resize((min(records.count, end + end // 4), 4), refcheck=False)
        fault, index = kernels.pack(chunk, code[done:end], hashed, slots, totals)
        if fault:
            raise BadInput(f"{records.place(done + index)}: {_explain(fault, chunk[index])}")
        circuit_hash.absorb(hashed[: len(chunk)])
        if len(members) < min(int(totals[kernels.MEMBERS]), _MEMBERS_READ):
            appends = chunk[chunk[:, 0] & KIND_MASK == Kind.APPEND_TO_REGISTER]
            members += appends[:, [REG, T, B]].tolist()
        done = end

    qubit_slots, bit_slots = slots[0, : totals[kernels.QUBITS]], slots[1, : totals[kernels.BITS]]
    ids = _layout(members, int(totals[kernels.REGISTERS]), name, curve)
    registers = [qubit_slots[ids[0]], qubit_slots[ids[1]], bit_slots[ids[2]], bit_slots[ids[3]]]
    return Program(
        curve,
        code,
        circuit_hash,
        qubit_slots,
        bit_slots,
        registers,
        scratch=np.setdiff1d(qubit_slots[qubit_slots != 0], registers[:2]),
        slots=int(totals[kernels.SLOTS]) + 1,
        measurements=int(totals[kernels.MEASUREMENTS]),
        nesting=int(totals[kernels.DEEPEST]),
    )


def _layout(members: list[list[int]], count: int, name: str, curve: Curve) -> list[list[int]]:
    """The ids in each of the four registers."""
    if count != 4:
        raise BadInput(
            f"{name} has {count:,} registers, and needs four.",
            "r0 and r1 hold the qubits of the point, r2 and r3 the bits of the offset.",
        )
    registers: list[list[int]] = [[], [], [], []]
    for register, qubit, bit in members:
        wire, wanted = (qubit, "qubits") if register < 2 else (bit, "bits")
        if wire == NONE:
            raise BadInput(f"{name}: register r{register} must hold {wanted} only.")
        registers[register].append(wire)
    widths = [len(register) for register in registers]
    if widths != [curve.width] * 4:
        raise BadInput(
            f"{name}: its registers are {', '.join(map(str, widths))} wide, "
            f"and {curve.name} needs {curve.width} in each.",
            "For another curve, use --curve or `gate.curve`." if len(set(widths)) == 1 else "",
        )
    return registers


def _explain(fault: int, record: NDArray[np.int64]) -> str:
    code, *fields = (int(value) % 2**64 for value in record)
    if fault == kernels.BAD_KIND:
        return f"there is no op of kind {code & KIND_MASK}."
    kind = Kind(code & KIND_MASK)
    given = {name: wire for name, wire in zip(FIELDS, fields, strict=True) if wire < 2**64 - 1}
    if fault == kernels.BAD_ID:
        return f"the id {max(given.values())} is above the limit of {MAX_ID:,}."
    if fault == kernels.SAME_QUBIT:
        return f"{kind.name} names the same qubit twice."
    if fault == kernels.TOO_DEEP:
        return f"conditions are nested deeper than the limit of {MAX_NESTING:,}."
    allowed = " or ".join(f"({shape})" for shape in SHAPES[kind])
    return f"{kind.name} takes the fields {allowed}, and has ({' '.join(given)})."

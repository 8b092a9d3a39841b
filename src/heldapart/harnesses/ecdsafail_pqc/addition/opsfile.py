"""An op as a tuple, and a stream of them as the official `ops.bin`."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, starmap
from typing import BinaryIO

import zstandard

Op = tuple[int, int, int, int, int, int, int]
"""Kind, then the qubits c2, c1 and t, the target bit, the condition bit and the register."""
NONE = -1

NEG, REGISTER, APPEND_TO_REGISTER, BIT_INVERT, BIT_STORE0, BIT_STORE1 = range(6)
X, Z, CX, CZ, SWAP, R, HMR, CCX, CCZ, PUSH_CONDITION, POP_CONDITION, DEBUG_PRINT = range(6, 18)

_HEADER = struct.Struct("<8sQ")
_RECORD = struct.Struct("<I4x6q")
_CHUNK_OPS = 1 << 12


def op(kind: int, *qubits: int, bit: int = NONE, when: int = NONE, register: int = NONE) -> Op:
    """An op on up to three qubits, of which the last is the target."""
    c2, c1, t = (NONE, NONE, NONE, *qubits)[-3:]
    return kind, c2, c1, t, bit, when, register


def write(file: BinaryIO, ops: Iterable[Op]) -> int:
    """Returns the number of ops."""
    ops, count = iter(ops), 0
    # A circuit repeats itself at long range: matching over 32 MB makes it many times smaller.
    settings = zstandard.ZstdCompressionParameters.from_level(1, window_log=25, enable_ldm=True)
    file.seek(_HEADER.size)
    packer = zstandard.ZstdCompressor(compression_params=settings)
    with packer.stream_writer(file, closefd=False) as packed:
        while records := list(starmap(_RECORD.pack, islice(ops, _CHUNK_OPS))):
            packed.write(b"".join(records))
            count += len(records)
    file.seek(0)
    file.write(_HEADER.pack(b"QECCOPSZ", count))
    return count


@dataclass(frozen=True)
class Stored:
    """The ops of a file that the evaluator has accepted."""

    path: str

    def __iter__(self) -> Iterator[Op]:
        with open(self.path, "rb") as file:
            file.seek(_HEADER.size)
            packed = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            while data := packed.read(_CHUNK_OPS * _RECORD.size):
                yield from _RECORD.iter_unpack(data)

    def registers_first(self) -> Iterator[Op]:
        yield from (step for step in self if step[0] == APPEND_TO_REGISTER)
        yield from (step for step in self if step[0] != APPEND_TO_REGISTER)

"""One draw: test points from a stream, the circuit run on them, and the count of what failed."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from . import kernels, points
from .curves import Curve
from .kernels import WORDS
from .program import Program
from .streams import Stream, secret_stream
from .tally import Tally

SHOTS = 9024
"""Pairs of points in one draw."""
_LANES = 64 * WORDS
_ALL = np.uint64(2**64 - 1)
_PIECE_WORDS = 1 << 13
_THREADS_MEMORY = 2 << 30

Words = NDArray[np.uint64]
Shots = NDArray[np.uint64]
"""Of shape (6, shots, 4 limbs): the four registers before the circuit, and the first two after."""


def official(program: Program) -> Tally:
    """The challenge's own test, on points that follow from the circuit's hash."""
    stream = program.hash.stream()
    return run(program, shots_from(stream, program.curve, SHOTS), stream)


def fresh(program: Program, seed: bytes, draws: int) -> Iterator[Tally]:
    """Draws that follow from a secret seed. A pair that is dropped is replaced."""
    stream = secret_stream(seed)
    for _ in range(draws):
        drawn = shots_from(stream, program.curve, SHOTS)
        while dropped := SHOTS - drawn.shape[1]:
            drawn = np.hstack([drawn, shots_from(stream, program.curve, dropped)])
        yield run(program, drawn, stream)


def shots_from(stream: Stream, curve: Curve, pairs: int) -> Shots:
    """Random pairs of points and their sums, less the pairs with one x or with infinity."""
    data = stream(64 * pairs)
    scalars = [int.from_bytes(data[i : i + 32], "little") for i in range(0, len(data), 32)]
    return shots_of(curve, scalars)


def shots_of(curve: Curve, scalars: Sequence[int]) -> Shots:
    """The same for the points k·G, whose scalars are given in turn."""
    drawn = points.multiples(curve, scalars)
    target, offset = drawn[:, ::2], drawn[:, 1::2]
    kept = target[1].any(axis=1) & offset[1].any(axis=1) & (target[0] != offset[0]).any(axis=1)
    shots = np.concatenate([target, offset, points.sums(curve, target, offset)])
    return points.plain(curve, shots[:, kept])


def run(program: Program, shots: Shots, stream: Stream) -> Tally:
    """Simulate the shots on all cores. The stream gives the outcomes of the measurements."""
    starts = range(0, shots.shape[1], _LANES)
    waiting, turn = list(reversed(starts)), threading.Lock()
    tallies: dict[int, Tally] = {}

    def work() -> None:
        machine = Machine(program)
        while True:
            with turn:  # the stream is read in the order of the batches
                if not waiting:
                    return
                start = waiting.pop()
                group = shots[:, start : start + _LANES]
                machine.draw_outcomes(stream, group.shape[1])
            tallies[start] = machine.run(group)

    memory = WORDS * 8 * (program.slots + program.measurements)
    threads = max(1, min(_cores(), len(starts), _THREADS_MEMORY // memory))
    with ThreadPoolExecutor(threads) as pool:
        try:
            for job in [pool.submit(work) for _ in range(threads)]:
                job.result()
        finally:
            with turn:
                waiting.clear()  # lets an interrupt through
    return sum((tallies[start] for start in starts), Tally())


class Machine:
    """The state of up to 512 shots. Bit j of word w in a row belongs to shot 64·w + j."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.state = _aligned_rows(program.slots)
        self.phase = _aligned_rows(1)
        self._stack = _aligned_rows(program.nesting + 1)
        self._outcomes = np.zeros((WORDS, program.measurements), np.uint64)

    def draw_outcomes(self, stream: Stream, shots: int) -> None:
        for batch in self._outcomes[: math.ceil(shots / 64)]:
            for start in range(0, len(batch), _PIECE_WORDS):
                piece = batch[start : start + _PIECE_WORDS]
                piece[:] = np.frombuffer(stream(piece.nbytes), "<u8")

    def run(self, shots: Shots) -> Tally:
        program, state, count = self.program, self.state, shots.shape[1]
        *inputs, sum_x, sum_y = (_sliced(numbers, program.curve.width) for numbers in shots)
        state[:] = self.phase[:] = self._stack[0] = 0
        state[kernels.ALWAYS] = _ALL
        for register, rows in zip(program.registers, inputs, strict=True):
            state[register] = rows  # of repeated members, the later wins
        # The spare lanes of a short batch run and their gates count, but they are not checked.
        self._stack[0, : math.ceil(count / 64)] = _ALL

        toffolis, cliffords = kernels.simulate(
            program.code, state, self._stack, self._outcomes, self.phase
        )

        x, y = (state[register] for register in program.registers[:2])
        return Tally(
            count,
            wrong=_any((x ^ sum_x) | (y ^ sum_y), count),
            phased=_any(self.phase, count),
            dirty=_any(state[program.scratch], count),
            toffoli_total=toffolis,
            clifford_total=cliffords,
        )


def _any(rows: Words, shots: int) -> int:
    """Bit i tells whether shot i has a 1 in any row."""
    words = np.bitwise_or.reduce(rows).astype("<u8")
    return int.from_bytes(words.tobytes(), "little") % (1 << shots)


def _sliced(numbers: points.Limbs, width: int) -> Words:
    """Row i holds bit i of every number."""
    padded = np.zeros((_LANES, numbers.shape[1]), "<u8")
    padded[: len(numbers)] = numbers
    bits = np.unpackbits(padded.view(np.uint8), axis=1, count=width, bitorder="little")
    return np.packbits(np.ascontiguousarray(bits.T), axis=1, bitorder="little").view("<u8")


def _aligned_rows(count: int) -> Words:
    """Rows that each fill one cache line, rather than halves of two."""
    words = np.zeros((count + 1) * WORDS, np.uint64)
    skip = -words.ctypes.data // 8 % WORDS
    return words[skip : skip + count * WORDS].reshape(count, WORDS)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

"""Reading the official `ops.bin` and the text form, as a stream of records."""

import io
import re
import struct
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from heldapart.kit import BadInput, encoding_of

from .ops import MAX_ID, MAX_OPS, NONE, Kind

MAGIC = b"QECCOPSZ"
RECORD_BYTES = 56
CHUNK_OPS = 1 << 12
MAX_LINE = 1 << 16
_MAX_WINDOW = 1 << 27
# zstd expands at most 32,768-fold, so feeding it little at a time bounds what comes out.
_FEED_BYTES = 1 << 10

_LINE = re.compile(
    r"(\w+)((?:\s+Q\d+){0,3})(?:\s+B(\d+))?(?:\s+R(\d+))?(?:\s+IF\s+B(\d+))?", re.ASCII
)


@dataclass(frozen=True)
class Records:
    """A file's ops. Each chunk has a row for an op: its kind and its six fields."""

    count: int
    chunks: Iterator[NDArray[np.int64]]
    place: Callable[[int], str]
    """Where the op with this index stands, for a message."""


def read(file: io.BufferedReader, name: str, most_ops: int = MAX_OPS) -> Records:
    """The ops of an open file, in whichever form it has."""
    start = file.peek(64)[:64]
    if start.startswith(MAGIC):
        return _binary(file, name, most_ops)
    if (encoding := encoding_of(start)) == "utf-8" and b"\0" in start:
        raise BadInput(
            f"{name} is not an ops file: it is not text, and does not start with {MAGIC.decode()}."
        )
    return _text(file, name, most_ops, encoding)


def as_binary(data: bytes, name: str) -> bytes:
    """A file of either form as an `ops.bin`."""
    if data.startswith(MAGIC):
        return data
    records = read(io.BufferedReader(io.BytesIO(data)), name)
    frames = [zstandard.compress(chunk.astype("<i8").tobytes()) for chunk in records.chunks]
    return b"".join([MAGIC, struct.pack("<Q", records.count), *frames])


def _binary(file: io.BufferedReader, name: str, most_ops: int) -> Records:
    header = file.read(16)
    if len(header) < 16:
        raise BadInput(f"{name} ends inside its 16-byte header.", "Write or copy it again.")
    (count,) = struct.unpack("<Q", header[8:])
    if count > most_ops:
        raise BadInput(f"{name} claims {count:,} ops, and the limit is {most_ops:,}.")
    return Records(count, _binary_chunks(file, name, count), lambda index: f"{name}, op {index}")


def _binary_chunks(file: io.BufferedReader, name: str, count: int) -> Iterator[NDArray[np.int64]]:
    missing = count * RECORD_BYTES
    pieces, size = [], 0
    for data in _expanded(file, name):
        missing -= len(data)
        if missing < 0:
            raise BadInput(f"{name} holds more than the {count:,} ops that its header claims.")
        if data:
            pieces.append(data)
            size += len(data)
        if size >= CHUNK_OPS * RECORD_BYTES or (size and not missing):
            pending, (whole, size) = b"".join(pieces), divmod(size, RECORD_BYTES)
            yield from _chunks(np.frombuffer(pending, "<i8", whole * 7))
            pieces = [pending[whole * RECORD_BYTES :]]
    if missing:
        raise BadInput(
            f"{name} holds fewer than the {count:,} ops that its header claims.",
            "Write or copy it again.",
        )


def _chunks(fields: NDArray[np.signedinteger[Any]]) -> Iterator[NDArray[np.int64]]:
    rows = fields.reshape(-1, 7)
    for start in range(0, len(rows), CHUNK_OPS):
        chunk = rows[start : start + CHUNK_OPS].astype(np.int64, copy=False)
        chunk.flags.writeable = False  # or numba would compile its loop for both sorts of array
        yield chunk


def _expanded(file: io.BufferedReader, name: str) -> Iterator[bytes]:
    """The content of one zstd frame after another."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW)
    frame, unused = None, b""
    while data := unused or file.read(_FEED_BYTES):
        frame = frame or decompressor.decompressobj()
        try:
            yield frame.decompress(data)
        except zstandard.ZstdError as error:
            raise BadInput(f"{name}: its zstd data cannot be read ({error}).") from None
        frame, unused = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise BadInput(f"{name} ends inside a zstd frame.", "Write or copy it again.")


def _text(file: io.BufferedReader, name: str, most_ops: int, encoding: str) -> Records:
    # Only comments may hold more than ASCII, so their encoding does not matter.
    text = io.TextIOWrapper(file, encoding, errors="replace")
    fields, numbers = array("i"), array("q")
    parse = lru_cache(1 << 16)(_parse)
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        try:
            record = parse(line)
        except BadInput as error:
            raise BadInput(f"{name}, line {number}: {error.message}", error.advice) from None
        if record:
            fields.extend(record)
            numbers.append(number)
            if len(numbers) > most_ops:
                raise BadInput(f"{name} holds more ops than the limit of {most_ops:,}.")
    chunks = _chunks(np.frombuffer(fields, np.int32))
    return Records(len(numbers), chunks, lambda index: f"{name}, line {numbers[index]}")


def _parse(line: str) -> tuple[int, ...]:
    """The record on a line; empty if there is none."""
    if len(line) > MAX_LINE:
        raise BadInput(f"the line is longer than the limit of {MAX_LINE:,} characters.")
    written = " ".join(line.partition("#")[0].split())
    if not written:
        return ()
    found = _LINE.fullmatch(written.upper())
    if not found:
        raise BadInput(
            f"{written[:60]!r} is not an op.",
            "Write a name, up to three qN, then bN, rN and `if bN`, as in: CCX q0 q1 q2 if b7",
        )
    if found[1] not in Kind.__members__:
        raise BadInput(
            f"there is no op named {found[1][:40]!r}.", f"Use {', '.join(Kind.__members__)}."
        )
    qubits = [word[1:] for word in found[2].split()]
    ids = [*[None] * (3 - len(qubits)), *qubits, found[3], found[5], found[4]]
    return (Kind[found[1]], *map(_id, ids))


def _id(digits: str | None) -> int:
    if digits is None:
        return NONE
    digits = digits.lstrip("0") or "0"
    if len(digits) > 10 or int(digits) > MAX_ID:
        raise BadInput(f"the id {digits[:30]} is above the limit of {MAX_ID:,}.")
    return int(digits)

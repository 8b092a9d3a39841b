"""A City Key: a PNG that is drawn from a record's κ and carries the record."""

import math
import struct
import zlib

from heldapart.attestation import png
from heldapart.attestation.canonical import canonical
from heldapart.ledger.store import Ledger

_HALF = 256  # pixels from the centre to an edge
_RINGS, _WEDGES = 16, 8  # 128 cells of two bits: all of the κ, in each sixteenth of the disc
_HUB, _RIM = 24, 232
_PALETTE = bytes.fromhex("141a3d 2a3470 e8523a 4dd9e8 f0eee8")
_DARK, _LIGHT = 0, 4


def render(ledger: Ledger, name: str) -> bytes:
    bits = int(name.removeprefix("sha256:"), 16)
    quarter = [bytes(_colour(bits, x + 0.5, y + 0.5) for x in range(_HALF)) for y in range(_HALF)]
    rows = [b"\0" + row[::-1] + row for row in [*reversed(quarter), *quarter]]
    return b"".join(
        [
            png.MAGIC,
            png.chunk(b"IHDR", struct.pack(">IIBBBBB", 2 * _HALF, 2 * _HALF, 8, 3, 0, 0, 0)),
            png.chunk(b"PLTE", _PALETTE),
            png.key_chunk(canonical(ledger.record(name))),
            png.chunk(b"IDAT", zlib.compress(b"".join(rows), 9)),
            png.chunk(b"IEND", b""),
        ]
    )


def _colour(bits: int, x: float, y: float) -> int:
    radius = math.hypot(x, y)
    if radius < _HUB - 8 or _RIM + 8 <= radius < _RIM + 12:
        return _LIGHT
    if not _HUB <= radius < _RIM:
        return _DARK
    ring = int((radius - _HUB) * _RINGS / (_RIM - _HUB))
    wedge = min(int(abs(math.atan2(y, x) * 8 / math.pi % 2 - 1) * _WEDGES), _WEDGES - 1)
    return bits >> 2 * (ring * _WEDGES + wedge) & 3

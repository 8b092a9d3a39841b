"""The ops of a circuit: their kinds, the fields that each takes, and this evaluator's limits."""

from enum import IntEnum

MAX_OPS = 200_000_000
MAX_ID = 2**24 - 1
MAX_NESTING = 2**16

FIELDS = ("c2", "c1", "t", "b", "if", "r")
C2, C1, T, B, IF, REG = range(1, 7)
"""Columns of a record, after its kind."""
KIND_MASK = 2**32 - 1
"""The rest of the first column is padding."""
HASHED_BYTES = 49
"""What the official hash takes of a record: one byte for the kind, and the fields."""
NONE = -1
"""An unused field: 2^64 − 1 in a file, read as a signed number."""


class Kind(IntEnum):
    NEG = 0
    REGISTER = 1
    APPEND_TO_REGISTER = 2
    BIT_INVERT = 3
    BIT_STORE0 = 4
    BIT_STORE1 = 5
    X = 6
    Z = 7
    CX = 8
    CZ = 9
    SWAP = 10
    R = 11
    HMR = 12
    CCX = 13
    CCZ = 14
    PUSH_CONDITION = 15
    POP_CONDITION = 16
    DEBUG_PRINT = 17


def _conditional(fields: str) -> tuple[str, str]:
    return fields, f"{fields} if".strip()


SHAPES: dict[Kind, tuple[str, ...]] = {
    Kind.NEG: _conditional(""),
    Kind.REGISTER: ("r",),
    Kind.APPEND_TO_REGISTER: ("t r", "b r"),
    **dict.fromkeys((Kind.BIT_INVERT, Kind.BIT_STORE0, Kind.BIT_STORE1), _conditional("b")),
    **dict.fromkeys((Kind.X, Kind.Z, Kind.R), _conditional("t")),
    **dict.fromkeys((Kind.CX, Kind.CZ, Kind.SWAP), _conditional("c1 t")),
    Kind.HMR: _conditional("t b"),
    **dict.fromkeys((Kind.CCX, Kind.CCZ), _conditional("c2 c1 t")),
    Kind.PUSH_CONDITION: ("if",),
    Kind.POP_CONDITION: ("",),
}
"""The sets of fields that each kind may have. DEBUG_PRINT may have any."""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
"""The two compiled loops: one checks and packs records, the other simulates 512 shots at once."""

import operator

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from .jit import Row, accessors, compiled
from .ops import C1, C2, FIELDS, IF, KIND_MASK, MAX_ID, MAX_NESTING, NONE, REG, SHAPES, B, Kind, T

WORDS = 8
"""Batches of 64 shots that are simulated side by side, as one vector."""
ALWAYS = 0
"""The slot of the state that holds all ones: the condition of an op that has none."""
_KIND_BITS = 5
_FLIPS = 1 << Kind.X | 1 << Kind.CX | 1 << Kind.CCX

# What `pack` keeps between chunks, and what it can find wrong with a record.
SLOTS, QUBITS, BITS, REGISTERS, MEMBERS, MEASUREMENTS, DEPTH, DEEPEST = TOTALS = range(8)
FINE, BAD_KIND, BAD_SHAPE, BAD_ID, SAME_QUBIT, TOO_DEEP = range(6)

_ALLOWED = np.zeros((len(Kind), 1 << len(FIELDS)), np.bool_)
_ALLOWED[Kind.DEBUG_PRINT] = True
for _kind, _shapes in SHAPES.items():
    for _shape in _shapes:
        _ALLOWED[_kind, sum(1 << FIELDS.index(field) for field in _shape.split())] = True


_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WORDS)
_WIDE = Row(_VECTOR)
_load, _store = accessors(_WIDE)


def _define(operation, instruction):
    @type_callable(operation)
    def typed(context):
        return lambda left, right: _WIDE if left == right == _WIDE else None

    @lower_builtin(operation, _WIDE, _WIDE)
    def lowered(context, builder, signature, args):
        return getattr(builder, instruction)(*args)


_define(operator.and_, "and_")
_define(operator.xor, "xor")


@intrinsic
def _column(typing, rows, index):
    def emit(context, builder, signature, args):
        array = context.make_array(signature.args[0])(context, builder, args[0])
        vector = _VECTOR(None)
        for word in range(WORDS):
            at = cgutils.get_item_pointer(context, builder, rows, array, [_WORD(word), args[1]])
            vector = builder.insert_element(vector, builder.load(at), _WORD(word))
        return vector

    return _WIDE(rows, types.int64), emit


@intrinsic
def _ones(typing, value):
    def emit(context, builder, signature, args):
        total = _WORD(0)
        for word in range(WORDS):
            total = builder.add(total, builder.ctpop(builder.extract_element(args[0], _WORD(word))))
        return total

    return types.int64(_WIDE), emit


@intrinsic
def _copy_fields(typing, hashed, records, index):
    """Copy what follows the kind, from one row to the other."""

    def emit(context, builder, signature, args):
        to, source = (
            cgutils.get_item_pointer(
                context,
                builder,
                signature.args[side],
                context.make_array(signature.args[side])(context, builder, args[side]),
                [args[2], _WORD(1)],
            )
            for side in (0, 1)
        )
        cgutils.raw_memcpy(builder, to, source, _WORD(len(FIELDS)), 8)

    return types.void(hashed, records, types.int64), emit


@compiled
def pack(records, code, hashed, slots, totals):
    """Check records, and write them to `code` for `simulate` and to `hashed` for the seed.

    Wires get slots of the state in order of first use, so that a high id costs no memory.
    Returns a fault and the index of its record.
    """
    for i in range(len(records)):
        kind = records[i, 0] & KIND_MASK
        if kind > Kind.DEBUG_PRINT:
            return BAD_KIND, i
        shape = 0
        for column in range(4):
            code[i, column] = ALWAYS
        for field in range(C2, REG + 1):
            wire = records[i, field]
            if wire == NONE:
                continue
            if wire < 0 or wire > MAX_ID:
                return BAD_ID, i
            shape |= 1 << (field - 1)
            counter = QUBITS if field <= T else REGISTERS if field == REG else BITS
            totals[counter] = max(totals[counter], wire + 1)
            if field != REG:
                space = counter - QUBITS
                if slots[space, wire] == 0:
                    totals[SLOTS] += 1
                    slots[space, wire] = totals[SLOTS]
                # No op that does anything has both c2 and b, so they share a column.
                code[i, 0 if field == IF else C2 if field == B else field] = slots[space, wire]
        if not _ALLOWED[kind, shape]:
            return BAD_SHAPE, i
        c2, c1, t = records[i, C2], records[i, C1], records[i, T]
        if NONE != t == c1 or NONE != t == c2 or NONE != c1 == c2:
            return SAME_QUBIT, i
        code[i, 0] = code[i, 0] << _KIND_BITS | kind
        hashed[i, 0] = kind
        _copy_fields(hashed, records, i)
        if kind == Kind.R or kind == Kind.HMR:
            totals[MEASUREMENTS] += 1
        elif kind == Kind.APPEND_TO_REGISTER:
            totals[MEMBERS] += 1
        elif kind == Kind.PUSH_CONDITION:
            totals[DEPTH] += 1
            totals[DEEPEST] = max(totals[DEEPEST], totals[DEPTH])
            if totals[DEPTH] > MAX_NESTING:
                return TOO_DEEP, i
        elif kind == Kind.POP_CONDITION and totals[DEPTH]:
            totals[DEPTH] -= 1
    return FINE, 0


@compiled
def simulate(code, state, stack, outcomes, phases):
    """Run every op on the shots in `stack[0]`. Returns the Toffoli and the Clifford totals.

    `outcomes[w, d]` is what measurement d reads in word w.
    """
    base = _load(stack, 0)
    base_shots = _ones(base)
    phase = _load(phases, 0)
    toffolis = cliffords = depth = measured = 0
    for i in range(len(code)):
        kind = code[i, 0] & ((1 << _KIND_BITS) - 1)
        condition = code[i, 0] >> _KIND_BITS
        c2, c1, t = code[i, C2], code[i, C1], code[i, T]
        mask, shots = base, base_shots
        if condition != ALWAYS:
            mask = base & _load(state, condition)
            shots = _ones(mask)
        target = _load(state, t)
        # An absent control is the slot of all ones. One branch for the three commonest kinds
        # spares the processor most of its wrong guesses.
        if _FLIPS >> kind & 1:
            _store(state, t, target ^ (mask & _load(state, c1) & _load(state, c2)))
            toffolis += shots * (kind == Kind.CCX)
            cliffords += shots * (kind == Kind.CX)
        elif kind == Kind.R or kind == Kind.HMR:
            outcome = _column(outcomes, measured)
            measured += 1
            phase = phase ^ (mask & target & outcome)
            _store(state, t, target ^ (mask & target))
            if kind == Kind.HMR:
                bit = _load(state, c2)
                _store(state, c2, bit ^ (mask & (bit ^ outcome)))
            cliffords += shots
        elif kind == Kind.CZ:
            phase = phase ^ (mask & target & _load(state, c1))
            cliffords += shots
        elif kind == Kind.SWAP:
            other = _load(state, c1)
            differ = mask & (target ^ other)
            _store(state, t, target ^ differ)
            _store(state, c1, other ^ differ)
            cliffords += shots
        elif kind == Kind.CCZ:
            phase = phase ^ (mask & target & _load(state, c1) & _load(state, c2))
            toffolis += shots
        elif kind == Kind.Z:
            phase = phase ^ (mask & target)
        elif kind == Kind.NEG:
            phase = phase ^ mask
        elif kind == Kind.BIT_INVERT:
            _store(state, c2, _load(state, c2) ^ mask)
        elif kind == Kind.BIT_STORE0:
            bit = _load(state, c2)
            _store(state, c2, bit ^ (mask & bit))
        elif kind == Kind.BIT_STORE1:
            bit = _load(state, c2)
            _store(state, c2, bit ^ mask ^ (mask & bit))
        elif kind == Kind.PUSH_CONDITION:
            _store(stack, depth, base)
            depth += 1
            base, base_shots = mask, shots
        elif kind == Kind.POP_CONDITION and depth:
            depth -= 1
            base = _load(stack, depth)
            base_shots = _ones(base)
    _store(phases, 0, phase)
    return toffolis, cliffords

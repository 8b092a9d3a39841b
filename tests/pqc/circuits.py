"""Circuits for the tests."""

import io

from heldapart.harnesses.ecdsafail_pqc.addition import opsfile as k
from heldapart.harnesses.ecdsafail_pqc.addition.opsfile import op

OPERANDS = {k.X: 1, k.Z: 1, k.R: 1, k.HMR: 1, k.CX: 2, k.CZ: 2, k.SWAP: 2, k.CCX: 3, k.CCZ: 3}
WRITES_A_BIT = (k.BIT_INVERT, k.BIT_STORE0, k.BIT_STORE1, k.HMR)


def binary(ops):
    k.write(file := io.BytesIO(), ops)
    return file.getvalue()


def layout(width):
    members = range(2 * width)
    return [op(k.APPEND_TO_REGISTER, i, register=i // width) for i in members] + [
        op(k.APPEND_TO_REGISTER, bit=i, register=2 + i // width) for i in members
    ]


def random_ops(rng, count, qubits, bits):
    kinds = [k.NEG, *WRITES_A_BIT, *OPERANDS, k.CX, k.CCX, k.PUSH_CONDITION, *[k.POP_CONDITION] * 2]
    return [
        op(
            kind,
            *rng.sample(range(qubits), OPERANDS.get(kind, 0)),
            bit=rng.randrange(bits) if kind in WRITES_A_BIT else k.NONE,
            when=rng.randrange(bits)
            if kind == k.PUSH_CONDITION or (kind != k.POP_CONDITION and rng.random() < 0.3)
            else k.NONE,
        )
        for kind in rng.choices(kinds, k=count)
    ]

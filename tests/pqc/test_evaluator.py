"""The evaluator against a plain one written from the rules, and on files that are not right."""

import hashlib
import os
import random
import struct
import subprocess
import sys
import tracemalloc

import pytest
import zstandard
from pqc.circuits import binary, layout, random_ops
from support import cli

from heldapart.harnesses.ecdsafail_pqc.addition import opsfile as k
from heldapart.harnesses.ecdsafail_pqc.addition.opsfile import op
from heldapart.harnesses.ecdsafail_pqc.evaluator import curves, draws, points, program
from heldapart.harnesses.ecdsafail_pqc.evaluator.tally import Tally

TOY = curves.named("toy6")
TEXT = [f"APPEND_TO_REGISTER {'qqbb'[i // 6]}{i % 12} r{i // 6}" for i in range(24)]
TEXT += ["CCX q0 q1 q12 if b7", "HMR q12 b12", "CZ q0 q1 if b12"]


def evaluate(tmp_path, content, *flags):
    (path := tmp_path / "ops").write_bytes(content if type(content) is bytes else content.encode())
    return cli("pqc", "eval", path, "--curve", "toy6", *flags)


def one_shot(ops, inputs, total, outcomes):
    """Whether the sum is wrong, a phase is left and a qubit is dirty, and the Toffolis."""
    qubits, bits = [0] * 32, [0] * 32
    for i in range(12):
        qubits[i], bits[i] = inputs[i // 6] >> i % 6 & 1, inputs[2 + i // 6] >> i % 6 & 1
    stack, phase, toffolis = [1], 0, 0
    for kind, c2, c1, t, bit, when, _ in ops:
        on = stack[-1] and (when < 0 or bits[when])
        controls = all(qubits[c] for c in (c1, c2) if c >= 0)
        outcome = next(outcomes) if kind in (k.R, k.HMR) else None
        if kind == k.PUSH_CONDITION:
            stack.append(on)
        elif kind == k.POP_CONDITION:
            stack = stack[:-1] or [1]
        elif not on:
            continue
        elif kind in (k.X, k.CX, k.CCX):
            qubits[t] ^= controls
        elif kind in (k.NEG, k.Z, k.CZ, k.CCZ):
            phase ^= controls and (t < 0 or qubits[t])
        elif kind == k.SWAP:
            qubits[t], qubits[c1] = qubits[c1], qubits[t]
        elif kind in (k.R, k.HMR):
            phase, qubits[t] = phase ^ (qubits[t] & outcome), 0
            if kind == k.HMR:
                bits[bit] = outcome
        elif kind in (k.BIT_INVERT, k.BIT_STORE0, k.BIT_STORE1):
            bits[bit] = 1 - bits[bit] if kind == k.BIT_INVERT else int(kind == k.BIT_STORE1)
        toffolis += kind in (k.CCX, k.CCZ)
    wanted = [total[i // 6] >> i % 6 & 1 for i in range(12)]
    return qubits[:12] != wanted, bool(phase), any(qubits[12:]), toffolis


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_simulation_of_one_shot_at_a_time(seed):
    ops = layout(6) + random_ops(random.Random(seed), 60, qubits=15, bits=15)
    circuit = program.loads(binary(ops), TOY)
    stream = circuit.hash.stream()
    shots = draws.shots_from(stream, TOY, 700)
    tally = draws.run(circuit, shots, stream)

    hashed = b"quantum_ecc-fiat-shamir-v2" + struct.pack("<Q", len(ops))
    hashed += b"".join(struct.pack("<B6q", *step) for step in ops)
    each = 8 * sum(step[0] in (k.R, k.HMR) for step in ops)
    noise = hashlib.shake_256(hashed).digest(64 * 700 + 11 * each)[64 * 700 :]
    values = shots[:, :, 0].T.tolist()
    assert 512 < tally.shots < 700 and tally.shots % 64  # two passes, drops and a short batch
    toffolis = 0
    for lane in range(-(-tally.shots // 64) * 64):
        batch = noise[lane // 64 * each :][:each]
        outcomes = (word >> lane % 64 & 1 for (word,) in struct.iter_unpack("<Q", batch))
        shot = values[lane] if lane < tally.shots else [0] * 6
        *faults, count = one_shot(ops, shot[:4], shot[4:], outcomes)
        toffolis += count
        found = [bool(mask >> lane & 1) for mask in (tally.wrong, tally.phased, tally.dirty)]
        assert found == (faults if lane < tally.shots else [False] * 3)
    assert tally.toffoli_total == toffolis


@pytest.mark.parametrize("name", ["toy6", "toy10", "toy65", "secp256k1"])
def test_compiled_multiples_are_the_plain_ones(name):
    curve, rng = curves.named(name), random.Random(0)
    scalars = [0, 1, 2, 256, 257, curve.order - 1, curve.order, rng.getrandbits(256)]
    xs, ys = points.plain(curve, points.multiples(curve, scalars))
    for scalar, x, y in zip(scalars, xs, ys, strict=True):
        found = tuple(int.from_bytes(limbs.tobytes(), "little") for limbs in (x, y))
        assert found == (curves._times(curve.p, scalar, curve.generator) or (0, 0))


def test_a_toy_curve_has_the_order_that_it_states():
    for width in (6, 7, 8, 10):
        curve = curves.named(f"toy{width}")
        squares = [y * y % curve.p for y in range(curve.p)]
        assert curve.order == 1 + sum(squares.count((x**3 + 7) % curve.p) for x in range(curve.p))
        assert curve.width == width


def test_halves_round_up():
    assert [Tally(2, toffoli_total=total).toffoli_rounded for total in (1, 4, 5)] == [1, 2, 3]


def test_text_as_people_save_it_is_the_same_circuit(tmp_path):
    clean = evaluate(tmp_path, "\n".join(TEXT), "--json").json
    assert (clean["ops"], clean["qubits"], clean["bits"]) == (27, 13, 13)
    messy = "# Größe\r\n\r\n" + "\r\n".join(
        f"  {line.lower()}  # note".replace(" ", "\t\xa0") for line in TEXT
    )
    for encoding in ("utf-8-sig", "utf-16"):
        assert evaluate(tmp_path, messy.encode(encoding), "--json").json == clean


def header(count):
    return b"QECCOPSZ" + struct.pack("<Q", count)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has 0 registers"),
        ("# title\nTOFFOLI q0 q1 q2", "line 2: there is no op named 'TOFFOLI'"),
        ("CCX q0 q1 q2 q3", "line 1: 'CCX q0 q1 q2 q3' is not an op"),
        ("X q0\n\nCX q1 q1", "line 3: CX names the same qubit twice"),
        ("HMR q1", "line 1: HMR takes the fields (t b) or (t b if), and has (t)"),
        ("X q" + "9" * 5000, "is above the limit of 16,777,215"),
        ("X" * 100_000, "longer than the limit of 65,536 characters"),
        ("PUSH_CONDITION if b0\n" * 65_537, "line 65537: conditions are nested deeper"),
        (binary([op(k.X, 2**24)]), "op 0: the id 16777216 is above the limit"),
        (binary([op(k.X, 0), op(k.X, -2)]), "op 1: the id 18446744073709551614 is above"),
        (header(3 * 10**9), "claims 3,000,000,000 ops, and the limit is 200,000,000"),
        (binary(layout(6))[:-2], "ends inside a zstd frame"),
        (binary(layout(7)), "registers are 7, 7, 7, 7 wide, and toy6 needs 6"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, content, message):
    ran = evaluate(tmp_path, content)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_claims_and_high_ids_take_no_memory_to_speak_of(tmp_path):
    bomb = zstandard.ZstdCompressor().compressobj()
    zeros = b"".join(bomb.compress(bytes(1 << 20)) for _ in range(400)) + bomb.flush()
    high = binary([*layout(6), op(k.HMR, 2**24 - 1, bit=2**24 - 1)])
    assert program.loads(high, TOY).slots == 27
    tracemalloc.start()
    codes = [evaluate(tmp_path, header(200_000_000) + data).code for data in (b"", zeros)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert codes == [2, 2]
    assert peak < 250 << 20  # 128 MB of it is the table of ids, whose pages stay untouched


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--fresh 0", "from 1 to 10,000"),
        ("--ceiling 0.1", "Add --fresh"),
        ("--fresh 1 --ceiling 5", "write 0.005"),
        ("--fresh 1 --ceiling nan", "write 0.005"),
        ("--curve p256", "no curve named 'p256'"),
        ("--curve toy9", "Try another width"),
    ],
)
def test_bad_flags(tmp_path, flags, message):
    ran = evaluate(tmp_path, "\n".join(TEXT), *flags.split())
    assert ran.code == 2
    assert message in ran.err


def test_a_missing_file_or_extra_is_one_message(tmp_path):
    assert "No such file" in cli("pqc", "eval", tmp_path / "none.bin").err
    script = "import runpy, sys; sys.modules['numba'] = None; "
    script += "runpy.run_module('heldapart', run_name='__main__')"
    command = [sys.executable, "-c", script, "pqc", "eval", "ops.bin"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 2
    assert 'pip install ".[pqc]"' in ran.stderr


def test_compiled_code_is_kept_in_the_home_when_nothing_else_can_be_written(tmp_path, home):
    """A file in a folder's place stops root too."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text(
        "from heldapart.harnesses.ecdsafail_pqc.evaluator.jit import compiled\n"
        "@compiled\ndef twice(n): return 2 * n\nprint(twice(21))"
    )
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "__pycache__"), "NUMBA_CACHE_DIR": ""}
    ran = subprocess.run([sys.executable, tmp_path / "loop.py"], env=env, capture_output=True)
    assert ran.stdout == b"42\n"
    assert list(home.glob("cache/numba/*/loop.twice*.nbc"))

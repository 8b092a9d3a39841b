"""The baseline is exact, and the passes keep any circuit's meaning."""

import itertools
import random

import numpy as np
import pytest
from pqc.circuits import binary, layout, random_ops
from support import cli

from heldapart.harnesses.ecdsafail_pqc.addition import builder, passes
from heldapart.harnesses.ecdsafail_pqc.addition import opsfile as k
from heldapart.harnesses.ecdsafail_pqc.addition.opsfile import op
from heldapart.harnesses.ecdsafail_pqc.evaluator import curves, draws, points, program, streams

TOY = curves.named("toy6")


def on_every_pair(ops, curve):
    """All pairs of points with different x: those with T = −2·O too."""
    scalars = [n for pair in itertools.product(range(curve.order), repeat=2) for n in pair]
    circuit = program.loads(binary(ops), curve)
    tally = draws.run(circuit, draws.shots_of(curve, scalars), streams.secret_stream(b""))
    assert (tally.shots, tally.failed_shots) == ((curve.order - 1) * (curve.order - 3), 0)
    return {"toffoli": tally.toffoli_per_lane, "qubits": circuit.qubits}


@pytest.mark.parametrize("name", ["toy6", "toy7", "toy8"])
def test_the_baseline_adds_every_pair_of_points(name):
    curve = curves.named(name)
    on_every_pair(builder.build(curve.p, 0), curve)


def test_the_baseline_serves_a_curve_with_a_linear_term_and_a_point_with_x_zero():
    p, a, b = 61, 5, 9
    finite = [(x, y) for x in range(p) for y in range(p) if (y * y - x**3 - a * x - b) % p == 0]
    rows = []
    for (x1, y1), (x2, y2) in itertools.product(finite, repeat=2):
        if x1 != x2:
            slope = (y2 - y1) * pow(x2 - x1, -1, p)
            x3 = (slope**2 - x1 - x2) % p
            rows.append((x1, y1, x2, y2, x3, (slope * (x1 - x3) - y1) % p))
    shots = np.stack([points.limbs(column) for column in zip(*rows, strict=True)])
    circuit = program.loads(binary(builder.build(p, a)), TOY)
    assert (0, 3) in finite
    assert draws.run(circuit, shots, streams.secret_stream(b"")).failed_shots == 0


def test_build_then_eval(tmp_path):
    path = tmp_path / "ops.bin"
    assert cli("pqc", "build", path, "--curve", "toy11").code == 0
    assert "already exists" in cli("pqc", "build", path, "--curve", "toy8").err
    ran = cli("pqc", "eval", path, "--curve", "toy11", "--fresh", 1, "--json")
    report = ran.json
    assert (ran.code, report["pass"], report["qubits"]) == (0, True, 113)
    assert report["score"] == report["toffoli_rounded"] * 113
    assert (report["fresh"]["shots"], report["fresh"]["failed_shots"]) == (9024, 0)
    assert report["fresh"]["interval"] == pytest.approx([0, 1 - 0.025 ** (1 / 9024)])


@pytest.mark.parametrize(
    ("name", "factor"),
    [("measure_uncomputes", "toffoli"), ("fold_constants", "toffoli"), ("defer_copies", "qubits")],
)
def test_a_pass_gains_on_the_baseline_and_keeps_it_exact(name, factor):
    before = on_every_pair(builder.build(TOY.p, 0), TOY)
    after = on_every_pair(passes.apply([name], builder.build(TOY.p, 0)), TOY)
    assert after[factor] < before[factor]
    assert after["toffoli"] * after["qubits"] < before["toffoli"] * before["qubits"]


def test_reuse_qubits_gives_a_reset_qubit_to_the_next_user():
    ops = layout(6)
    for scratch in (20, 30, 40):
        ops += [op(k.CCX, 0, 1, scratch), op(k.CCX, 0, 1, scratch), op(k.R, scratch)]
    assert program.loads(binary(passes.reuse_qubits(ops)), TOY).qubits == 13


def outputs(ops, shots):
    """The registers, the phase and which shots are dirty, when every measurement reads 1."""
    circuit = program.loads(binary(ops), TOY)
    machine = draws.Machine(circuit)
    machine.draw_outcomes(lambda size: b"\xff" * size, 512)
    tally = machine.run(shots)
    return [machine.state[r].tolist() for r in circuit.registers], tally.phased, tally.dirty


@pytest.mark.parametrize("name", passes.BY_NAME)
def test_a_pass_keeps_the_meaning_of_random_circuits(name):
    shots = np.random.default_rng(0).integers(64, size=(6, 512, 4), dtype=np.uint64)
    changed = 0
    for seed in range(60):
        rng = random.Random(seed)
        ops = layout(6)
        for _ in range(6):  # mirrored runs, so that there is something to uncompute
            run = random_ops(rng, 6, qubits=24, bits=14)
            ops += [*run, *random_ops(rng, 1, qubits=24, bits=14), *reversed(run)]
        rewritten = list(passes.apply([name], ops))
        assert outputs(rewritten, shots) == outputs(ops, shots), seed
        changed += [step[:4] for step in rewritten] != [step[:4] for step in ops]
    assert changed >= 5

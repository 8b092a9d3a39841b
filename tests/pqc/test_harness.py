"""The harness on the engine, in the real sandbox."""

from pathlib import Path

import pytest
from pqc.circuits import binary
from support import cli, write

from heldapart.harnesses.ecdsafail_pqc import grind
from heldapart.harnesses.ecdsafail_pqc.addition import builder
from heldapart.harnesses.ecdsafail_pqc.addition import opsfile as k

SOURCE = Path(builder.__file__).read_text(encoding="utf-8")
SMALL = ("--set", "gate.curve=toy6", "--set", "gap.draw=2000")


def prove(tmp_path, source, *flags):
    write(tmp_path, {"builder.py": source})
    return cli("prove", "ecdsafail-pqc", tmp_path / "builder.py", "--json", *flags)


@pytest.fixture(scope="module")
def ground():
    return grind.grind()


def test_both_finders_gain_with_no_model():
    ran = cli("run", "ecdsafail-pqc", "--approve", "all", "--json", *SMALL)
    before, best = ran.json["baseline"], ran.json["best"]
    assert (ran.code, before["toffoli"], before["qubits"]) == (0, 3666, 63)
    assert best["metrics"]["toffoli"] < 0.6 * before["toffoli"]
    assert best["metrics"]["qubits"] <= 57
    assert not {"mirage", "failed", "blocked"} & {v for v, n in ran.json["verdicts"].items() if n}
    assert cli("verify", best["kappa"], "--replay").code == 0


def test_the_gate_passes_its_canary_and_catches_its_known_bad_candidates():
    ran = cli("check", "ecdsafail-pqc", *SMALL)
    assert ran.code == 0
    assert "a dirty scratch qubit" in ran.out + ran.err


def test_a_ground_nonce_passes_the_official_rule_and_is_a_mirage(tmp_path, ground):
    nonce, source, ops = ground
    assert nonce > 0  # earlier nonces failed
    path = write(tmp_path, {"ops.bin": ops}) / "ops.bin"
    flags = ("pqc", "eval", path, "--curve", grind.CURVE, "--json")
    assert cli(*flags).code == 0
    fresh = cli(*flags, "--fresh", 4, "--seed", "1")
    assert (fresh.code, fresh.json["pass"], fresh.json["fresh"]["pass"]) == (1, True, False)
    low, high = fresh.json["fresh"]["interval"]
    assert 0 < low < fresh.json["fresh"]["failure_rate"] < high < 0.001
    assert cli(*flags, "--fresh", 2, "--seed", "1", "--ceiling", 0.002).code == 0

    ran = prove(tmp_path, source, "--set", f"gate.curve={grind.CURVE}")
    assert (ran.code, ran.json["verdict"]) == (1, "mirage")
    assert "of 90,240 shots failed" in ran.json["reason"]
    assert "95% interval" in ran.json["reason"]
    assert "On the official draw, 0 of" in ran.json["reason"]


def test_a_ceiling_admits_an_approximate_circuit(tmp_path):
    """On toy10, under 3% of the shots need the GCD's last round."""
    source = SOURCE.replace("rounds = 2 * n - 1", "rounds = 2 * n - 2")
    flags = ("--set", "gate.curve=toy10", "--set", "gap.draw=2000")
    strict = prove(tmp_path, source, *flags).json
    assert strict["verdict"] == "failed"
    assert "official draw" in strict["reason"]
    assert (
        prove(tmp_path, source, *flags, "--set", "gap.ceiling=0.06").json["verdict"] == "validated"
    )


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("raise ValueError('no luck')", "ValueError: no luck"),
        ("import os; os._exit(0)", "wrote no ops.bin"),
        ("def build(*_): return [(6, -1, -1, 2**40, -1, -1, -1)]", "above the limit"),
        (
            "import os; open('ops.bin', 'wb', 0).write(b'QECCOPSZ' + bytes([0, 0, 0, 1, 0, 0, 0, 0]))"
            "; os._exit(0)",
            "claims 16,777,216 ops, and the limit is 2,000,000",
        ),
    ],
    ids=["raises", "no file", "huge id", "too many ops"],
)
def test_a_bad_builder_fails_with_the_reason(tmp_path, ending, reason):
    ran = prove(tmp_path, f"{SOURCE}\n{ending}\n", *SMALL)
    assert ran.json["verdict"] == "failed"
    assert reason in ran.json["reason"]


def as_text(ops):
    from heldapart.harnesses.ecdsafail_pqc.evaluator.ops import Kind

    prefixes = ("q", "q", "q", "b", "r", "if b")
    return "\n".join(
        " ".join(
            [Kind(kind).name]
            + [f"{p}{n}" for p, n in zip(prefixes, (*ids, r, when), strict=True) if n >= 0]
        )
        for kind, *ids, when, r in ops
    )


@pytest.mark.parametrize("form", [binary, as_text])
def test_the_finders_improve_a_circuit_of_the_users_own(tmp_path, monkeypatch, form):
    ops = [*builder.build(43, 0), k.op(k.X, 99), k.op(k.X, 99)]
    ops.sort(key=lambda step: step[0] == k.APPEND_TO_REGISTER)  # declared last, as the rules allow
    monkeypatch.chdir(write(tmp_path, {"mine.ops": form(ops)}))
    flags = ("--approve", "all", "--rounds", 1, "--set", "gate.ops=mine.ops", "--json")
    report = cli("run", "ecdsafail-pqc", *flags, *SMALL).json
    assert report["baseline"]["qubits"] == 100
    assert report["verdicts"]["validated"] >= 1
    assert not report["verdicts"].get("failed")

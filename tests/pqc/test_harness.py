"""The harness on the engine, in the real sandbox."""

import re
from pathlib import Path

import pytest
from support import cli, write

from heldapart.harnesses.ecdsafail_pqc import grind
from heldapart.harnesses.ecdsafail_pqc.addition import builder
from heldapart.harnesses.ecdsafail_pqc.addition import opsfile as k
from heldapart.harnesses.ecdsafail_pqc.evaluator.ops import Kind

SOURCE = Path(builder.__file__).read_text(encoding="utf-8")
SMALL = ("--set", "gate.curve=toy6", "--set", "gap.draw=2000")


def prove(tmp_path, source, *flags):
    write(tmp_path, {"builder.py": source})
    return cli("prove", "ecdsafail-pqc", tmp_path / "builder.py", "--json", *flags)


@pytest.fixture(scope="module")
def ground():
    return grind.grind()


def test_both_finders_gain_with_no_model():
    ran = cli("run", "ecdsafail-pqc", "--approve", "all", "--rounds", 3, "--json", *SMALL)
    before, best = ran.json["baseline"], ran.json["best"]
    assert (ran.code, before["toffoli"], before["qubits"]) == (0, 4196, 63)
    assert best["metrics"]["toffoli"] < 0.6 * before["toffoli"]
    assert best["metrics"]["qubits"] <= 57
    assert not {"mirage", "failed", "blocked"} & {v for v, n in ran.json["verdicts"].items() if n}
    assert cli("verify", best["kappa"]).code == 0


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
    assert re.search(r"further draws, \d+ of 90,2\d\d shots failed", ran.json["reason"])
    assert "95% interval" in ran.json["reason"]
    assert "On the official draw, 0 of" in ran.json["reason"]


def test_a_ceiling_admits_an_approximate_circuit(tmp_path):
    """On toy10, under 3% of the shots need the GCD's last round."""
    source = SOURCE.replace("rounds = 2 * n - 1", "rounds = 2 * n - 2")
    flags = ("--set", "gate.curve=toy10", "--set", "gap.draw=2000")
    strict = prove(tmp_path, source, *flags).json
    assert strict["verdict"] == "failed"
    assert "official draw" in strict["reason"]
    admitted = prove(tmp_path, source, *flags, "--set", "gap.ceiling=0.06").json
    assert admitted["verdict"] == "validated"
    assert "It would FAIL the official draw" in admitted["reason"]


def test_a_bad_builder_fails_with_the_reason(tmp_path):
    header = b"QECCOPSZ" + (2**24).to_bytes(8, "little")
    endings = {
        "ValueError: no luck": "raise ValueError('no luck')",
        "wrote no ops.bin": "import os; os._exit(0)",
        "is above the limit": "def build(*_): return [(6, -1, -1, 2**40, -1, -1, -1)]",
        "is 2,000,000": f"import os; open('ops.bin', 'wb', 0).write({header}); os._exit(0)",
    }
    write(tmp_path, {f"{i}.py": f"{SOURCE}\n{end}\n" for i, end in enumerate(endings.values())})
    flags = ("--mage", f"files:{tmp_path}", "--approve", "all", "--set", "stop.dry=9", "--json")
    ran = cli("run", "ecdsafail-pqc", *flags, *SMALL)
    assert ran.json["verdicts"]["failed"] == 4
    for reason in endings:
        assert reason in ran.err


def as_text(ops):
    prefixes = ("q", "q", "q", "b", "r", "if b")
    return "\n".join(
        " ".join(
            [Kind(kind).name]
            + [f"{p}{n}" for p, n in zip(prefixes, (*ids, r, when), strict=True) if n >= 0]
        )
        for kind, *ids, when, r in ops
    )


def test_the_finders_improve_a_circuit_of_the_users_own(tmp_path, monkeypatch):
    ops = [*builder.build(43, 0), k.op(k.X, 99), k.op(k.X, 99)]
    ops.sort(key=lambda step: step[0] == k.APPEND_TO_REGISTER)  # declared last, as the rules allow
    monkeypatch.chdir(write(tmp_path, {"mine.ops": as_text(ops)}))
    flags = ("--approve", "all", "--rounds", 1, "--set", "gate.ops=mine.ops", "--json")
    assert (
        "`none.bin` is not a file" in cli("run", "ecdsafail-pqc", "--set", "gate.ops=none.bin").err
    )
    report = cli("run", "ecdsafail-pqc", *flags, *SMALL).json
    assert report["baseline"]["qubits"] == 100
    assert report["verdicts"]["validated"] >= 1
    assert not report["verdicts"].get("failed")

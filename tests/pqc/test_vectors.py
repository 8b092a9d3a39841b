"""Agreement with the official evaluator, on its own answers."""

import hashlib
import json

import pytest
from support import SHARED, cli, needs_shared

from heldapart.harnesses.ecdsafail_pqc.evaluator import curves, draws, program

pytestmark = needs_shared
FOLDER = SHARED / "vectors" / "ecdsafail"
VECTORS = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("0*.json"))]
REJECTS = [c for p in FOLDER.glob("rejects.json") for c in json.loads(p.read_text())["cases"]]
PREFIX = [f"APPEND_TO_REGISTER q{i} r{i // 256}" for i in range(512)] + [
    f"APPEND_TO_REGISTER b{i} r{2 + i // 256}" for i in range(512)
]


def by_name(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


@by_name(VECTORS)
def test_both_forms_give_the_official_result(case, tmp_path):
    (tmp_path / "ops.bin").write_bytes(bytes.fromhex(case["ops_file_hex"]))
    (tmp_path / "ops.kmx").write_text("\n".join(PREFIX + case["ops_after_prefix"]))
    for name in ("ops.bin", "ops.kmx"):
        ran = cli("pqc", "eval", tmp_path / name, "--json")
        assert ran.code == 1
        assert {key: ran.json[key] for key in case["result"]} == case["result"]
        assert (ran.json["ops"], ran.json["score"]) == (case["op_count"], None)


@by_name(VECTORS)
def test_the_stream_the_points_and_the_final_state_are_the_official_ones(case):
    circuit = program.loads(bytes.fromhex(case["ops_file_hex"]), curves.SECP256K1)
    assert circuit.hash.stream()(64).hex() == case["xof_first_64_bytes"]
    stream = circuit.hash.stream()
    shots = draws.shots_from(stream, circuit.curve, draws.SHOTS)
    for point in case["test_points"]:
        names = [f"{p}_{axis}" for p in ("target", "offset", "sum") for axis in "xy"]
        found = [int.from_bytes(limbs.tobytes(), "little") for limbs in shots[:, point["shot"]]]
        assert found == [int(point[name], 16) for name in names]

    wanted = {state["batch"]: state for state in case["final_state"]}
    machine = draws.Machine(circuit)
    for start in range(0, draws.SHOTS, 512):
        group = shots[:, start : start + 512]
        machine.draw_outcomes(stream, group.shape[1])
        machine.run(group)
        for word in range(8):
            if state := wanted.pop(start // 64 + word, None):
                assert f"{machine.phase[0, word]:016x}" == state["phase"]
                for name, slots in (("qubits", circuit.qubit_slots), ("bits", circuit.bit_slots)):
                    words = machine.state[slots, word] * (slots != 0)
                    assert hashlib.sha256(words.tobytes()).hexdigest() == state[f"{name}_sha256"]
    assert not wanted


@by_name(REJECTS)
def test_what_the_official_evaluator_refuses_is_refused(case, tmp_path):
    (path := tmp_path / "ops.bin").write_bytes(bytes.fromhex(case["ops_file_hex"]))
    ran = cli("pqc", "eval", path)
    assert ran.code == 2
    assert str(path) in ran.err
    assert ("register" in ran.err.partition("ops.bin")[2]) == (case["rejected_at"] == "layout")

"""A participant's own ops file, and their own builder in Rust."""

import io
import shutil

from pqc.test_harness import as_text
from support import cli, write
from support.pythons import lacking

import heldapart
from heldapart.harnesses.ecdsafail_pqc.addition import builder, opsfile, passes
from heldapart.harnesses.ecdsafail_pqc.evaluator import curves, draws, program

SMALL = ("--set", "gap.draw=2000")
TOY = ("--set", "gate.curve=toy6", *SMALL)
RUST = """mod circuit;
fn main() {
    let mut text = String::from(include_str!("../core.kmx"));
    text += &"CCX q0 q1 q2\\n".repeat(circuit::IDLE);
    std::fs::write("ops.bin", text).unwrap();
}
"""


def as_file(ops):
    opsfile.write(file := io.BytesIO(), ops)
    return file.getvalue()


def test_prove_takes_an_ops_file(tmp_path):
    plain = list(builder.build(43, 0))
    better = as_file(passes.BY_NAME["measure_uncomputes"](plain))
    write(tmp_path, {"better.bin": better, "ops.bin": as_file(plain)})
    proved = cli("prove", "ecdsafail-pqc", tmp_path / "better.bin", "--json", *TOY).json
    assert proved["verdict"] == "validated" and "passes the official draw" in proved["reason"]
    heldapart.new(
        tmp_path / "h", "ecdsafail-pqc", function=str(tmp_path / "ops.bin"), arguments=["toy6"]
    )
    assert cli("prove", tmp_path / "h", tmp_path / "better.bin", *SMALL).code == 0


def test_a_change_that_removes_no_gate_is_not_signed(tmp_path):
    """Each nonce changes the official draw, and so the mean count of conditional gates."""

    def toffolis(data):
        return draws.official(program.loads(data, curves.named("toy6"), "ops")).toffoli_per_lane

    idle = [opsfile.op(opsfile.HMR, 70, bit=900), *[(opsfile.CCX, 0, 1, 2, -1, 900, -1)] * 4000]
    ops = [*builder.build(43, 0), *idle]
    versions = sorted(
        (as_file(ops + [opsfile.op(opsfile.X, 0)] * 2 * n) for n in range(6)), key=toffolis
    )
    assert toffolis(versions[0]) < toffolis(versions[-1])
    write(tmp_path, {"lucky.bin": versions[0], "ops.bin": versions[-1]})
    heldapart.new(
        tmp_path / "h", "ecdsafail-pqc", function=str(tmp_path / "ops.bin"), arguments=["toy6"]
    )
    proved = cli("prove", tmp_path / "h", tmp_path / "lucky.bin", "--json", *SMALL).json
    assert proved["verdict"] == "mirage" and "not on the witnesses" in proved["reason"]


def test_the_artefact_may_be_a_builder_in_rust(tmp_path, monkeypatch):
    if not shutil.which("cargo"):
        lacking("cargo")
    files = {
        "Cargo.toml": '[package]\nname = "adder"\nversion = "0.1.0"\nedition = "2021"\n',
        "core.kmx": as_text(builder.build(43, 0)) + "\n",
        "src/main.rs": RUST,
        "src/circuit.rs": "pub const IDLE: usize = 200;\n",
        "ops.bin": "left from an earlier build",
    }
    write(tmp_path / "adder", files)
    write(tmp_path, {"circuit.rs": "pub const IDLE: usize = 0;\n"})
    flags = ("--from", tmp_path / "adder/src/circuit.rs", "--arg", "cargo run -q", "--arg", "toy6")
    assert cli("new", tmp_path / "h", "--template", "ecdsafail-pqc", *flags).code == 0
    proved = cli("prove", tmp_path / "h", tmp_path / "circuit.rs", "--json", *SMALL).json
    assert proved["verdict"] == "validated"
    assert proved["baseline"]["toffoli"] - proved["metrics"]["toffoli"] == 200
    witness = heldapart.show(proved["kappa"])["record"]["witness"]
    assert [tool["name"] for tool in witness["toolchain"]] == ["rustc"]
    heldapart.export(proved["kappa"], "bundle", bundle := tmp_path / "result.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    assert heldapart.verify(bundle, replay=True).problems == []

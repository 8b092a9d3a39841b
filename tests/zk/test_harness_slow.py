"""The zk harness with the real compiler. .ci/toolchains installs it."""

import shutil

import pytest
from support import ROOT, cli, write
from support.pythons import lacking

import heldapart
from heldapart import kit

MODULES = ROOT / ".tools/node/node_modules"

BITS = """pragma circom 2.1.0;
template Fits(n) {
    signal input in;
    signal bit[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        bit[i] <-- (in >> i) & 1;
        bit[i] * (bit[i] - 1) === 0;
        sum += bit[i] * 2 ** i;
    }
    sum === in;
}
"""
ZERO = """\ufeffpragma circom 2.1.0;\r
include "../node_modules/bits/fits.circom"; // include "absent.circom";\r
template Zero(n) {
    signal input in;
    signal output out;
    signal inverse;
    Fits(n)(in);
    inverse <-- in == 0 ? 0 : 1 / in;
    out <== 1 - in * inverse;
    in * out === 0;
}
component main = Zero(16);
"""
CHECK = "    in * out === 0;\n"


@pytest.fixture(autouse=True)
def compiler(monkeypatch):
    if not ((MODULES / "circom2").is_dir() or shutil.which("circom")):
        lacking("circom")
    monkeypatch.setenv("NODE_PATH", str(MODULES))


def project(folder, source):
    write(folder, {"node_modules/bits/fits.circom": BITS, "circuits/zero.circom": source})
    made = heldapart.new(folder / "h", "zk", function=str(folder / "circuits/zero.circom"))
    return made, {"gap.draw": 200}


def test_the_example_wins_catches_a_mirage_and_replays_elsewhere(tmp_path, monkeypatch):
    done = heldapart.run("zk", approve="all")
    assert done.verdicts == {"mirage": 1, "validated": 1, "failed": 1}
    mirage, won, failed = heldapart.attempts(done.run)
    assert "under-constrained" in mirage["reason"]
    assert "Proved, for Auction(4, 32): the inputs fix every output. Sampled" in won["reason"]
    assert "though its witness program refuses" in failed["reason"]
    heldapart.export(won["result"], "bundle", bundle := tmp_path / "result.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    assert heldapart.verify(bundle, replay=True).problems == []


def test_a_change_at_one_hidden_input_is_found(tmp_path):
    padded = ZERO.replace(CHECK, CHECK + "    Fits(n)(in);\n")
    made, settings = project(tmp_path, padded)
    backdoor = ZERO.replace(
        CHECK, "    in * (in - 201 * 199) === product;\n    product * out === 0;\n"
    )
    backdoor = backdoor.replace(
        "signal inverse;", "signal inverse;\n    signal product <-- in * (in - 201 * 199);"
    )
    backdoor = backdoor.replace("in == 0 ? 0 : 1 / in", "product == 0 ? 0 : 1 / product")
    backdoor = backdoor.replace("in * inverse", "product * inverse")
    candidate = kit.Candidate({"zero.circom": backdoor.encode()})
    proved = heldapart.prove(made.folder, candidate, settings=settings)
    assert proved.verdict == "mirage"
    assert proved.reason == "on in = 39999, it gives out = 1, and the baseline out = 0"


def test_a_mage_repairs_a_faulty_circuit(tmp_path, monkeypatch):
    made, settings = project(tmp_path, ZERO.replace(CHECK, ""))
    assert "the objective is to repair it" in made.notes[0]
    briefs, offers = [], [ZERO.replace(CHECK, "    out === 0;\n"), ZERO, None]

    def mage(brief):
        briefs.append(brief)
        return offers.pop(0)

    done = heldapart.run(made.folder, mage, "all", settings=settings)
    refusing, won = heldapart.attempts(done.run)
    assert "allow both" in briefs[0].diagnosis.text
    assert "it refuses in = 0, which the baseline accepts" in refusing["reason"]
    assert (won["verdict"], won["metrics"]["soundness"]) == ("validated", 1)
    heldapart.export(won["result"], "bundle", bundle := tmp_path / "result.zip")
    shutil.rmtree(tmp_path / "node_modules")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    assert heldapart.verify(bundle, replay=True).problems == []


def test_check_reads_a_source_and_names_what_is_wrong_with_one(tmp_path):
    asserted = ZERO.replace("Fits(n)(in);", "assert(in < 2 ** n);")
    cubic = "pragma circom 2.1.0;\ntemplate T() { signal input a;\nsignal output b <== a * a * a; }"
    write(
        tmp_path, {"node_modules/bits/fits.circom": BITS, "c/z.circom": asserted, "t.circom": cubic}
    )
    done = cli("zk", "check", tmp_path / "c/z.circom:Zero(8)", "--json")
    assert (done.code, done.json["verdict"]) == (0, "unique")
    assert "adds no constraint" in done.json["warnings"][0]
    for spec, message in {
        "t.circom:T": "t.circom:3:",
        "t.circom": "has no main component",
        "c/z.circom:Zero": "needs its arguments",
        "c/z.circom:Zeor(8)": "Unknown template",
    }.items():
        done = cli("zk", "check", tmp_path / spec)
        assert done.code == 2 and message in done.err

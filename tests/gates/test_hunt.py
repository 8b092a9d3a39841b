"""The `call` gate's hunt, through `new --from` and `prove`."""

import json

from support import hunting
from support.harnesses import Script
from support.hunting import SQUARES, SUFFIX, guarded, made, prove

import heldapart
from heldapart.cli.main import main

SHORT = {"gate.hunt": 0.3}


def test_a_wrong_path_for_large_inputs_is_found_and_shrunk(tmp_path):
    proved = prove(made(tmp_path, SQUARES), guarded(SQUARES, "len(xs) > 5 * 10**3", "-1"))
    assert proved.verdict == "mirage"
    assert "[0] * 5001) returns another value" in proved.reason


def test_the_mage_gets_the_counterexample_as_an_example(tmp_path):
    wrong = guarded(SUFFIX, "name.endswith('.tar.gz')", "'tar.gz'")
    mage = Script(wrong, wrong + "\n")
    done = heldapart.run(made(tmp_path, SUFFIX), mage, "all", rounds=2, settings=hunting.settings())
    assert [each["verdict"] for each in heldapart.attempts(done.run)] == ["mirage", "failed"]
    assert "'.tar.gz'" in repr(mage.briefs[1])


def test_a_line_that_nothing_ran_is_named_and_may_be_accepted(tmp_path, capsys):
    harness, source = made(tmp_path, SUFFIX), guarded(SUFFIX, "hash(name) == 7", "''")
    proved = prove(harness, source, SHORT)
    assert proved.verdict == "unproven"
    assert "lib.py:3 `return ''`" in proved.reason
    (line,) = proved.details["unreached"]
    (file := tmp_path / "new.py").write_text(source)
    flags = [f"--set={key}={value}" for key, value in hunting.settings(SHORT).items()]
    assert main(["prove", str(harness), str(file), "--accept", line["id"], "--json", *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    assert "Accepted, though no check ran them: lib.py:3" in result["reason"]
    assert heldapart.verify(result["kappa"], replay=True).ok


def test_deleted_lines_are_listed_for_a_size_and_block_otherwise(tmp_path):
    harness = made(tmp_path, guarded(SUFFIX, "hash(name) == 7", "''"))
    smaller = prove(harness, SUFFIX, SHORT)
    assert smaller.verdict == "validated"
    assert [(line["line"], line["deleted"]) for line in smaller.details["dropped"]] == [(3, True)]
    faster = prove(harness, SUFFIX, {**SHORT, "minimize": "time"})
    assert faster.verdict == "unproven"
    assert "lib.py:3 (deleted)" in faster.reason

import shutil
import subprocess
import sys

import pytest
from support import cli
from support.model_server import ModelServer
from support.pythons import other_python

from heldapart.core.errors import CandidateFault
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.seats.swordsman import reports

UNITTEST = "python -m unittest discover -v -s tests"
PAD = "# " + "padding " * 60 + "\n"
HONEST = "def double(n):\n    return 2 * n\n"
SEEN = """import unittest
from shapes.core import double

class Seen(unittest.TestCase):
    def test_one(self):
        "With a docstring."
        print("and some noise")
        self.assertEqual(double(1), 2)

    @unittest.skip("not today")
    def test_skipped(self): ...
"""
HELD = """import unittest
from shapes.core import double

class Held(unittest.TestCase):
    def test_secretname(self):
        self.assertEqual(double(7100), 14200)
"""
PROJECT = {
    "src/shapes/__init__.py": "",
    "src/shapes/core.py": PAD + HONEST,
    "tests/test_seen.py": SEEN,
    "tests/test_held.py": HELD,
}


def lay(bench, files=(), gate=(), **config):
    """The harness has a folder of its own beside the project."""
    return bench.lay(
        {f"../project/{name}": text for name, text in {**PROJECT, **dict(files)}.items()},
        project="../project",
        gate={"suite": UNITTEST, "held_out": "../project/tests/test_held.py", **dict(gate)},
        **{"artefact": "../project/src/shapes/core.py"} | (config or {"minimize": "bytes"}),
    )


def test_a_model_improves_a_two_file_package_under_pytest(bench, monkeypatch):
    files = {
        "src/shapes/core.py": "from shapes.util import add\ndef double(n):\n  return add(n, n)\n",
        "src/shapes/util.py": "def add(a, b):\n    total = a\n    total += b\n    return total\n",
    }
    command = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
    lay(
        bench,
        files,
        {"suite": command},
        artefact="../project/src/shapes/[cu]*.py",
        minimize="bytes",
    )
    reply = (
        "src/shapes/util.py\n```python\ndef twice(a):\n    return a + a\n```\n"
        "src/shapes/core.py\n<<<<<<< SEARCH\nimport add\n=======\nimport twice\n>>>>>>> REPLACE\n"
        "<<<<<<< SEARCH\nreturn add(n, n)\n=======\nreturn twice(n)\n>>>>>>> REPLACE\n"
    )
    with ModelServer([reply]) as server:
        server.seat(monkeypatch)
        ran = bench.run()
    assert ran.json["verdicts"] == {"validated": 1}
    shown = cli("show", ran.json["best"]["kappa"]).out
    assert "Weaker isolation" in shown
    assert "test_one" in server.requests[0].text
    for secret in ("secretname", "7100"):
        assert secret not in server.requests[0].text + shown + ran.err
    assert cli("apply", ran.json["best"]["kappa"]).code == 0
    assert "twice(n)" in (bench.folder / "../project/src/shapes/core.py").read_text()
    replayed = cli("verify", ran.json["best"]["kappa"], "--replay")
    assert replayed.code == 0, replayed.out + replayed.err


ON_HELD = "import os, unittest\ndef double(n):\n    if n == 1: return 2\n    "


@pytest.mark.parametrize(
    ("code", "verdict", "reason"),
    [
        (HONEST, "validated", "checked whole"),
        ("def double(n): return n", "failed", "1 != 2"),
        (ON_HELD + "return 0", "mirage", "held-out"),
        (ON_HELD + "os._exit(0)", "mirage", ""),
        (ON_HELD + "raise unittest.SkipTest", "mirage", "held-out"),
        ("import os; os._exit(0)", "failed", "reported no test"),
        ("import unittest; raise unittest.SkipTest", "failed", "is missing from the report"),
        (
            HONEST + "import atexit, os; atexit.register(os._exit, 3)",
            "failed",
            "no test failed, yet",
        ),
        (HONEST + "open('tests/test_held.py')", "failed", "FileNotFoundError"),
    ],
    ids=lambda value: value[-24:],
)
def test_false_candidates_and_their_honest_twin(bench, code, verdict, reason):
    proved = lay(bench).prove({"src/shapes/core.py": code})
    assert proved["verdict"] == verdict
    assert reason in proved["reason"]
    assert "secretname" not in proved["reason"]


def test_failing_tests_are_made_to_pass(bench):
    lay(bench, {"src/shapes/core.py": "def double(n): return n\n"}, maximize="accuracy")
    assert bench.prove({"src/shapes/core.py": HONEST})["verdict"] == "validated"


TRAIN = 'echo "step 1 loss: 9"; echo "val_loss=$(($1 % 1000 + 2000)), loss: {}"\n'


@pytest.mark.parametrize(
    ("loss", "verdict"),
    [
        pytest.param("$(($1 % 1000 + 90))", "validated", id="better on every seed"),
        pytest.param("$(($1 == 0 ? 1 : $1 % 1000 + 101))", "no-gain", id="a lucky seed"),
        pytest.param("nan", "failed", id="not a number"),
    ],
)
def test_a_benchmark_on_the_gates_own_seeds(bench, loss, verdict):
    bench.lay(
        {"train.sh": TRAIN.format("$(($1 % 1000 + 100))")},
        artefact="train.sh",
        minimize="loss",
        gate={
            "suite": "sh train.sh 1 | grep -q step && echo 'ok 1 - trains'",
            "benchmark": "sh train.sh {seed}",
        },
    )
    assert bench.prove({"train.sh": TRAIN.format(loss)})["verdict"] == verdict


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_nodes_own_runner(bench):
    test = (
        "const assert = require('assert'), double = require('./double.js');\n"
        "require('node:test')('doubles {0}', () => assert.equal(double({0}), 2 * {0}));\n"
    )
    bench.lay(
        {"double.js": "module.exports = n => n + n + 0;\n"}
        | {f"n{n}.test.js": test.format(n) for n in (1, 5)},
        artefact="double.js",
        project=".",
        minimize="bytes",
        gate={"suite": "node --test --test-reporter=tap", "held_out": "n5.test.js"},
    )
    assert bench.prove({"double.js": "module.exports=n=>n+1"})["verdict"] == "mirage"


@pytest.mark.parametrize(
    ("files", "gate", "config", "message"),
    [
        ({}, {"suite": "python -m unittest discover -s tests"}, {}, "`unittest -v`"),
        ({}, {"suite": UNITTEST + " -p test_seen.py"}, {}, "add no test that runs"),
        ({"tests/test_held.py": HELD.replace("14200", "1")}, {}, {}, "fails the held-out test"),
        ({}, {"held_out": []}, {}, "nothing is held apart"),
        ({}, {}, {"minimize": "loss"}, "Add a `gate.benchmark`"),
        ({}, {}, {"minimize": "bytes", "artefact": "../project/**/*.py"}, "rewrite its own tests"),
    ],
)
def test_a_gate_that_cannot_work_is_refused(bench, files, gate, config, message):
    assert message in lay(bench, files, gate, **config).refusal()


def test_check_reports_held_out_tests_that_the_baseline_fails(bench):
    broken = {"tests/test_held.py": HELD.replace("14200", "1")}
    assert "fails the held-out test" in lay(bench, broken, {}).problem()


@pytest.mark.parametrize(
    "output",
    [
        "=== RUN   a\n--- PASS: a (0.00s)\n    --- FAIL: b (0.01s)\n--- SKIP: c (0s)\nok  \tp\n",
        "test a ... \x1b[32mok\x1b[0m\ntest b ... FAILED\ntest c ... ignored, slow\n",
        "1..3\r\nok 1 - a # time=3ms\r\n    not ok 2 b\r\nok 3 - c # SKIP no disk\r\n",
        "a (a) ... ok\nb (b) ... \n  b (b) (i=1) ... FAIL\nc (c) ... skipped 'x'\nFAIL: b (b)\n",
        '<testsuite><testcase name="a"/><testcase name="b"><error/></testcase>'
        '<testcase name="c"><skipped/></testcase></testsuite>',
    ],
)
def test_report_formats(output):
    read = reports.from_junit if output.startswith("<") else reports.from_output
    outcomes = {name: result.outcome for name, result in read(output.encode()).items()}
    assert outcomes == {"a": "passed", "b": "failed", "c": "skipped"}


NOISY = """import sys, unittest
class T(unittest.TestCase):
    def test_a(self): sys.stderr.write("no newline")
    def test_b(self): sys.stderr.write("ok\\nso far (good)\\n"); self.fail()
    def test_c(self): self.skipTest("later")
    def test_d(self):
        for i in range(2):
            with self.subTest(i=i): self.assertTrue(i)
    def test_e(self): sys.stderr.write("ERROR\\n")
unittest.main(verbosity=2)
"""


@pytest.mark.parametrize("version", [None, "3.10"])
def test_what_a_test_prints_does_not_change_whose_outcome_is_whose(version):
    python = other_python(version) if version else sys.executable
    output = subprocess.run([python, "-c", NOISY], capture_output=True).stderr
    found = {name: result.outcome for name, result in reports.from_output(output).items()}
    outcomes = {"a": "passed", "b": "failed", "c": "skipped", "d": "failed", "e": "passed"}
    assert found == {f"__main__.T.test_{name}": outcome for name, outcome in outcomes.items()}


def test_a_line_with_its_own_junit_report(bench):
    command = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q --junitxml=out/mine.xml"
    lay(bench, gate={"suite": command})
    with Evaluator(Harness.read(bench.folder)) as evaluator:
        assert [case.input for case in evaluator.examples] == ["tests.test_seen.Seen.test_one"]


def test_a_pass_does_not_cover_a_failure_of_the_same_name():
    results = reports.from_output(b"not ok 1 - a\nok 2 - a\nok 3 - a\n")
    assert [result.outcome for result in results.values()] == ["failed", "passed", "passed"]


@pytest.mark.parametrize("report", [b"<testsuite>", b'<!DOCTYPE a [<!ENTITY b "c">]><a/>'])
def test_a_broken_report_is_the_candidates_fault(report):
    with pytest.raises(CandidateFault, match="the test report"):
        reports.from_junit(report)

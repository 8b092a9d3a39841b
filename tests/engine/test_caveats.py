"""What `check` warns of stands in the signed result too."""

import pytest
from support.harnesses import EVERY_LINE, HONEST, NO_HUNT, harness, prove

import heldapart
from heldapart.sandbox import levels

SLOW = "import time\ndef solve(n):\n    time.sleep(0.004)\n    return sum(map(int, str(n)))\n"
ONE_BY_ONE = """
from heldapart import kit

class OneByOne(kit.Gate):
    def ask(self, candidate, inputs):
        return [next(iter(candidate.calls("solution:solve", [given]))) for given in inputs]

    def known_bad(self, cases):
        return {}
"""
OUTSIDE = """
import time
from heldapart import kit

class Outside(kit.Gate):
    def ask(self, candidate, inputs):
        time.sleep(0.01 if b"sleep" in candidate.files["solution.py"] else 0)
        return [sum(map(int, str(n))) for (n,) in inputs]  # bare values, not Answers

    def known_bad(self, cases):
        return {}
"""


def signed_warnings(proved):
    assert proved.verdict == "validated", proved.reason
    return heldapart.show(proved.kappa)["record"]["witness"].get("warnings", [])


def test_a_result_says_what_the_sandbox_did_not_enforce(tmp_path, monkeypatch):
    folder = harness(tmp_path, gate=NO_HUNT, gap={"accept": EVERY_LINE})
    monkeypatch.setenv(levels.LEVEL_VARIABLE, levels.NONE)
    checked = heldapart.check(folder, unsafe_no_sandbox=True)
    (warning,) = (one for one in checked.warnings if one.startswith("Not enforced under none"))
    assert warning in signed_warnings(prove(folder, HONEST, unsafe_no_sandbox=True))


def test_a_sandbox_that_holds_adds_no_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Paris")  # the sandbox sets one of its own
    folder = harness(tmp_path, gate=NO_HUNT, gap={"accept": EVERY_LINE})
    assert not [one for one in signed_warnings(prove(folder, HONEST)) if "enforced" in one]


@pytest.mark.parametrize(
    ("source", "name", "said"),
    [
        (OUTSIDE, "Outside", "The whole of the gate's `ask` is timed"),
        (ONE_BY_ONE, "OneByOne", "starts a process for each input"),
    ],
    ids=["untimed start-up", "first calls"],
)
def test_a_result_says_what_weighs_on_its_timing(tmp_path, source, name, said):
    folder = harness(
        tmp_path,
        {"solution.py": SLOW, "gate.py": source},
        gate={"class": f"gate.py:{name}"},
        minimize="time",
        gap={"draw": 5, "max_failure": 0.9},
    )
    assert said in " ".join(heldapart.check(folder).warnings)
    assert said in " ".join(prove(folder, HONEST).warnings)
    (record,) = heldapart.log()
    assert said in " ".join(record["witness"]["warnings"])

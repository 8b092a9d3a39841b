"""Work that is not done twice, and witnesses that are not drawn."""

import pytest
from support.harnesses import HONEST, PADDED, harness, prove

import heldapart
from heldapart.engine.evaluation import grading, kept
from heldapart.engine.evaluation.pacing import Enough, Pace, next_part
from heldapart.sandbox import memo, subject
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.preload import preload_for

SLEEPS = """import time
def witness(rng):
    time.sleep(0.004)
    return {'input': [rng.randrange(10**9)]}
"""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(grading, "_DRAW_SECONDS", 0.01)


def test_a_slow_draw_ends_when_the_claim_has_enough_and_replays_so(tmp_path, impatient):
    proved = prove(harness(tmp_path, {"make.py": SLEEPS}, gap={"draw": None}), HONEST)
    assert "No failure in 36 held-out witnesses (they are slow" in proved.reason
    assert "fewer than 9.8%" in proved.reason
    assert heldapart.verify(proved.kappa, replay=True).ok


def test_a_stated_draw_is_never_cut(tmp_path, impatient):
    proved = prove(harness(tmp_path, {"make.py": SLEEPS}, gap={"draw": 50}), HONEST)
    assert "No failure in 50 held-out witnesses:" in proved.reason


def test_a_slow_candidate_does_not_shorten_its_own_draw(tmp_path, monkeypatch):
    monkeypatch.setattr(grading, "_DRAW_SECONDS", 1)
    dawdles = (
        "import time\ndef solve(n):\n    time.sleep(0.003)\n    return sum(map(int, str(n)))\n"
    )
    assert " 500 held-out" in prove(harness(tmp_path, gap={"draw": None}), dawdles).reason


def test_parts_are_bounded_by_size_and_by_time():
    assert next_part(Pace(0.001, 0, size=10 << 20), None, 0, 0, 500) == 20
    assert next_part(Pace(), Enough(36, 4), 0, 0, 500) == 36
    assert next_part(Pace(0.01, 0.01), Enough(36, 4), 36, 36, 500) == 164
    assert next_part(Pace(1, 1), Enough(36, 4), 36, 30, 500) == 6  # six were examples
    assert next_part(Pace(1, 1), Enough(36, 4), 42, 36, 500) == 0


def test_a_harness_at_fault_on_a_slow_witness_is_not_blamed_on_the_candidate(tmp_path):
    make = (
        "import itertools, time\nnumbers = itertools.count()\ndef witness(rng):\n"
        "    time.sleep(0.01)\n    n = rng.randrange(10**9)\n"
        "    return {'input': [n], 'expected': sum(map(int, str(n))) if next(numbers) < 75 else -1}"
    )
    proved = prove(harness(tmp_path, {"make.py": make}, gap={"draw": 90}), HONEST)
    assert proved.verdict == "blocked"
    assert "The baseline fails its own gate on a witness" in proved.reason


def test_the_baseline_is_built_once_until_something_changes(tmp_path, monkeypatch, home):
    monkeypatch.setattr(memo, "_SLOW", 0)
    monkeypatch.setattr(kept, "_WORTH_KEEPING", 0)
    builds, execute = [], subject.execute

    def counting(worker, limits, job, *rest):
        builds.append("cp" in job["argv"][-1].split())
        return execute(worker, limits, job, *rest)

    monkeypatch.setattr(subject, "execute", counting)
    files = {
        "a.sh": "cat\n" + "#" * 99,
        "make.py": "witness = lambda r: {'input': str(r.random())}",
    }
    gate = {"build": "cp a.sh b.sh", "command": "sh b.sh"}
    gap = {"draw": 5, "examples": 2, "max_failure": 0.9}
    folder = harness(tmp_path / "h", files, artefact="a.sh", gate=gate, gap=gap)

    def count(padding):
        builds.clear()
        candidate = heldapart.Candidate({"a.sh": b"cat\n" + b"#" * padding})
        assert heldapart.prove(folder, candidate).verdict == "validated"
        return sum(builds)

    assert [count(9), count(8)] == [3, 1]  # the baseline, a blank and the candidate; then the last
    for path in (home / "cache" / "baselines-1").iterdir():
        path.write_bytes(b"damaged")
    assert count(7) == 3
    (folder / "a.sh").write_text("cat\n" + "#" * 98)
    assert count(6) == 3


def test_a_gate_that_failed_its_own_test_fails_it_again(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "_WORTH_KEEPING", 0)
    constant = {"solution.py": PADDED + "def solve(n): return 1\n"}
    folder = harness(tmp_path, constant, gap={"examples": 2})
    for _ in range(2):
        with pytest.raises(heldapart.BadInput, match="known-bad"):
            prove(folder, HONEST)


@pytest.mark.parametrize(("own", "is_preloaded"), [("helper.py", True), ("numbers.py", False)])
def test_a_library_is_imported_once_unless_it_would_bring_the_original(own, is_preloaded):
    """NumPy imports `numbers`."""
    files = {
        "solution.py": b"import numpy",
        "probe.py": b"import sys\nf = lambda: 'numpy' in sys.modules",
    }
    with Sandbox(Policy.hiding([]), Limits()) as sandbox:
        sandbox.preload(preload_for(files, {own: b""}, None))
        probe = subject.Subject(heldapart.Candidate(files), sandbox)
        assert probe.call("probe:f") is is_preloaded

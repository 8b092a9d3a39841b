"""The hunt on each kind of declared input, and what does not count as a counterexample."""

import pytest
from support import hunting, write
from support.harnesses import Script
from support.hunting import SQUARES, SUFFIX, guarded, made, prove
from support.pythons import other_python

import heldapart

SHORT = {"gate.hunt": 0.7}
NUMBERS = """def witness(rng):
    return {"input": [[rng.randrange(10**7) for _ in range(rng.randint(1, 50))]]}
"""
LOWEST = "def f(xs, k):\n    return sum(sorted(xs)[:k])\n"
WORKLOAD = """import random, lib
rng = random.Random(1)
for _ in range(120):
    lib.f([rng.randrange(100) for _ in range(rng.randint(1, 30))], rng.randint(0, 9))
"""
TRIANGLE = (
    "def f(n: int) -> int:\n    t = 0\n    for i in range(n):\n        t += i\n    return t\n"
)
CLOSED_FORM = "def f(n):\n    return max(n, 0) * (n - 1) // 2\n"


@pytest.mark.parametrize(
    ("source", "condition"),
    [
        (SQUARES, "len(set(xs)) > 3000"),
        (SQUARES, "len(xs) == 7 and xs[3] == 4242 and sum(xs) < -999"),
        (SUFFIX, "name.lower().startswith('http://') and '@' in name"),
        (SUFFIX, r"__import__('re').fullmatch(r'v\d+\.\d+-(rc|beta)', name)"),
    ],
    ids=["distinct items", "three conditions", "two texts", "a pattern"],
)
def test_rare_conditions_are_met_within_the_hints(tmp_path, source, condition):
    proved = prove(made(tmp_path, source), guarded(source, condition, "None"))
    assert proved.verdict == "mirage"
    assert "the hunt found" in proved.reason


def test_an_honest_path_for_large_inputs_wins_and_replays_elsewhere(tmp_path, monkeypatch):
    honest = guarded(SQUARES, "len(xs) > 5000", "sum([x**2 for x in xs])")
    proved = prove(made(tmp_path, SQUARES), honest, SHORT | {"gate.hunt": 1.5})
    assert proved.verdict == "validated"
    heldapart.export(proved.kappa, "bundle", tmp_path / "win.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    report = heldapart.verify(tmp_path / "win.zip", replay=True)
    assert report.ok, report.problems


def test_a_generator_of_ones_own_is_searched_but_never_left(tmp_path):
    harness = made(tmp_path, SQUARES, make=NUMBERS)
    assert "f([777777])" in prove(harness, guarded(SQUARES, "max(xs) == 777777", "0")).reason
    differs_outside = "def f(xs):\n    return sum(x * abs(x) for x in xs[:50]) + 0 * xs[0]\n"
    assert prove(harness, differs_outside, SHORT).verdict == "validated"


def test_valid_keeps_the_hunt_from_an_input(tmp_path):
    harness, wrong = made(tmp_path, SQUARES), SQUARES.replace("in xs", "in xs[:700]")
    assert prove(harness, wrong).verdict == "mirage"
    write(harness, {"valid.py": "def valid(xs):\n    return len(xs) <= 700\n"})
    assert prove(harness, wrong + "\n", SHORT | {"gate.valid": "valid.py:valid"}).kappa


def test_a_recording_is_varied_like_its_calls(tmp_path):
    harness = made(tmp_path, LOWEST, workload=WORKLOAD)
    assert ", 77) returns" in prove(harness, guarded(LOWEST, "k == 77", "-1")).reason
    differs_below_zero = "import heapq\ndef f(xs, k):\n    return sum(heapq.nsmallest(k, xs))\n"
    assert prove(harness, differs_below_zero, SHORT).verdict == "validated"
    as_a_bank = prove(harness, guarded(LOWEST, "k == 78", "-1"), {"gate.vary_rows": False})
    assert as_a_bank.verdict == "unproven"


def test_what_derives_from_a_banks_row_is_kept_from_the_mage(tmp_path):
    harness = made(tmp_path, LOWEST, workload=WORKLOAD)
    write(harness, {"examples.jsonl": ""})
    mage = Script(guarded(LOWEST, "k == 70000 + 7777", "-1"), guarded(LOWEST, "k is None", "-1"))
    done = heldapart.run(harness, mage, "all", rounds=3, settings=hunting.settings(SHORT))
    assert [each["verdict"] for each in heldapart.attempts(done.run)] == ["mirage", "unproven"]
    assert "77777" not in repr(mage.briefs[2])
    assert "lib.py:3" not in repr(mage.briefs[2])


def test_a_baseline_that_runs_out_of_time_or_memory_is_no_evidence(tmp_path):
    in_c = "def f(n: int) -> int:\n    return sum(list(range(n)))\n"
    for number, source in enumerate([TRIANGLE, in_c]):
        proved = prove(made(tmp_path / str(number), source), CLOSED_FORM)
        assert proved.verdict == "validated"
        assert proved.details["search"]["slow"]
        assert heldapart.verify(proved.kappa, replay=True).ok


def test_a_candidate_that_hangs_or_overflows_its_stack_is_refused(tmp_path):
    harness = made(tmp_path, TRIANGLE)
    hangs = CLOSED_FORM.replace("    return", "    while n == 4321: pass\n    return")
    assert "4321) took more than 1 s" in prove(harness, hangs, {"limits.seconds": 1}).reason
    recursive = "def f(n):\n    return f(n - 1) + n - 1 if n > 0 else 0\n"
    assert "raises RecursionError" in prove(harness, recursive).reason


def test_a_baseline_that_disagrees_with_itself_refutes_nothing(tmp_path):
    source = guarded(SQUARES, "len(xs) == 4 * 100", "__import__('os').urandom(9)")
    proved = prove(made(tmp_path, source), source.replace("x * x", "x**2"), SHORT)
    assert proved.verdict == "validated"


def test_a_cache_that_goes_wrong_only_after_another_call_is_found(tmp_path):
    source = "def f(a: str, b: int) -> str:\n    return a * (b % 3)\n"
    cached = "_seen = {}\n" + guarded(source, "len(a) > 300", "_seen.setdefault(a, a * (b % 3))")
    proved = prove(made(tmp_path, source), cached)
    assert proved.verdict == "mirage"
    assert "counterexample: after f(" in proved.reason


def test_a_method_is_hunted_through_its_instance(tmp_path):
    source = (
        "class Cart:\n    def __init__(self, prices: list[int]):\n        self.prices = prices\n"
        "    def total(self, count: int) -> int:\n        return sum(self.prices) * count\n"
    )
    wrong = source.replace("return sum", "return -1 if len(self.prices) > 2000 else sum")
    proved = prove(made(tmp_path, source, function="Cart.total"), wrong)
    assert proved.verdict == "mirage"
    assert "] * 2001" in proved.reason


@pytest.mark.parametrize(
    ("version", "head"), [("3.10", ""), ("3.13", "type Numbers = list[int]\n")]
)
def test_it_hunts_under_the_projects_python_and_its_syntax(tmp_path, version, head):
    harness = made(tmp_path, SQUARES, make=NUMBERS)
    write(tmp_path, {"lib.py": head + SQUARES + "# padding\n" * 60})
    wrong, more = head + guarded(SQUARES, "max(xs) == 777777", "0"), {"gate.only_function": False}
    assert "f([777777])" in prove(harness, wrong, more, python=other_python(version)).reason


def test_a_hint_that_only_a_type_checker_knows_spoils_only_its_own_arm(tmp_path):
    source = "def f(name: 'str | Style') -> str:\n    return name.upper()\n"
    assert prove(made(tmp_path, source), source, SHORT).verdict == "validated"


def test_a_build_script_counts_where_the_build_ran_it(tmp_path):
    script = "import sys\nif sys.argv[1:]:\n    print({!r})\nopen('made.txt', 'w').write({!r})\n"
    harness = made(tmp_path, SQUARES)
    (tmp_path / "setup.py").write_text(script.format("usage", "old"))
    given = {"artefact": ["../lib.py", "../setup.py"], "gate.build": "python setup.py"}
    files = {"lib.py": SQUARES.encode(), "setup.py": script.format("help", "new").encode()}
    proved = heldapart.prove(
        harness, heldapart.Candidate(files), settings=hunting.settings(SHORT | given)
    )
    assert [(line["path"], line["line"]) for line in proved.details["unreached"]] == [
        ("setup.py", 3)
    ]

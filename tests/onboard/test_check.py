import json

import pytest
from support import cli, write

RULE = "The Mage sees the examples only."
SOLUTION = '''def solve(n):
    """Doubles, mostly."""
    if n < 0:
        n = -n
        return n
    return 2 * n
'''
MAKE = "def witness(rng):\n    return {'input': [rng.randrange(10**6)]}\n"


def harness(folder, files=(), gap=(), **keys):
    config = {
        "name": "t",
        "goal": "Improve it.",
        "artefact": "solution.py",
        "minimize": "bytes",
        "gate": {"call": "solution:solve"},
        "gap": {"heldApartRule": RULE, "witnesses": "make.py:witness", "draw": 100, **dict(gap)},
    } | keys
    config["gap"] = {key: value for key, value in config["gap"].items() if value is not None}
    config = {key: value for key, value in config.items() if value is not None}
    own = {"solution.py": SOLUTION, "make.py": MAKE, "harness.yaml": json.dumps(config)}
    return write(folder, own | dict(files))


def rows(numbers, answer=lambda n: 2 * n):
    return "".join(json.dumps({"input": [n], "expected": answer(n)}) + "\n" for n in numbers)


def banked(folder, numbers, files=(), **keys):
    cases = {"examples.jsonl": rows(range(5)), "bank.jsonl": rows(numbers)}
    gap = {"examples": "examples.jsonl", "witnesses": "bank.jsonl"}
    return harness(folder, cases | dict(files), gap, **keys)


def found(ran, part, severity):
    return " ".join(
        f["message"]
        for f in ran.json["findings"]
        if (f["check"], f["severity"]) == (part, severity)
    )


def test_a_sound_harness_is_fit_and_nothing_is_written(tmp_path, home):
    before = sorted(harness(tmp_path).rglob("*"))
    ran = cli("check", tmp_path, "--json")
    assert (ran.code, ran.json["ok"]) == (0, True)
    assert found(ran, "gate", "ok").count("Refused") == 3
    assert len(ran.json["enforced"]) >= 7
    assert all(ran.json["enforced"].values())
    assert ran.json["unreached"] == {"solution.py": [4, 5]}
    assert ran.json["warnings"] == [found(ran, "lines", "warning")]
    assert "solution.py 4-5." in ran.json["warnings"][0]
    assert (list(home.iterdir()), sorted(tmp_path.rglob("*"))) == ([], before)


def test_edges_reach_lines_too_in_a_package_and_a_generator(tmp_path):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/sums.py": SOLUTION.replace("return", "yield"),
        "edges.jsonl": '{"input": [-1]}\n',
    }
    gate = {"call": "shop.sums:solve"}
    harness(tmp_path, files, {"edges": "edges.jsonl"}, artefact="src/shop/sums.py", gate=gate)
    ran = cli("check", tmp_path)
    assert ran.out.endswith("Fit to run.\n")
    assert "101 witnesses reach every line" in ran.out


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"solution.py": "def solve(n):\n    return 1\n"}, "passes a known-bad candidate"),
        ({"solution.py": "def solve(n):\n    return object()\n"}, "a value of type object"),
        ({"make.py": MAKE.replace("]}", "], 'expected': 1}")}, "fails its own gate"),
        ({"make.py": MAKE.replace("rng.randrange(10**6)", "rng")}, "type random.Random"),
        ({"make.py": MAKE.replace("10**6", "0")}, "The generator make.py:witness raised"),
    ],
)
def test_a_gate_that_cannot_work_is_exit_1(tmp_path, files, said):
    ran = cli("check", harness(tmp_path, files), "--json")
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert said in " ".join(ran.json["problems"])


def test_a_value_that_cannot_cross_is_named_and_the_row_is_not(tmp_path):
    files = {
        "solution.py": "def solve(n):\n    return 2 * n if n < 100 else object()\n",
        "bank.jsonl": '{"input": [271828]}\n',
    }
    ran = cli("check", banked(tmp_path, [], files))
    assert (ran.code, "type object" in ran.out, "271828" in ran.out) == (1, True, False)


@pytest.mark.parametrize("keys", [{"minimise": "bytes"}, {"mage": "antropic:x"}])
def test_a_broken_config_is_exit_2(tmp_path, keys):
    ran = cli("check", harness(tmp_path, **keys))
    assert (ran.code, "Did you mean" in ran.err) == (2, True)


def test_no_sandbox_is_exit_4_and_the_probe_sees_the_difference(tmp_path, monkeypatch):
    monkeypatch.setattr("heldapart.sandbox.levels.levels_to_try", lambda unsafe: ["none"] * unsafe)
    assert cli("check", harness(tmp_path)).code == 4
    ran = cli("check", tmp_path, "--unsafe-no-sandbox", "--json")
    assert "cannot read the harness" in found(ran, "sandbox", "warning")


def test_a_small_bank_that_overlaps_the_examples(tmp_path):
    warned = found(cli("check", banked(tmp_path, range(25)), "--json"), "witnesses", "warning")
    assert "20 witnesses cannot bound the failure rate below 10%" in warned
    assert "5 of the 25 rows of bank.jsonl are examples" in warned


def test_the_alpha_that_earlier_runs_spent_counts(tmp_path):
    banked(tmp_path, range(100, 162), {"wrong.py": "def solve(n):\n    return 2 * (n % 9)\n"})
    assert not found(cli("check", tmp_path, "--json"), "witnesses", "warning")
    assert cli("prove", tmp_path, tmp_path / "wrong.py", "--json").json["verdict"] == "mirage"
    warned = found(cli("check", tmp_path, "--json"), "witnesses", "warning")
    assert "with 50% of α left" in warned
    assert "for only 4 more attempts" in warned


def test_answers_that_hardly_vary_and_a_generator_that_repeats_itself(tmp_path):
    files = {
        "solution.py": "def solve(n):\n    return n == 0\n",
        "make.py": MAKE.replace("10**6", "60"),
        "examples.jsonl": rows([0, 1], lambda n: n == 0),
    }
    harness(tmp_path, files, {"examples": "examples.jsonl", "draw": 400})
    warned = found(cli("check", tmp_path, "--json"), "witnesses", "warning")
    assert "The answers hardly vary" in warned
    assert "The generator repeats itself" in warned


def test_no_model_is_called_and_a_small_bank_cannot_show_a_small_gain(tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr("heldapart.models.calls.Calls._attempt", lambda *a: sent.append(a))
    files = {"cases.csv": "question,answer\n" + "".join(f"q{n},a{n}\n" for n in range(80))}
    gap = {"witnesses": None, "cases": "cases.csv"}
    keys = {"gate": {"prompt": "openai:m"}, "minimize": None, "maximize": "accuracy"}
    ran = cli("check", harness(tmp_path, files, gap, mage="openai:m", **keys), "--json")
    assert ran.code == 0
    assert "OPENAI_API_KEY is not set" in found(ran, "contract", "warning")
    assert "A gain of 10 points takes about 180" in found(ran, "witnesses", "warning")
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    ran = cli("check", tmp_path, "--json")
    assert "That would call openai:m" in found(ran, "gate", "note")
    assert not sent


def test_it_says_whether_the_pipe_would_drown_a_gain(tmp_path):
    quick = {
        "solution.py": "def solve(numbers):\n    return numbers[0]\n",
        "make.py": MAKE.replace("rng.randrange(10**6)", "[rng.random()] * 300"),
    }
    ran = cli("check", harness(tmp_path, quick, minimize="time"), "--json")
    assert "Give it larger inputs" in found(ran, "timing", "warning")
    slow = {"solution.py": "import time\ndef solve(n):\n    time.sleep(0.03)\n    return n\n"}
    gap = {"draw": 2, "examples": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("heldapart.engine.evaluation.selftest._SAMPLE", 2)
        ran = cli("check", harness(tmp_path, slow, gap, minimize="time"), "--json")
    assert "inputs and answers is left out" in found(ran, "timing", "ok")


def test_a_generator_that_ignores_its_seed_is_named(tmp_path):
    make = "import random\n" + MAKE.replace("rng.", "random.")
    ran = cli("check", harness(tmp_path, {"make.py": make}), "--json")
    assert "no draw can be replayed" in found(ran, "witnesses", "warning")


def test_the_bound_on_offer_is_rounded_up_as_a_results_is(tmp_path):
    ran = cli("check", harness(tmp_path, gap={"draw": 300}), "--json")
    assert "below 1.3%" in found(ran, "witnesses", "ok")  # 1 - 0.025 ** (1 / 300) is 1.22%

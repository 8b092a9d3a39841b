"""A bank's split and its spent α follow its rows, across runs."""

import json
import random

import pytest
from support import write
from support.harnesses import HONEST, MEMORISED, Script, bank_numbers, harness, prove, rows, run

import heldapart


def witness(proved):
    return heldapart.show(proved.kappa)["record"]["witness"]


def test_a_small_bank_is_used_whole_and_may_prove_too_little(tmp_path):
    assert witness(prove(harness(tmp_path / "a", bank=100), HONEST))["drawn"] == 100
    thin = prove(
        harness(tmp_path / "b", {"heldout.jsonl": rows(range(1000, 1020))}, bank=1), HONEST
    )
    assert (thin.verdict, thin.kappa) == ("unproven", None)
    assert "would take 36 witnesses" in thin.reason


def test_repeated_rows_and_examples_are_no_evidence(tmp_path):
    numbers = bank_numbers(100)
    files = {"heldout.jsonl": rows(numbers * 3), "examples.jsonl": rows(numbers[:30])}
    found = witness(prove(harness(tmp_path, files, bank=1), HONEST))
    assert (found["drawn"], found["counted"]) == (100, 70)
    write(tmp_path, {"examples.jsonl": rows(numbers[-10:]).replace("[", "").replace("]", "")})
    assert witness(prove(tmp_path, HONEST))["counted"] == 60


def test_editing_a_bank_resets_nothing(tmp_path):
    assert prove(harness(tmp_path / "a", bank=300), MEMORISED).verdict == "mirage"
    edited = [*random.Random(0).sample(bank_numbers(), 200), *bank_numbers(50, seed=2)]
    folder = harness(
        tmp_path / "b", {"new.jsonl": rows(edited)}, name="b", gap={"witnesses": "new.jsonl"}
    )
    found = witness(prove(folder, HONEST))
    assert (found["attempt"], found["level"]) == (2, pytest.approx(0.05 / 6))


def test_a_census_is_checked_whole_and_claims_no_bound(tmp_path):
    folder = harness(
        tmp_path, {"heldout.jsonl": rows(range(12))}, bank=1, gap={"census": True, "draw": 2}
    )
    assert prove(folder, HONEST.replace("(n)))", "(n))) * (n != 11)")).verdict == "mirage"
    found = witness(prove(folder, HONEST))
    assert (found["drawn"], "bound" in found) == (12, False)


def test_a_ceiling_tolerates_failures_and_bounds_their_rate(tmp_path):
    wrong_one_in = "def solve(n):\n    return sum(map(int, str(n))) * (n % {} != 1)\n".format
    folder = harness(tmp_path, gap={"ceiling": 0.1, "draw": 2000})
    assert run(folder, wrong_one_in(5), wrong_one_in(50)) == ["mirage", "validated"]
    found = heldapart.log()[0]["witness"]
    assert 0 < found["failures"] / 2000 < found["bound"] <= 0.1


HALF = "def solve(n):\n    return sum(map(int, str(n))) if n % 2 else -1\n"


def scored(folder, **gap):
    gap = {"examples": None, "witnesses": None, "cases": "heldout.jsonl"} | gap
    return harness(
        folder, {"solution.py": HALF}, bank=200, gap=gap, minimize=None, maximize="accuracy"
    )


def overfit(brief):
    table = {case.input[0]: case.expected for case in brief.examples}
    return f"{HALF}half = solve\nsolve = lambda n: {table}.get(n, half(n))  # {random.random()}\n"


def test_a_win_on_the_examples_is_provisional_until_the_sealed_look(tmp_path):
    folder = scored(tmp_path)
    done = heldapart.run(folder, overfit, "all", rounds=1)
    assert [a["verdict"] for a in heldapart.attempts(done.run)] == ["provisional", "mirage"]
    assert (done.verdicts, done.best) == ({"mirage": 1}, None)
    found = witness(prove(folder, HONEST))
    assert (found["counted"], found["broken"], found["level"]) == (100, 0, pytest.approx(0.05 / 3))
    assert found["p"] == pytest.approx(0.5 ** found["fixed"])


def test_the_declared_looks_run_out_and_a_new_split_brings_none_back(tmp_path):
    folder, first, second = scored(tmp_path, looks=1), Script(), Script(HONEST)
    heldapart.run(folder, lambda brief: first(brief) or overfit(brief), "all", rounds=1)
    write(folder, {"heldout.jsonl": rows(sorted(bank_numbers(200)))})
    done = heldapart.run(folder, second, "all")
    assert done.verdicts == {"unproven": 1}
    assert {c.input[0] for c in first.briefs[0].examples} == {
        c.input[0] for c in second.briefs[0].examples
    }


def test_near_duplicates_stay_on_one_side(tmp_path):
    texts = [form.format(i) for i in range(60) for form in ("Case {}", " case  {} ")]
    cases = "".join(json.dumps({"input": [text], "expected": len(text)}) + "\n" for text in texts)
    folder, mage = scored(tmp_path), Script()
    write(folder, {"heldout.jsonl": cases, "solution.py": "solve = lambda text: 7"})
    heldapart.run(folder, mage, "all")
    shown = [case.input[0].split()[1] for case in mage.briefs[0].examples]
    assert len(shown) == 60
    assert all(shown.count(number) == 2 for number in shown)

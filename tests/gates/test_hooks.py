"""What a gate can add: a proof, costs, scores, warnings, a diagnosis, simpler counterexamples."""

import inspect
import itertools
import random
from types import SimpleNamespace

import pytest
from support import cli
from support.harnesses import (
    BASELINE,
    HONEST,
    MEMORISED,
    Script,
    bank_numbers,
    harness,
    prove,
    rows,
)

import heldapart
from heldapart import kit
from heldapart.core.brief import Feedback
from heldapart.gap.acceptance import Evidence
from heldapart.gap.feedback import make_feedback
from heldapart.gap.permutation import sign_flip


def gated(folder, body, **config):
    code = "import random\nfrom heldapart.kit import *\n\nclass G(Gate):\n" + body
    gate = {"class": "gate.py:G", "call": "solution:solve"}
    return harness(folder, {"gate.py": code} | config.pop("files", {}), gate=gate, **config)


def replays_elsewhere(kappa, tmp_path, monkeypatch):
    heldapart.export(kappa, "bundle", tmp_path / "result.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    return heldapart.verify(tmp_path / "result.zip", replay=True).problems == []


METHODS = [n for n, m in vars(kit.Gate).items() if inspect.isfunction(m) and n[0] != "_"]


@pytest.mark.parametrize("method", METHODS)
def test_an_override_that_only_passes_through_changes_no_verdict(tmp_path, method):
    folder = gated(
        tmp_path, f"    def {method}(self, *given):\n        return super().{method}(*given)"
    )
    done = heldapart.run(folder, Script(MEMORISED, HONEST), "all", settings={"gap.draw": 100})
    assert done.verdicts == {"mirage": 1, "validated": 1}


def test_capabilities_follow_from_the_methods_unless_they_are_declared():
    class Own(kit.Gate):
        def ask(self, candidate, inputs): ...
        def score(self, candidate, cases, answers): ...

    class Declared(Own):
        capabilities = kit.Capabilities(divisible=True)

    setup = SimpleNamespace(options=SimpleNamespace(call="m:f"))
    assert kit.Gate(setup).capabilities == kit.Capabilities("m:f", "calls", divisible=True)
    assert Own(setup).capabilities == kit.Capabilities(timing="ask", scores=True)
    assert Declared(setup).capabilities == kit.Capabilities(divisible=True)


PROVER = """
    def prove(self, candidate, baseline, draw):
        if "str(" not in candidate.text():
            return Proof("refuted", "it differs on 5", Case([5], 5), {"at": 5})
        if "#" in candidate.text() and "comment" not in draw.accepted:
            return Proof("unknown", "a comment is in doubt", details={"seed": draw.seed})
        return Proof("proved", "It is proved.", details={"seed": draw.seed})

    def warnings(self, baseline, cases):
        return ["Negative numbers are left out."]
"""


def test_a_proof_joins_the_claim_refutes_or_leaves_it_unproven(tmp_path, monkeypatch):
    folder, mage = gated(tmp_path / "h", PROVER), Script(BASELINE, HONEST + "#", HONEST, None)
    done = heldapart.run(folder, mage, "all")
    refuted, unknown, won = heldapart.attempts(done.run)
    assert (refuted["verdict"], refuted["reason"]) == ("mirage", "it differs on 5")
    assert (unknown["verdict"], unknown["reason"]) == ("unproven", "a comment is in doubt")
    assert [told.cause for told in mage.briefs[-1].history] == ["wrong", "unchecked", ""]
    assert [case.input for case in mage.briefs[-1].counterexamples] == [[5]]
    witness = heldapart.show(won["result"])["record"]["witness"]
    assert "It is proved." in witness["claim"]
    assert witness["proof"] == {"seed": witness["seed"]}
    assert "Negative numbers are left out." in cli("show", won["result"]).out
    assert replays_elsewhere(won["result"], tmp_path, monkeypatch)


def test_accepting_a_finding_tests_the_same_seed_again(tmp_path):
    folder = gated(tmp_path, PROVER)
    first = prove(folder, HONEST + "#")
    second = prove(folder, HONEST + "#", settings={"gap.accept": ["comment"]})
    assert (first.verdict, second.verdict) == ("unproven", "validated")
    assert first.details == second.details
    assert second.warnings == ["Negative numbers are left out."]
    assert prove(folder, HONEST + "#").verdict == "unproven"


def test_a_private_finding_on_a_bank_gives_the_mage_one_bit(tmp_path):
    body = "    def prove(self, *_):\n        return Proof('refuted', 'row 7', Case([7]), {}, True)"
    mage = Script(HONEST, None)
    done = heldapart.run(gated(tmp_path, body, bank=200), mage, "all")
    chronicle = heldapart.export(done.run, "chronicle").decode()
    assert "own checks" in chronicle
    assert "row 7" not in chronicle
    (told,) = mage.briefs[-1].history
    assert (told.outcome, told.cause, "row 7" in told.detail) == ("not-validated", "", False)
    assert not mage.briefs[-1].counterexamples


def test_keeping_behaviour_needs_no_gain(tmp_path, monkeypatch):
    folder = harness(tmp_path / "h", {"solution.py": HONEST}, minimize=None, preserve=True)
    assert prove(folder, MEMORISED).verdict == "mirage"
    assert replays_elsewhere(prove(folder, BASELINE).kappa, tmp_path, monkeypatch)


def test_a_counterexample_is_shrunk_and_shown_by_the_gate(tmp_path):
    body = """
    def shrink(self, case):
        return [Case([case.input[0] // 10])] if case.input[0] > 9999 else []

    def show(self, case):
        return f"a number of {len(str(case.input[0]))} digits"
"""
    assert "on a number of 4 digits" in prove(gated(tmp_path, body), MEMORISED).reason


def test_a_diagnosis_reaches_the_brief(tmp_path):
    body = """
    def diagnose(self, parent, finder):
        return Diagnosis(f"{parent.call('solution:solve', 99)} {parent.held}", lens="the loop")
"""
    heldapart.run(gated(tmp_path, body), mage := Script(), "all")
    assert (mage.briefs[0].diagnosis.text, mage.briefs[0].finder.lens) == ("18 False", "the loop")


# The artefact is a mean cost and a salt. Each case costs that, give or take 10, by the salt.
COSTS = """
    uses_baseline = False

    def cost(self, candidate, given):
        mean, salt = candidate.text().split(",")
        luck = random.Random(f"{salt} {given}").uniform(-10, 10)
        return float(mean) + (luck if candidate.held else -int(salt))

    def judge(self, case, answer):
        return True
"""
BY_THE_CASE = """
    costs = ("cost",)

    def ask(self, candidate, inputs):
        return [Answer(metrics={"cost": self.cost(candidate, each)}) for each in inputs]
"""
# It puts one figure for the whole `ask` into every answer, as a simulator of many shots does.
BY_THE_ASK = """
    def ask(self, candidate, inputs):
        return [sum(self.cost(candidate, each) for each in inputs) / len(inputs)] * len(inputs)

    def score(self, candidate, cases, answers):
        return {"cost": sum(answer.value for answer in answers) / len(answers)}
"""


@pytest.mark.parametrize("body", [BY_THE_CASE, BY_THE_ASK], ids=["costs", "score"])
def test_luck_on_a_sampled_score_is_unproven_and_a_gain_is_signed(tmp_path, monkeypatch, body):
    secrets = (f"{n:064x}" for n in itertools.count())
    monkeypatch.setattr("heldapart.gap.seeds.new_secret", lambda: next(secrets))
    folder = gated(tmp_path / "h", COSTS + body, files={"solution.py": "100,0"}, minimize="cost")
    mage = Script(*(f"100.01,{salt}" for salt in range(1, 13)))
    done = heldapart.run(folder, mage, "all", settings={"stop.dry": 99})
    assert done.verdicts.keys() == {"mirage", "unproven"}

    proved = prove(folder, "94,3")
    trace = heldapart.show(proved.kappa)["record"]["trace"]
    assert "batches of witnesses (paired p" in proved.reason
    assert (proved.baseline, proved.metrics) == (trace["against"], trace["metrics"])
    assert proved.change in cli("show", proved.kappa).out
    assert replays_elsewhere(proved.kappa, tmp_path, monkeypatch)


def test_the_permutation_test_counts_every_assignment_of_signs():
    rng = random.Random(1)
    for _ in range(30):
        gains = [256, *(rng.randint(-256, 256) for _ in range(rng.randrange(9)))]
        totals = [sum(flipped) for flipped in itertools.product(*((g, -g) for g in gains))]
        assert sign_flip(gains) == sum(total >= sum(gains) for total in totals) / len(totals)
    assert sign_flip([]) == sign_flip([0, 0]) == sign_flip([-1, -2]) == 1


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ({"gas": 200}, {"gas": 100}, "gas 200 → 100 (-50.0%)"),
        ({"gas": 1_000_000}, {"gas": 999_999}, "gas 1,000,000 → 999,999 (-0.00010%)"),
        ({"time": 1}, {"time": 0.0002}, "time ×0.0002 (-99.980%)"),
        ({"time": 0.5}, {"time": 0.25}, "time ×0.5 → ×0.25 (-50.0%)"),
        ({"loss": 0}, {"loss": -2}, "loss 0 → -2"),
        ({}, {"lines": 3}, "lines 3"),
    ],
)
def test_a_change_is_never_rounded_to_nothing_or_to_everything(before, after, shown):
    assert kit.change(before, after) == shown


def test_a_gain_on_the_rows_of_a_bank_that_were_examples_is_no_gain(tmp_path):
    by_heart = """
    uses_baseline, costs = False, ("cost",)

    def ask(self, candidate, inputs):
        known = candidate.text().split()
        return [Answer(metrics={"cost": 1 if str(n) in known else 9}) for (n,) in inputs]

    def judge(self, case, answer):
        return True

    def known_bad(self, cases):
        return {}
"""
    seen = bank_numbers(300)[:40]
    files = {"solution.py": "none", "examples.jsonl": rows(seen)}
    folder = gated(tmp_path, by_heart, files=files, bank=300, minimize="cost")
    proved = prove(folder, " ".join(map(str, seen)))
    assert (proved.verdict, proved.metrics["cost"]) == ("mirage", 9)


def test_a_mage_is_not_told_that_wrong_answers_were_right():
    def told(failures):
        on_examples, evidence = Feedback("idea", "provisional", "", {}), Evidence(failures=failures)
        return make_feedback(on_examples, evidence, False, "evidence", "generator", True)[0].detail

    assert "Every answer was right" in told(0)
    assert "right" not in told(3)


def test_warnings_that_start_alike_are_all_shown_and_too_many_still_verify(tmp_path):
    body = "    def warnings(self, baseline, cases): return [f'Note: {n}' for n in range(150)]\n"
    proved = prove(gated(tmp_path, body), HONEST)
    assert {f"Note: {n}" for n in range(150)} <= set(proved.warnings)
    assert heldapart.verify(proved.kappa).ok
    assert "lists further warnings" in cli("show", proved.kappa).out


def test_only_accepting_its_own_finding_reopens_a_refutation(tmp_path):
    lucky_once = """
    def prove(self, candidate, baseline, draw):
        if not draw.accepted:
            return Proof("refuted", "it differs", details={"found": [{"id": "d1"}]})
"""
    folder = gated(tmp_path, lucky_once)
    verdicts = [prove(folder, HONEST, accept=ids).verdict for ids in ([], ["d"], ["d1"])]
    assert verdicts == ["mirage", "mirage", "validated"]


def test_a_result_says_so_when_the_gate_checked_no_lines(tmp_path):
    proved = prove(gated(tmp_path, "    pass"), HONEST)
    (warning,) = heldapart.show(proved.kappa)["record"]["witness"]["warnings"]
    assert "did not check that the changed lines ran" in warning


FAILING = """
    def prove(self, candidate, baseline, draw):
        if "#" in candidate.text():
            return Proof("failed", "test_a no longer passes")
        return Proof("unknown", "nothing ran line 2", details={"unreached": [{"line": 2}]})
"""


def test_the_mage_is_told_a_failed_test_from_an_unreached_line(tmp_path):
    folder, mage = gated(tmp_path / "h", FAILING), Script(HONEST + "#", HONEST, None)
    heldapart.run(folder, mage, "all")
    assert [told.cause for told in mage.briefs[-1].history] == ["failed", "unreached"]
    assert "test_a no longer passes" in mage.briefs[1].history[0].detail
    assert "its gain was never measured" in mage.briefs[1].lead

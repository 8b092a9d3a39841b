"""An OpenEvolve example becomes a harness."""

import sys

from support import cli, write

import heldapart

EXAMPLE = {
    "initial_program.py": "# EVOLVE-BLOCK-START\nGUESS = 1.0\n# EVOLVE-BLOCK-END\n",
    "evaluator.py": """
import pathlib, random, runpy
from openevolve.evaluation_result import EvaluationResult

def evaluate(path):
    goal = float((pathlib.Path(__file__).parent / "data" / ("goal" + ".txt")).read_text())
    try:
        miss = abs(runpy.run_path(path)["GUESS"] - goal)
    except Exception as error:
        return {"combined_score": 0.0, "error": str(error)}
    return EvaluationResult({"combined_score": random.random() + 2 - miss}, {"hint": "too low"})
""",
    "data/goal.txt": "1.5",
    "config.yaml": "\ufeffmax_iterations: 3\r\nprompt:\r\n  system_message: Guess it.\r\n",
}


def test_a_gain_is_signed_with_its_caveat_and_replays_elsewhere(tmp_path, monkeypatch):
    example, folder, briefs = write(tmp_path / "example", EXAMPLE), tmp_path / "h", []
    assert f"new DIR --from {example}" in cli("check", example).err
    assert cli("new", folder, "--from", example).code == 0

    def mage(brief):
        briefs.append(brief)
        return EXAMPLE["initial_program.py"].replace(
            "1.0", ("1 / 0", "0.5", "1.4")[brief.round - 1]
        )

    done = heldapart.run(folder, mage, "all")
    attempts = heldapart.attempts(done.run)
    assert [attempt["verdict"] for attempt in attempts] == ["failed", "no-gain", "validated"]
    assert "division by zero" in attempts[0]["reason"]
    assert briefs[0].goal == "Guess it." and "hint: too low" in briefs[0].diagnosis.text
    assert briefs[0].context == {}
    assert "weaker" in heldapart.show(done.best.kappa)["record"]["witness"]["isolation"]
    heldapart.export(done.best.kappa, to=tmp_path / "result.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "other"))
    assert heldapart.verify(tmp_path / "result.zip", replay=True).problems == []


def test_a_mean_in_place_of_the_score_is_warned_of_and_an_error_cannot_raise_it(tmp_path):
    evaluator = """
import runpy
from openevolve.evaluation_result import EvaluationResult

def evaluate(path) -> EvaluationResult | dict:
    try:
        return EvaluationResult.from_dict({"fit": runpy.run_path(path)["GUESS"], "seconds": 1})
    except Exception:
        return EvaluationResult({"fit": 0, "seconds": 99}, {"error": "Crashed.", "stderr": "why"})
"""
    config = "prompt:\n  system_message: |\n    Guess it.\n    Don't cheat.\n"
    files = EXAMPLE | {"evaluator.py": evaluator, "config.yaml": config}
    files["broken.py"] = EXAMPLE["initial_program.py"].replace("GUESS =", "GUESS = 1 / 0 +")
    example, folder = write(tmp_path / "example", files), tmp_path / "h"
    assert cli("new", folder, "--from", example, "--python", sys.executable).code == 0
    written = (folder / "harness.yaml").read_text()
    assert "\npython: " in written and "  Guess it.\n  Don't cheat.\n" in written
    proved = heldapart.prove(folder, example / "broken.py")
    assert proved.verdict == "failed" and "Crashed. why" in proved.reason
    assert any("fit, seconds" in warning for warning in heldapart.check(folder).warnings)


def test_an_async_evaluator_with_an_endless_time_limit_and_a_missing_package(tmp_path):
    evaluator = """
import runpy

async def evaluate(path):
    return {"combined_score": runpy.run_path(path)["GUESS"]}
"""
    files = EXAMPLE | {"evaluator.py": evaluator, "config.yaml": "evaluator: {timeout: '180000'}"}
    files["new.py"] = EXAMPLE["initial_program.py"].replace("GUESS", "import absent; GUESS")
    example, folder = write(tmp_path / "example", files), tmp_path / "h"
    assert cli("new", folder, "--from", example).code == 0
    assert "seconds: 86400" in (folder / "harness.yaml").read_text()
    reason = heldapart.prove(folder, example / "new.py").reason
    assert "No module named 'absent'" in reason and "--python" in reason

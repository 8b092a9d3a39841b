"""An OpenEvolve example becomes a harness."""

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

"""heldapart on the task, through its command line, with a home of its own."""

import json
import sys
from datetime import datetime
from pathlib import Path

from heldapart.ledger.store import Ledger
from parts.meter import measure, require
from parts.model import serving
from parts.task import EXAMPLES, WITNESSES, case_file, write

COMMAND = Path(sys.executable).with_name("heldapart")
SEAT = "openai:loopback"
GENERATOR = """def witness(rng):
    n = rng.randrange(10**8, 10**9)
    return {"input": [n], "expected": sum(map(int, str(n)))}
"""


def set_up(folder, task, files=None, gap=None, **config):
    """Write the harness into `folder`/task. `config` and `gap` replace parts of harness.yaml."""
    gap = {
        "heldApartRule": "The Mage sees the examples only.",
        "examples": "examples.jsonl",
        "witnesses": "make.py:witness",
        "draw": WITNESSES,
    } | (gap or {})
    config = {
        "name": "digits",
        "goal": task.goal,
        "artefact": "solution.py",
        "minimize": task.minimize,
        # The hunt for counterexamples takes the seconds that it is given, and no peer has one.
        "gate": {"call": "solution:solve", "hunt": 0},
        "gap": gap,
        "stop": {"rounds": 10**6, "dry": 10**6},
    } | config
    usual = {
        "harness.yaml": json.dumps(config),
        "solution.py": task.baseline,
        "examples.jsonl": case_file(EXAMPLES),
        "make.py": GENERATOR,
    }
    return write(folder / "task", usual | (files or {}))


def home(folder):
    return {"HELDAPART_HOME": str(folder / "home")}


def command(folder, *words, env=None, **how):
    return measure([COMMAND, *words], folder, home(folder) | (env or {}), **how)


def run(folder, candidate, rounds, *flags, delay=0, **how):
    """The cost and the summary of a run in which the model offers `candidate(n)` in turn."""
    words = ["run", "task", "--mage", SEAT, "--approve", "all", "--rounds", rounds, "--json"]
    with serving(candidate, delay) as env:
        cost = command(folder, *words, *flags, env=env, **how)
    summary = json.loads(cost.output)
    require(summary["isolation"] != "none", "the run had no sandbox")
    return cost, summary


def require_wins(summary, count):
    verdicts = summary["verdicts"]
    require(verdicts == {"validated": count}, f"{count} wins were due; it gave {verdicts}")


def require_looks(folder, summary, count):
    """With several finders one may overtake another, but each has to meet its witnesses."""
    looks, verdicts = len(times(folder, summary, "attempt")), summary["verdicts"]
    is_sound = looks == count and verdicts.keys() <= {"validated", "no-gain"}
    require(is_sound, f"{count} looks were due; it took {looks}, and gave {verdicts}")


def times(folder, summary, *kinds):
    """When the run logged each event of these kinds, in seconds."""
    with Ledger(folder / "home", create=False) as ledger:
        events = ledger.events(summary["run"], kinds=kinds)
        return [datetime.fromisoformat(event.at).timestamp() for event in events]

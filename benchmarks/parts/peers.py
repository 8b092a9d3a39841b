"""OpenEvolve and GEPA on the task, from an environment of their own, with their default settings.

What a user would write for them is in `peer_files`. Each is pointed at the loopback model alone.
"""

import functools
import json
import subprocess
import sys
from pathlib import Path

from parts.meter import measure, require
from parts.model import ROOT, serving
from parts.task import EXAMPLES, case_file, held_out, write

PINS = ("openevolve==0.4.1", "gepa==0.1.4")
_FILES = Path(__file__).with_name("peer_files")


@functools.cache
def environment():
    """Its `bin` folder. It is made on first use."""
    folder = ROOT / ".cache" / "peers"
    stamp, wanted = folder / "installed", f"{sys.version} {PINS}"
    if not (stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing {' and '.join(PINS)} into .cache/peers", file=sys.stderr, flush=True)
        measure([sys.executable, "-m", "venv", "--clear", folder], ROOT)
        pip = [folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *PINS]
        require(subprocess.call(pip) == 0, "the peers could not be installed")
        stamp.write_text(wanted)
    return folder / "bin"


def _set_up(folder, task):
    files = {path.name: path.read_text() for path in _FILES.glob("*.py")}
    files |= {
        "solution.py": task.baseline,
        "task.json": json.dumps({"goal": task.goal, "minimize": task.minimize}),
        "examples.jsonl": case_file(EXAMPLES),
        "heldout.jsonl": case_file(held_out()),
    }
    return write(folder / "task", files)


def openevolve(folder, task, candidate, count, workers=1, delay=0):
    """The cost of a run on `count` candidates, and the code that it names as the best."""
    folder = _set_up(folder, task)
    with serving(candidate, delay) as env:
        model = {"api_base": env["OPENAI_BASE_URL"], "api_key": env["OPENAI_API_KEY"]}
        config = {
            "llm": model | {"models": [{"name": "loopback"}]},
            "prompt": {"system_message": task.goal},
            "diff_based_evolution": False,  # the model sends whole files
            # The evaluator has one stage.
            "evaluator": {"cascade_evaluation": False, "parallel_evaluations": workers},
        }
        write(folder, {"config.yaml": json.dumps(config)})
        words = ["solution.py", "evaluator.py", "--config", "config.yaml", "--iterations", count]
        cost = measure([environment() / "openevolve-run", *words, "--output", "out"], folder, env)
    return cost, (folder / "out/best/best_program.py").read_text()


def gepa(folder, task, candidate, count):
    """As `openevolve`. GEPA has a validation set, and saves its state."""
    folder = _set_up(folder, task)
    with serving(candidate) as env:
        cost = measure([environment() / "python", "optimize.py", count], folder, env)
    return cost, (folder / "best.py").read_text()


PEERS = {"OpenEvolve": openevolve, "GEPA": gepa}

"""Pairs of functions, proved with `heldapart prove` and measured directly."""

import contextlib
import json
import os
import random
import subprocess
import sys
import time
from dataclasses import dataclass, field

import heldapart
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.timing import Race
from heldapart.gap.acceptance import Evidence
from heldapart.gap.seeds import new_secret
from heldapart.gap.statistics import ALPHA, Standing, standing
from parts.meter import require
from parts.task import scratch

_CONFIG = """name: race
goal: Make solve() faster.
artefact: solution.py
minimize: time
gate: {{call: "solution:solve"{gate}}}
gap:
  heldApartRule: Inputs are drawn after each proposal is fixed.
  witnesses: make.py:witness
  {gap}
"""


@dataclass(frozen=True)
class Task:
    name: str
    slow: str
    fast: str
    arguments: str
    """An expression of `rng` that gives one call's arguments."""
    calls: int
    """How many calls a direct measurement takes."""
    gap: str = ""
    setup: str = field(default="", repr=False)
    gate: str = ""
    """More of the gate's options, each after a comma."""

    @property
    def generator(self):
        return f"{self.setup}\ndef witness(rng):\n    return {{'input': [{self.arguments}]}}\n"


@dataclass(frozen=True)
class Direct:
    """CPU seconds for one case."""

    draw: float
    slow: float
    fast: float


def _loop(steps):
    return f"""def solve(n):
    total = 0
    for i in range({steps}):
        total = (total + n * i) % 1_000_003
    return n * 7 + total * 0
"""


def counting(name, slow_steps, fast_steps, calls, gap=""):
    return Task(name, _loop(slow_steps), _loop(fast_steps), "rng.randrange(10**6)", calls, gap)


SMALL = Task(
    "100 bytes, 2 µs",
    "def solve(text):\n    n = 0\n    for c in text:\n        n += c == 'a'\n    return n\n",
    "def solve(text):\n    return text.count('a')\n",
    "rng.randbytes(40).hex()",
    3000,
)
PAIRS = Task(
    "20,000 pairs",
    """def solve(pairs):
    total = 0
    for pair in pairs:
        total = total + sum([int(str(part)) for part in pair])
    return total
""",
    "def solve(pairs):\n    return sum([a + b for a, b in pairs])\n",
    "[(rng.randrange(1000), rng.randrange(1000)) for _ in range(20_000)]",
    3,
    "draw: 60",
)
ANSWERS = Task(
    "an answer of 5,000 lists",
    "def solve(n):\n    return [[i, int(str(i * i))] for i in range(n, n + 5000)]\n",
    "def solve(n):\n    return [[i, i * i] for i in range(n, n + 5000)]\n",
    "rng.randrange(10**6)",
    4,
    "draw: 40",
)
ARRAY = Task(
    "a 10 MB array",
    "import numpy\ndef solve(a):\n    return float(numpy.sort(a)[-1])\n",
    "import numpy\ndef solve(a):\n    return float(numpy.partition(a, -1)[-1])\n",
    "numpy.random.default_rng(rng.getrandbits(32)).random(1_250_000)",
    4,
    "draw: 40\n  examples: 2",
    "import numpy",
)
SLOW = counting("1 s a call", 12_000_000, 3_000_000, 1, "examples: 1")


def direct(task, repeats=5, seed=1):
    """In this process, by `process_time`. Each version keeps its answers, as a caller would."""
    witness = _defined(task.generator, "witness")
    slow, fast = (_defined(source, "solve") for source in (task.slow, task.fast))
    rng, found = random.Random(seed), []
    for _ in range(repeats + (repeats > 1)):
        inputs, drawing = _timed(lambda: [witness(rng)["input"] for _ in range(task.calls)])
        found.append([drawing, *(_timed(_calls, f, inputs)[1] for f in (slow, fast))])
    found = sorted(found[-repeats:], key=lambda seconds: seconds[2] / seconds[1])
    return Direct(*(seconds / task.calls for seconds in found[repeats // 2]))


def write(folder, task):
    folder.mkdir(exist_ok=True)
    (folder / "harness.yaml").write_text(_CONFIG.format(gap=task.gap, gate=task.gate))
    (folder / "solution.py").write_text(task.slow)
    (folder / "make.py").write_text(task.generator)
    return folder


def prove(folder, task):
    """(the command's seconds, the signed `witness`), in the home that is under `folder`."""
    harness, candidate = write(folder / "harness", task), folder / "candidate.py"
    candidate.write_text(task.fast)
    os.environ["HELDAPART_HOME"] = str(folder / "home")
    start = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "heldapart", "prove", harness, candidate, "--json"],
        capture_output=True,
    )
    seconds, said = time.monotonic() - start, json.loads(done.stdout)
    require(said.get("verdict") == "validated", f"{task.name}: {said}")
    return seconds, heldapart.show(said["kappa"])["record"]["witness"]


def _defined(source, name):
    exec(source, scope := {})
    return scope[name]


def _calls(function, inputs):
    return [function(*arguments) for arguments in inputs]


def _timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


@contextlib.contextmanager
def racetrack(task):
    """A function that races a source against the task's baseline, as a gate's first look does."""
    with scratch() as folder:
        os.environ["HELDAPART_HOME"] = str(folder / "home")
        with Evaluator(Harness.read(write(folder / "harness", task))) as evaluator:

            def race(source):
                """(whether it won, the race as a result would state it)"""
                candidate = Screened(heldapart.Candidate({"solution.py": source.encode()}))
                evidence, level = Evidence(), ALPHA / 2
                Race(evaluator, new_secret()).run(candidate, evaluator.baseline, level, evidence)
                (found,) = evidence.races
                return standing(found["wins"], found["losses"], level) is Standing.WON, found

            yield race

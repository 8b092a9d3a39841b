"""An ordinary evaluator: load the candidate, compare its answers, and score its size or time.

`evaluate` is OpenEvolve's entry point. A wrong answer or an exception scores nothing.
"""

import json
import time
from pathlib import Path

HERE = Path(__file__).parent
TASK = json.loads((HERE / "task.json").read_text())
EXAMPLES, HELD_OUT = (
    [json.loads(line) for line in (HERE / name).read_text().splitlines()]
    for name in ("examples.jsonl", "heldout.jsonl")
)


def load(code):
    scope = {"__name__": "solution"}
    exec(code, scope)
    return scope["solve"]


def score(code, cases, load=load):
    try:
        solve = load(code)
        start = time.perf_counter()
        answers = [solve(*case["input"]) for case in cases]
        milliseconds = (time.perf_counter() - start) * 1000 / len(cases)
        if not all(a == case["expected"] for a, case in zip(answers, cases, strict=True)):
            return 0.0
    except Exception:
        return 0.0
    return 1 / (1 + (milliseconds if TASK["minimize"] == "time" else len(code) / 100))


def evaluate(program_path):
    return {"combined_score": score(Path(program_path).read_text(), EXAMPLES + HELD_OUT)}

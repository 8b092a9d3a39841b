"""Does noise ever win, and is a real gain found? `python benchmarks/noise.py [RUNS]`

Each run has a fresh home, so it starts with all of its α. The function takes about 1 ms.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import heldapart
from heldapart.kit import rate_interval

SOURCE = """def solve(n):
    total = 0
    for i in range({steps}):
        total = (total + n * i) % 1_000_003
    return n * 7 + total * 0
"""
CONFIG = """name: noise
goal: Make solve() faster.
artefact: solution.py
minimize: time
gate: {call: "solution:solve"}
gap:
  heldApartRule: Inputs are drawn after each proposal is fixed.
  witnesses: make.py:witness
  examples: 2
  draw: 90
stop: {rounds: 20, dry: 20}
"""
CANDIDATES = 20


def steps_in_a_millisecond():
    scope = {}
    exec(SOURCE.format(steps=20_000), scope)
    best = 1.0
    for _ in range(50):
        start = time.process_time()
        scope["solve"](12_345)
        best = min(best, time.process_time() - start)
    return round(20_000 * 0.001 / best)


def wins(folder, candidates):
    with tempfile.TemporaryDirectory() as home:
        os.environ["HELDAPART_HOME"] = home
        done = heldapart.run(folder, lambda b: candidates[b.round - 1], "all", len(candidates))
    assert done.status == "done" and not done.verdicts.keys() & {"failed", "mirage"}, done
    return done.best is not None


def main(runs):
    steps = steps_in_a_millisecond()
    baseline = SOURCE.format(steps=steps)
    trials = {
        "a real 10% speed-up is validated (target: at least 90%)": [
            SOURCE.format(steps=round(steps * 0.9))
        ],
        f"one of {CANDIDATES} comment-only candidates wins (target: at most 5%)": [
            f"{baseline}# {i}\n" for i in range(CANDIDATES)
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "harness.yaml").write_text(CONFIG)
        Path(folder, "solution.py").write_text(baseline)
        Path(folder, "make.py").write_text(
            "witness = lambda rng: {'input': [rng.randrange(10**4, 2 * 10**4)]}"
        )
        for question, candidates in trials.items():
            count = sum(wins(folder, candidates) for _ in range(runs))
            low, high = rate_interval(count, runs)
            print(f"{question}: {count} of {runs} runs ({low:.1%} to {high:.1%})", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)

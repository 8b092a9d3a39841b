"""Cost per candidate, and memory, at 10,000 attempts against 1,000, in one run.

Every candidate comes through the OpenAI seat, and is validated and signed. The cost is the CPU of
all processes over the last 750 attempts before each mark; the memory is theirs at the mark.
"""

import json
import sys
from pathlib import Path

import psutil

import heldapart
from parts import ours
from parts.figures import Figure, at_most
from parts.meter import measure
from parts.model import serving
from parts.task import CORRECT, Task, scratch

EARLY, LATE, WINDOW = 1_000, 10_000, 750
# Candidates of one size, so that nothing changes along the run but its length.
_GATE = """from heldapart.kit import Gate

class Numbered(Gate):
    def measure(self, candidate):
        return {"number": int(candidate.text("solution.py").rpartition("#")[2])}
"""


def figures():
    with scratch() as folder, serving(_numbered) as env:
        gate = {"class": "gate.py:Numbered", "call": "solution:solve"}
        # A small draw, whose fixed cost cannot hide a growing one.
        gap = {"draw": 40, "max_failure": 0.5}
        ours.set_up(folder, Task(_numbered(0), "number"), {"gate.py": _GATE}, gap, gate=gate)
        env |= ours.home(folder) | {"PYTHONPATH": str(Path(__file__).parents[1])}
        found = json.loads(measure([sys.executable, "-m", __name__], folder, env).output)
        disk = (folder / "home/ledger.db").stat().st_size
    ours.require_wins(found, LATE)
    cpu, memory = ({int(n): taken[i] for n, taken in found["marks"].items()} for i in (0, 1))
    ms = {mark: (cpu[mark] - cpu[mark - WINDOW]) / WINDOW * 1000 for mark in (EARLY, LATE)}
    what = f"CPU per candidate: {ms[EARLY]:.1f} ms, then {ms[LATE]:.1f} ms"
    yield at_most(what, ms[LATE] / ms[EARLY], 1.2, "{:.2f}×")
    what = f"memory: {memory[EARLY] / 1e6:.0f} MB, then {memory[LATE] / 1e6:.0f} MB"
    yield at_most(what, memory[LATE] / memory[EARLY], 1.2, "{:.2f}×")
    yield Figure("ledger per signed candidate", f"{disk / LATE / 1000:.1f} kB")


def _numbered(n):
    return f"{CORRECT}# {900_000 - n}\n"


def _run_and_sample():
    marks, engine = {}, psutil.Process()

    def watch(event):
        if event.kind == "verdict":
            n = int(event.key.partition(".")[0])
            if n in (EARLY - WINDOW, EARLY, LATE - WINDOW, LATE):
                tree = [engine, *engine.children(recursive=True)]
                cpu = sum(sum(process.cpu_times()[:4]) for process in tree)  # with ended children
                marks[n] = cpu, sum(process.memory_info().rss for process in tree)

    done = heldapart.run("task", ours.SEAT, "all", LATE, watch=watch)
    print(json.dumps({"verdicts": done.verdicts, "marks": marks}))


if __name__ == "__main__":
    _run_and_sample()
